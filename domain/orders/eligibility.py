"""Whether a payment made now would be on time, and would pay the order."""

from datetime import datetime

from paystate.domain.core.enums import PAYABLE_ORDER, LatePayment
from paystate.domain.core.models import Order, Payment


def is_late(order: Order, payment: Payment | None = None) -> bool:
    """Return whether a deadline has taken effect. One that awaits its final poll has not."""
    if payment and payment.capture_requested:
        return payment.late  # Determined when the capture was requested, regardless of gateway latency.
    timed_out = order.timeout_status is not None or (payment is not None and payment.timed_out)
    return timed_out or order.hold_released or order.is_expired


def capture_would_pay(order: Order, payment: Payment | None = None) -> bool:
    return order.requires_payment and not (
        order.late_payment is LatePayment.REFUND and is_late(order, payment)
    )


def authorization_may_pay(order: Order, payment: Payment) -> bool:
    """Return whether the authorization covers the amount due, or the part that it was asked for."""
    required = min(payment.amount, order.amount_due) if payment.is_part else order.amount_due
    is_sufficient = payment.calculate_credit(payment.amount_authorized) >= required
    return payment.currency == order.currency and is_sufficient and capture_would_pay(order, payment)


def accepts_new_payment(order: Order, now: datetime) -> bool:
    """Return whether a payment that starts at `now` could pay the order."""
    is_too_late = order.late_payment is LatePayment.REFUND and now >= order.hold_until
    return capture_would_pay(order) and not is_too_late


def can_pay(order: Order, now: datetime) -> bool:
    """Return whether checkout should let the customer start a payment."""
    return order.status in PAYABLE_ORDER and accepts_new_payment(order, now)
