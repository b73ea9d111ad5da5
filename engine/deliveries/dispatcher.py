"""Enqueues deliveries for new events, and starts a batch for each endpoint that has due deliveries."""

import asyncio
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta

import structlog

from paystate.db.core.pool import Database, UnavailableError
from paystate.db.deliveries import queue
from paystate.db.deliveries.endpoints import TOPIC
from paystate.domain.deliveries import DeliveryStatus
from paystate.engine.core.clock import Clock
from paystate.engine.core.notifications import NotificationBus
from paystate.engine.core.tasks import cancel_all
from paystate.engine.deliveries.url_validation import Networks
from paystate.engine.deliveries.worker import DeliveryBatch
from paystate.engine.metrics import count_deliveries

LEASE_DURATION = timedelta(seconds=30)
_POLL_SECONDS, _IDLE_POLL_SECONDS = 1, 60
_DEBOUNCE_SECONDS = 0.02
_PRUNE_INTERVAL = timedelta(hours=1)
_MAX_DATABASE_CONNECTIONS = 2
"""The number of pool connections that all batches share."""

log = structlog.get_logger()


class Dispatcher:
    """Runs the delivery loop of one process. A lease limits each endpoint to one process at a time."""

    def __init__(
        self, database: Database, clock: Clock, notifications: NotificationBus, networks: Networks
    ) -> None:
        self.networks = networks
        self._database = database
        self._clock = clock
        self._batch_tasks: dict[str, asyncio.Task[None]] = {}
        self._database_semaphore = asyncio.Semaphore(_MAX_DATABASE_CONNECTIONS)
        self._wake_event = asyncio.Event()
        self._has_endpoints = True
        self._prune_at = clock.now()
        notifications.on(TOPIC, lambda _: self.wake())
        notifications.on("orders", self._handle_order_notification)

    def wake(self) -> None:
        self._wake_event.set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loop_task = asyncio.create_task(self._run_loop())
        try:
            yield
        finally:
            await cancel_all([loop_task, *self._batch_tasks.values()])

    def _handle_order_notification(self, _order_ids: list[str] | None) -> None:
        if self._has_endpoints:
            self.wake()

    async def _run_loop(self) -> None:
        while True:
            self._wake_event.clear()
            with _suppress_errors():
                await self._dispatch_batches()
                await self._prune_deliveries()
            await asyncio.sleep(_DEBOUNCE_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS if self._has_endpoints else _IDLE_POLL_SECONDS):
                    await self._wake_event.wait()

    async def _dispatch_batches(self) -> None:
        self._has_endpoints = True  # So that a notification during the query is not ignored.
        self._has_endpoints, has_more_events = await queue.enqueue_new_events(
            self._database, self._clock.now()
        )
        if has_more_events:
            self.wake()
        if self._has_endpoints:
            now, token = self._clock.now(), secrets.token_hex(8)
            for lease in await queue.lease_endpoints(
                self._database, now, token, now + LEASE_DURATION, list(self._batch_tasks)
            ):
                self._batch_tasks[lease.endpoint_id] = asyncio.create_task(self._run_batch_task(lease))

    async def _prune_deliveries(self) -> None:
        now = self._clock.now()
        if now >= self._prune_at:
            self._prune_at = now + _PRUNE_INTERVAL
            if await queue.prune_deliveries(self._database, now):
                self._prune_at = now
                self.wake()

    async def _run_batch_task(self, lease: queue.EndpointLease) -> None:
        try:
            with _suppress_errors():
                await self._process_batch(lease)
                self.wake()
        finally:
            del self._batch_tasks[lease.endpoint_id]

    async def _process_batch(self, lease: queue.EndpointLease) -> None:
        batch = DeliveryBatch(lease, self._clock)
        async with self._database_semaphore:
            deliveries = await queue.load_due_deliveries(
                self._database, self._clock.now(), lease.endpoint_id, batch.max_size
            )
        # On shutdown, still store the outcomes and release the lease. Interrupted attempts are retried.
        with suppress(asyncio.CancelledError):
            await batch.send_deliveries(deliveries, self.networks)
        now = self._clock.now()
        async with self._database_semaphore:
            expired_count = await queue.release_endpoint(
                self._database, now, lease, batch.outcomes, batch.get_cooldown_end(now)
            )
        status_counts = Counter(outcome.status for outcome in batch.outcomes)
        failed_count = status_counts.total() - status_counts[DeliveryStatus.DELIVERED]
        abandoned_count = status_counts[DeliveryStatus.FAILED] + expired_count
        count_deliveries(
            delivered=status_counts[DeliveryStatus.DELIVERED], failed=failed_count, given_up=abandoned_count
        )
        if lease.disabled_reason:
            log.warning("endpoint_disabled", endpoint=lease.endpoint_id, cause=lease.disabled_reason)
        if failed_count:
            log.warning(
                "deliveries_failed",
                endpoint=lease.endpoint_id,
                failed=failed_count,
                given_up=abandoned_count,
                cause=lease.last_error,
            )


@contextmanager
def _suppress_errors() -> Iterator[None]:
    """Suppress errors, and log unexpected ones. Unfinished deliveries are retried when the lease expires."""
    try:
        yield
    except UnavailableError:
        pass
    except Exception:
        log.exception("deliveries_interrupted")
