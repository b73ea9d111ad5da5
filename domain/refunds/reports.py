"""Applies refund reports."""

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import (
    SENT_REFUND,
    DisputeKind,
    DisputeStatus,
    Outcome,
    PaymentStatus,
    PostingType,
    RefundOrigin,
    RefundStatus,
)
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.index import get_amount_sent
from paystate.domain.core.models import Dispute, Payment, Refund
from paystate.domain.core.results import CommandResult, applied, duplicate
from paystate.domain.core.state_machines import REFUND, TransitionTrigger
from paystate.domain.gateway_orders.polling import request_payment_poll, restart_polling
from paystate.domain.imports.gateway_records import find_imported_refund, identify_imported_refund
from paystate.domain.ledger import Reversal
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.payments.captures import is_unsent_automatic_refund
from paystate.domain.refunds.recovery import find_unsent_share, rebalance_shares
from paystate.domain.refunds.reservations import transition_refund
from paystate.domain.reports.conflicts import (
    clamp_to_capture,
    get_movement_time,
    record_conflict,
    record_stale_report,
)
from paystate.domain.reports.models import RefundReport

EXCEEDS_CAPTURE = CommandResult(Outcome.PARKED)
_MERGE_TRIGGERS = {
    RefundStatus.REQUESTED: TransitionTrigger.WITHDRAWAL,
    RefundStatus.PENDING: TransitionTrigger.DEDUPLICATION,
}


def find_referenced_refund(change_set: ChangeSet, gateway: str, report: RefundReport) -> Refund | None:
    """Return the refund whose id or reference is `report.refund_id`, or None if it is a separate refund.

    A refund that the gateway made although it was withdrawn or failed unsent counts as separate.
    """
    related = reversed(change_set.refunds_by_request.get(report.refund_id))
    refund = change_set.refunds.get(report.refund_id) or next(
        (refund for refund in related if refund.reference == report.refund_id), None
    )
    payment = change_set.payments.get(refund.payment_id) if refund else None
    if refund is None or payment is None or payment.gateway != gateway:
        return None
    if report.gateway_refund_id is None:
        return refund
    has_other_gateway_id = refund.gateway_refund_id not in (None, report.gateway_refund_id)
    return None if has_other_gateway_id or _is_discarded(refund) else refund


def apply_refund_report(change_set: ChangeSet, payment: Payment, report: RefundReport) -> CommandResult:
    gateway_refund_id = report.gateway_refund_id
    referenced = find_referenced_refund(change_set, payment.gateway, report)
    reported = change_set.index.refunds.get((payment.id, gateway_refund_id)) if gateway_refund_id else None
    is_merged = bool(referenced and reported and _merge_refunds(change_set, referenced, reported))
    refund = reported or referenced or find_unsent_share(change_set, payment, report.refund_id)
    imported = None if refund else find_imported_refund(change_set, payment, report)
    if not (refund or imported):
        refund = _match_manual_refund(change_set, payment, report)
    if (
        gateway_refund_id is None
        and report.status in SENT_REFUND
        and (refund is None or _is_discarded(refund))
    ):
        # Without a gateway refund id, each repeat of the report would create another refund.
        conflict = Message(MessageCode.CONFLICT_REFUND_NOT_SENT)
        return record_conflict(change_set, payment, report, conflict, "refund_id", payment.id)
    if refund is None and _repeats_chargeback(change_set, payment, report):
        return _ignore_reversal(change_set, payment)
    if refund is None and _is_release(payment, report):
        if payment.release_id is None:
            payment.release_id = gateway_refund_id
            request_payment_poll(change_set, payment)
        return duplicate(None)
    if imported:
        return identify_imported_refund(change_set, payment, imported, report)
    if refund and refund.amount != report.amount and not _is_resizable(refund, report):
        recorded = build_money(refund.amount, payment.currency)
        conflict = Message(MessageCode.CONFLICT_REFUND_AMOUNT, {"recorded": recorded})
        return record_conflict(change_set, payment, report, conflict, "amount", refund.id)
    result = _record_report(change_set, payment, refund, report)
    return applied(refund.id) if refund and is_merged else result


