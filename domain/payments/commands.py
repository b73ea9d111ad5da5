"""Commands on one attempt. A capture or a void records an intent, which the gateway completes."""

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import CAPTURED_PAYMENT, SENT_REFUND, ErrorCode, PaymentStatus, RefundStatus
from paystate.domain.core.models import EXTERNAL, Payment
from paystate.domain.core.results import CommandResult, applied, duplicate, refused, validate_amount
from paystate.domain.core.state_machines import PAYMENT, TransitionTrigger
from paystate.domain.gateway_orders.polling import can_fetch, can_fetch_payment, request_payment_poll
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.orders.eligibility import authorization_may_pay, is_late
from paystate.domain.orders.recalculation import request_void
from paystate.domain.payments.captures import get_captures
from paystate.domain.payments.reports import has_zero_amount, transition_payment
from paystate.domain.refunds.reservations import transition_refund
from paystate.domain.reports.models import PaymentReport


def capture_payment(change_set: ChangeSet, payment: Payment, amount: int | None) -> CommandResult:
    """Request the capture of `amount` of an authorization. None selects the default amount."""
    if amount is not None and (refusal := validate_amount(amount)):
        return refusal
    capabilities = change_set.policy.get_capabilities(payment.gateway)
    existing_amount = payment.amount_captured or payment.capture_requested
    if existing_amount and amount in (None, existing_amount):
        return duplicate(payment.id)
    if payment.status is not PaymentStatus.AUTHORIZED:
        return _refuse_action(change_set, payment, "captured")
    if payment.void_requested or not authorization_may_pay(change_set.order, payment):
        return change_set.refuse_transition(
            payment, Message(MessageCode.AUTHORIZATION_CANNOT_PAY), "payment_id"
        )
    if is_capture_in_progress(change_set):
        message = Message(MessageCode.CAPTURE_IN_PROGRESS)
        return refused(ErrorCode.PAYMENT_IN_PROGRESS, message, "payment_id", payment.id)
    amount_authorized = payment.amount_authorized
    if amount and amount > amount_authorized:
        parameters = {
            "amount": build_money(amount, payment.currency),
            "authorized": build_money(amount_authorized, payment.currency),
        }
        message = Message(MessageCode.AMOUNT_EXCEEDS_AUTHORIZED, parameters)
        return refused(ErrorCode.INVALID_INPUT, message, "amount", payment.id)
    if payment.gateway != EXTERNAL:
        if not capabilities.can_transact:
            return _refuse_unsupported(payment, "capture", "payment_id")
        if amount and amount < amount_authorized and not capabilities.can_capture_partially:
            return _refuse_unsupported(payment, "capture part of an authorization", "amount")
    request_capture(change_set, payment, amount)
    request_payment_poll(change_set, payment)
    return applied(payment.id)


def is_capture_in_progress(change_set: ChangeSet) -> bool:
    payments = change_set.aggregate.payments
    return any(
        payment.capture_requested and payment.status is PaymentStatus.AUTHORIZED for payment in payments
    )


def request_capture(change_set: ChangeSet, payment: Payment, amount: int | None = None) -> None:
    can_capture_partially = change_set.policy.get_capabilities(payment.gateway).can_capture_partially
    payment.late = is_late(change_set.order, payment)
    if amount is None and can_capture_partially:
        amount_asked = payment.amount if payment.is_part else change_set.order.amount
        amount = max(amount_asked - payment.amount_discount + payment.amount_surcharge, 1)
    payment.capture_requested = min(amount or payment.amount_authorized, payment.amount_authorized)
    change_set.emit_event(payment, "payment.capture_requested", amount=payment.capture_requested)


def void_payment(change_set: ChangeSet, payment: Payment, reason: str | None) -> CommandResult:
    if payment.status is PaymentStatus.VOIDED:
        return duplicate(payment.id)
    if payment.status is not PaymentStatus.AUTHORIZED:
        return _refuse_action(change_set, payment, "voided")
    if payment.gateway != EXTERNAL and not change_set.policy.get_capabilities(payment.gateway).can_void:
        return _refuse_unsupported(payment, "void", "payment_id")
    if payment.void_requested:
        return duplicate(payment.id)
    if payment.capture_requested:
        return refused(
            ErrorCode.PAYMENT_IN_PROGRESS, Message(MessageCode.CAPTURE_IN_PROGRESS), "payment_id", payment.id
        )
    request_void(change_set, payment, reason)
    return applied(payment.id)


