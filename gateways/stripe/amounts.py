"""Converts between ISO 4217 minor units and Stripe's units, which differ for some currencies."""

from paystate.domain.core.money import EXPONENTS, MAX_AMOUNT, format_amount
from paystate.gateways.base import RejectedError

# Stripe uses two decimals for all other currencies, including ISK and UGX (zero in ISO 4217).
_DECIMALS = {
    **dict.fromkeys(("BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA"), 0),
    **dict.fromkeys(("PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"), 0),
    **dict.fromkeys(("BHD", "JOD", "KWD", "OMR", "TND"), 3),
}


def to_stripe_amount(amount: int, currency: str) -> int:
    iso_scale, stripe_scale = _get_scales(currency)
    converted, remainder = divmod(amount * stripe_scale, iso_scale)
    if remainder:
        raise RejectedError(
            f"Stripe does not support {format_amount(amount, currency)}: it has too many decimals."
        )
    return converted


def from_stripe_amount(amount: int, currency: str, *, is_rounded: bool = False) -> int:
    """Convert `amount` exactly or raise ValueError. With `is_rounded`, round to the nearest minor unit."""
    iso_scale, stripe_scale = _get_scales(currency)
    converted, remainder = divmod(amount * iso_scale, stripe_scale)
    if remainder and is_rounded:
        converted, remainder = max(converted + (2 * remainder >= stripe_scale), 1), 0
    if remainder or not 0 < converted <= MAX_AMOUNT:
        raise ValueError(f"Stripe amount {amount} is not valid for {currency}.")
    return converted


def _get_scales(currency: str) -> tuple[int, int]:
    """Return the minor units per major unit, as `(iso_scale, stripe_scale)`."""
    decimals = _DECIMALS.get(currency, 2)
    return 10 ** EXPONENTS.get(currency, decimals), 10**decimals
