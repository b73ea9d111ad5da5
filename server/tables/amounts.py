"""Parses amounts with digit grouping, currency symbols and accounting signs."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from paystate.domain.core.money import EXPONENTS, MAX_AMOUNT
from paystate.server.tables.cells import Cell

_DOLLARS = frozenset(code for code in EXPONENTS if code.endswith("D")) | {"MXN", "ARS", "CLP", "COP", "BRL"}
_SYMBOLS = {code: frozenset({code}) for code in EXPONENTS} | {
    symbol: frozenset(codes.split())
    for symbol, codes in {
        "₹": "INR", "RS": "INR LKR NPR PKR MUR", "€": "EUR", "EURO": "EUR", "£": "GBP", "¥": "JPY CNY",
        "$": " ".join(_DOLLARS), "US$": "USD", "A$": "AUD", "C$": "CAD", "CA$": "CAD", "S$": "SGD",
        "HK$": "HKD", "NZ$": "NZD", "R$": "BRL", "KR": "SEK NOK DKK ISK", "FR": "CHF", "ZŁ": "PLN",
        "KČ": "CZK", "FT": "HUF", "RM": "MYR", "RP": "IDR", "₩": "KRW", "₺": "TRY", "₪": "ILS", "₫": "VND",
        "₦": "NGN", "₱": "PHP", "฿": "THB", "৳": "BDT",
    }.items()
}  # fmt: skip

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,18}(?:\.[0-9]{1,2})?")
_AMOUNT = re.compile(r"(\D*?)((?:(?<![^\W\d])[.,])?\d(?:[\d.,' ]{0,40}\d)?)([eE][+-]?\d{1,2})?(\D*)")
_AFFIX_TOKEN = re.compile(r"[-+()]|[^-+()\s.]+")
_NUMBERS = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:{re.escape(group)}\d\d)+[{group}]\d{{3}})"
        rf"(?:[{decimal}](\d+))?"
    )
    for decimal, group in (".,", ",.")
}
_PUNCTUATION = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_SIGNS = {
    "": 1, "+": 1, "CR": 1, "C": 1, "+CR": 1, "(CR)": 1,
    "-": -1, "()": -1, "DR": -1, "D": -1, "DB": -1, "-DR": -1, "(DR)": -1,
}  # fmt: skip
_INVALID_AMOUNT = "is not an amount. Write it like 1234.50."


class Amount(NamedTuple):
    value: Decimal
    currencies: frozenset[str] | None
    """The currencies that the cell's symbol or code can denote."""


def get_symbol_currencies(symbol: str) -> frozenset[str] | None:
    return _SYMBOLS.get(unicodedata.normalize("NFKC", symbol).strip(" .").upper())


@lru_cache(maxsize=16)  # A cell is read for its currency, then for its value.
def read_amount_candidates(cell: Cell) -> dict[str, Amount]:
    """Return the cell's amount for each decimal separator with which it is valid."""
    if isinstance(cell, Decimal):
        return dict.fromkeys(_NUMBERS, Amount(cell, None))
    if not isinstance(cell, str):
        return {}
    if _PLAIN_NUMBER.fullmatch(cell):
        amount = Amount(Decimal(cell), None)
        return {".": amount} if "." in cell else {".": amount, ",": amount}
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_PUNCTUATION)
    if not (match := _AMOUNT.fullmatch(text.removeprefix("'").removesuffix("/-").removesuffix(",-"))):
        return {}
    prefix, digits, exponent, suffix = match.groups("")
    if not (affixes := _parse_affixes(f"{prefix} {suffix}")):
        return {}
    sign, currencies = affixes
    candidates = {}
    for separator, pattern in _NUMBERS.items():
        if (number := pattern.fullmatch(digits)) and (number[2] or not exponent or digits.isdigit()):
            integer = "".join(filter(str.isdigit, number[1]))
            candidates[separator] = Amount(
                sign * Decimal(f"{integer}.{number[2] or 0}{exponent}"), currencies
            )
    return candidates


@lru_cache(maxsize=256)
def _parse_affixes(text: str) -> tuple[int, frozenset[str] | None] | None:
    tokens = _AFFIX_TOKEN.findall(text.upper())
    symbols = [_SYMBOLS[token] for token in tokens if token in _SYMBOLS]
    sign = _SIGNS.get("".join(token for token in tokens if token not in _SYMBOLS))
    if sign is None:
        return None
    return sign, frozenset.intersection(*symbols) if symbols else None


def parse_amount(cell: Cell, decimal_separator: str) -> Amount:
    candidates = read_amount_candidates(cell)
    if amount := candidates.get(decimal_separator):
        return amount
    if candidates:
        raise ValueError(f"does not have the decimal separator {decimal_separator!r}. Correct the cell.")
    raise ValueError(_INVALID_AMOUNT)


def to_minor_units(amount: Amount, currency: str, *, is_minor: bool) -> int:
    """Convert without rounding, apart from the error of a binary float. Raises ValueError."""
    if amount.currencies is not None and currency not in amount.currencies:
        raise ValueError(f"is not in {currency}. Correct the cell or the currency.")
    scaled = amount.value if is_minor else amount.value.scaleb(EXPONENTS[currency])
    if abs(scaled) > MAX_AMOUNT:
        raise ValueError(f"exceeds the maximum of {MAX_AMOUNT} minor units. Correct the cell.")
    minor_units = round(scaled)
    if scaled != minor_units and abs(scaled - minor_units) > Decimal("1e-5"):
        fix = "remove minor_units from" if is_minor else "set decimal_separator in"
        raise ValueError(
            f"is not a whole number of minor units of {currency}. Correct it, or {fix} the mapping file."
        )
    return minor_units
