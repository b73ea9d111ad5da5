"""Applies an order's elapsed deadlines."""

from datetime import datetime

from paystate.domain.chargebacks import open_deadline_anomalies
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import UNPAID_ORDER, LatePayment, PaymentStatus
from paystate.domain.core.origin import SYSTEM_ORIGIN
from paystate.domain.core.results import CommandResult, applied
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.gateway_orders.polling import IN_PROGRESS, ensure_final_poll
from paystate.domain.orders.deadlines import MAX_HOLD_POLL_DELAY, get_payment_deadline
from paystate.domain.payments.reports import transition_payment
from paystate.domain.reports.ingestion import get_next_retry_time
from paystate.domain.reports.models import PaymentReport

_TIMEOUT_REPORT = PaymentReport(status=PaymentStatus.FAILED, reason="The bank did not respond in time.")


def apply_timeouts(change_set: ChangeSet) -> CommandResult:
    """Release the stock reservation, expire the order and time out pending payments, where due.

    Each waits for a final poll of the gateway.
    """
    change_set = change_set.with_origin(SYSTEM_ORIGIN)
    order, aggregate, now = change_set.order, change_set.aggregate, change_set.now
    if order.status in UNPAID_ORDER:
        if not order.hold_released and now >= order.hold_until:
            _release_hold_after_polls(change_set)
        if not order.is_expired and now >= order.expires_at:
            order.is_expired = _ensure_final_polls(change_set, order.expires_at)
    for payment in aggregate.payments:
        if payment.status is PaymentStatus.PENDING:
            deadline = get_payment_deadline(change_set, payment)
            if now >= deadline and ensure_final_poll(
                change_set, change_set.gateway_orders.get(payment.first_attempt_id), deadline
            ):
                transition_payment(change_set, payment, _TIMEOUT_REPORT, TransitionTrigger.TIMEOUT)
    for parked in aggregate.parked:
        if parked.due_at and now >= parked.due_at:
            parked.attempt_count += 1
            parked.due_at = get_next_retry_time(parked.attempt_count, now)
    open_deadline_anomalies(change_set)
    change_set.progress.are_timeouts_applied = True
    return applied(order.id)


def _release_hold_after_polls(change_set: ChangeSet) -> None:
    order = change_set.order
    # Under REFUND, a poll that waits too long for the rate limit costs the customer the order.
    priority = IN_PROGRESS if order.late_payment is LatePayment.REFUND else None
    is_overdue = change_set.now >= order.hold_until + MAX_HOLD_POLL_DELAY
    if is_overdue or _ensure_final_polls(change_set, order.hold_until, priority):
        release_hold(change_set)


def release_hold(change_set: ChangeSet) -> None:
    change_set.order.hold_released = True
    change_set.emit_event(change_set.order, "order.hold_released")


def _ensure_final_polls(change_set: ChangeSet, deadline: datetime, priority: int | None = None) -> bool:
    """Return whether every open gateway order was polled after `deadline`, and request the missing polls."""
    results = [
        ensure_final_poll(change_set, gateway_order, deadline, priority)
        for gateway_order in change_set.aggregate.gateway_orders
        if not gateway_order.closed
    ]
    return all(results)
