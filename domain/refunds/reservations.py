"""Reserved, unsent refunds, including the automatic refunds of captures that do not pay the order."""

from collections import Counter

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import (
    ACTIVE_REFUND,
    CANCELLED_ORDER,
    RefundOrigin,
    RefundStatus,
    UpperCaseEnum,
)
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import EXTERNAL, Payment, Refund
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.gateway_orders.polling import get_pending_polls, request_all_polls, request_payment_poll
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.payments.captures import Capture, Captures, is_unsent_automatic_refund
from paystate.domain.refunds.references import build_automatic_reference


def reserve_refund(
    change_set: ChangeSet,
    payment: Payment,
    amount: int,
    origin: RefundOrigin,
    reason: str | None,
    reference: str | None,
) -> Refund:
    refund = Refund(
        id=change_set.new_id(IdPrefix.REFUND),
        order_id=payment.order_id,
        payment_id=payment.id,
        origin=origin,
        amount=amount,
        reason=reason,
        reference=reference,
        created_at=change_set.now,
    )
    change_set.aggregate.refunds.append(refund)
    change_set.record_creation(
        refund, TransitionTrigger.CREATION, paymentId=payment.id, amount=amount, origin=origin, reason=reason
    )
    return refund


def transition_refund(
    change_set: ChangeSet,
    refund: Refund,
    status: UpperCaseEnum,
    trigger: TransitionTrigger,
    reason: str | None = None,
) -> None:
    if status is RefundStatus.FAILED:
        refund.failure_reason = reason
    change_set.transition(
        refund, status, trigger, paymentId=refund.payment_id, amount=refund.amount, reason=reason
    )


def fail_refunds_exceeding_balance(change_set: ChangeSet, capture: Capture) -> None:
    """Fail the requested refunds that exceed the balance after sent refunds and lost chargebacks."""
    balance = capture.payment.amount_captured - capture.payment.amount_lost - capture.amount_sent
    for refund in capture.refunds:
        if refund.status is RefundStatus.REQUESTED and not is_unsent_automatic_refund(refund):
            if refund.amount <= balance:
                balance -= refund.amount
            else:
                reason = "Other refunds or chargebacks used the balance before this refund was sent."
                refund.is_sendable = False
                transition_refund(
                    change_set, refund, RefundStatus.FAILED, TransitionTrigger.INSUFFICIENT_BALANCE, reason
                )


def recalculate_reservations(change_set: ChangeSet, captures: Captures) -> None:
    """Update the automatic refunds, and which refunds are sendable."""
    affected = [
        capture
        for capture in captures.values()
        if capture.refunds or capture.payment.amount_excluded or not capture.pays_order
    ]
    if not affected:
        return
    has_new_refund = False
    for capture in affected:
        has_new_refund |= _update_automatic_refund(change_set, capture)
        capture.recalculate_amounts()
    if has_new_refund:
        request_all_polls(change_set)  # A gateway may itself refund a duplicate, possibly the other one.
    pending_polls = get_pending_polls(change_set)
    for capture in affected:
        # The capture's own gateway order is always fetched before a refund is sent.
        are_other_polls_complete = pending_polls <= {capture.payment.first_attempt_id}
        _update_sendable_refunds(change_set, capture, captures, are_other_polls_complete)


def _update_automatic_refund(change_set: ChangeSet, capture: Capture) -> bool:
    """Maintain one unsent automatic refund for the amount owed. Return whether it was newly reserved."""
    reserved = next(filter(is_unsent_automatic_refund, capture.refunds), None)
    amount_owed = _get_amount_owed(capture) - _sum_failed_automatic_refunds(capture)
    if reserved is None:
        if amount_owed > 0:
            origin, reason = RefundOrigin.AUTOMATIC, _get_automatic_refund_reason(capture)
            reference = build_automatic_reference(capture)
            refund = reserve_refund(change_set, capture.payment, amount_owed, origin, reason, reference)
            capture.refunds.append(refund)
        return amount_owed > 0
    if amount_owed <= 0:
        transition_refund(
            change_set,
            reserved,
            RefundStatus.WITHDRAWN,
            TransitionTrigger.WITHDRAWAL,
            "It is no longer owed.",
        )
    elif amount_owed != reserved.amount:
        reserved.amount = amount_owed
        change_set.emit_event(reserved, "refund.resized", paymentId=reserved.payment_id, amount=amount_owed)
    return False


def _get_amount_owed(capture: Capture) -> int:
    """Return how much of `capture` the shop must not keep, and no other refund or chargeback returns."""
    if not capture.pays_order:
        return 0 if capture.is_held else capture.amount_unclaimed
    sale_refunds = sum(
        refund.amount for refund in capture.refunds if refund.reduces_sale and refund.status in ACTIVE_REFUND
    )
    return min(
        capture.payment.amount_excluded - capture.amount_reversed + sale_refunds, capture.amount_unclaimed
    )


