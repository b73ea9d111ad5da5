"""Whether an order is safe to ship, and the events that tell the shop when that changes."""

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import FULFILLABLE_ORDER, AnomalyKind, ImportRestriction
from paystate.domain.core.models import Payment
from paystate.domain.gateway_orders.polling import can_fetch_payment, is_awaiting_poll
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.payments.captures import Capture
from paystate.domain.reports.models import PaymentReport

_BLOCKING_ANOMALIES = frozenset(
    {
        AnomalyKind.CONFLICTING_REPORT,
        AnomalyKind.RECONCILIATION_MISMATCH,
        AnomalyKind.REFUND_EXCEEDS_CAPTURE,
        AnomalyKind.UNKNOWN_STATUS,
        AnomalyKind.UNMATCHED_REPORT,
    }
)


def find_fulfillment_blocker(change_set: ChangeSet, paying: list[Capture]) -> Message | None:
    """Return why the funds of the `paying` captures are gone or in doubt, or None if they are not."""
    if change_set.order.import_restriction is ImportRestriction.FULFILLMENT:
        return Message(MessageCode.ORDER_IMPORTED_AS_PAID)
    if not paying:
        return None
    # A refund takes days to succeed, and the order stays PAID until then.
    if change_set.order.was_refunded or sum(capture.payment.amount_remaining for capture in paying) <= 0:
        return Message(MessageCode.ORDER_FULLY_REFUNDED)
    for capture in paying:
        payment = capture.payment
        if capture.amount_refunded_unknown and _is_awaiting_refund_details(change_set, payment):
            return Message(MessageCode.ORDER_HAS_UNKNOWN_REFUND, {"payment_id": payment.id})
        if payment.is_capture_unconfirmed:
            can_fetch = can_fetch_payment(change_set, payment)
            code = (
                MessageCode.ORDER_CAPTURE_UNCONFIRMED if can_fetch else MessageCode.ORDER_CAPTURE_UNVERIFIABLE
            )
            return Message(code, {"payment_id": payment.id, "gateway": payment.gateway})
    if change_set.aggregate.anomalies or change_set.aggregate.parked:
        return _find_unresolved_report(change_set, [capture.payment for capture in paying])
    return None


def recalculate_fulfillability(change_set: ChangeSet, paying: list[Capture], *, is_announced: bool) -> None:
    """Update `is_fulfillable`. `is_announced` means that the order has just transitioned to PAID."""
    order, was_fulfillable = change_set.order, change_set.order.is_fulfillable
    if order.status not in FULFILLABLE_ORDER:
        order.is_fulfillable = False  # The status has its own event.
        return
    blocker = find_fulfillment_blocker(change_set, paying)
    order.is_fulfillable = blocker is None
    if blocker and was_fulfillable:
        change_set.emit_event(order, "order.fulfillment_blocked", code=blocker.code, message=blocker.render())
    elif not (blocker or was_fulfillable or is_announced):
        change_set.emit_event(order, "order.restored", paymentId=order.paid_by)


def _is_awaiting_refund_details(change_set: ChangeSet, payment: Payment) -> bool:
    """Return whether a poll or an operator has yet to account for the refunded total of `payment`."""
    return is_awaiting_poll(change_set, payment) or any(
        anomaly.open and (anomaly.code, anomaly.key) == (MessageCode.REFUND_DETAILS_MISSING, payment.id)
        for anomaly in change_set.aggregate.anomalies
    )


def _find_unresolved_report(change_set: ChangeSet, payments: list[Payment]) -> Message | None:
    """Describe an open anomaly or a parked reversal that may concern one of `payments`."""
    payment_ids = {None, *(payment.id for payment in payments)}
    # A mismatch is recorded on the first attempt of its gateway order.
    mismatch_ids = payment_ids | {payment.first_attempt_id for payment in payments}
    for anomaly in change_set.aggregate.anomalies:
        ids = mismatch_ids if anomaly.kind is AnomalyKind.RECONCILIATION_MISMATCH else payment_ids
        if anomaly.open and anomaly.kind in _BLOCKING_ANOMALIES and anomaly.payment_id in ids:
            return Message(
                MessageCode.ORDER_HAS_OPEN_ANOMALY, {"anomaly_id": anomaly.id, "kind": anomaly.kind}
            )
    for parked in change_set.aggregate.parked:
        # After its last retry, the report has an anomaly.
        if parked.due_at and parked.payment_id is None and not isinstance(parked.report, PaymentReport):
            return Message(MessageCode.ORDER_HAS_PARKED_REVERSAL)
    return None
