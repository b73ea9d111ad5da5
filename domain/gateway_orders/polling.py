"""The poll schedule of gateway orders."""

from datetime import datetime

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import CAPTURED_PAYMENT, IN_PROGRESS_PAYMENT, RefundStatus
from paystate.domain.core.index import group_by_gateway_order
from paystate.domain.core.models import GatewayOrder, Payment
from paystate.domain.core.results import CommandResult, applied
from paystate.domain.payments.unconfirmed_captures import is_only_authorized, needs_confirmation

URGENT, IN_PROGRESS, IDLE = PRIORITIES = range(3)
"""Priorities under a gateway's rate limit: polls that a caller awaits first, abandoned checkouts last."""

# With the default poll intervals, this is an outage of almost an hour.
MAX_FAILURES_BEFORE_DEADLINE = 7


def can_fetch(change_set: ChangeSet, gateway_order: GatewayOrder) -> bool:
    return (
        gateway_order.gateway_order_id is not None
        and change_set.policy.get_capabilities(gateway_order.gateway).can_fetch
    )


def can_fetch_payment(change_set: ChangeSet, payment: Payment) -> bool:
    gateway_order = change_set.gateway_orders.get(payment.first_attempt_id)
    return gateway_order is not None and can_fetch(change_set, gateway_order)


def is_awaiting_poll(change_set: ChangeSet, payment: Payment) -> bool:
    gateway_order = change_set.gateway_orders.get(payment.first_attempt_id)
    return (
        gateway_order is not None and can_fetch(change_set, gateway_order) and has_pending_poll(gateway_order)
    )


def request_payment_poll(change_set: ChangeSet, payment: Payment) -> None:
    if gateway_order := change_set.gateway_orders.get(payment.first_attempt_id):
        request_poll(change_set, gateway_order)


def request_all_polls(change_set: ChangeSet) -> None:
    for gateway_order in change_set.aggregate.gateway_orders:
        request_poll(change_set, gateway_order)


def request_checkout_polls(change_set: ChangeSet) -> CommandResult:
    """Request a poll of every gateway order that the customer may just have paid."""
    for gateway_order in change_set.aggregate.gateway_orders:
        if gateway_order.next_check_at or (change_set.order.requires_payment and not gateway_order.closed):
            request_poll(change_set, gateway_order)
    return applied(change_set.order.id)


def has_pending_poll(gateway_order: GatewayOrder) -> bool:
    """Return whether a requested poll is scheduled and not yet completed."""
    return (
        gateway_order.polls_requested != gateway_order.polls_completed
        and gateway_order.next_check_at is not None
    )


def request_poll(change_set: ChangeSet, gateway_order: GatewayOrder, priority: int = URGENT) -> None:
    """Make `gateway_order` due for a poll now, if its account can fetch."""
    if can_fetch(change_set, gateway_order):
        gateway_order.priority = (
            min(priority, gateway_order.priority) if gateway_order.next_check_at else priority
        )
        gateway_order.polls_requested += 1
        _schedule_poll_by(gateway_order, change_set.now)


def restart_polling(change_set: ChangeSet, payment: Payment) -> None:
    """Restart the poll schedule of `payment`'s gateway order from the shortest interval."""
    gateway_order = change_set.gateway_orders.get(payment.first_attempt_id)
    if gateway_order and can_fetch(change_set, gateway_order):
        gateway_order.poll_count = 0
        _schedule_poll_by(
            gateway_order,
            change_set.now + change_set.policy.get_capabilities(gateway_order.gateway).get_poll_interval(0),
        )


def get_pending_polls(change_set: ChangeSet) -> set[str]:
    """Return the ids of the gateway orders with a requested poll that has not completed."""
    return {
        gateway_order.id
        for gateway_order in change_set.aggregate.gateway_orders
        if gateway_order.polls_requested != gateway_order.polls_completed
        and can_fetch(change_set, gateway_order)
    }


def ensure_final_poll(
    change_set: ChangeSet, gateway_order: GatewayOrder | None, deadline: datetime, priority: int | None = None
) -> bool:
    """Return True if no poll is needed after `deadline`. Otherwise request one, and return False."""
    if (
        gateway_order is None
        or not can_fetch(change_set, gateway_order)
        or gateway_order.failure_count >= MAX_FAILURES_BEFORE_DEADLINE
    ):
        return True
    if gateway_order.last_checked_at and gateway_order.last_checked_at >= deadline:
        return True
    if gateway_order.polls_requested == gateway_order.polls_completed:
        request_poll(
            change_set,
            gateway_order,
            max(gateway_order.priority, IN_PROGRESS) if priority is None else priority,
        )
    return False


def schedule_polls(change_set: ChangeSet) -> None:
    """Schedule the gateway orders that can still change, and unschedule the others."""
    aggregate = change_set.aggregate
    attempts = group_by_gateway_order(aggregate.payments)
    refunding_payment_ids = {
        refund.payment_id
        for refund in aggregate.refunds
        if refund.status is RefundStatus.PENDING
        or (refund.status is RefundStatus.REQUESTED and refund.is_sendable)
    }
    for gateway_order in aggregate.gateway_orders:
        if not can_fetch(change_set, gateway_order):
            gateway_order.next_check_at = None
        elif gateway_order.polls_requested != gateway_order.polls_completed:
            gateway_order.next_check_at = gateway_order.next_check_at or change_set.now
        else:
            priority = _get_poll_priority(
                change_set, gateway_order, attempts[gateway_order.id], refunding_payment_ids
            )
            if priority is None:
                gateway_order.next_check_at = None
            else:
                interval = change_set.policy.get_capabilities(gateway_order.gateway).get_poll_interval(
                    gateway_order.poll_count
                )
                gateway_order.priority = priority
                gateway_order.next_check_at = gateway_order.next_check_at or change_set.now + interval


def _get_poll_priority(
    change_set: ChangeSet,
    gateway_order: GatewayOrder,
    attempts: list[Payment],
    refunding_payment_ids: set[str],
) -> int | None:
    """Return the poll priority of `gateway_order`, or None if it needs no more polls."""
    if any(
        payment.status in IN_PROGRESS_PAYMENT or payment.id in refunding_payment_ids for payment in attempts
    ):
        return IN_PROGRESS
    if unconfirmed := [payment for payment in attempts if needs_confirmation(payment, gateway_order)]:
        return IN_PROGRESS if any(map(is_only_authorized, unconfirmed)) else IDLE
    if gateway_order.closed or any(payment.status in CAPTURED_PAYMENT for payment in attempts):
        return None
    # Payments after the order expires are detected by webhooks and reconciliation.
    expires_at = change_set.order.expires_at
    if attempts[-1].is_part and change_set.order.amount_due:
        # The balance of a partially paid order can be started after its expiry.
        expires_at = max(expires_at, attempts[-1].created_at + change_set.policy.stock_reservation)
    was_polled_after_expiry = gateway_order.last_checked_at and gateway_order.last_checked_at >= expires_at
    return None if was_polled_after_expiry and not gateway_order.close_requested else IDLE


def _schedule_poll_by(gateway_order: GatewayOrder, deadline: datetime) -> None:
    gateway_order.next_check_at = min(deadline, gateway_order.next_check_at or deadline)
