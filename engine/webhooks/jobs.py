"""The jobs that store webhooks and apply their reports."""

from collections.abc import Sequence
from dataclasses import dataclass

from paystate.db.orders.aggregates import NO_ORDER, OrderLocator
from paystate.domain.core.enums import AnomalyKind, Outcome
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import Anomaly, OrderAggregate, ParkedReport, Webhook
from paystate.domain.core.origin import SYSTEM_ORIGIN, Origin
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.reports.ingestion import get_next_retry_time, ingest_reports
from paystate.domain.reports.models import Report, summarize_report
from paystate.engine.core.batch import Batch
from paystate.engine.core.ids import generate_id
from paystate.engine.core.jobs import Job
from paystate.engine.reports import build_report_locator, get_gateway_refs
from paystate.engine.webhooks.deduplication import compute_body_digest

WEBHOOK_SOURCE = "webhook"


class IngestWebhookJob(Job[Outcome]):
    """Applies a webhook's reports and stores the webhook in the same transaction."""

    lock_timeout_seconds = 4  # Gateways time out after about 5 seconds.
    digest: str

    def __init__(self, webhook: Webhook, body: bytes, reports: Sequence[Report]) -> None:
        self.locator = build_report_locator(webhook.gateway, reports)
        self.gateway_refs = get_gateway_refs(reports)
        self.digest = compute_body_digest(webhook.gateway, body)
        self._webhook = webhook
        self._body = body
        self._reports = reports

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> Outcome:
        webhook, body, outcomes = self._webhook, self._body, batch.webhook_outcomes
        origin = Origin(WEBHOOK_SOURCE, webhook.event_id, webhook.id)
        if aggregate is None:
            parked = [batch.park_unmatched(webhook.gateway, report, origin) for report in self._reports]
            return outcomes.record_unmatched(webhook, body, self.digest, parked)
        if batch.duplicates.is_duplicate(self.digest):
            return outcomes.record_duplicate(webhook, body, aggregate.order)
        change_set = batch.begin_change(aggregate, origin)
        result = ingest_reports(change_set, webhook.gateway, self._reports)
        batch.add_change(change_set, self.gateway_refs, result)
        return outcomes.record_ingested(webhook, body, self.digest, change_set, result)


@dataclass
class StoreWebhookJob(Job[Outcome]):
    """Stores a webhook without applying it, together with the anomaly that explains why, if any."""

    webhook: Webhook
    body: bytes
    anomaly: Anomaly | None
    should_retry: bool
    locator: OrderLocator = NO_ORDER

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> Outcome:
        if self.anomaly:
            batch.writes.put(self.anomaly)
        if self.should_retry:
            return batch.webhook_outcomes.record_deferred(self.webhook, self.body, batch.now)
        return batch.webhook_outcomes.record_ignored(self.webhook, self.body)


class StoreSettlementWebhookJob(Job[Outcome]):
    """Stores a webhook whose payouts are already queued to be fetched."""

    locator = NO_ORDER
    digest: str

    def __init__(self, webhook: Webhook, body: bytes) -> None:
        self.digest = compute_body_digest(webhook.gateway, body)
        self._webhook = webhook
        self._body = body

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> Outcome:
        return batch.webhook_outcomes.record_settlement(self._webhook, self._body, self.digest)


class RematchReportJob(Job[None]):
    """Retries matching an unmatched report to an order, and reschedules it if none matches."""

    def __init__(self, parked: ParkedReport) -> None:
        self.locator = build_report_locator(parked.gateway, [parked.report])
        self.gateway_refs = [parked.gateway_ref]
        self._parked = parked

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> None:
        if aggregate:
            batch.add_change(batch.begin_change(aggregate, SYSTEM_ORIGIN), self.gateway_refs)
        for parked in batch.unmatched[self._parked.gateway_ref]:
            if (parked.id, parked.attempt_count) == (self._parked.id, self._parked.attempt_count):
                _reschedule_report(batch, parked)


def _reschedule_report(batch: Batch, parked: ParkedReport) -> None:
    parked.attempt_count += 1
    parked.due_at = get_next_retry_time(parked.attempt_count, batch.now)
    batch.writes.put(parked, parked)
    if parked.due_at is None:
        parameters = {"report": summarize_report(parked.report, None), "gateway": parked.gateway}
        anomaly = Anomaly.from_message(
            Message(MessageCode.REPORT_UNMATCHED, parameters),
            id=generate_id(IdPrefix.ANOMALY),
            kind=AnomalyKind.UNMATCHED_REPORT,
            open=False,  # Gateway accounts are often shared with other shops, so this raises no alert.
            webhook_id=parked.webhook_id,
            source=parked.source,
            created_at=batch.now,
        )
        batch.writes.put(anomaly)
