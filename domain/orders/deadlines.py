"""The deadlines at which the scheduler applies timeouts to an order."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from paystate.domain.chargebacks import get_deadline_alerts
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import UNPAID_ORDER, PaymentStatus
from paystate.domain.core.models import Payment
from paystate.domain.gateway_orders.polling import get_pending_polls

# A completed poll applies timeouts itself. This fallback covers the removal of its gateway account.
_OVERDUE_RETRY_DELAY = timedelta(hours=1)
MAX_HOLD_POLL_DELAY = timedelta(minutes=5)
"""How long after `hold_until` the stock reservation waits for its final poll."""


def calculate_due_time(change_set: ChangeSet) -> datetime | None:
    """Return when the scheduler should next apply timeouts to the order, or None if it has no deadline.

    A deadline that is still overdue after `apply_timeouts` awaits a final poll. It is postponed, because
    the scheduler would otherwise process the order in a busy loop.
    """
    now, due_at = change_set.now, change_set.order.due_at
    deadlines = list(get_deadlines(change_set))
    earliest = min(deadlines, default=None)
    if earliest is None or earliest > now:
        return earliest
    if change_set.progress.are_timeouts_applied:
        postponed_to = now + _OVERDUE_RETRY_DELAY
    elif due_at and due_at > now and not change_set.events and get_pending_polls(change_set):
        postponed_to = due_at  # Already postponed, and nothing has changed since.
    else:
        return earliest
    return min(deadline if deadline > now else postponed_to for deadline in deadlines)


def get_deadlines(change_set: ChangeSet) -> Iterator[datetime]:
    order = change_set.order
    if order.status in UNPAID_ORDER:
        if not order.hold_released:
            yield order.hold_until
            yield order.hold_until + MAX_HOLD_POLL_DELAY
        if not order.is_expired:
            yield order.expires_at
    for payment in change_set.aggregate.payments:
        if payment.status is PaymentStatus.PENDING:
            yield get_payment_deadline(change_set, payment)
    for parked in change_set.aggregate.parked:
        if parked.due_at:
            yield parked.due_at
    if change_set.aggregate.disputes:
        yield from (alert_at for _, alert_at in get_deadline_alerts(change_set.aggregate))


def get_payment_deadline(change_set: ChangeSet, payment: Payment) -> datetime:
    timeout = (
        change_set.policy.delayed_payment_timeout
        if payment.is_delayed_method
        else change_set.policy.payment_timeout
    )
    return (payment.pending_since or payment.created_at) + timeout
