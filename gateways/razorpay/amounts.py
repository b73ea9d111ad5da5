"""The amounts to send to Razorpay, which uses ISO 4217 minor units."""

from paystate.domain.core.models import Payment
from paystate.domain.core.money import EXPONENTS, format_amount
from paystate.gateways.base import RejectedError


def validate_amount(amount: int, currency: str) -> None:
    if EXPONENTS.get(currency) == 3 and amount % 10:
        raise RejectedError(
            f"Razorpay does not support {format_amount(amount, currency)}: the third decimal must be 0."
        )


def get_capture_amounts(payment: Payment) -> list[int | None]:
    """Return the amounts to try in a capture request. Any that Razorpay accepts captures the whole payment.

    Its reference requires the order's amount in one place, and the authorized amount in another.
    The two differ after an offer or a customer fee.
    """
    authorized = payment.amount_authorized
    if authorized == payment.amount:
        return [payment.capture_requested]
    order_amount = authorized + payment.amount_discount - payment.amount_surcharge
    return list(dict.fromkeys([order_amount, authorized, payment.amount]))