def _update_sendable_refunds(
    change_set: ChangeSet, capture: Capture, captures: Captures, are_other_polls_complete: bool
) -> None:
    """Update `is_sendable`, and request a poll to send each newly sendable refund."""
    for refund in capture.refunds:
        if refund.status is not RefundStatus.REQUESTED:
            continue
        if capture.is_refund_blocked or get_send_blocker(change_set, refund, captures):
            refund.is_sendable = False
        elif not refund.is_sendable and (are_other_polls_complete or not _depends_on_other_attempts(refund)):
            refund.is_sendable = True
            request_payment_poll(change_set, capture.payment)


def _depends_on_other_attempts(refund: Refund) -> bool:
    """Return whether a refund of another attempt, which only a poll may reveal, could replace `refund`."""
    return is_unsent_automatic_refund(refund) or refund.group_id is not None


def get_send_blocker(change_set: ChangeSet, refund: Refund, captures: Captures) -> Message | None:
    """Return why `refund` requires an operator, or None if Paystate can send it."""
    capture = captures[refund.payment_id]
    payment = capture.payment
    capabilities = change_set.policy.get_capabilities(payment.gateway)
    amount = build_money(refund.amount, payment.currency)
    if payment.gateway == EXTERNAL:
        return Message(MessageCode.REFUND_OWED_EXTERNAL, {"amount": amount})
    if not capabilities.can_transact:
        return Message(MessageCode.REFUND_OWED_READ_ONLY, {"amount": amount, "gateway": payment.gateway})
    if lacks_gateway_order_id(change_set, payment):
        return Message(MessageCode.REFUND_OWED_WITHOUT_ID, {"amount": amount, "gateway": payment.gateway})
    if (
        capabilities.refunds_by_order
        and not _is_only_paying_capture(capture, captures)
        and _shares_gateway_order(capture, captures)
    ):
        return Message(MessageCode.REFUND_OWED_AMBIGUOUS, {"amount": amount, "gateway": payment.gateway})
    if (
        is_unsent_automatic_refund(refund)
        and not refund.approved
        and any(_is_unverified_capture(paying, payment) for paying in captures.paying)
    ):
        # A single incorrect report must not trigger a real refund.
        return Message(MessageCode.REFUND_OWED_UNVERIFIED, {"amount": amount})
    if change_set.order.imported_at and is_unsent_automatic_refund(refund) and not refund.approved:
        return Message(MessageCode.REFUND_OWED_IMPORTED, {"amount": amount})
    return None


def lacks_gateway_order_id(change_set: ChangeSet, payment: Payment) -> bool:
    """Return whether `payment` was imported without the id for the poll that precedes every refund."""
    return (
        change_set.order.imported_at is not None
        and payment.gateway_order_id is None
        and change_set.policy.get_capabilities(payment.gateway).can_transact
    )


def _is_only_paying_capture(capture: Capture, captures: Captures) -> bool:
    """Return whether `capture` pays the order, and no other capture of its gateway order does."""
    return capture.order.is_paid_by(capture.payment) and not any(
        other is not capture and other.payment.first_attempt_id == capture.payment.first_attempt_id
        for other in captures.paying
    )


def _is_unverified_capture(paying: Capture, extra: Payment) -> bool:
    """Return whether no gateway has confirmed `paying`, which may be an error or a duplicate of `extra`."""
    payment = paying.payment
    may_be_same_payment = (
        payment.first_attempt_id == extra.first_attempt_id and payment.gateway_payment_id is None
    )
    return paying.pays_order and (
        payment.gateway == EXTERNAL or (may_be_same_payment and extra.gateway_payment_id is not None)
    )


def _shares_gateway_order(capture: Capture, captures: Captures) -> bool:
    if capture.shares_gateway_order is None:
        gateway_order_by_payment = {
            capture.payment.id: capture.payment.first_attempt_id
            for capture in captures.values()
            if not capture.is_fully_reversed
        }
        capture_counts = Counter(gateway_order_by_payment.values())
        for other in captures.values():
            capture_count = capture_counts[other.payment.first_attempt_id]
            other.shares_gateway_order = capture_count > (other.payment.id in gateway_order_by_payment)
    return bool(capture.shares_gateway_order)


def _sum_failed_automatic_refunds(capture: Capture) -> int:
    """Return the total of failed automatic refunds. A retry would fail too, so an operator handles them."""
    return sum(
        refund.amount
        for refund in capture.refunds
        if refund.origin is RefundOrigin.AUTOMATIC and refund.status is RefundStatus.FAILED
    )


def _get_automatic_refund_reason(capture: Capture) -> str:
    if capture.order.status in CANCELLED_ORDER:
        return "The order is cancelled."
    if capture.is_too_late:
        return "The payment arrived too late."
    if capture.pays_order:
        return "The parts together exceed the order's amount."
    return "This payment does not pay the order."
