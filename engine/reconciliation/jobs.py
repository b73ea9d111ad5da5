"""The jobs that apply a gateway's listed and fetched reports during reconciliation."""

from collections.abc import Sequence

from msgspec import Struct

from paystate.db.orders.aggregates import OrderLocator
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.models import GatewayOrder, OrderAggregate
from paystate.domain.core.origin import Origin
from paystate.domain.imports.gateway_records import describe_import_corrections
from paystate.domain.messages.models import Message
from paystate.domain.payments.matching import get_gateway_order_attempts
from paystate.domain.reconciliation import (
    find_mismatches,
    find_unlisted_refunds,
    get_open_mismatches,
    is_money_movement,
    record_mismatches,
)
from paystate.domain.reports.ingestion import finalize_change, ingest_reports
from paystate.domain.reports.models import PaymentReport, RefundReport, Report
from paystate.engine.core.batch import Batch
from paystate.engine.core.jobs import Job
from paystate.engine.reports import build_report_locator, get_gateway_refs

SOURCE = "reconciliation"


class ListEntryResult(Struct, frozen=True):
    """The effect of a list entry on its order."""

    order_id: str
    was_updated: bool
    suspect_id: str | None
    """The first attempt id of the gateway order, if it has a mismatch that a fetch must verify."""
    reference: str
    corrections: list[Message]
    """What an imported order lacked."""


class VerificationResult(Struct, frozen=True):
    """The effect of a fetch on its order."""

    was_updated: bool
    mismatches: list[Message] | None
    """None if the order changed during the fetch, which makes the comparison invalid."""
    corrections: list[Message]


class ApplyListEntryJob(Job[ListEntryResult | None]):
    """Applies a transaction list entry, which may be minutes old. Returns None if it matches no order."""

    def __init__(self, gateway: str, reports: Sequence[Report]) -> None:
        self.locator = build_report_locator(gateway, reports)
        self.gateway_refs = get_gateway_refs(reports)
        self._gateway = gateway
        self._reports = reports

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> ListEntryResult | None:
        gateway, reports = self._gateway, self._reports
        if aggregate is None:
            self._park_new_reports(batch)
            return None
        change_set = batch.begin_change(aggregate, Origin.listed(SOURCE))
        batch.add_change(change_set, self.gateway_refs, ingest_reports(change_set, gateway, reports))
        attempts = get_gateway_order_attempts(change_set, gateway, reports[0]) or [
            payment
            for payment in aggregate.payments
            if payment.gateway_payment_id == reports[0].gateway_payment_id
        ]
        first_attempt_id = attempts[0].first_attempt_id if attempts else None
        is_suspect = first_attempt_id and (
            find_mismatches(change_set, gateway, reports)
            or get_open_mismatches(change_set, first_attempt_id)
            or find_unlisted_refunds(change_set, first_attempt_id)
        )
        suspect_id = first_attempt_id if is_suspect else None
        order, corrections = aggregate.order, describe_import_corrections(change_set, gateway)
        return ListEntryResult(
            order.id, _has_transition(change_set), suspect_id, order.reference, corrections
        )

    def _park_new_reports(self, batch: Batch) -> None:
        parked_keys = {
            _get_report_key(parked.report)
            for ref in self.gateway_refs
            for parked in batch.unmatched.get(ref, ())
            if parked.gateway == self._gateway
        }
        for report in self._reports:
            if is_money_movement(report) and _get_report_key(report) not in parked_keys:
                batch.park_unmatched(self._gateway, report, Origin(SOURCE))


class VerifyGatewayOrderJob(Job[VerificationResult]):
    """Applies a fetch that started at order version `version`, and records the remaining mismatches."""

    def __init__(self, gateway_order: GatewayOrder, version: int, reports: Sequence[Report]) -> None:
        self.locator = OrderLocator.by_payment(gateway_order.id)
        self.gateway_refs = get_gateway_refs(reports)
        self._gateway_order = gateway_order
        self._version = version
        self._reports = reports

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> VerificationResult:
        assert aggregate is not None
        is_unchanged = aggregate.order.version == self._version
        change_set = batch.begin_change(aggregate, Origin.polled(SOURCE, self._version))
        ingest_reports(change_set, self._gateway_order.gateway, self._reports)
        finalize_change(change_set)  # The comparison needs the recalculated amounts.
        mismatches = (
            record_mismatches(change_set, self._gateway_order, self._reports) if is_unchanged else None
        )
        batch.add_change(change_set, self.gateway_refs)
        corrections = describe_import_corrections(change_set, self._gateway_order.gateway)
        return VerificationResult(_has_transition(change_set), mismatches, corrections)


def _has_transition(change_set: ChangeSet) -> bool:
    return any(event.to_status for event in change_set.events)


def _get_report_key(report: Report) -> tuple[object, ...]:
    """Identify the fact in `report`, ignoring the fields that differ between webhooks and lists."""
    if isinstance(report, PaymentReport):
        return report.gateway_payment_id, report.status
    gateway_id = report.gateway_refund_id if isinstance(report, RefundReport) else report.gateway_dispute_id
    return type(report), gateway_id, report.status
