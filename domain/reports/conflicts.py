"""Records stale and conflicting reports as anomalies."""

from datetime import datetime

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import AnomalyKind, ErrorCode, Outcome, UpperCaseEnum
from paystate.domain.core.models import Payment
from paystate.domain.core.results import CommandResult, refused
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.reports.models import Report, summarize_report


def record_stale_report(
    change_set: ChangeSet, payment: Payment, report: Report, status: UpperCaseEnum, subject_id: str
) -> CommandResult:
    # A lagging gateway would repeat the stale report at every poll.
    if change_set.origin.is_pushed:
        summary = summarize_report(report, payment.currency)
        message = Message(MessageCode.REPORT_STALE, {"report": summary, "status": status})
        change_set.add_closed_anomaly(AnomalyKind.STALE_REPORT, message, payment)
    return CommandResult(Outcome.STALE, subject_id)


def record_conflict(
    change_set: ChangeSet, payment: Payment, report: Report, conflict: Message, field: str, subject_id: str
) -> CommandResult:
    """Refuse `report` and open an anomaly. `conflict` is its message, without the `report` parameter."""
    message = Message(
        conflict.code, {"report": summarize_report(report, payment.currency)} | conflict.parameters
    )
    open_anomaly_once(change_set, AnomalyKind.CONFLICTING_REPORT, message, payment)
    return refused(ErrorCode.CONFLICTING_REPORT, message, field, subject_id)


def open_anomaly_once(
    change_set: ChangeSet, kind: AnomalyKind, message: Message, payment: Payment | None
) -> None:
    """Open an anomaly unless an identical one is open.

    Polls and lists repeat their reports, so only a pushed report reopens a resolved anomaly.
    """
    key = payment.id if payment else change_set.order.id
    anomalies = change_set.index.anomalies
    identity = kind, key, message.strip_reason()
    existing = anomalies.get(identity)
    if existing is None or (not existing.open and change_set.origin.is_pushed):
        anomalies[identity] = change_set.open_anomaly(kind, key, message, payment)


def occurred_before(report: Report, timestamp: datetime | None) -> bool:
    return bool(report.occurred_at and timestamp and report.occurred_at < timestamp)


def get_effective_time(change_set: ChangeSet, report: Report) -> datetime | None:
    """Return when `report` was true. A poll or a list describes the current state."""
    return report.occurred_at if change_set.origin.is_pushed else change_set.now


def get_movement_time(change_set: ChangeSet, report: Report, previous: datetime | None) -> datetime:
    """Return when the change in `report` moved money, given the time of the record's `previous` movement.

    Gateways often date a later status with the record's creation, which would change a past period.
    """
    occurred_at = report.occurred_at
    return occurred_at if occurred_at and (previous is None or occurred_at > previous) else change_set.now


def clamp_to_capture(change_set: ChangeSet, payment: Payment, moved_at: datetime) -> datetime:
    """Return `moved_at`, or the time of the capture if a caller has dated a reversal before it."""
    return max(moved_at, payment.captured_at or moved_at) if change_set.origin.is_caller else moved_at


def get_latest(first: datetime | None, second: datetime | None) -> datetime | None:
    return max(first, second) if first and second else first or second