def _is_resizable(refund: Refund, report: RefundReport) -> bool:
    """Return whether `refund` is unsent and takes the amount of `report`, which may predate a restore."""
    is_matched_by_reference = refund.status is RefundStatus.REQUESTED and report.refund_id not in (
        None,
        refund.id,
    )
    return is_matched_by_reference or is_unsent_automatic_refund(refund)


def _record_report(
    change_set: ChangeSet, payment: Payment, refund: Refund | None, report: RefundReport
) -> CommandResult:
    """Update `refund` from `report`, or add a refund if it is None."""
    amounts_sent = change_set.index.amounts_sent
    amount_added = report.amount - (refund.amount if refund else 0)
    increases_amount_sent = report.status in SENT_REFUND and (
        refund is None or refund.status is RefundStatus.REQUESTED
    )
    if increases_amount_sent and amounts_sent[payment.id] + report.amount > payment.amount_captured:
        return EXCEEDS_CAPTURE
    if refund:
        amounts_sent[payment.id] -= get_amount_sent(refund)
        result = _update_refund(change_set, payment, refund, report)
    elif report.gateway_refund_id:
        refund = _add_gateway_refund(change_set, payment, report)
        result = applied(refund.id)
    else:
        return duplicate(None)
    amounts_sent[payment.id] += get_amount_sent(refund)
    change_set.index.refunds[payment.id, refund.gateway_refund_id] = refund
    if result.outcome is Outcome.APPLIED:
        _apply_status_effects(change_set, payment, refund, report)
        if amount_added > 0 and refund.reference:
            rebalance_shares(change_set, refund, amount_added)
    return result


def _apply_status_effects(
    change_set: ChangeSet, payment: Payment, refund: Refund, report: RefundReport
) -> None:
    """Date and post the movement of a refund whose status has changed, or poll a pending one."""
    moved_at = clamp_to_capture(
        change_set, payment, get_movement_time(change_set, report, refund.succeeded_at)
    )
    if refund.status is RefundStatus.SUCCEEDED:
        refund.succeeded_at = moved_at
        change_set.queue_reversal(
            payment, Reversal(PostingType.REFUND, moved_at, refund.id, refunded=refund.amount)
        )
    elif refund.succeeded_at:
        refund.succeeded_at = None
        change_set.queue_reversal(
            payment, Reversal(PostingType.REFUND_REVERSAL, moved_at, refund.id, refunded=-refund.amount)
        )
    elif refund.status is RefundStatus.PENDING:
        restart_polling(change_set, payment)


def _match_manual_refund(change_set: ChangeSet, payment: Payment, report: RefundReport) -> Refund | None:
    """Match a refund made at the gateway to a requested refund of the same amount.

    A manual refund rarely carries our id. If the request stayed owed, it would be paid twice.
    """
    if report.gateway_refund_id is None or change_set.policy.get_capabilities(payment.gateway).can_transact:
        return None
    candidates = change_set.index.requested_refunds.get((payment.id, report.amount), ())
    return next((refund for refund in candidates if refund.status is RefundStatus.REQUESTED), None)


def _is_discarded(refund: Refund) -> bool:
    is_unsent = not (refund.gateway_refund_id or refund.is_sendable)
    return refund.status is RefundStatus.WITHDRAWN or (refund.status is RefundStatus.FAILED and is_unsent)


def _merge_refunds(change_set: ChangeSet, referenced: Refund, reported: Refund) -> bool:
    """Withdraw `referenced` if an earlier report without our id recorded it as `reported`."""
    trigger = _MERGE_TRIGGERS.get(referenced.status)
    if (
        referenced is reported
        or trigger is None
        or is_unsent_automatic_refund(referenced)
        or reported.origin is not RefundOrigin.GATEWAY
    ):
        return False
    change_set.index.amounts_sent[referenced.payment_id] -= get_amount_sent(referenced)
    transition_refund(
        change_set, referenced, RefundStatus.WITHDRAWN, trigger, f"It is a duplicate of {reported.id}."
    )
    reported.origin, reported.reason = referenced.origin, referenced.reason
    reported.reduces_sale = referenced.reduces_sale
    return True


