"""Detects mismatches that remain between a gateway's reports and the records after ingestion."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import CAPTURED_PAYMENT, AnomalyKind, PaymentStatus, RefundStatus
from paystate.domain.core.index import AggregateIndex
from paystate.domain.core.models import SYSTEM, Anomaly, Dispute, GatewayOrder, Payment, Refund
from paystate.domain.core.origin import Origin
from paystate.domain.imports.gateway_records import list_unidentified_refunds
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.reports.conflicts import open_anomaly_once
from paystate.domain.reports.models import PaymentReport, RefundReport, Report, summarize_report


class _ReconciliationIndex(AggregateIndex):
    @cached_property
    def by_gateway_refund_id(self) -> dict[str | None, Refund]:
        return {refund.gateway_refund_id: refund for refund in reversed(self._aggregate.refunds)}

    @cached_property
    def by_gateway_dispute_id(self) -> dict[str, Dispute]:
        return {dispute.gateway_dispute_id: dispute for dispute in reversed(self._aggregate.disputes)}


def is_money_movement(report: Report) -> bool:
    return not isinstance(report, PaymentReport) or report.status is PaymentStatus.CAPTURED


def find_mismatches(change_set: ChangeSet, gateway: str, reports: Sequence[Report]) -> list[Message]:
    """Return a message for each of `reports` that the finalized records contradict."""
    index, currency = _ReconciliationIndex(change_set.aggregate), change_set.order.currency
    return [
        Message(
            mismatch.code,
            {"report": summarize_report(report, currency), "gateway": gateway} | mismatch.parameters,
        )
        for report in reports
        if (mismatch := _compare_report(change_set, index, gateway, report))
    ]


def get_open_mismatches(change_set: ChangeSet, first_attempt_id: str) -> list[Anomaly]:
    return [
        anomaly
        for anomaly in change_set.aggregate.anomalies
        if anomaly.open
        and (anomaly.kind, anomaly.key) == (AnomalyKind.RECONCILIATION_MISMATCH, first_attempt_id)
    ]


def record_mismatches(
    change_set: ChangeSet, gateway_order: GatewayOrder, reports: Sequence[Report]
) -> list[Message]:
    """Open an anomaly for each mismatch, resolve those that no longer apply, and return the mismatches.

    `reports` must be a complete fetch, ingested and finalized, with no other change since it started.
    """
    mismatches = [
        *find_mismatches(change_set, gateway_order.gateway, reports),
        *_find_unlisted_captures(change_set, gateway_order, reports),
        *find_unlisted_refunds(change_set, gateway_order.id),
    ]
    for anomaly in get_open_mismatches(change_set, gateway_order.id):
        if anomaly.get_message() not in mismatches:
            change_set.resolve_anomaly(anomaly, SYSTEM, "The gateway and the record no longer differ.")
    for message in mismatches:
        open_anomaly_once(
            change_set,
            AnomalyKind.RECONCILIATION_MISMATCH,
            message,
            change_set.aggregate.get_payment(gateway_order.id),
        )
    return mismatches


def record_unreadable_entry(
    change_set: ChangeSet,
    gateway: str,
    gateway_order_id: str | None,
    gateway_payment_id: str | None,
    reason: str,
) -> str:
    """Open an anomaly for a list entry that cannot be parsed, and return the id of its gateway order."""
    index = change_set.index
    payment = index.by_gateway_payment_id.get((gateway, gateway_payment_id)) if gateway_payment_id else None
    first_attempt_id = (payment or index.by_gateway_order_id[gateway, gateway_order_id]).first_attempt_id
    change_set = change_set.with_origin(Origin.listed(change_set.origin.source))
    message = Message(MessageCode.MISMATCH_UNREADABLE, {"gateway": gateway, "reason": reason})
    open_anomaly_once(
        change_set,
        AnomalyKind.RECONCILIATION_MISMATCH,
        message,
        change_set.aggregate.get_payment(first_attempt_id),
    )
    return first_attempt_id


def _compare_report(
    change_set: ChangeSet, index: _ReconciliationIndex, gateway: str, report: Report
) -> Message | None:
    """Return the code and the recorded values of a mismatch, or None if `report` matches the records."""
    if isinstance(report, PaymentReport):
        payment = index.by_gateway_payment_id.get((gateway, report.gateway_payment_id))
        return _compare_payment(payment, report) if payment and report.gateway_payment_id else None
    if report in index.parked:
        return Message(MessageCode.MISMATCH_NO_CAPTURE)
    aggregate = change_set.aggregate
    if isinstance(report, RefundReport):
        refund = (
            index.by_gateway_refund_id.get(report.gateway_refund_id) if report.gateway_refund_id else None
        )
        # Pending and succeeded refunds reserve the same amount, so that difference is not a mismatch.
        if refund and (refund.amount, _is_failed(refund.status)) != (
            report.amount,
            _is_failed(report.status),
        ):
            return _describe_record(refund.amount, aggregate.get_payment(refund.payment_id), refund.status)
        return None
    dispute = index.by_gateway_dispute_id.get(report.gateway_dispute_id)
    if dispute and (dispute.amount, dispute.status) != (report.amount, report.status):
        return _describe_record(dispute.amount, aggregate.get_payment(dispute.payment_id), dispute.status)
    return None


def _compare_payment(payment: Payment, report: PaymentReport) -> Message | None:
    if payment.status not in CAPTURED_PAYMENT:
        if is_money_movement(report) and not report.is_capture_unconfirmed:
            return Message(MessageCode.MISMATCH_STATUS, {"status": payment.status})
        return None
    is_same_amount = report.amount in (None, payment.amount_captured)
    if is_money_movement(report) and is_same_amount and report.currency in (None, payment.currency):
        return None
    return _describe_record(payment.amount_captured, payment, PaymentStatus.CAPTURED)


def _find_unlisted_captures(
    change_set: ChangeSet, gateway_order: GatewayOrder, reports: Sequence[Report]
) -> Iterator[Message]:
    listed_ids = {report.gateway_payment_id for report in reports if isinstance(report, PaymentReport)}
    for payment in change_set.aggregate.get_attempts(gateway_order.id):
        if payment.status in CAPTURED_PAYMENT and payment.gateway_payment_id not in listed_ids - {None}:
            captured = build_money(payment.amount_captured, payment.currency)
            parameters = {"captured": captured, "payment_id": payment.id, "gateway": gateway_order.gateway}
            yield Message(MessageCode.MISMATCH_NOT_LISTED, parameters)


def find_unlisted_refunds(change_set: ChangeSet, first_attempt_id: str) -> list[Message]:
    """Describe the imported refunds of a gateway order that the gateway has not reported."""
    if change_set.order.imported_at is None:
        return []
    return [
        Message(
            MessageCode.MISMATCH_REFUND_NOT_LISTED,
            {"amount": build_money(refund.amount, payment.currency), "gateway": payment.gateway},
        )
        for refund in list_unidentified_refunds(change_set.aggregate)
        if (payment := change_set.aggregate.get_payment(refund.payment_id)).first_attempt_id
        == first_attempt_id
    ]


def _is_failed(status: RefundStatus) -> bool:
    return status is RefundStatus.FAILED


def _describe_record(amount: int, payment: Payment, status: str) -> Message:
    return Message(
        MessageCode.MISMATCH_RECORD, {"recorded": build_money(amount, payment.currency), "status": status}
    )