def check_payment(change_set: ChangeSet, payment: Payment, reason: str | None) -> CommandResult:
    """Request a poll of `payment`'s gateway order."""
    gateway_order = change_set.aggregate.find_gateway_order(payment)
    if gateway_order is None or not can_fetch(change_set, gateway_order):
        return _refuse_unsupported(payment, "check a payment", "payment_id")
    if reason:
        change_set.emit_event(payment, "payment.check_requested", reason=reason)
    request_payment_poll(change_set, payment)
    return applied(payment.id)


def accept_payment(change_set: ChangeSet, payment: Payment, reason: str | None) -> CommandResult:
    """Let a capture with a mismatched amount pay the order, together with the order's other parts."""
    captures = get_captures(change_set.aggregate)
    capture = captures.get(payment.id)
    if capture is None:
        return _refuse_action(change_set, payment, "accepted")
    if payment.id_used_by or (payment.is_capture_unconfirmed and not can_fetch_payment(change_set, payment)):
        return _accept_unverified_capture(change_set, payment, reason)
    if payment.accepted or (capture.pays_order and len(captures.paying) > 1):
        return duplicate(payment.id)
    exceeds_order = capture.pays_order and capture.charged_credit > change_set.order.amount
    if not exceeds_order and (not capture.is_held or capture.is_fully_reversed):
        message = Message(MessageCode.PAYMENT_NOT_ACCEPTABLE)
        return change_set.refuse_transition(payment, message, "payment_id")
    if capture.contradicts_import and not change_set.origin.is_operator:
        message = Message(MessageCode.ACCEPTANCE_REQUIRES_OPERATOR, {"payment_id": payment.id})
        return change_set.refuse_transition(payment, message, "payment_id")
    payment.accepted = change_set.order.are_parts_summed = True
    change_set.emit_event(payment, "payment.accepted", amount=payment.amount_captured, reason=reason)
    return applied(payment.id)


def _accept_unverified_capture(change_set: ChangeSet, payment: Payment, reason: str | None) -> CommandResult:
    """Record that an operator has verified the capture. A mismatched amount is accepted separately."""
    if not change_set.origin.is_operator:
        message = Message(MessageCode.ACCEPTANCE_REQUIRES_OPERATOR, {"payment_id": payment.id})
        return change_set.refuse_transition(payment, message, "payment_id")
    payment.id_used_by, payment.is_capture_unconfirmed = None, False
    change_set.emit_event(payment, "payment.accepted", amount=payment.amount_captured, reason=reason)
    return applied(payment.id)


def correct_payment(
    change_set: ChangeSet, payment: Payment, status: PaymentStatus, reason: str
) -> CommandResult:
    """Override the status of `payment` on an admin's authority."""
    aggregate = change_set.aggregate
    if status is payment.status or (status is PaymentStatus.CAPTURED and payment.status in CAPTURED_PAYMENT):
        return duplicate(payment.id)
    if not PAYMENT.allows(payment.status, status, TransitionTrigger.CORRECTION):
        return _refuse_action(change_set, payment, f"corrected to {status}", "status")
    correction = PaymentReport(status=status, reason=reason)
    if has_zero_amount(payment, correction):
        return change_set.refuse_transition(
            payment, Message(MessageCode.CORRECTION_WITHOUT_AMOUNT, {"status": status}), "status"
        )
    refunds = [refund for refund in aggregate.refunds if refund.payment_id == payment.id]
    is_disputed = any(dispute.payment_id == payment.id for dispute in aggregate.disputes)
    if is_disputed or any(refund.status in SENT_REFUND for refund in refunds):
        message = Message(MessageCode.CORRECTION_AFTER_REVERSAL)
        return change_set.refuse_transition(payment, message, "payment_id")
    for refund in refunds:
        if refund.status is RefundStatus.REQUESTED:
            transition_refund(
                change_set,
                refund,
                RefundStatus.WITHDRAWN,
                TransitionTrigger.WITHDRAWAL,
                "The capture was corrected.",
            )
    payment.accepted, payment.id_used_by = False, None
    transition_payment(change_set, payment, correction, TransitionTrigger.CORRECTION)
    return applied(payment.id)


def _refuse_action(
    change_set: ChangeSet, payment: Payment, action: str, field: str = "payment_id"
) -> CommandResult:
    message = Message(MessageCode.PAYMENT_STATUS_INVALID, {"status": payment.status, "action": action})
    return change_set.refuse_transition(payment, message, field)


def _refuse_unsupported(payment: Payment, action: str, field: str) -> CommandResult:
    message = Message(MessageCode.GATEWAY_UNSUPPORTED, {"action": action, "gateway": payment.gateway})
    return refused(ErrorCode.GATEWAY_UNSUPPORTED, message, field, payment.id)
