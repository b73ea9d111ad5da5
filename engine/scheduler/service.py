"""Runs due background jobs. All processes share the work, with one worker pool per queue."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timedelta
from functools import partial

import structlog

from paystate.db import scheduler
from paystate.db.core.pool import Database, UnavailableError
from paystate.db.orders.aggregates import OrderLocator
from paystate.db.scheduler import JobLeases, Queue
from paystate.db.webhooks import load_due_unmatched_report, load_due_webhook, resolve_webhook_failure
from paystate.domain.core.backoff import generate_backoff_delays
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.models import SYSTEM
from paystate.domain.orders.timeouts import apply_timeouts
from paystate.engine.core.clock import Clock
from paystate.engine.core.jobs import Command
from paystate.engine.core.runner import JobRunner
from paystate.engine.core.tasks import run_in_background
from paystate.engine.gateway_orders.sync import GatewaySynchronizer
from paystate.engine.privacy.retention import PrivacyJobs
from paystate.engine.reconciliation.service import ReconciliationService
from paystate.engine.scheduler.worker_pool import WorkerPool
from paystate.engine.webhooks.inbox import WebhookInbox
from paystate.engine.webhooks.jobs import RematchReportJob
from paystate.gateways.base import Gateway

POLL_INTERVAL_SECONDS = 1
# Half a batch, so that a backlog leaves capacity for webhooks and requests in every commit.
_ORDER_CONCURRENCY = 64
_RETRY_CONCURRENCY = 4
_SETTLEMENT_CONCURRENCY = 2
_CATCH_UP_TIMEOUT_SECONDS = 25
_LOOKAHEAD = timedelta(milliseconds=250)
_INITIAL_DELAY_SECONDS, _MAX_DELAY_SECONDS = 0.005, 0.1

log = structlog.get_logger()


class Scheduler:
    """Polls for due timeouts, syncs, retries and reconciliations, and wakes their worker pools."""

    def __init__(
        self,
        database: Database,
        clock: Clock,
        runner: JobRunner,
        inbox: WebhookInbox,
        gateways: Mapping[str, Gateway],
        synchronizers: Mapping[str, GatewaySynchronizer],
        reconciliation: ReconciliationService,
        privacy_jobs: PrivacyJobs,
    ) -> None:
        self._database, self._clock, self._runner, self._inbox = database, clock, runner, inbox
        self._gateways, self._reconciliation = gateways, reconciliation
        self._leases = JobLeases(database)
        build_pool = partial(WorkerPool, self._leases, clock)
        self._order_pool = build_pool(
            Queue("orders", scheduler.ORDERS), self._apply_timeouts, _ORDER_CONCURRENCY
        )
        self._sync_pools = {
            name: build_pool(
                Queue(f"gateway_orders {name}", scheduler.GATEWAY_ORDERS, [name]),
                synchronizer.run_scheduled_sync,
                synchronizer.rate_limiter.max_concurrent_syncs,
            )
            for name, synchronizer in synchronizers.items()
        }
        self._worker_pools = [
            self._order_pool,
            *self._sync_pools.values(),
            build_pool(Queue("unmatched", scheduler.UNMATCHED), self._rematch_report, _RETRY_CONCURRENCY),
            build_pool(
                Queue("webhooks", scheduler.WEBHOOKS, [*gateways]), self._retry_webhook, _RETRY_CONCURRENCY
            ),
            build_pool(
                Queue("reconciliations", scheduler.RECONCILIATIONS, [*synchronizers]),
                reconciliation.run_if_due,
                len(synchronizers),
            ),
            build_pool(
                Queue("settlements", scheduler.SETTLEMENT_FETCHES, [*reconciliation.settlements.gateways]),
                reconciliation.settlements.run_fetch,
                _SETTLEMENT_CONCURRENCY,
            ),
            build_pool(
                Queue("privacy", scheduler.PRIVACY_JOBS, privacy_jobs.names), privacy_jobs.run_batch, 1
            ),
        ]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._reconciliation.schedule_runs()
        self._runner.after_commit.append(self._handle_commit)
        try:
            async with run_in_background(self._poll_forever(), *(pool.run() for pool in self._worker_pools)):
                yield
        finally:
            await asyncio.gather(*(pool.close() for pool in self._worker_pools))

    async def catch_up(self) -> None:
        """Wait until no process has due jobs, or until the timeout."""
        await self._wait_until_idle(partial(self._wake_due_pools, include_leased=True))

    async def catch_up_order(self, order_id: str) -> None:
        """Wait until the order has no due jobs, or until the timeout."""
        await self._wait_until_idle(partial(scheduler.has_due_jobs, self._database, order_id))

    async def _wait_until_idle(self, has_jobs_due_by: Callable[[datetime], Awaitable[bool]]) -> None:
        deadline = time.monotonic() + _CATCH_UP_TIMEOUT_SECONDS
        delays = generate_backoff_delays(_INITIAL_DELAY_SECONDS, _MAX_DELAY_SECONDS)
        while time.monotonic() < deadline:
            # A job that finishes during the query can schedule a successor that is due after the query began.
            horizon = self._clock.now() + _LOOKAHEAD
            if not await has_jobs_due_by(horizon) and self._clock.now() < horizon:
                return
            await asyncio.sleep(next(delays))

    def _handle_commit(self, change_sets: list[ChangeSet]) -> None:
        """Wake the pools for jobs that a commit made due, without waiting for the next poll."""
        for change_set in change_sets:
            due_at = change_set.order.due_at
            if due_at and due_at <= change_set.now:
                self._order_pool.wake()
            for gateway_order in change_set.aggregate.gateway_orders:
                due_at = gateway_order.next_check_at
                is_due = due_at and due_at <= change_set.now and not gateway_order.leased_until
                if is_due and (pool := self._sync_pools.get(gateway_order.gateway)):
                    pool.wake()

    async def _poll_forever(self) -> None:
        extended_at = time.monotonic()
        while True:
            try:
                with suppress(UnavailableError):
                    await self._wake_due_pools(self._clock.now())
                    if time.monotonic() - extended_at > scheduler.LEASE_DURATION.total_seconds() / 3:
                        extended_at = time.monotonic()
                        for pool in self._worker_pools:
                            await pool.extend_leases()
            except Exception:
                log.exception("scheduler_poll_failed")
            await asyncio.sleep(POLL_INTERVAL_SECONDS)

    async def _wake_due_pools(self, now: datetime, *, include_leased: bool = False) -> bool:
        """Wake each pool that has due jobs, and return whether any has."""
        queues = [pool.queue for pool in self._worker_pools]
        due_flags = await self._leases.find_due_queues(queues, now, include_leased=include_leased)
        for pool, is_due in zip(self._worker_pools, due_flags, strict=True):
            if is_due:
                pool.wake()
        return any(due_flags)

    async def _apply_timeouts(self, order_id: str) -> None:
        await self._runner.run(Command(OrderLocator.by_order(order_id), apply_timeouts, SYSTEM))

    async def _rematch_report(self, report_id: str) -> None:
        if parked := await load_due_unmatched_report(self._database, report_id, self._clock.now()):
            await self._runner.run(RematchReportJob(parked))

    async def _retry_webhook(self, webhook_id: str) -> None:
        if stored := await load_due_webhook(self._database, webhook_id, self._clock.now()):
            webhook, body = stored
            await self._inbox.process(self._gateways[webhook.gateway], webhook, body, {})
            await resolve_webhook_failure(self._database, webhook_id, SYSTEM, self._clock.now())
