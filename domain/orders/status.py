"""Derives an order's status from its attempts."""

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import (
    PAID_ORDER,
    TIMED_OUT_ORDER,
    UNPAID_ORDER,
    OrderStatus,
    PaymentStatus,
)
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.orders.eligibility import authorization_may_pay, capture_would_pay
from paystate.domain.payments.captures import Capture, Captures


def recalculate_order_status(change_set: ChangeSet, captures: Captures) -> None:
    order = change_set.order
    if order.status in UNPAID_ORDER and (captures.paying or order.amount == 0):
        order.paid_at = order.paid_at or change_set.now
        _transition_to_paid(change_set, TransitionTrigger.CAPTURE)
    if captures.paying:
        _apply_paid_status(change_set, _derive_paid_status(captures.paying))
    elif order.requires_payment and (order.status in UNPAID_ORDER or order.status in PAID_ORDER):
        status = _derive_unpaid_status(change_set, captures)
        if status in TIMED_OUT_ORDER:
            order.timeout_status = status
        if status is not order.status:
            trigger = (
                TransitionTrigger.ATTEMPTS if order.status in UNPAID_ORDER else TransitionTrigger.SHORTFALL
            )
            change_set.transition(order, status, trigger)


def sum_refunded_sales(paying: list[Capture]) -> int:
    return sum(
        max(capture.payment.amount_refunded - capture.payment.amount_excluded, 0) for capture in paying
    )


def _derive_paid_status(paying: list[Capture]) -> OrderStatus:
    """Return the status that the paying attempts imply together. Their excluded amounts do not count."""
    payments = [capture.payment for capture in paying]
    if any(payment.status is PaymentStatus.DISPUTED for payment in payments):
        return OrderStatus.DISPUTED
    if any(
        payment.status is PaymentStatus.DISPUTE_LOST
        and not 0 < payment.amount_lost + payment.amount_refunded <= payment.amount_excluded
        for payment in payments
    ):
        return OrderStatus.DISPUTE_LOST
    if all(payment.amount_refunded + payment.amount_lost >= payment.amount_captured for payment in payments):
        return OrderStatus.REFUNDED
    return OrderStatus.PARTIALLY_REFUNDED if sum_refunded_sales(paying) else OrderStatus.PAID


def _apply_paid_status(change_set: ChangeSet, status: OrderStatus) -> None:
    order = change_set.order
    order.was_refunded |= status is OrderStatus.REFUNDED
    # A returned refund is still owed to the customer. It does not restore the sale.
    if order.was_refunded and status in (OrderStatus.PAID, OrderStatus.PARTIALLY_REFUNDED):
        status = OrderStatus.REFUNDED
    if order.status in PAID_ORDER and status is not order.status:
        if status is OrderStatus.PAID:
            _transition_to_paid(change_set, TransitionTrigger.REFUND_OR_DISPUTE)
        else:
            change_set.transition(order, status, TransitionTrigger.REFUND_OR_DISPUTE)


def _transition_to_paid(change_set: ChangeSet, trigger: TransitionTrigger) -> None:
    order = change_set.order
    verb = "restored" if order.was_paid else "paid"
    order.was_paid = True
    change_set.transition(order, OrderStatus.PAID, trigger, verb, paymentId=order.paid_by)


def _derive_unpaid_status(change_set: ChangeSet, captures: Captures) -> OrderStatus:
    order, payments = change_set.order, change_set.aggregate.payments
    authorized = [payment for payment in payments if payment.status is PaymentStatus.AUTHORIZED]
    if any(authorization_may_pay(order, payment) for payment in authorized):
        return OrderStatus.AUTHORIZED
    holds_parts = any(capture.is_held for capture in captures.values())
    if order.timeout_status and not (holds_parts and order.status not in TIMED_OUT_ORDER):
        return order.timeout_status
    statuses = {payment.status for payment in payments}
    has_partial_authorization = (
        any(capture_would_pay(order, payment) for payment in authorized) and not order.is_expired
    )
    if (
        PaymentStatus.PENDING in statuses
        or has_partial_authorization
        or any(capture.requires_review for capture in captures.values())
    ):
        return OrderStatus.PAYMENT_PENDING
    if holds_parts:
        return OrderStatus.PARTIALLY_PAID
    if any(payment.timed_out for payment in payments):
        return OrderStatus.FAILED_FINAL
    if order.is_expired:
        return OrderStatus.EXPIRED
    if not payments or PaymentStatus.CREATED in statuses:
        return OrderStatus.PENDING_PAYMENT
    return OrderStatus.PAYMENT_FAILED
