"""Formats amounts for display, and parses amounts entered by users."""

import re
import unicodedata
from decimal import Decimal

from babel.numbers import format_currency, get_currency_symbol

from paystate.domain.core.money import EXPONENTS, MAX_AMOUNT, to_major_units

_DIGIT_GROUPS = r"[1-9]\d{{0,2}}(?:{0}\d{{2,3}})*{0}\d{{3}}"
_NUMBER_PATTERNS = (
    re.compile(rf"(?P<integer>\d*|{_DIGIT_GROUPS.format('[, ]')})(?:\.(?P<fraction>\d*))?"),
    # Decimal comma. A comma followed by three digits is usually a thousands separator.
    re.compile(rf"(?P<integer>\d+|{_DIGIT_GROUPS.format('[. ]')}),(?P<fraction>\d{{1,2}})"),
)
_MAX_INPUT_LENGTH = 60


class InvalidAmountError(ValueError):
    """An entered amount is invalid. The message is displayed next to the input field."""


def _get_locale(currency: str) -> str:
    return "en_IN" if currency == "INR" else "en"


def format_money(amount: int, currency: str) -> str:
    """Format `amount`, in minor units, with the currency symbol.

    Uses the ISO 4217 exponent, because Babel's own precision would round some currencies.
    """
    integer_pattern = "#,##,##0" if currency == "INR" else "#,##0"
    pattern = f"{integer_pattern}.{'0' * EXPONENTS.get(currency, 0)}".rstrip(".")
    locale = _get_locale(currency)
    separator = "\N{NO-BREAK SPACE}" if get_currency_symbol(currency, locale)[-1].isalpha() else ""
    major_units = to_major_units(amount, currency)
    return format_currency(major_units, currency, f"¤{separator}{pattern}", locale, currency_digits=False)


def parse_money(text: str, currency: str) -> int:
    """Parse `text` in major units, with optional separators and currency symbol, into minor units."""
    exponent = EXPONENTS.get(currency, 0)
    example = f"{Decimal(1250):.{exponent}f}"
    number = _strip_currency(text[: _MAX_INPUT_LENGTH + 1], currency)
    match = next(filter(None, (pattern.fullmatch(number) for pattern in _NUMBER_PATTERNS)), None)
    if len(text) > _MAX_INPUT_LENGTH or not match or not (match["integer"] or match["fraction"]):
        raise InvalidAmountError(f"Enter an amount in {currency}, such as {example}.")
    fraction = match["fraction"] or ""
    may_be_thousands = len(fraction) == 3 and exponent != 3
    if may_be_thousands or (exponent == 3 and re.fullmatch(r"\d+,\d{3}", number)):
        raise InvalidAmountError(f"The amount {number} is ambiguous. Use the format {example}.")
    if len(fraction.rstrip("0")) > exponent:
        raise InvalidAmountError(
            f"The amount {number} is too precise: {currency} has {exponent or 'no'} decimal places."
        )
    amount = int(re.sub(r"\D", "", match["integer"]) + fraction[:exponent].ljust(exponent, "0") or "0")
    if amount == 0:
        raise InvalidAmountError(f"The amount must be greater than zero, not {number}.")
    if amount > MAX_AMOUNT:
        raise InvalidAmountError(f"The amount {number} is too large.")
    return amount


def _strip_currency(text: str, currency: str) -> str:
    symbol = unicodedata.normalize("NFKC", get_currency_symbol(currency, _get_locale(currency)))
    affixes = [currency, symbol, re.sub(r"^[A-Z]+(?=\W)", "", symbol)]
    if currency == "INR":
        affixes += ["Rs.", "Rs", "/-"]
    affix_pattern = f"(?:{'|'.join(map(re.escape, affixes))})"
    text = " ".join(unicodedata.normalize("NFKC", text).replace("'", " ").split())
    return re.sub(rf"^{affix_pattern} ?| ?{affix_pattern}$", "", text, flags=re.IGNORECASE)
