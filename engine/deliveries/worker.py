"""Sends one batch of deliveries to one endpoint, within the duration of the endpoint's lease."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing
from datetime import datetime, timedelta
from http import HTTPStatus

from paystate.db.deliveries.queue import DeliveryOutcome, EndpointLease, PendingDelivery
from paystate.domain.deliveries import (
    UNHEALTHY_FAILURE_COUNT,
    DeliveryAttempt,
    get_cooldown,
    get_next_delivery_state,
)
from paystate.engine.core.clock import Clock
from paystate.engine.deliveries.payloads import build_body, build_signature_headers
from paystate.engine.deliveries.sender import Sender
from paystate.engine.deliveries.url_validation import Networks

CONCURRENCY = 8
_MAX_BATCH_SIZE = 100
_START_WINDOW_SECONDS = 2
"""No attempt starts later than this after the batch does, so that all finish before the lease expires."""


class DeliveryBatch:
    """Attempts deliveries, collects their `outcomes`, and updates the endpoint's health on `lease`."""

    def __init__(self, lease: EndpointLease, clock: Clock) -> None:
        self.outcomes: list[DeliveryOutcome] = []
        self._lease = lease
        self._clock = clock
        self._start_deadline = 0.0
        self._paused_until: datetime | None = None

    @property
    def is_endpoint_unhealthy(self) -> bool:
        return self._lease.failure_count >= UNHEALTHY_FAILURE_COUNT

    @property
    def max_size(self) -> int:
        return 1 if self.is_endpoint_unhealthy else _MAX_BATCH_SIZE

    def get_cooldown_end(self, now: datetime) -> datetime | None:
        """Return the earliest time of the endpoint's next attempt, or None if it needs no cooldown."""
        if not self.is_endpoint_unhealthy:
            return self._paused_until
        return max(now + get_cooldown(now - (self._lease.failing_since or now)), self._paused_until or now)

    async def send_deliveries(self, deliveries: list[PendingDelivery], allowed_networks: Networks) -> None:
        self._start_deadline = time.monotonic() + _START_WINDOW_SECONDS
        async with aclosing(Sender(self._lease.url, allowed_networks)) as sender:
            if self.is_endpoint_unhealthy:
                # Probe with the least-attempted delivery: a working endpoint may reject only some events.
                if deliveries:
                    probe = min(deliveries, key=lambda delivery: delivery.attempt_count)
                    await self._attempt_delivery(sender, probe)
                return
            by_order: defaultdict[str, list[PendingDelivery]] = defaultdict(list)
            for delivery in deliveries:
                by_order[delivery.event.order_id if delivery.event else delivery.event_id].append(delivery)
            groups = iter(by_order.values())
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(CONCURRENCY, len(by_order))):
                    workers.create_task(self._send_groups(sender, groups))

    async def _send_groups(self, sender: Sender, groups: Iterator[list[PendingDelivery]]) -> None:
        """Send each order's events serially, so that they arrive in sequence unless an attempt fails."""
        for deliveries in groups:
            for delivery in deliveries:
                is_stopped = self.is_endpoint_unhealthy or self._paused_until or self._lease.disabled_reason
                if is_stopped or time.monotonic() > self._start_deadline:
                    return
                await self._attempt_delivery(sender, delivery)

    async def _attempt_delivery(self, sender: Sender, delivery: PendingDelivery) -> None:
        lease, body, started_at = self._lease, build_body(delivery), time.monotonic()
        headers = build_signature_headers(delivery.event_id, body, lease.secrets)
        http_status, error, retry_after_seconds = await sender.post(headers, body)
        milliseconds = round((time.monotonic() - started_at) * 1000)
        attempt = DeliveryAttempt(
            at=self._clock.now(), http_status=http_status, error=error, milliseconds=milliseconds
        )
        status, due_at = get_next_delivery_state(attempt, delivery.attempt_count, delivery.queued_at)
        self.outcomes.append(
            DeliveryOutcome(
                number=delivery.number,
                event_id=delivery.event_id,
                queued_at=delivery.queued_at,
                status=status,
                due_at=due_at,
                attempt=attempt,
            )
        )
        if http_status == HTTPStatus.GONE:
            lease.disabled_reason = error
        elif retry_after_seconds:
            pause = timedelta(seconds=retry_after_seconds)
            self._paused_until = max(attempt.at + pause, self._paused_until or attempt.at)
        # A concurrent success must not hide the failure that disabled or paused the endpoint.
        if not error and (lease.disabled_reason or self._paused_until):
            return
        lease.last_error = error
        lease.failure_count = lease.failure_count + 1 if error else 0
        lease.failing_since = (lease.failing_since or attempt.at) if error else None
