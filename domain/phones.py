"""Parses phone numbers as people type or paste them, for gateways, search and erasure."""

import re
import unicodedata
from typing import NamedTuple

lazy import phonenumbers

# The database function normalize_phone, which compares stored numbers, has the same pattern.
_EXTENSION = re.compile(r"(?<=[0-9])[ ,;(]*(?:ext[a-z]*|x|#)[ .:=]*[0-9]{1,6}\)?$", re.IGNORECASE)
_INTERNATIONAL_PREFIX = re.compile(r"[^0-9]*\+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_NOT_DIGITS = re.compile(r"[^0-9]+")


class PhoneNumber(NamedTuple):
    """A phone number without formatting, trunk prefix or extension."""

    country_code: int
    national_number: str

    @property
    def e164(self) -> str:
        return f"+{self.country_code}{self.national_number}"


def parse_phone(text: str | None, *regions: str | None) -> PhoneNumber | None:
    """Parse `text`, or return None if it cannot be a phone number.

    A number without a country code belongs to the first of `regions` (ISO 3166 codes) in which it is valid.
    Otherwise its first digits are tried as a country code, and then a possible length is enough.
    """
    normalized = normalize_phone(text or "")
    attempts = [(normalized, region) for region in regions if region]
    attempts.append(("+" + normalized.removeprefix("+").removeprefix("00"), "ZZ"))
    numbers = [number for attempt in attempts if (number := _parse_in_region(*attempt))]
    for number in sorted(numbers, key=phonenumbers.is_valid_number, reverse=True):
        if phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE:
            return PhoneNumber(number.country_code or 0, phonenumbers.national_significant_number(number))
    return None


def get_currency_region(currency: str) -> str | None:
    """Return the region that issues `currency`, or None for a shared currency such as EUR."""
    return currency[:2] if currency[:2] in phonenumbers.SUPPORTED_REGIONS else None


def normalize_phone(text: str) -> str:
    """Return the digits of `text` in ASCII, with its leading plus sign and without its extension."""
    number = remove_extension(normalize_characters(text)).replace("(0)", "")
    return ("+" if _INTERNATIONAL_PREFIX.match(number) else "") + _NOT_DIGITS.sub("", number)


def remove_extension(text: str) -> str:
    return _EXTENSION.sub("", text)


def normalize_characters(text: str) -> str:
    """Apply NFKC, convert the digits of any script to ASCII, and drop invisible formatting characters."""
    return _NOT_ASCII.sub(_normalize_character, unicodedata.normalize("NFKC", text))


def _normalize_character(match: re.Match[str]) -> str:
    character = match[0]
    return "" if unicodedata.category(character) == "Cf" else str(unicodedata.decimal(character, character))


def _parse_in_region(text: str, region: str) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None
