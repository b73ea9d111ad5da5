"""Synchronizes gateway orders. Jobs and gateway calls alternate, so no call runs inside a transaction."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from paystate.db.core.pool import Database, UnavailableError
from paystate.db.core.scope import ALL_OWNERS
from paystate.db.core.usage import current_usage
from paystate.db.orders.aggregates import OrderLocator, load_aggregate
from paystate.domain.core.backoff import generate_backoff_delays
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.models import SYSTEM, GatewayOrder, OrderAggregate
from paystate.domain.core.origin import Origin
from paystate.domain.gateway_orders.failures import OperationKind
from paystate.domain.gateway_orders.operations import GatewayOperation
from paystate.domain.gateway_orders.polling import URGENT, has_pending_poll
from paystate.domain.gateway_orders.sync import (
    GatewayResponse,
    IndeterminateResponse,
    RejectedResponse,
    SyncRun,
    abort_sync,
    continue_sync,
    is_leased,
    start_sync,
)
from paystate.domain.reports.models import Report
from paystate.engine.core.batch import Batch
from paystate.engine.core.clock import get_real_time
from paystate.engine.core.jobs import Job
from paystate.engine.core.runner import JobRunner
from paystate.engine.core.tasks import TaskRegistry
from paystate.engine.gateway_orders.calls import call_gateway
from paystate.engine.rate_limits import GatewayRateLimiter, set_call_priority
from paystate.engine.refunds.sender import send_refund
from paystate.engine.reports import get_gateway_refs
from paystate.gateways.base import Gateway

STATUS_POLL = "status_poll"
SYNC_WAIT_SECONDS = 5
"""The maximum time that a request waits for a gateway's response."""

# Allows for storing the response.
_LEASE_MARGIN = timedelta(seconds=15)
_INITIAL_DELAY_SECONDS, _MAX_DELAY_SECONDS = 0.01, 0.25
_NOT_APPLIED_REASON = "The gateway's response could not be applied. See the server log."

log = structlog.get_logger()

type _StepResult = tuple[SyncRun | None, OrderAggregate]


@dataclass(slots=True)
class _SyncStepJob(Job[_StepResult]):
    """Runs one step of a sync. Returns the run with its next operation (None at the end), and the order."""

    locator: OrderLocator
    step: Callable[[ChangeSet, GatewayOrder, datetime], SyncRun | None]
    source: str = SYSTEM
    gateway_refs: Sequence[str] = ()

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> _StepResult:
        assert aggregate is not None
        change_set = batch.begin_change(aggregate, Origin(self.source))
        sync_run = self.step(change_set, aggregate.get_gateway_order(self.locator.id), get_real_time())
        batch.add_change(change_set, self.gateway_refs)
        return sync_run, aggregate


