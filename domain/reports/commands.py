"""Reports that a caller submits about one attempt. Unlike a gateway's reports, they can be refused."""

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import ErrorCode
from paystate.domain.core.models import OrderAggregate, Payment
from paystate.domain.core.results import CommandResult, refused
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.reports.ingestion import finalize_change, ingest_report
from paystate.domain.reports.models import PaymentReport, RefundReport, Report

MAX_REPORTED_RECORDS = 2_000
"""Refunds, disputes and parked reports per order. Every change loads them all, in a shared batch."""
MIN_REPORT_YEAR = 2000
"""An earlier date is a zero or misscaled timestamp, which would hide the amount from every period."""


def submit_report(change_set: ChangeSet, payment: Payment, report: Report) -> CommandResult:
    """Validate and ingest a caller's `report` about `payment`."""
    if report.occurred_at and report.occurred_at.year < MIN_REPORT_YEAR:
        parameters = {
            "field": "occurred_at",
            "year": MIN_REPORT_YEAR,
            "value": report.occurred_at.isoformat(),
        }
        message = Message(MessageCode.REPORT_DATE_IMPLAUSIBLE, parameters)
        return refused(ErrorCode.INVALID_INPUT, message, "occurred_at")
    if isinstance(report, RefundReport) and report.refund_id:
        refund = change_set.refunds.get(report.refund_id)
        if refund is None or refund.payment_id != payment.id:
            message = Message(MessageCode.REFUND_NOT_FOUND, {"refund_id": report.refund_id})
            return refused(ErrorCode.NOT_FOUND, message, "refund_id")
    # A payment report is exempt from the limit, because a capture must always be recorded.
    if not isinstance(report, PaymentReport) and _would_exceed_limit(change_set, payment.gateway, report):
        message = Message(MessageCode.TOO_MANY_REPORTED_RECORDS, {"limit": MAX_REPORTED_RECORDS})
        return refused(ErrorCode.INVALID_INPUT, message, "payment_id")
    return ingest_report(change_set, payment.gateway, report)


def find_report_subject_id(aggregate: OrderAggregate, report: Report) -> str | None:
    """Return the id of the attempt, refund or dispute that a caller's `report` is about.

    A report that was first parked has no subject in its idempotency record, so a repeat looks it up here.
    """
    if isinstance(report, PaymentReport):
        return report.payment_id
    if isinstance(report, RefundReport):
        key = report.payment_id, report.gateway_refund_id
        ids = (
            refund.id for refund in aggregate.refunds if (refund.payment_id, refund.gateway_refund_id) == key
        )
    else:
        key = report.payment_id, report.gateway_dispute_id
        ids = (
            dispute.id
            for dispute in aggregate.disputes
            if (dispute.payment_id, dispute.gateway_dispute_id) == key
        )
    return next(ids, None)


def _would_exceed_limit(change_set: ChangeSet, gateway: str, report: Report) -> bool:
    """Return whether the order is at the limit, and a dry run of `report` adds a record."""
    record_count = _count_records(change_set.aggregate)
    if record_count < MAX_REPORTED_RECORDS:
        return False
    dry_run = ChangeSet(
        change_set.aggregate.copy(), change_set.now, change_set.policy, change_set.new_id, change_set.origin
    )
    ingest_report(dry_run, gateway, report)
    finalize_change(dry_run)
    return _count_records(dry_run.aggregate) > record_count


def _count_records(aggregate: OrderAggregate) -> int:
    return len(aggregate.refunds) + len(aggregate.disputes) + len(aggregate.parked)
