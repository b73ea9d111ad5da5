"""Anomalies for gateway operations that were rejected or keep failing."""

from enum import StrEnum, auto

from paystate.domain.anomalies import CAUSE_RESOLVED
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import AnomalyKind, PaymentStatus, RefundStatus
from paystate.domain.core.models import SYSTEM, Anomaly, OrderAggregate, Payment, Refund
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money


class OperationKind(StrEnum):
    """A type of gateway call. The values are stored in anomaly keys."""

    FETCH = auto()
    CAPTURE = auto()
    VOID = auto()
    REFUND = auto()
    CLOSE = auto()
    ANY = auto()


def find_operation_failure(aggregate: OrderAggregate, kind: OperationKind, payment_id: str) -> Anomaly | None:
    """Return the open anomaly for a failed `kind` operation on `payment_id`, if there is one."""
    key = f"{kind} {payment_id}"
    return next((anomaly for anomaly in aggregate.anomalies if anomaly.open and anomaly.key == key), None)


def open_operation_failure(
    change_set: ChangeSet, kind: OperationKind, payment: Payment, message: Message
) -> None:
    if anomaly := find_operation_failure(change_set.aggregate, kind, payment.id):
        anomaly.set_message(message)
    else:
        change_set.open_anomaly(AnomalyKind.GATEWAY_CALL_FAILED, f"{kind} {payment.id}", message, payment)


def resolve_operation_failure(change_set: ChangeSet, kind: OperationKind, payment_id: str) -> None:
    if anomaly := find_operation_failure(change_set.aggregate, kind, payment_id):
        change_set.resolve_anomaly(anomaly, SYSTEM, CAUSE_RESOLVED)


def is_unconfirmed(refund: Refund) -> bool:
    """Return whether `refund` was marked as sent, but the gateway has not returned an id for it."""
    return refund.status is RefundStatus.PENDING and refund.gateway_refund_id is None


def open_stuck_refund(change_set: ChangeSet, refund: Refund, reason: str) -> None:
    """Open an anomaly that suspends resending `refund`. Polls continue to look for it."""
    if is_unconfirmed(refund) and refund.id not in get_stuck_refunds(change_set):
        payment = change_set.aggregate.get_payment(refund.payment_id)
        amount = build_money(refund.amount, payment.currency)
        message = Message(MessageCode.REFUND_STUCK, {"amount": amount, "reason": reason})
        change_set.open_anomaly(
            AnomalyKind.GATEWAY_CALL_FAILED, f"{OperationKind.REFUND} {refund.id}", message, payment
        )


def get_stuck_refunds(change_set: ChangeSet) -> dict[str, Anomaly]:
    """Return the open anomalies of stuck refunds, by refund id."""
    prefix = f"{OperationKind.REFUND} "
    return {
        anomaly.key.removeprefix(prefix): anomaly
        for anomaly in change_set.aggregate.anomalies
        if anomaly.open and anomaly.key and anomaly.key.startswith(prefix)
    }


def recalculate_operation_failures(change_set: ChangeSet) -> None:
    """Resolve the failures of confirmed refunds, and of captures and voids whose authorization has ended."""
    if change_set.aggregate.refunds:
        for refund_id, anomaly in get_stuck_refunds(change_set).items():
            if (refund := change_set.refunds.get(refund_id)) and not is_unconfirmed(refund):
                change_set.resolve_anomaly(anomaly, SYSTEM, CAUSE_RESOLVED)
    for anomaly in change_set.aggregate.anomalies:
        if anomaly.open and anomaly.kind is AnomalyKind.GATEWAY_CALL_FAILED:
            payment = change_set.payments.get(anomaly.payment_id)
            if payment and payment.status is not PaymentStatus.AUTHORIZED:
                resolve_operation_failure(change_set, OperationKind.CAPTURE, payment.id)
                resolve_operation_failure(change_set, OperationKind.VOID, payment.id)
