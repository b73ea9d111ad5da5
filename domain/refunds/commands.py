"""Commands on refunds. The amount is reserved under the order's lock, before the refund is sent."""

from msgspec import Struct

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import ACTIVE_REFUND, SENT_REFUND, ErrorCode, RefundOrigin, RefundStatus
from paystate.domain.core.models import OrderAggregate, Payment, Refund
from paystate.domain.core.results import CommandResult, applied, duplicate, refused, validate_amount
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.gateway_orders.polling import request_payment_poll
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.payments.captures import Capture, get_captures, is_unsent_automatic_refund
from paystate.domain.refunds.recovery import adopt_refund
from paystate.domain.refunds.references import build_request_prefix, build_requested_reference
from paystate.domain.refunds.reservations import (
    get_send_blocker,
    lacks_gateway_order_id,
    reserve_refund,
    transition_refund,
)

MAX_REFUNDS = 1_000
"""Per order. Only commands are limited."""


class _RefundRequest(Struct, frozen=True):
    amount: int
    reason: str | None
    prefix: str | None
    """The prefix of its references, or None without an idempotency key."""
    field: str
    """The input that selects the captures."""


def create_refund(
    change_set: ChangeSet, payment: Payment, amount: int, reason: str | None, request_key: str | None = None
) -> CommandResult:
    """Reserve `amount` of `payment`. `request_key` is the caller's name with its idempotency key."""
    if refusal := validate_amount(amount):
        return refusal
    capture = get_captures(change_set.aggregate).get(payment.id)
    if capture is None:
        message = Message(
            MessageCode.PAYMENT_STATUS_INVALID, {"status": payment.status, "action": "refunded"}
        )
        return change_set.refuse_transition(payment, message, "payment_id")
    request = _RefundRequest(amount, reason, request_key and build_request_prefix(request_key), "payment_id")
    return _reserve_refunds(change_set, [capture], request)


def create_order_refund(
    change_set: ChangeSet, amount: int, reason: str | None, request_key: str | None = None
) -> CommandResult:
    """Spread `amount` over the paying attempts, or the parts of an unpaid order, newest first.

    The result's subject is the first refund, from which `get_refund_group` finds the others.
    """
    if refusal := validate_amount(amount):
        return refusal
    order = change_set.order
    request = _RefundRequest(amount, reason, request_key and build_request_prefix(request_key), "order_id")
    captures = [
        capture
        for capture in get_captures(change_set.aggregate).values()
        if order.is_paid_by(capture.payment) or capture.is_held
    ]
    if not captures and not change_set.refunds_by_request.get(request.prefix):
        message = Message(MessageCode.ORDER_STATUS_INVALID, {"status": order.status, "action": "refunded"})
        return change_set.refuse_transition(order, message, "order_id")
    refundable = [capture for capture in captures if capture.payment.currency == order.currency]
    if captures and not refundable:
        parameters = {"currency": captures[0].payment.currency, "payment_id": captures[0].payment.id}
        message = Message(MessageCode.REFUND_REQUIRES_PAYMENT_ID, parameters)
        return refused(ErrorCode.INVALID_INPUT, message, "order_id")
    refundable.sort(key=_get_capture_order)
    return _reserve_refunds(change_set, refundable[::-1], request)


def _get_capture_order(capture: Capture) -> tuple[int, bool]:
    """Return a key that sorts captures oldest first. It uses whole seconds, as gateways' timestamps do."""
    payment = capture.payment
    return int((payment.captured_at or payment.created_at).timestamp()), payment.id == capture.order.paid_by


def get_refund_group(aggregate: OrderAggregate, refund_id: str | None) -> list[Refund]:
    """Return every refund of the command whose result has the subject `refund_id`."""
    return [refund for refund in aggregate.refunds if refund_id == (refund.group_id or refund.id)]


def describe_failure(aggregate: OrderAggregate, refunds: list[Refund]) -> Message | None:
    """Return why some of the `refunds` of one command failed, or None if none did."""
    failed = [refund for refund in refunds if refund.status is RefundStatus.FAILED]
    if not failed:
        return None
    reason = failed[0].failure_reason
    message = Message.from_text(reason) if reason else Message(MessageCode.GATEWAY_FAILED_REFUND)
    proceeding = sum(refund.amount for refund in refunds if refund.status in ACTIVE_REFUND)
    if not proceeding:
        return message
    parameters = {
        "proceeding": build_money(proceeding, aggregate.order.currency),
        "failed": build_money(sum(refund.amount for refund in failed), aggregate.order.currency),
        "payment_id": failed[0].payment_id,
        "reason": message.render(),
    }
    return Message(MessageCode.REFUND_PARTLY_FAILED, parameters)


