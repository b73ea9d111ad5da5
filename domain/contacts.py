"""Finds email addresses and phone numbers in webhook bodies and free text."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from paystate.domain.phones import normalize_characters, normalize_phone, parse_phone

_MAX_CONTACTS = 16
_MIN_PHONE_DIGITS = 7
"""Shorter digit sequences also occur in amounts."""
_MAX_NATIONAL_DIGITS = 10
_DIGIT_SEPARATOR = r"[ ().-]{0,2}"

# Each pattern starts with a literal, which the regex engine finds much faster than an alternation.
_EMAIL_DOMAIN = re.compile(r"@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_REVERSED_LOCAL_PART = re.compile(r"[\w.+%'-]*\w")
_PHONE_FIELDS = [
    re.compile(key + r'\w{0,16}\\?" ?: ?\\?"?([+(\d][\d ().-]{6,24})') for key in ("hone", "ontact", "obile")
] + [re.compile(r"(\+\d[\d ().-]{6,24})")]
_PLACEHOLDER = re.compile(r"void@razorpay\.com|\+?\d{0,3}(\d)\1{6,}")
"""Values that stand for an unknown contact, and so are shared by unrelated customers."""

_ANY_CONTACT = (
    r"\w@[\w-]+\.\w"
    rf"|(?<![\w.-])(?:\+\d(?:{_DIGIT_SEPARATOR}\d){{7,14}}|\d(?:{_DIGIT_SEPARATOR}\d){{9,14}})"
    r"(?![\w:])(?<!\.\d\d)"  # Excludes timestamps and amounts.
)
_JSON_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_ENCODED_TOKEN = re.compile(r"[A-Za-z0-9+/_-]{14,}")


def extract_contacts(body: bytes) -> list[str]:
    """Return the normalized email addresses and phone numbers in a webhook body, which may be malformed."""
    text = body.decode(errors="replace")
    if "\\" in text:
        text = _resolve_escapes(text)
    if "%" in text:
        text = unquote(text)
    contacts = []
    for domain in _EMAIL_DOMAIN.finditer(text):
        start = domain.start()
        if local_part := _REVERSED_LOCAL_PART.match(text[max(start - 64, 0) : start][::-1]):
            contacts.append(_fold_text(local_part[0][::-1] + domain[0]))
    numbers = {number for pattern in _PHONE_FIELDS for number in pattern.findall(text)}
    contacts += [phone for phone in map(normalize_phone, numbers) if len(phone) >= _MIN_PHONE_DIGITS]
    unique_contacts = dict.fromkeys(contacts)
    return [contact for contact in unique_contacts if not _PLACEHOLDER.fullmatch(contact)][:_MAX_CONTACTS]


def is_email(contact: str) -> bool:
    return "@" in contact


class PersonalDataMatcher:
    """Detects the given email addresses, phone numbers and names in free text, also if they are encoded.

    With `any_contact`, it also detects whatever has the form of an email address or a phone number.
    With `embedded`, a contact may be part of an identifier, such as `refund-ann@example.com-1`.
    """

    def __init__(
        self,
        contacts: Iterable[str | None],
        names: Iterable[str | None] = (),
        *,
        any_contact: bool = False,
        embedded: bool = False,
    ) -> None:
        patterns = {
            pattern for text in contacts if text for pattern in _build_contact_patterns(text, embedded)
        }
        patterns |= {
            _build_name_pattern(words) for name in names if (words := _fold_text(name or "").split())
        }
        if any_contact:
            patterns.add(_ANY_CONTACT)
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def __bool__(self) -> bool:
        return self._pattern is not None

    def matches(self, text: str | bytes | None) -> bool:
        if not (text and self._pattern):
            return False
        text = text.decode(errors="replace") if isinstance(text, bytes) else text
        return bool(self._pattern.search(_fold_text("\n|".join(set(_generate_decodings(text))))))


def _generate_decodings(text: str) -> Iterator[str]:
    yield text
    text = _resolve_escapes(text)
    yield re.sub(r"(?<=\w)\+", " ", unquote(text))  # A form encodes a space as a plus sign.
    yield (text := unquote(text))
    for token in _ENCODED_TOKEN.findall(text):
        with suppress(ValueError):
            yield base64.b64decode(token.replace("-", "+").replace("_", "/") + "==").decode()
        with suppress(ValueError):
            yield bytes.fromhex(token).decode()


def _resolve_escapes(text: str) -> str:
    resolved = _JSON_ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else " ", text)
    return resolved.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _fold_text(text: str) -> str:
    return (text if text.isascii() else normalize_characters(text)).casefold().strip()


def _build_name_pattern(words: list[str]) -> str:
    # Only Latin letters and digits extend a word, because some scripts have no spaces between words.
    return r"(?<![a-z0-9])" + r"\s+".join(map(re.escape, words)) + r"(?![a-z0-9])"


def _build_contact_patterns(contact: str, embedded: bool) -> Iterator[str]:
    """Yield the pattern of an email address, or those of a phone number with and without its country code."""
    if is_email(contact):
        address = re.escape(_fold_text(contact))
        yield (
            rf"(?<![a-z0-9.]){address}(?![a-z]|\.[a-z])"
            if embedded
            else rf"(?<![\w.+-]){address}(?![\w-]|\.\w)"
        )
        return
    phone = normalize_phone(contact)
    digits = phone.lstrip("+0")
    adjacent = r"\d" if embedded else r"\w"
    forms = [(rf"(?<!{adjacent})0{{0,2}}" + ("" if "+" in phone else r"\d{0,3}"), digits)]
    has_country_code = phone.startswith(("+", "00")) or len(digits) > _MAX_NATIONAL_DIGITS
    if has_country_code and (parsed := parse_phone(digits)):
        forms.append((rf"(?<![{adjacent}+])0?", parsed.national_number))
    for prefix_pattern, number in forms:
        if len(number) >= _MIN_PHONE_DIGITS:
            yield prefix_pattern + _DIGIT_SEPARATOR.join(number) + f"(?!{adjacent})"
