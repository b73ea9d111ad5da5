"""Recalculates everything that is derived from an order's records."""

from paystate.domain.anomalies import recalculate_anomalies
from paystate.domain.chargebacks import resolve_chargeback_anomalies
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import (
    CAPTURED_PAYMENT,
    TIMED_OUT_ORDER,
    OrderStatus,
    PaymentStatus,
)
from paystate.domain.core.index import group_by_gateway_order
from paystate.domain.core.models import Order, Payment
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.gateway_orders.failures import recalculate_operation_failures
from paystate.domain.gateway_orders.polling import (
    IN_PROGRESS,
    is_awaiting_poll,
    request_payment_poll,
    request_poll,
    schedule_polls,
)
from paystate.domain.orders.allocation import allocate_captures
from paystate.domain.orders.deadlines import calculate_due_time
from paystate.domain.orders.eligibility import accepts_new_payment, authorization_may_pay, capture_would_pay
from paystate.domain.orders.fulfillment import recalculate_fulfillability
from paystate.domain.orders.postings import post_ledger_entries
from paystate.domain.orders.status import recalculate_order_status, sum_refunded_sales
from paystate.domain.payments.captures import Capture, get_captures
from paystate.domain.refunds.reservations import fail_refunds_exceeding_balance, recalculate_reservations


def recalculate_order(change_set: ChangeSet) -> None:
    """Update statuses, reservations, the ledger, anomalies and schedules. Idempotent."""
    captures = get_captures(change_set.aggregate)
    order, was_paid = change_set.order, change_set.order.was_paid
    previous_status, previous_amount_refunded = order.status, sum_refunded_sales(captures.paying)
    previous_paid_by = order.paid_by
    for capture in captures.values():
        if capture.refunds or capture.payment.amount_reserved or capture.chargebacks:
            _recalculate_capture(change_set, capture)
    allocate_captures(change_set, captures)
    recalculate_order_status(change_set, captures)
    if (previous_status, previous_paid_by) == (order.status, order.paid_by):
        _announce_refunds(change_set, previous_amount_refunded, sum_refunded_sales(captures.paying))
    recalculate_reservations(change_set, captures)
    _void_unusable_authorizations(change_set)
    # A sale that replaces an earlier one takes effect with that one's reversal.
    post_ledger_entries(
        change_set, sold_at=order.paid_at if order.paid_at and not was_paid else change_set.now
    )
    recalculate_anomalies(change_set, captures)
    if change_set.aggregate.disputes:
        resolve_chargeback_anomalies(change_set)
    became_paid = order.status is OrderStatus.PAID and previous_status is not OrderStatus.PAID
    recalculate_fulfillability(change_set, captures.paying, is_announced=became_paid)
    if change_set.aggregate.gateway_orders:
        _close_unusable_gateway_orders(change_set)
        recalculate_operation_failures(change_set)
        schedule_polls(change_set)
    change_set.order.due_at = calculate_due_time(change_set)


def _announce_refunds(change_set: ChangeSet, previous_amount: int, amount: int) -> None:
    """Emit an order event for a change of the refunded amount that left the order's status unchanged."""
    order = change_set.order
    if order.status is OrderStatus.PARTIALLY_REFUNDED and amount > previous_amount:
        change_set.emit_event(order, "order.partially_refunded")
    elif amount != previous_amount and order.status in (OrderStatus.FULFILLED, OrderStatus.RETURNED):
        event_type = (
            "order.refunded_after_fulfillment" if amount > previous_amount else "order.refund_returned"
        )
        change_set.emit_event(order, event_type, amountRefunded=amount)


def request_void(change_set: ChangeSet, payment: Payment, reason: str | None) -> None:
    payment.void_requested = True
    change_set.emit_event(payment, "payment.void_requested", reason=reason)
    request_payment_poll(change_set, payment)


def _recalculate_capture(change_set: ChangeSet, capture: Capture) -> None:
    payment = capture.payment
    previous_amount_refunded = payment.amount_refunded
    capture.recalculate_amounts()
    fail_refunds_exceeding_balance(change_set, capture)
    status = capture.status
    if status is not payment.status:
        change_set.transition(
            payment, status, TransitionTrigger.REFUND_OR_DISPUTE, amountRefunded=payment.amount_refunded
        )
    elif status is PaymentStatus.PARTIALLY_REFUNDED and payment.amount_refunded > previous_amount_refunded:
        change_set.emit_event(payment, "payment.partially_refunded", amountRefunded=payment.amount_refunded)


def _void_unusable_authorizations(change_set: ChangeSet) -> None:
    order = change_set.order
    for payment in change_set.aggregate.payments:
        is_authorized = payment.status is PaymentStatus.AUTHORIZED and not payment.void_requested
        if not is_authorized or authorization_may_pay(order, payment):
            continue
        # The poll may explain a short amount with a discount.
        if not (capture_would_pay(order, payment) and is_awaiting_poll(change_set, payment)):
            request_void(change_set, payment, "It cannot pay the order.")


def _close_unusable_gateway_orders(change_set: ChangeSet) -> None:
    """Request closing of gateway orders that can no longer pay the order, as they otherwise stay payable."""
    order = change_set.order
    is_payable = accepts_new_payment(order, change_set.now) and order.status not in TIMED_OUT_ORDER
    attempts_by_gateway_order = group_by_gateway_order(change_set.aggregate.payments)
    for gateway_order in change_set.aggregate.gateway_orders:
        if gateway_order.closed or not change_set.policy.get_capabilities(gateway_order.gateway).can_close:
            continue
        attempts = attempts_by_gateway_order[gateway_order.id]
        should_close = not _should_stay_open(order, attempts, is_payable)
        if should_close and not gateway_order.close_requested:
            request_poll(change_set, gateway_order, IN_PROGRESS)
        gateway_order.close_requested = should_close


def _should_stay_open(order: Order, attempts: list[Payment], is_payable: bool) -> bool:
    """Return whether the gateway order of `attempts` has funds, or can still pay `order`."""
    if any(
        payment.status in CAPTURED_PAYMENT or payment.status is PaymentStatus.AUTHORIZED
        for payment in attempts
    ):
        return True
    if not (attempts[0].is_part or attempts[0].amount == order.amount):
        return False
    pending = [payment for payment in attempts if payment.status is PaymentStatus.PENDING]
    if any(payment.is_delayed_method and capture_would_pay(order, payment) for payment in pending):
        return True
    return is_payable and (bool(pending) or attempts[0].amount <= order.amount_due)
