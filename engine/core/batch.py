"""The in-memory state that the jobs of one transaction read and modify in sequence."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from datetime import datetime

from paystate.db.orders.aggregates import BatchData, IdempotencyRecord, OrderLocator
from paystate.db.orders.writes import Writes
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import OrderAggregate, ParkedReport
from paystate.domain.core.origin import Origin
from paystate.domain.core.policy import Policy
from paystate.domain.core.results import CommandResult
from paystate.domain.redaction import redact_change
from paystate.domain.reports.ingestion import finalize_change, get_next_retry_time
from paystate.domain.reports.models import Report
from paystate.engine.core.ids import generate_event_token, generate_id
from paystate.engine.webhooks.deduplication import DuplicateDetector, find_duplicate_report
from paystate.engine.webhooks.outcomes import WebhookOutcomes


class Batch:
    """Collects the changes of a transaction. Each job sees the changes of the jobs before it."""

    def __init__(self, data: BatchData, now: datetime, policy: Policy) -> None:
        self.now = now
        self.policy = policy
        self.writes = Writes()
        self.change_sets: list[ChangeSet] = []
        self.idempotency_records = {record.key: record for record in data.idempotency_records}
        self.duplicates = DuplicateDetector(data.digests)
        self.webhook_outcomes = WebhookOutcomes(self.writes, self.duplicates)
        self.unmatched: defaultdict[str, list[ParkedReport]] = defaultdict(list)
        """Reports without an order, by gateway reference."""
        for parked in sorted(data.unmatched, key=lambda report: report.id):
            self.unmatched[parked.gateway_ref].append(parked)
        self.created_order_ids: dict[OrderLocator, str] = {}
        self._event_token = generate_event_token()
        self._loaded = {aggregate.order.id: aggregate for aggregate in data.aggregates}
        self._changed: dict[str, OrderAggregate] = {}

    def copy_aggregate(self, locator: OrderLocator, order_id: str | None) -> OrderAggregate | None:
        """Copy the latest state of order `order_id`, or of the order just created for `locator`."""
        order_id = order_id or self.created_order_ids.get(locator)
        return (self._changed.get(order_id) or self._loaded[order_id]).copy() if order_id else None

    def begin_change(self, aggregate: OrderAggregate, origin: Origin) -> ChangeSet:
        return ChangeSet(aggregate, self.now, self.policy, generate_id, origin)

    def add_change(
        self, change_set: ChangeSet, gateway_refs: Sequence[str] = (), result: CommandResult | None = None
    ) -> None:
        """Finalize `change_set` and add it to the transaction. A job that raises earlier has no effect."""
        finalize_change(change_set, result)
        claimed = self._claim_unmatched(change_set, gateway_refs) if self.unmatched else []
        if change_set.order.is_erased:
            redact_change(change_set)
        self._changed[change_set.order.id] = change_set.aggregate
        self.change_sets.append(change_set)
        for event in change_set.events:
            event.token = self._event_token
        self.writes.events += change_set.events
        self.writes.entries += change_set.entries
        if claimed or change_set.unparked:
            for parked, _ in change_set.unparked:
                self.writes.delete_parked_report(parked.id)
            self.webhook_outcomes.update_parked(change_set, claimed)

    def add_idempotency_record(self, record: IdempotencyRecord) -> None:
        self.idempotency_records[record.key] = record
        self.writes.idempotency_records.append(record)

    def park_unmatched(self, gateway: str, report: Report, origin: Origin) -> ParkedReport:
        """Store a report that matches no order. If an equal report is already stored, return that one."""
        parked = ParkedReport(
            id=generate_id(IdPrefix.REPORT),
            gateway=gateway,
            report=report,
            source=origin.source,
            source_event_id=origin.source_event_id,
            webhook_id=origin.webhook_id,
            due_at=get_next_retry_time(0, self.now),
            created_at=self.now,
        )
        candidates = self.unmatched[parked.gateway_ref]
        if existing := find_duplicate_report(candidates, parked):
            return existing
        candidates.append(parked)
        self.writes.put(parked)
        return parked

    def collect_writes(self) -> Writes:
        for order_id, aggregate in self._changed.items():
            self.writes.put_changes(aggregate, self._loaded.get(order_id))
        aggregates = (self._loaded | self._changed).values()
        self.webhook_outcomes.index_or_erase_bodies({a.order.id for a in aggregates if a.order.is_erased})
        return self.writes

    def _claim_unmatched(self, change_set: ChangeSet, gateway_refs: Sequence[str]) -> list[ParkedReport]:
        """Move matching reports to the order. This loops, as one report can add the id that another needs."""
        aggregate = change_set.aggregate
        candidates = [parked for ref in dict.fromkeys(gateway_refs) for parked in self.unmatched.get(ref, ())]
        claimed: list[ParkedReport] = []
        while matches := [
            parked for parked in candidates if parked not in claimed and _matches_order(parked, aggregate)
        ]:
            claimed += matches
            for parked in map(copy, matches):
                parked.order_id = aggregate.order.id
                aggregate.parked.append(parked)
            finalize_change(change_set)
        for parked in claimed:
            self.unmatched[parked.gateway_ref].remove(parked)
        return claimed


def _matches_order(parked: ParkedReport, aggregate: OrderAggregate) -> bool:
    return any(
        payment.gateway == parked.gateway
        and parked.gateway_ref in (payment.gateway_order_id, payment.gateway_payment_id)
        for payment in aggregate.payments
    )
