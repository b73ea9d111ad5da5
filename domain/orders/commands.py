"""Commands on an order. Each completes its validation before it changes anything."""

from paystate.domain.anomalies import derive_anomalies
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import (
    CANCELLED_ORDER,
    CAPTURED_PAYMENT,
    FULFILLABLE_ORDER,
    IN_PROGRESS_PAYMENT,
    UNPAID_ORDER,
    ErrorCode,
    OrderStatus,
)
from paystate.domain.core.results import CommandResult, applied, duplicate, refused, validate_amount
from paystate.domain.core.state_machines import ORDER, TransitionTrigger
from paystate.domain.gateway_orders.polling import is_awaiting_poll, request_payment_poll
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.orders.fulfillment import find_fulfillment_blocker
from paystate.domain.payments.captures import get_captures


def amend_order(change_set: ChangeSet, amount: int) -> CommandResult:
    order = change_set.order
    if refusal := validate_amount(amount, minimum=0):
        return refusal
    if amount == order.amount:
        return duplicate(order.id)
    if order.status not in UNPAID_ORDER:
        return _refuse_action(change_set, "amended")
    for payment in change_set.aggregate.payments:
        if payment.status in IN_PROGRESS_PAYMENT or payment.status in CAPTURED_PAYMENT:
            message = Message(
                MessageCode.ORDER_AMOUNT_LOCKED, {"payment_id": payment.id, "status": payment.status}
            )
            return refused(ErrorCode.PAYMENT_IN_PROGRESS, message, "order_id", order.id)
    change_set.emit_event(order, "order.amended", amount=amount, formerAmount=order.amount)
    order.amount = amount
    return applied(order.id)


def cancel_order(change_set: ChangeSet, reason: str | None) -> CommandResult:
    if change_set.order.status in CANCELLED_ORDER:
        return duplicate(change_set.order.id)
    is_unpaid = change_set.order.status in UNPAID_ORDER
    status = OrderStatus.CANCELLED if is_unpaid else OrderStatus.CANCELLED_AFTER_PAYMENT
    return _transition_order(change_set, status, TransitionTrigger.CANCEL, reason)


def fulfill_order(change_set: ChangeSet, reason: str | None) -> CommandResult:
    """Mark the order as fulfilled. A repeat is refused, because the caller ships on any other outcome."""
    order = change_set.order
    if order.status in FULFILLABLE_ORDER:
        paying = get_captures(change_set.aggregate).paying
        if blocker := find_fulfillment_blocker(change_set, paying):
            for capture in paying:
                if capture.payment.is_capture_unconfirmed and not is_awaiting_poll(
                    change_set, capture.payment
                ):
                    request_payment_poll(change_set, capture.payment)
            return change_set.refuse_transition(order, blocker, "order_id")
    return _transition_order(change_set, OrderStatus.FULFILLED, TransitionTrigger.FULFILL, reason)


def return_order(change_set: ChangeSet, reason: str | None) -> CommandResult:
    if change_set.order.status is OrderStatus.RETURNED:
        return duplicate(change_set.order.id)
    return _transition_order(change_set, OrderStatus.RETURNED, TransitionTrigger.RETURN, reason)


def resolve_anomaly(change_set: ChangeSet, anomaly_id: str, reason: str) -> CommandResult:
    """Dismiss an open anomaly, unless it concerns unallocated funds."""
    anomaly = next(
        (anomaly for anomaly in change_set.aggregate.anomalies if anomaly.id == anomaly_id and anomaly.open),
        None,
    )
    if anomaly is None:
        return duplicate(anomaly_id)
    for derived in derive_anomalies(change_set, get_captures(change_set.aggregate)):
        if derived.has_unallocated_funds and (derived.kind, derived.key) == (anomaly.kind, anomaly.key):
            message = Message(MessageCode.ANOMALY_HAS_UNALLOCATED_FUNDS)
            return refused(ErrorCode.ILLEGAL_TRANSITION, message, "anomaly_id", anomaly_id)
    change_set.resolve_anomaly(anomaly, change_set.origin.source, reason)
    return applied(anomaly_id)


def _transition_order(
    change_set: ChangeSet, status: OrderStatus, trigger: TransitionTrigger, reason: str | None
) -> CommandResult:
    order = change_set.order
    if not ORDER.allows(order.status, status, trigger):
        return _refuse_action(
            change_set, "cancelled" if trigger is TransitionTrigger.CANCEL else status.label
        )
    change_set.transition(order, status, trigger, reason=reason)
    return applied(order.id)


def _refuse_action(change_set: ChangeSet, action: str) -> CommandResult:
    order = change_set.order
    if order.status.label == action:
        message = Message(MessageCode.ORDER_ALREADY_IN_STATUS, {"status": order.status})
    else:
        message = Message(MessageCode.ORDER_STATUS_INVALID, {"status": order.status, "action": action})
    return change_set.refuse_transition(order, message, "order_id")
