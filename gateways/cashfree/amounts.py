"""Converts between minor units and Cashfree's decimal amounts, without rounding."""

from decimal import Decimal

from paystate.domain.core.money import EXPONENTS, MAX_AMOUNT, format_amount, to_major_units
from paystate.gateways.base import RejectedError


def from_cashfree_amount(amount: Decimal, currency: str) -> int:
    if currency not in EXPONENTS:
        raise ValueError(f"Currency {currency!r:.20} is not an ISO 4217 code.")
    if not amount.is_finite() or not 0 <= amount <= to_major_units(MAX_AMOUNT, currency):
        raise ValueError(f"Amount {amount!s:.40} is out of range.")
    exact = round(amount, EXPONENTS[currency])
    if exact != amount:
        raise ValueError(f"Amount {amount!s:.40} has more decimals than {currency} allows.")
    return int(exact.scaleb(EXPONENTS[currency]))


def to_cashfree_amount(amount: int, currency: str) -> Decimal:
    exact = to_major_units(amount, currency)
    if exact != round(exact, 2):
        raise RejectedError(
            f"Cashfree does not support {format_amount(amount, currency)}: it allows at most two decimals."
        )
    return round(exact, 2)
