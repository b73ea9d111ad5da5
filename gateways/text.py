"""Fits users' text to the limits of a gateway's fields."""

import re
import unicodedata

# Indic and Persian scripts need the zero-width joiner and non-joiner.
_JOINERS = "\u200c\u200d"
_INVISIBLE_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Cn"}
_EMAIL = re.compile(r"[\w%+'-]+(?:\.[\w%+'-]+)*@(?:[a-z0-9-]+\.)+[a-z][a-z0-9-]+", re.ASCII | re.IGNORECASE)
_HTTPS_URL = re.compile(r"https://[\w.~:/?#\[\]@!$&'()*+,;=%-]+", re.ASCII)


def fit_text(
    text: str | None, max_length: int, *, min_length: int = 1, disallowed: str | None = None
) -> str | None:
    """Return `text` on one line, without invisible characters, and truncated to `max_length` UTF-8 bytes.

    Bytes are the strictest unit that a gateway may count in. Matches of the regular expression
    `disallowed` become spaces. Return None if fewer than `min_length` characters remain.
    """
    text = _remove_invisible(text or "")
    if disallowed:
        text = re.sub(disallowed, " ", text)
    text = " ".join(text.split()).encode()[:max_length].decode(errors="ignore").strip(" " + _JOINERS)
    return text if len(text) >= max(min_length, 1) else None


def fit_email(email: str | None, max_length: int) -> str | None:
    """Return `email` if it is a plain ASCII address within `max_length`. A truncated address is another's."""
    email = _remove_invisible(email or "").strip()
    return email if len(email) <= max_length and _EMAIL.fullmatch(email) else None


def fit_url(url: str | None, max_length: int) -> str | None:
    """Return `url` if it is an HTTPS URL within `max_length` that needs no escaping, or else None."""
    return url if url and len(url) <= max_length and _HTTPS_URL.fullmatch(url) else None


def _remove_invisible(text: str) -> str:
    return "".join(
        character
        for character in text
        if character.isspace()
        or character in _JOINERS
        or unicodedata.category(character) not in _INVISIBLE_CATEGORIES
    )