def _update_refund(
    change_set: ChangeSet, payment: Payment, refund: Refund, report: RefundReport
) -> CommandResult:
    refund.gateway_refund_id = refund.gateway_refund_id or report.gateway_refund_id
    refund.bank_reference = refund.bank_reference or report.bank_reference
    if report.status is refund.status:
        return duplicate(refund.id)
    if not REFUND.allows(refund.status, report.status, TransitionTrigger.REPORT):
        return record_stale_report(change_set, payment, report, refund.status, refund.id)
    refund.amount, refund.is_sendable = report.amount, True
    transition_refund(change_set, refund, report.status, TransitionTrigger.REPORT, report.reason)
    return applied(refund.id)


def apply_refund_without_capture(
    change_set: ChangeSet, payment: Payment, report: RefundReport
) -> CommandResult:
    """Park `report`, unless it only releases a voided authorization or returns a failed payment's debit."""
    if payment.status is PaymentStatus.VOIDED and not payment.corrected and _is_release(payment, report):
        return duplicate(None)
    if report.may_be_reversal and payment.status in (PaymentStatus.FAILED, PaymentStatus.VOIDED):
        return _ignore_reversal(change_set, payment)
    return CommandResult(Outcome.PARKED)


def _repeats_chargeback(change_set: ChangeSet, payment: Payment, report: RefundReport) -> bool:
    return report.may_be_reversal and any(
        (dispute.payment_id, dispute.amount) == (payment.id, report.amount) and _is_deducted(dispute)
        for dispute in change_set.aggregate.disputes
    )


def withdraw_chargeback_payouts(change_set: ChangeSet, payment: Payment, dispute: Dispute) -> None:
    """Withdraw the refunds that were reported before the chargeback `dispute`, and only pay it out."""
    if not _is_deducted(dispute):
        return
    index = change_set.index
    for refund in index.possible_reversals.pop((payment.id, dispute.amount), ()):
        if refund.status not in SENT_REFUND:
            continue
        index.amounts_sent[payment.id] -= refund.amount
        # Without its id, the refund is recorded again if it is still reported after the chargeback is won.
        del index.refunds[payment.id, refund.gateway_refund_id]
        if refund.succeeded_at:
            reversal = Reversal(
                PostingType.REFUND_REVERSAL, refund.succeeded_at, refund.id, refunded=-refund.amount
            )
            change_set.queue_reversal(payment, reversal)
        refund.gateway_refund_id = refund.succeeded_at = None
        reason = f"It is the payout of chargeback {dispute.id}."
        transition_refund(change_set, refund, RefundStatus.WITHDRAWN, TransitionTrigger.DEDUPLICATION, reason)


def _is_deducted(dispute: Dispute) -> bool:
    return dispute.kind is DisputeKind.CHARGEBACK and dispute.status in (
        DisputeStatus.OPEN,
        DisputeStatus.LOST,
    )


def _ignore_reversal(change_set: ChangeSet, payment: Payment) -> CommandResult:
    if change_set.origin.is_pushed:
        request_payment_poll(change_set, payment)  # The recorded status may be outdated.
    return duplicate(None)


def _is_release(payment: Payment, report: RefundReport) -> bool:
    amount_uncaptured = (payment.amount_authorized or payment.amount) - payment.amount_captured
    is_only_release = payment.release_id in (None, report.gateway_refund_id)
    return report.may_be_release and report.amount == amount_uncaptured and is_only_release


def _add_gateway_refund(change_set: ChangeSet, payment: Payment, report: RefundReport) -> Refund:
    is_failed = report.status is RefundStatus.FAILED
    refund = Refund(
        id=change_set.new_id(IdPrefix.REFUND),
        order_id=payment.order_id,
        payment_id=payment.id,
        status=report.status,
        origin=RefundOrigin.GATEWAY,
        amount=report.amount,
        reason=None if is_failed else report.reason,
        failure_reason=report.reason if is_failed else None,
        gateway_refund_id=report.gateway_refund_id,
        bank_reference=report.bank_reference,
        reference=report.refund_id,
        may_be_reversal=report.may_be_reversal,
        created_at=change_set.now,
    )
    if refund.may_be_reversal:
        change_set.index.possible_reversals[payment.id, refund.amount].append(refund)
    change_set.aggregate.refunds.append(refund)
    change_set.record_creation(
        refund,
        TransitionTrigger.REPORT,
        paymentId=payment.id,
        amount=refund.amount,
        origin=refund.origin,
        reason=report.reason,
    )
    return refund
