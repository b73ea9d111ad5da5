"""Order events and anomalies that alert the shop to a chargeback and to its deadline."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from paystate.domain.anomalies import CAUSE_RESOLVED
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import AnomalyKind, DisputeKind, DisputeStatus
from paystate.domain.core.models import SYSTEM, Dispute, OrderAggregate, Payment
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money

DEADLINE_NOTICE = timedelta(days=2)

_EVENT_TYPES = {
    DisputeStatus.OPEN: "order.chargeback_opened",
    DisputeStatus.WON: "order.chargeback_won",
    DisputeStatus.CLOSED: "order.chargeback_won",
    DisputeStatus.LOST: "order.chargeback_lost",
}
_ANOMALY_KINDS = (AnomalyKind.CHARGEBACK_OPEN, AnomalyKind.CHARGEBACK_DEADLINE)


def announce_chargeback(
    change_set: ChangeSet, payment: Payment, previous: Dispute | None, dispute: Dispute
) -> None:
    """Emit an order event if `dispute` is a chargeback with a new outcome, and alert if it is open."""
    event_type = _get_event_type(dispute)
    if event_type is None or (previous and _get_event_type(previous) == event_type):
        return
    change_set.emit_event(
        change_set.order, event_type, disputeId=dispute.id, paymentId=payment.id, disputeAmount=dispute.amount
    )
    if dispute.status is DisputeStatus.OPEN:
        message = Message(
            MessageCode.CHARGEBACK_OPEN, {"amount": build_money(dispute.amount, payment.currency)}
        )
        change_set.open_anomaly(AnomalyKind.CHARGEBACK_OPEN, dispute.id, message, payment)


def get_deadline_alerts(aggregate: OrderAggregate) -> Iterator[tuple[Dispute, datetime]]:
    """Yield each open chargeback whose deadline has no anomaly yet, with the time to open one."""
    for dispute in filter(_is_open_chargeback, aggregate.disputes):
        if dispute.respond_by and dispute.respond_by != dispute.alerted_deadline:
            yield dispute, max(dispute.respond_by, dispute.created_at) - DEADLINE_NOTICE


def open_deadline_anomalies(change_set: ChangeSet) -> None:
    for dispute, alert_at in get_deadline_alerts(change_set.aggregate):
        if alert_at <= change_set.now and (payment := change_set.payments.get(dispute.payment_id)):
            dispute.alerted_deadline = dispute.respond_by
            parameters = {
                "amount": build_money(dispute.amount, payment.currency),
                "respond_by": dispute.respond_by and dispute.respond_by.isoformat(timespec="minutes"),
            }
            message = Message(MessageCode.CHARGEBACK_DEADLINE, parameters)
            change_set.open_anomaly(
                AnomalyKind.CHARGEBACK_DEADLINE, _build_deadline_key(dispute), message, payment
            )


def resolve_chargeback_anomalies(change_set: ChangeSet) -> None:
    """Resolve the anomalies of chargebacks that have ended, and of deadlines that have moved."""
    keys = {
        key
        for dispute in filter(_is_open_chargeback, change_set.aggregate.disputes)
        for key in (dispute.id, _build_deadline_key(dispute))
    }
    # Newest first, because a chargeback that was reopened within one change has two anomalies.
    for anomaly in reversed(change_set.aggregate.anomalies):
        if anomaly.open and anomaly.kind in _ANOMALY_KINDS:
            if anomaly.key in keys:
                keys.remove(anomaly.key)
            else:
                change_set.resolve_anomaly(anomaly, SYSTEM, CAUSE_RESOLVED)


def _get_event_type(dispute: Dispute) -> str | None:
    return _EVENT_TYPES[dispute.status] if dispute.kind is DisputeKind.CHARGEBACK else None


def _is_open_chargeback(dispute: Dispute) -> bool:
    return dispute.kind is DisputeKind.CHARGEBACK and dispute.status is DisputeStatus.OPEN


def _build_deadline_key(dispute: Dispute) -> str:
    return f"{dispute.id} {dispute.respond_by and int(dispute.respond_by.timestamp())}"
