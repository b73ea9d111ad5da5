"""Verifies and parses incoming webhooks. Every webhook with a valid signature is stored."""

import re
from collections.abc import Mapping

import structlog

from paystate.db.core.pool import Database, UnavailableError
from paystate.db.erasure import has_erased_order
from paystate.db.settlements.fetches import FetchRequest, request_fetches
from paystate.domain.core.enums import AnomalyKind, Outcome
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import Anomaly, Webhook
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.redaction import redact_body
from paystate.engine.core.clock import Clock
from paystate.engine.core.errors import get_error_log_fields
from paystate.engine.core.ids import generate_id
from paystate.engine.core.jobs import Job
from paystate.engine.core.runner import JobRunner, OrderLockedError
from paystate.engine.webhooks.jobs import (
    WEBHOOK_SOURCE,
    IngestWebhookJob,
    StoreSettlementWebhookJob,
    StoreWebhookJob,
)
from paystate.gateways.base import Gateway

_ID_VALUE = re.compile(rb'(?:id|payment_intent|charge)"\s*:\s*"?([\w-]{1,255})')
_MAX_IDS = 64

log = structlog.get_logger()


class InvalidSignatureError(Exception):
    """The webhook's signature is invalid. Nothing was stored."""


class WebhookInbox:
    """The entry point for gateway webhooks."""

    def __init__(self, database: Database, runner: JobRunner, clock: Clock) -> None:
        self._database = database
        self._runner = runner
        self._clock = clock

    async def receive(self, gateway: Gateway, body: bytes, headers: Mapping[str, str]) -> Outcome:
        """Verify and process a webhook. Raise UnavailableError only if it could not be stored."""
        if not gateway.verify_signature(body, headers):
            raise InvalidSignatureError
        webhook = Webhook(
            id=generate_id(IdPrefix.WEBHOOK), gateway=gateway.account.name, received_at=self._clock.now()
        )
        return await self.process(gateway, webhook, body, headers)

    async def process(
        self, gateway: Gateway, webhook: Webhook, body: bytes, headers: Mapping[str, str]
    ) -> Outcome:
        """Apply a new webhook, or a stored one that is due for a retry. On failure, schedule a retry."""
        try:
            return await self._run_job(await self._prepare_job(gateway, webhook, body, headers))
        except OrderLockedError:
            anomaly = None
        except UnavailableError:
            raise
        except Exception as error:
            fields = get_error_log_fields(error)
            log.error("webhook_failed", webhook=webhook.id, gateway=webhook.gateway, **fields)
            message = Message(MessageCode.WEBHOOK_FAILED, {"gateway": webhook.gateway})
            anomaly = self._build_anomaly(webhook, AnomalyKind.WEBHOOK_FAILED, message, is_open=True)
        return await self._run_job(StoreWebhookJob(webhook, body, anomaly, should_retry=True))

    async def _run_job(self, job: Job[Outcome]) -> Outcome:
        # A webhook that is not applied gets no order, so the ids in its body identify an erased one.
        if isinstance(job, StoreWebhookJob):
            gateway_ids = [value.decode() for value in dict.fromkeys(_ID_VALUE.findall(job.body))][:_MAX_IDS]
            if await has_erased_order(self._database, job.webhook.gateway, gateway_ids):
                job.body = redact_body(job.body, set()) if job.should_retry else b""
        return await self._runner.run(job, is_webhook=True)

    async def _prepare_job(
        self, gateway: Gateway, webhook: Webhook, body: bytes, headers: Mapping[str, str]
    ) -> Job[Outcome]:
        parsed = gateway.parse_webhook(body, headers)
        webhook.event_id, webhook.event_type = parsed.event_id or webhook.event_id, parsed.event_type
        anomaly = None
        if parsed.live not in (None, gateway.account.live):
            webhook_mode, account_mode = ("live", "test") if parsed.live else ("test", "live")
            message = Message(
                MessageCode.WEBHOOK_MODE_MISMATCH,
                {"gateway": webhook.gateway, "webhook_mode": webhook_mode, "account_mode": account_mode},
            )
            anomaly = self._build_anomaly(webhook, AnomalyKind.UNMATCHED_REPORT, message, is_open=False)
        elif parsed.reports:
            return IngestWebhookJob(webhook, body, parsed.reports)
        elif parsed.settlement_ids and gateway.capabilities.can_list_settlements:
            # The requests commit before the webhook is acknowledged. A redelivery only repeats the fetch.
            requests = [
                FetchRequest(generate_id(IdPrefix.FETCH), webhook.gateway, payout_id, self._clock.now())
                for payout_id in parsed.settlement_ids
            ]
            await request_fetches(self._database, requests)
            return StoreSettlementWebhookJob(webhook, body)
        return StoreWebhookJob(webhook, body, anomaly, should_retry=False)

    def _build_anomaly(
        self, webhook: Webhook, kind: AnomalyKind, message: Message, *, is_open: bool
    ) -> Anomaly | None:
        """Return None on a retry, so that a webhook creates at most one anomaly."""
        if webhook.retry_at:
            return None
        return Anomaly.from_message(
            message,
            id=generate_id(IdPrefix.ANOMALY),
            kind=kind,
            open=is_open,
            webhook_id=webhook.id,
            source=WEBHOOK_SOURCE,
            created_at=self._clock.now(),
        )