def _reserve_refunds(
    change_set: ChangeSet, captures: list[Capture], request: _RefundRequest
) -> CommandResult:
    """Reserve the request's amount from `captures` in their order, less what it refunded before a restore."""
    recovered = list(change_set.refunds_by_request.get(request.prefix))
    refunded_ids = {refund.payment_id for refund in recovered}
    shares, remainder = [], request.amount - sum(refund.amount for refund in recovered)
    for capture in captures:
        share = min(remainder, capture.amount_refundable)
        if share > 0 and capture.payment.id not in refunded_ids:
            shares.append((capture.payment, share))
            remainder -= share
    is_other_payment = request.field == "payment_id" and not refunded_ids <= {captures[0].payment.id}
    if recovered and (remainder or is_other_payment):
        message = Message(MessageCode.IDEMPOTENCY_KEY_REUSED, {"field": "idempotency_key"})
        return refused(ErrorCode.IDEMPOTENCY_CONFLICT, message, "idempotency_key")
    if remainder:
        return refused(
            ErrorCode.AMOUNT_EXCEEDS_REFUNDABLE, _describe_excess(captures, request.amount), "amount"
        )
    if refusal := _validate_shares(change_set, [payment for payment, _ in shares], request.field):
        return refusal
    for refund in recovered:
        adopt_refund(change_set, refund, request.reason)
    refunds = recovered + [_reserve_share(change_set, payment, share, request) for payment, share in shares]
    if len(captures) > 1 or len(refunds) > 1:
        for refund in refunds:
            refund.group_id = refunds[0].id
        # Before a restore, the request may have refunded other attempts than it selects now.
        for capture in captures if shares else ():
            request_payment_poll(change_set, capture.payment)
    return applied(refunds[0].id) if shares else duplicate(refunds[0].id)


def _validate_shares(change_set: ChangeSet, payments: list[Payment], field: str) -> CommandResult | None:
    if payments and len(change_set.aggregate.refunds) + len(payments) > MAX_REFUNDS:
        message = Message(MessageCode.TOO_MANY_REFUNDS, {"limit": MAX_REFUNDS})
        return refused(ErrorCode.INVALID_INPUT, message, field)
    for payment in payments:
        if lacks_gateway_order_id(change_set, payment):
            parameters = {"payment_id": payment.id, "gateway": payment.gateway}
            message = Message(MessageCode.REFUND_REQUIRES_GATEWAY_ORDER_ID, parameters)
            return refused(ErrorCode.GATEWAY_UNSUPPORTED, message, field)
    return None


def _reserve_share(change_set: ChangeSet, payment: Payment, amount: int, request: _RefundRequest) -> Refund:
    reference = request.prefix and build_requested_reference(request.prefix, payment)
    refund = reserve_refund(change_set, payment, amount, RefundOrigin.REQUESTED, request.reason, reference)
    refund.reduces_sale = change_set.order.is_paid_by(payment)
    return refund


def _describe_excess(captures: list[Capture], amount: int) -> Message:
    refundable = sum(capture.amount_refundable for capture in captures)
    if not refundable:
        is_blocked = any(capture.is_refund_blocked for capture in captures)
        return Message(MessageCode.REFUND_BLOCKED if is_blocked else MessageCode.NOTHING_REFUNDABLE)
    currency = captures[0].payment.currency
    parameters = {"amount": build_money(amount, currency), "refundable": build_money(refundable, currency)}
    return Message(MessageCode.AMOUNT_EXCEEDS_REFUNDABLE, parameters)


def _refuse_action(change_set: ChangeSet, refund: Refund, action: str) -> CommandResult:
    message = Message(MessageCode.REFUND_STATUS_INVALID, {"status": refund.status, "action": action})
    return change_set.refuse_transition(refund, message, "refund_id")


def withdraw_refund(change_set: ChangeSet, refund: Refund, reason: str | None) -> CommandResult:
    if refund.status is RefundStatus.WITHDRAWN:
        return duplicate(refund.id)
    if refund.status is not RefundStatus.REQUESTED:
        return _refuse_action(change_set, refund, "withdrawn")
    if is_unsent_automatic_refund(refund):
        return change_set.refuse_transition(
            refund, Message(MessageCode.AUTOMATIC_REFUND_REQUIRED), "refund_id"
        )
    transition_refund(change_set, refund, RefundStatus.WITHDRAWN, TransitionTrigger.WITHDRAWAL, reason)
    return applied(refund.id)


def approve_refund(change_set: ChangeSet, refund: Refund, reason: str | None) -> CommandResult:
    """Release an automatic refund that requires an operator's approval."""
    if refund.status in SENT_REFUND:
        return duplicate(refund.id)
    if refund.status is not RefundStatus.REQUESTED:
        return _refuse_action(change_set, refund, "sent")
    if refund.approved or refund.is_sendable:
        return duplicate(refund.id)
    refund.approved = True
    if blocker := get_send_blocker(change_set, refund, get_captures(change_set.aggregate)):
        refund.approved = False
        return refused(ErrorCode.GATEWAY_UNSUPPORTED, blocker, "refund_id", refund.id)
    change_set.emit_event(refund, "refund.approved", paymentId=refund.payment_id, reason=reason)
    return applied(refund.id)
