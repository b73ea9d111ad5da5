"""Report ingestion. A report that cannot be applied yet is parked, and retried when its order changes."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import CAPTURED_PAYMENT, AnomalyKind, Outcome, PaymentStatus
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import ParkedReport, Payment
from paystate.domain.core.origin import SYSTEM_ORIGIN, Origin
from paystate.domain.core.results import CommandResult, select_most_severe
from paystate.domain.disputes import apply_dispute_report
from paystate.domain.gateway_orders.polling import request_payment_poll
from paystate.domain.imports.gateway_records import bind_gateway_order
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.orders.recalculation import recalculate_order
from paystate.domain.payments.matching import (
    get_gateway_order_attempts,
    match_payment_report,
    match_refund_or_dispute_report,
)
from paystate.domain.payments.reports import apply_payment_report
from paystate.domain.refunds.reports import (
    EXCEEDS_CAPTURE,
    apply_refund_report,
    apply_refund_without_capture,
    find_referenced_refund,
)
from paystate.domain.reports.conflicts import open_anomaly_once, record_conflict
from paystate.domain.reports.models import PaymentReport, RefundReport, Report, summarize_report

# The first delay is short, because a webhook can race with the commit that creates its attempt.
_RETRY_DELAYS = (timedelta(seconds=1), timedelta(minutes=1), timedelta(minutes=10))
# Recalculation reads the whole order. It runs after each of the first reports of a batch, so that the
# history shows their individual effects, and once for the remainder.
_MAX_INDIVIDUAL_RECALCULATIONS = 10


def ingest_reports(change_set: ChangeSet, gateway: str, reports: Sequence[Report]) -> CommandResult:
    """Apply or park each of `reports`, and return the most severe result. The caller finalizes."""
    if len(reports) == 1:
        return ingest_report(change_set, gateway, reports[0])
    results: list[tuple[Report, CommandResult]] = []
    for batch in _split_into_batches(reports, lambda report: report):
        if results:
            finalize_change(change_set)
        change_set.index.clear()
        recalculation_count = 0
        for report in batch:
            result = _apply_or_park_report(change_set, gateway, report)
            results.append((report, result))
            if (
                recalculation_count < _MAX_INDIVIDUAL_RECALCULATIONS
                and result.outcome is Outcome.APPLIED
                and report is not batch[-1]
            ):
                recalculation_count += 1
                recalculate_order(change_set)
    for report, result in results:  # Last, because the batch may hold the refunds that a total counts.
        _record_refunded_total(change_set, report, result)
    return select_most_severe([result for _, result in results])


def ingest_report(change_set: ChangeSet, gateway: str, report: Report) -> CommandResult:
    """Apply or park `report`. The caller finalizes."""
    change_set.index.clear()
    result = _apply_or_park_report(change_set, gateway, report)
    _record_refunded_total(change_set, report, result)
    return result


def finalize_change(change_set: ChangeSet, result: CommandResult | None = None) -> None:
    """Recalculate the order, and apply the parked reports that have become applicable. Idempotent.

    The job runner calls this after every command, with its `result`. If a command was refused or repeated
    without effect, any derived change is due to elapsed time, and is attributed to the system.
    """
    origin = change_set.origin
    is_report = origin.source_event_id or origin.webhook_id or not origin.is_pushed
    if (
        result
        and result.outcome in (Outcome.REFUSED, Outcome.DUPLICATE)
        and not (change_set.events or is_report)
    ):
        change_set = change_set.with_origin(SYSTEM_ORIGIN)
    recalculate_order(change_set)
    parked_reports = change_set.aggregate.parked
    while parked_count := len(parked_reports):
        for batch in _split_into_batches(parked_reports, lambda parked: parked.report):
            _retry_parked_reports(change_set, batch)
        if len(parked_reports) == parked_count:
            break


def get_next_retry_time(attempt_count: int, now: datetime) -> datetime | None:
    """Return when to retry a parked report after `attempt_count` retries, or None after the last one."""
    return now + _RETRY_DELAYS[attempt_count] if attempt_count < len(_RETRY_DELAYS) else None


def _split_into_batches[T](items: Sequence[T], get_report: Callable[[T], Report]) -> list[list[T]]:
    """Split `items` into payment reports and the rest, so that captures precede refunds and disputes."""
    payments = [item for item in items if isinstance(get_report(item), PaymentReport)]
    reversals = [item for item in items if not isinstance(get_report(item), PaymentReport)]
    # A refund that may only repeat a chargeback is recognized once the chargeback is recorded.
    reversals.sort(
        key=lambda item: isinstance(report := get_report(item), RefundReport) and report.may_be_reversal
    )
    return [batch for batch in (payments, reversals) if batch]


def _apply_or_park_report(change_set: ChangeSet, gateway: str, report: Report) -> CommandResult:
    result, payment = _apply_report(change_set, gateway, _clamp_occurred_at(report, change_set.now))
    if result.outcome is Outcome.PARKED:
        _park_report(change_set, gateway, report, payment, result)
    if payment and report.requires_poll and not change_set.origin.is_polled:
        request_payment_poll(change_set, payment)
    return result


def _record_refunded_total(change_set: ChangeSet, report: Report, result: CommandResult) -> None:
    """Store the refunded total of a capture `report`, and poll for the refunds that are not recorded."""
    if not (isinstance(report, PaymentReport) and report.amount_refunded):
        return
    payment = change_set.payments.get(result.subject_id)
    if payment is None or report.status is not PaymentStatus.CAPTURED:
        return
    amount_refunded = min(report.amount_refunded, payment.amount_captured)
    payment.amount_refunded_reported = max(payment.amount_refunded_reported, amount_refunded)
    # A poll lists the refunds itself, so requesting another would loop.
    if not change_set.origin.is_polled and amount_refunded > change_set.index.amounts_sent[payment.id]:
        request_payment_poll(change_set, payment)


def _clamp_occurred_at(report: Report, received_at: datetime) -> Report:
    """Return `report`, dated `received_at` if it claims a later time."""
    is_future = report.occurred_at and report.occurred_at > received_at
    return replace(report, occurred_at=received_at) if is_future else report


def _apply_report(
    change_set: ChangeSet, gateway: str, report: Report
) -> tuple[CommandResult, Payment | None]:
    if isinstance(report, PaymentReport):
        payment = match_payment_report(change_set, gateway, report)
    elif isinstance(report, RefundReport) and (refund := find_referenced_refund(change_set, gateway, report)):
        payment = change_set.payments.get(refund.payment_id)
    else:
        payment = match_refund_or_dispute_report(change_set, gateway, report)
    if change_set.order.imported_at and payment and report.gateway_order_id and not payment.gateway_order_id:
        bind_gateway_order(change_set, payment, report.gateway_order_id)
    if payment is None or not (isinstance(report, PaymentReport) or payment.status in CAPTURED_PAYMENT):
        if payment and isinstance(report, RefundReport):
            return apply_refund_without_capture(change_set, payment, report), payment
        return CommandResult(Outcome.PARKED), payment
    if isinstance(report, PaymentReport):
        result = apply_payment_report(change_set, payment, report)
    elif report.currency not in (None, payment.currency):
        conflict = Message(MessageCode.CONFLICT_CURRENCY, {"currency": payment.currency})
        result = record_conflict(change_set, payment, report, conflict, "amount", payment.id)
    elif report.amount < (1 if isinstance(report, RefundReport) else 0):
        conflict = Message(MessageCode.CONFLICT_INVALID_AMOUNT)
        result = record_conflict(change_set, payment, report, conflict, "amount", payment.id)
    elif isinstance(report, RefundReport):
        result = apply_refund_report(change_set, payment, report)
    else:
        result = apply_dispute_report(change_set, payment, report)
    if report.unknown_status:
        message = Message(
            MessageCode.REPORT_STATUS_UNKNOWN, {"report": summarize_report(report, payment.currency)}
        )
        open_anomaly_once(change_set, AnomalyKind.UNKNOWN_STATUS, message, payment)
    return result, payment


def _park_report(
    change_set: ChangeSet, gateway: str, report: Report, payment: Payment | None, result: CommandResult
) -> None:
    if report in change_set.index.parked:
        return
    change_set.index.parked.add(report)
    change_set.aggregate.parked.append(
        ParkedReport(
            id=change_set.new_id(IdPrefix.REPORT),
            order_id=change_set.order.id,
            payment_id=payment.id if payment else None,
            gateway=gateway,
            report=report,
            source=change_set.origin.source,
            source_event_id=change_set.origin.source_event_id,
            webhook_id=change_set.origin.webhook_id,
            exceeds_capture=result is EXCEEDS_CAPTURE,
            due_at=get_next_retry_time(0, change_set.now),
            created_at=change_set.now,
        )
    )
    for attempt in [payment] if payment else get_gateway_order_attempts(change_set, gateway, report)[:1]:
        request_payment_poll(change_set, attempt)


def _retry_parked_reports(change_set: ChangeSet, batch: list[ParkedReport]) -> None:
    """Retry `batch`, attributing each report to its sender rather than to the change that unblocked it."""
    change_set.index.clear()
    changed_count = 0
    for parked in batch:
        view = change_set.with_origin(Origin(parked.source, parked.source_event_id, parked.webhook_id))
        report = _clamp_occurred_at(parked.report, parked.created_at)
        result, payment = _apply_report(view, parked.gateway, report)
        _record_refunded_total(view, report, result)
        match_state = (payment.id if payment else None, result is EXCEEDS_CAPTURE)
        if result.outcome is not Outcome.PARKED:
            change_set.unparked.append((parked, result.outcome))
        elif match_state == (parked.payment_id, parked.exceeds_capture):
            continue
        parked.payment_id, parked.exceeds_capture = match_state
        changed_count += 1
        if changed_count <= _MAX_INDIVIDUAL_RECALCULATIONS:
            _remove_unparked_and_recalculate(view)
    if changed_count > _MAX_INDIVIDUAL_RECALCULATIONS:
        _remove_unparked_and_recalculate(change_set)


def _remove_unparked_and_recalculate(change_set: ChangeSet) -> None:
    unparked_ids = {parked.id for parked, _ in change_set.unparked}
    change_set.aggregate.parked[:] = [
        parked for parked in change_set.aggregate.parked if parked.id not in unparked_ids
    ]
    recalculate_order(change_set)
