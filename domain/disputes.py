"""Applies dispute reports. Any outcome can be reopened or reversed, so the latest report wins."""

from typing import Any

from msgspec.structs import replace

from paystate.domain.chargebacks import announce_chargeback
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import DisputeKind, DisputeStatus, PostingType
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import Dispute, Payment
from paystate.domain.core.results import CommandResult, applied, duplicate
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.gateway_orders.polling import request_payment_poll
from paystate.domain.ledger import Reversal
from paystate.domain.refunds.reports import withdraw_chargeback_payouts
from paystate.domain.reports.conflicts import (
    clamp_to_capture,
    get_effective_time,
    get_latest,
    get_movement_time,
    occurred_before,
    record_stale_report,
)
from paystate.domain.reports.models import DisputeReport

_POSTING_TYPES = {
    DisputeStatus.OPEN: PostingType.DISPUTE_OPENED,
    DisputeStatus.WON: PostingType.DISPUTE_WON,
    DisputeStatus.CLOSED: PostingType.DISPUTE_WON,
    DisputeStatus.LOST: PostingType.DISPUTE_LOST,
}


def apply_dispute_report(change_set: ChangeSet, payment: Payment, report: DisputeReport) -> CommandResult:
    key = payment.id, report.gateway_dispute_id
    if existing := change_set.index.disputes.get(key):
        return _update_dispute(change_set, payment, existing, report)
    opened_at = clamp_to_capture(change_set, payment, report.occurred_at or change_set.now)
    dispute = Dispute(
        id=change_set.new_id(IdPrefix.DISPUTE),
        order_id=payment.order_id,
        payment_id=payment.id,
        status=report.status,
        kind=report.kind,
        amount=report.amount,
        gateway_dispute_id=report.gateway_dispute_id,
        reason=report.reason,
        respond_by=report.respond_by,
        created_at=change_set.now,
        opened_at=opened_at,
        changed_at=opened_at,
        reported_at=get_effective_time(change_set, report),
    )
    change_set.aggregate.disputes.append(dispute)
    change_set.index.disputes[key] = dispute
    change_set.record_creation(
        dispute, TransitionTrigger.REPORT, _get_event_verb(report), **_build_event_details(dispute)
    )
    _apply_effects(change_set, payment, None, dispute)
    return applied(dispute.id)


def _update_dispute(
    change_set: ChangeSet, payment: Payment, dispute: Dispute, report: DisputeReport
) -> CommandResult:
    if (report.status, report.kind, report.amount) == (dispute.status, dispute.kind, dispute.amount):
        if change_set.is_fresh_for(dispute) or not occurred_before(report, dispute.reported_at):
            dispute.respond_by = report.respond_by or dispute.respond_by
        dispute.reported_at = get_latest(dispute.reported_at, report.occurred_at)
        return duplicate(dispute.id)
    if not _supersedes_dispute(change_set, payment, dispute, report):
        return record_stale_report(change_set, payment, report, dispute.status, dispute.id)
    previous = replace(dispute)
    dispute.kind, dispute.amount = report.kind, report.amount
    dispute.changed_at = get_movement_time(change_set, report, dispute.changed_at)
    dispute.reason = report.reason or dispute.reason
    dispute.respond_by = report.respond_by or dispute.respond_by
    dispute.reported_at = get_effective_time(change_set, report) or dispute.reported_at
    if report.status is dispute.status:
        change_set.emit_event(dispute, "dispute.updated", **_build_event_details(dispute))
    else:
        change_set.transition(
            dispute,
            report.status,
            TransitionTrigger.REPORT,
            _get_event_verb(report),
            **_build_event_details(dispute),
        )
    _apply_effects(change_set, payment, previous, dispute)
    return applied(dispute.id)


def _apply_effects(
    change_set: ChangeSet, payment: Payment, previous: Dispute | None, dispute: Dispute
) -> None:
    withdraw_chargeback_payouts(change_set, payment, dispute)
    _queue_reversal(change_set, payment, previous, dispute)
    announce_chargeback(change_set, payment, previous, dispute)


def _queue_reversal(
    change_set: ChangeSet, payment: Payment, previous: Dispute | None, dispute: Dispute
) -> None:
    is_revision = previous and (previous.status, previous.kind) == (dispute.status, dispute.kind)
    posting_type = PostingType.DISPUTE_REVISION if is_revision else _POSTING_TYPES[dispute.status]
    disputed, lost = (
        _get_deduction(dispute, status) - _get_deduction(previous, status)
        for status in (DisputeStatus.OPEN, DisputeStatus.LOST)
    )
    change_set.queue_reversal(
        payment, Reversal(posting_type, dispute.changed_at, dispute.id, disputed=disputed, lost=lost)
    )


def _get_deduction(dispute: Dispute | None, status: DisputeStatus) -> int:
    return (
        dispute.amount
        if dispute and dispute.kind is DisputeKind.CHARGEBACK and dispute.status is status
        else 0
    )


def _supersedes_dispute(
    change_set: ChangeSet, payment: Payment, dispute: Dispute, report: DisputeReport
) -> bool:
    if report.kind is not dispute.kind:
        return report.kind is DisputeKind.CHARGEBACK  # A chargeback never reverts to an inquiry.
    if report.unknown_status:
        return False  # An unknown status must not reopen a dispute.
    if change_set.is_fresh_for(dispute):
        return True
    request_payment_poll(change_set, payment)
    return change_set.origin.is_pushed and not occurred_before(report, dispute.reported_at)


def _get_event_verb(report: DisputeReport) -> str | None:
    return "opened" if report.status is DisputeStatus.OPEN else None


def _build_event_details(dispute: Dispute) -> dict[str, Any]:
    return {
        "paymentId": dispute.payment_id,
        "amount": dispute.amount,
        "kind": dispute.kind,
        "reason": dispute.reason,
    }
