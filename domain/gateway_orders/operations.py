"""Mutating gateway operations: selection of the next one, and handling of a rejection."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import (
    IN_PROGRESS_PAYMENT,
    AnomalyKind,
    CaptureMode,
    PaymentStatus,
    RefundStatus,
)
from paystate.domain.core.models import GatewayOrder, Payment, Refund
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.gateway_orders.failures import (
    OperationKind,
    find_operation_failure,
    get_stuck_refunds,
    is_unconfirmed,
    open_operation_failure,
)
from paystate.domain.gateway_orders.polling import restart_polling
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.orders.eligibility import authorization_may_pay
from paystate.domain.payments.captures import Capture, get_captures, is_unsent_automatic_refund
from paystate.domain.payments.commands import is_capture_in_progress, request_capture
from paystate.domain.payments.unconfirmed_captures import is_only_authorized
from paystate.domain.refunds.reservations import transition_refund


class GatewayOperation(Struct, frozen=True):
    """One call to a gateway."""

    kind: OperationKind
    subject_id: str
    """The id of an attempt, a refund or a gateway order."""


def start_next_operation(
    change_set: ChangeSet,
    gateway_order: GatewayOrder,
    fetched_at_version: int,
    attempted: Collection[GatewayOperation],
) -> GatewayOperation | None:
    """Select the next operation and record its intent, which must be committed before the call.

    Call it only after a fetch of `gateway_order`, which started at `fetched_at_version`.
    """
    _fail_charged_back_refunds(change_set, gateway_order)
    for operation in get_pending_operations(change_set, gateway_order):
        if operation in attempted:
            continue
        if operation.kind is OperationKind.CAPTURE:
            payment = change_set.aggregate.get_payment(operation.subject_id)
            if payment.status is PaymentStatus.AUTHORIZED and not payment.capture_requested:
                request_capture(change_set, payment)
        elif operation.kind is OperationKind.REFUND:
            refund = change_set.aggregate.get_refund(operation.subject_id)
            if is_unsent_automatic_refund(refund) and refund.version > fetched_at_version:
                continue  # The gateway may refund it automatically, which only a later fetch shows.
            if refund.status is RefundStatus.REQUESTED:
                transition_refund(change_set, refund, RefundStatus.PENDING, TransitionTrigger.SENDING)
                restart_polling(change_set, change_set.aggregate.get_payment(refund.payment_id))
        return operation
    return None


def get_pending_operations(change_set: ChangeSet, gateway_order: GatewayOrder) -> Iterator[GatewayOperation]:
    """Yield the operations that `gateway_order` requires, in execution order."""
    capabilities = change_set.policy.get_capabilities(gateway_order.gateway)
    if not capabilities.can_transact:
        return
    for payment in change_set.aggregate.get_attempts(gateway_order.id):
        if is_only_authorized(payment) and Capture(change_set.order, payment).pays_order:
            yield GatewayOperation(OperationKind.CAPTURE, payment.id)
        if payment.status is not PaymentStatus.AUTHORIZED:
            continue
        if payment.void_requested:
            if capabilities.can_void and not find_operation_failure(
                change_set.aggregate, OperationKind.VOID, payment.id
            ):
                yield GatewayOperation(OperationKind.VOID, payment.id)
        elif payment.capture_requested or _should_capture_automatically(change_set, payment):
            yield GatewayOperation(OperationKind.CAPTURE, payment.id)
    stuck_refunds = get_stuck_refunds(change_set)
    for capture in _get_unblocked_captures(change_set, gateway_order):
        # Unsent refunds go first, so that a repeatedly failing refund does not block them.
        unsent_refunds = [
            refund
            for refund in capture.refunds
            if refund.status is RefundStatus.REQUESTED and refund.is_sendable
        ]
        for refund in (*unsent_refunds, *filter(is_unconfirmed, capture.refunds)):
            if refund.id not in stuck_refunds:
                yield GatewayOperation(OperationKind.REFUND, refund.id)
    if capabilities.can_close and gateway_order.close_requested and not gateway_order.closed:
        yield GatewayOperation(OperationKind.CLOSE, gateway_order.id)


def record_rejection(change_set: ChangeSet, operation: GatewayOperation, reason: str) -> None:
    """Record that the gateway rejected `operation`, unless a report has superseded it."""
    aggregate = change_set.aggregate
    if operation.kind is OperationKind.REFUND:
        if is_unconfirmed(refund := aggregate.get_refund(operation.subject_id)):
            _fail_unsent_refund(change_set, refund, reason)
        return
    payment = aggregate.get_payment(operation.subject_id)
    if operation.kind is OperationKind.CLOSE:
        _record_rejected_close(change_set, payment, reason)
    elif payment.status is PaymentStatus.AUTHORIZED:
        if operation.kind is OperationKind.CAPTURE:
            payment.capture_requested = None
        change_set.emit_event(payment, f"payment.{operation.kind}_rejected", reason=reason)
        message = Message(
            MessageCode.OPERATION_REJECTED, {"operation": operation.kind.value, "reason": reason}
        )
        open_operation_failure(change_set, operation.kind, payment, message)


def _should_capture_automatically(change_set: ChangeSet, payment: Payment) -> bool:
    return (
        change_set.order.capture_mode is CaptureMode.AUTOMATIC
        and not change_set.order.import_restriction
        and authorization_may_pay(change_set.order, payment)
        and not is_capture_in_progress(change_set)
        and not find_operation_failure(change_set.aggregate, OperationKind.CAPTURE, payment.id)
    )


def _get_unblocked_captures(change_set: ChangeSet, gateway_order: GatewayOrder) -> list[Capture]:
    if not change_set.aggregate.refunds:
        return []
    captures = get_captures(change_set.aggregate).values()
    return [
        capture
        for capture in captures
        if capture.payment.first_attempt_id == gateway_order.id and not capture.is_refund_blocked
    ]


def _fail_charged_back_refunds(change_set: ChangeSet, gateway_order: GatewayOrder) -> None:
    for capture in _get_unblocked_captures(change_set, gateway_order):
        payment = capture.payment
        for refund in filter(is_unconfirmed, reversed(capture.refunds)):
            if payment.amount_lost and capture.amount_sent > payment.amount_captured - payment.amount_lost:
                _fail_unsent_refund(
                    change_set, refund, "A chargeback reversed the payment before this refund was sent."
                )


def _fail_unsent_refund(change_set: ChangeSet, refund: Refund, reason: str) -> None:
    refund.is_sendable = False
    transition_refund(change_set, refund, RefundStatus.FAILED, TransitionTrigger.REPORT, reason)


def _record_rejected_close(change_set: ChangeSet, first_attempt: Payment, reason: str) -> None:
    """Stop retrying a rejected close once the order has expired. Until then each poll retries it."""
    gateway_order = change_set.aggregate.find_gateway_order(first_attempt)
    is_in_progress = any(
        payment.status in IN_PROGRESS_PAYMENT
        for payment in change_set.aggregate.get_attempts(first_attempt.id)
    )
    if gateway_order and change_set.now >= change_set.order.expires_at and not is_in_progress:
        gateway_order.closed = True
        message = Message(MessageCode.CLOSE_REJECTED, {"reason": reason})
        change_set.add_closed_anomaly(AnomalyKind.GATEWAY_CALL_FAILED, message, first_attempt)
