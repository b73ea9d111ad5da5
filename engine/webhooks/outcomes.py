"""Decides and records the outcome of every webhook. No other module sets one."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from paystate.db.orders.writes import Writes
from paystate.domain.contacts import extract_contacts
from paystate.domain.core.backoff import get_elapsed_backoff
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import Outcome
from paystate.domain.core.models import Order, ParkedReport, Webhook
from paystate.domain.core.results import CommandResult, select_most_severe
from paystate.engine.webhooks.deduplication import DuplicateDetector, has_parked_report

_MIN_RETRY_DELAY, _MAX_RETRY_DELAY = timedelta(seconds=1), timedelta(hours=6)


class WebhookOutcomes:
    """Stores the webhooks of one batch. Each `record_*` method returns the outcome that it stored."""

    def __init__(self, writes: Writes, duplicates: DuplicateDetector) -> None:
        self._writes = writes
        self._duplicates = duplicates
        self._stored: list[tuple[Webhook, bytes]] = []

    def record_ignored(self, webhook: Webhook, body: bytes) -> Outcome:
        """Store a webhook that has no applicable reports."""
        self._put_webhook(replace(webhook, outcome=Outcome.IGNORED, retry_at=None), body)
        return Outcome.IGNORED

    def record_deferred(self, webhook: Webhook, body: bytes, now: datetime) -> Outcome:
        """Store a webhook that could not be processed, and schedule its retry."""
        delay = get_elapsed_backoff(now - webhook.received_at, _MIN_RETRY_DELAY, _MAX_RETRY_DELAY)
        self._put_webhook(replace(webhook, outcome=Outcome.PARKED, retry_at=now + delay), body)
        return Outcome.PARKED

    def record_duplicate(self, webhook: Webhook, body: bytes, order: Order | None) -> Outcome:
        """Store a webhook whose body was already processed."""
        return self._store_processed(webhook, body, None, order, Outcome.DUPLICATE)

    def record_settlement(self, webhook: Webhook, body: bytes, digest: str) -> Outcome:
        """Store a webhook about a payout, which belongs to no order."""
        if self._duplicates.is_duplicate(digest):
            return self.record_duplicate(webhook, body, None)
        return self._store_processed(webhook, body, digest, None, Outcome.APPLIED)

    def record_unmatched(
        self, webhook: Webhook, body: bytes, digest: str, parked_reports: Sequence[ParkedReport]
    ) -> Outcome:
        """Store a webhook whose reports match no order."""
        if not has_parked_report(webhook.id, parked_reports):
            # Link it to the earlier copy, so that both are assigned to the order when that one matches.
            self._writes.put_duplicate_webhook(parked_reports[0].id, webhook.id)
        if self._duplicates.is_duplicate(digest):
            return self.record_duplicate(webhook, body, None)
        return self._store_processed(webhook, body, digest, None, Outcome.PARKED)

    def record_ingested(
        self, webhook: Webhook, body: bytes, digest: str, change_set: ChangeSet, result: CommandResult
    ) -> Outcome:
        """Store a webhook whose reports produced `result`. `change_set` must be finalized."""
        outcome = result.outcome
        if outcome is Outcome.PARKED and not has_parked_report(webhook.id, change_set.aggregate.parked):
            # Only the webhook that parked a report is updated later, so this one would stay PARKED forever.
            outcome = Outcome.APPLIED if change_set.events else Outcome.DUPLICATE
        return self._store_processed(webhook, body, digest, change_set.order, outcome)

    def update_parked(self, change_set: ChangeSet, claimed: Sequence[ParkedReport]) -> None:
        """Update the webhooks whose reports `change_set` unparked, or `claimed` from the unmatched ones."""
        order_id = change_set.order.id
        for parked in claimed:
            self._writes.update_duplicate_webhooks(parked.id, order_id, Outcome.DUPLICATE)
        results: defaultdict[str | None, list[CommandResult]] = defaultdict(list)
        for parked, outcome in change_set.unparked:
            results[parked.webhook_id].append(CommandResult(outcome))
        webhook_ids = set(results) | {parked.webhook_id for parked in claimed}
        for parked in change_set.aggregate.parked:
            results[parked.webhook_id].append(CommandResult(Outcome.PARKED))
        for webhook_id in filter(None, webhook_ids):
            self._writes.update_webhook(webhook_id, order_id, select_most_severe(results[webhook_id]).outcome)

    def index_or_erase_bodies(self, erased_order_ids: set[str]) -> None:
        """Call this last, because any job of the batch may assign a webhook to an order, or erase one."""
        for webhook, body in self._stored:
            if webhook.order_id in erased_order_ids:
                webhook.digest = webhook.contacts = None
                self._writes.put_webhook(webhook, b"")
            elif contacts := extract_contacts(body):
                webhook.contacts = " ".join(contacts)
                self._writes.put(webhook)

    def _store_processed(
        self, webhook: Webhook, body: bytes, digest: str | None, order: Order | None, outcome: Outcome
    ) -> Outcome:
        if digest:
            self._duplicates.add_digest(digest)
        order_id = order.id if order else None
        webhook = replace(webhook, digest=digest, order_id=order_id, outcome=outcome, retry_at=None)
        self._put_webhook(webhook, body)
        return outcome

    def _put_webhook(self, webhook: Webhook, body: bytes) -> None:
        self._writes.put_webhook(webhook, body)
        self._stored.append((webhook, body))