class GatewaySynchronizer:
    """Polls one gateway account and sends its pending operations, under a lease per gateway order."""

    def __init__(
        self, database: Database, runner: JobRunner, gateway: Gateway, rate_limiter: GatewayRateLimiter
    ) -> None:
        self.gateway = gateway
        self.rate_limiter = rate_limiter
        self._database = database
        self._runner = runner
        self._request_syncs: TaskRegistry[OrderAggregate] = TaskRegistry()

    async def run_scheduled_sync(self, first_attempt_id: str) -> None:
        await self._run_sync(first_attempt_id, STATUS_POLL)

    async def wait_for_sync(self, requested: GatewayOrder, source: str) -> OrderAggregate | None:
        """Wait until any process has run a sync that covers the polls requested so far.

        Return the resulting order, or None after SYNC_WAIT_SECONDS. The sync is not cancelled.
        """
        if usage := current_usage.get():
            usage.release_slots()
        with suppress(TimeoutError, UnavailableError):
            async with asyncio.timeout(SYNC_WAIT_SECONDS):
                for delay in generate_backoff_delays(_INITIAL_DELAY_SECONDS, _MAX_DELAY_SECONDS):
                    aggregate = await self._sync_or_load(requested.id, source)
                    gateway_order = aggregate.get_gateway_order(requested.id)
                    was_attempted = (
                        gateway_order.polls_completed >= requested.polls_requested
                        or gateway_order.failure_count > requested.failure_count
                    )
                    if was_attempted and not is_leased(gateway_order, get_real_time()):
                        return aggregate
                    await asyncio.sleep(delay)
        return None

    async def load_order(self, payment_id: str) -> OrderAggregate:
        """Load the order of an existing payment without locking it."""
        aggregate = await load_aggregate(self._database, OrderLocator.by_payment(payment_id), ALL_OWNERS)
        assert aggregate is not None
        return aggregate

    async def close(self) -> None:
        await self._request_syncs.close()

    async def _sync_or_load(self, first_attempt_id: str, source: str) -> OrderAggregate:
        """Join or start a sync. At the concurrency limit, leave it to the scheduler and read the order."""
        syncs = self._request_syncs
        if first_attempt_id not in syncs and len(syncs) < self.rate_limiter.max_concurrent_syncs:
            syncs.start(first_attempt_id, self._run_sync(first_attempt_id, source))
        if first_attempt_id in syncs:
            return await asyncio.shield(syncs[first_attempt_id])
        return await self.load_order(first_attempt_id)

    async def _run_sync(self, first_attempt_id: str, source: str) -> OrderAggregate:
        job = _SyncStepJob(OrderLocator.by_payment(first_attempt_id), start_sync)
        sync_run, aggregate = await self._runner.run(job)
        while sync_run:
            sync_run, aggregate = await self._run_operation(sync_run, aggregate, source)
        return aggregate

    async def _run_operation(self, sync_run: SyncRun, aggregate: OrderAggregate, source: str) -> _StepResult:
        kind = sync_run.operation.kind
        timeout_seconds = (sync_run.leased_until - _LEASE_MARGIN - get_real_time()).total_seconds()
        call = self._build_call(sync_run.operation, aggregate)
        try:
            with set_call_priority(is_background=_is_background(sync_run, aggregate)):
                response = await call_gateway(kind, call, self.gateway, self.rate_limiter, timeout_seconds)
        except asyncio.CancelledError:
            await self._release_lease(sync_run)
            raise
        try:
            return await self._apply_response(sync_run, response, source)
        except UnavailableError:
            raise
        except Exception:
            log.exception("gateway_response_not_applied", payment=sync_run.first_attempt_id)
            # A poll is reported as rejected. Any other operation may have had effect, so it is retried.
            failure_type = RejectedResponse if kind is OperationKind.FETCH else IndeterminateResponse
            return await self._apply_response(sync_run, failure_type(_NOT_APPLIED_REASON), source)

    def _build_call(self, operation: GatewayOperation, aggregate: OrderAggregate) -> Awaitable[list[Report]]:
        gateway, kind, subject_id = self.gateway, operation.kind, operation.subject_id
        if kind is OperationKind.FETCH:
            return gateway.fetch(aggregate.get_gateway_order(subject_id), aggregate)
        if kind is OperationKind.CLOSE:
            return gateway.close(aggregate.get_gateway_order(subject_id))
        if kind is OperationKind.REFUND:
            return send_refund(gateway, aggregate, subject_id)
        payment = aggregate.get_payment(subject_id)
        return gateway.capture(payment) if kind is OperationKind.CAPTURE else gateway.void(payment)

    async def _apply_response(self, sync_run: SyncRun, response: GatewayResponse, source: str) -> _StepResult:
        reports = response if isinstance(response, Sequence) else response.reports
        job = _SyncStepJob(
            OrderLocator.by_payment(sync_run.first_attempt_id),
            lambda change_set, gateway_order, real_time: continue_sync(
                change_set, gateway_order, sync_run, response, real_time
            ),
            source if sync_run.operation.kind is OperationKind.FETCH else SYSTEM,
            get_gateway_refs(reports),
        )
        return await self._runner.run(job)

    async def _release_lease(self, sync_run: SyncRun) -> None:
        locator = OrderLocator.by_payment(sync_run.first_attempt_id)
        with suppress(UnavailableError):
            await self._runner.run(
                _SyncStepJob(locator, lambda _, gateway_order, __: abort_sync(gateway_order, sync_run))
            )


def _is_background(sync_run: SyncRun, aggregate: OrderAggregate) -> bool:
    """Return whether the next call is routine. The scheduler also runs the polls that callers request."""
    is_urgent = aggregate.get_gateway_order(sync_run.first_attempt_id).priority == URGENT
    return not is_urgent and sync_run.operation.kind in (OperationKind.FETCH, OperationKind.CLOSE)


async def wait_for_operations(
    synchronizers: Mapping[str, GatewaySynchronizer], aggregate: OrderAggregate, payment_id: str | None
) -> OrderAggregate | None:
    """Wait for the pending gateway operations of a payment, and return its order.

    Return None on timeout, or if the payment is not on a configured account that can be polled.
    """
    gateway_order = aggregate.find_gateway_order(aggregate.get_payment(payment_id))
    if gateway_order is None or gateway_order.gateway not in synchronizers:
        return None
    if has_pending_poll(gateway_order) or gateway_order.leased_until:
        return await synchronizers[gateway_order.gateway].wait_for_sync(gateway_order, STATUS_POLL)
    return aggregate
