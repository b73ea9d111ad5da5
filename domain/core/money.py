"""Amounts, as integers in a currency's ISO 4217 minor unit."""

from decimal import Decimal

from iso4217 import Currency

MAX_AMOUNT = 2**53 - 1
"""The largest integer that every JSON parser represents exactly."""

EXPONENTS: dict[str, int] = {
    currency.code: currency.exponent for currency in Currency if currency.exponent is not None
}


def to_major_units(amount: int, currency: str) -> Decimal:
    return Decimal(amount).scaleb(-EXPONENTS.get(currency, 0))


def format_amount(amount: int, currency: str) -> str:
    return f"{to_major_units(amount, currency):f} {currency}"
