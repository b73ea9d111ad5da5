"""Runs jobs with group commit. A batch is what queued during the previous one, so one job never waits."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass
from typing import Any

import asyncpg
import structlog

from paystate.db.core.pool import CONNECTION_ERRORS, Database, OverloadedError, UnavailableError
from paystate.db.core.usage import Usage, current_usage
from paystate.domain.core.backoff import get_backoff_delay
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import ErrorCode
from paystate.domain.core.policy import Policy
from paystate.domain.core.results import Refusal
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.engine.core.clock import Clock
from paystate.engine.core.jobs import Job, OrderResult
from paystate.engine.core.replies import ReplyBuffer
from paystate.engine.core.transaction import Blocked, Transaction

MAX_BATCH_SIZE = 128
"""The ids of this many orders fit in one notification."""
MAX_QUEUED_JOBS = 4_000
RESERVED_FOR_WEBHOOKS = 1_000

_MIN_SPLIT_BATCH_SIZE = 16
# PostgreSQL spends about as long on a batch as this process. Waiting for the disk is nobody's cost.
_BATCH_COST_FACTOR = 2
# The driver decodes a large order's rows outside the measured steps, and PostgreSQL reads them again.
_ROW_COST_SECONDS = 0.000_01
_INITIAL_DELAY_SECONDS, _MAX_DELAY_SECONDS = 0.001, 0.05
_CONTENTION_ERRORS = (asyncpg.LockNotAvailableError, asyncpg.TransactionRollbackError)
_FIELDS_BY_CONSTRAINT = {
    "gateway_orders_gateway_id_key": "gateway_order_id",
    "payments_gateway_id_key": "gateway_payment_id",
}

log = structlog.get_logger()


class OrderLockedError(UnavailableError):
    """The order's lock was not acquired within the job's `lock_timeout_seconds`."""

    def __init__(self) -> None:
        super().__init__("The order is locked by another transaction. Try again shortly.")


@dataclass(slots=True, eq=False)
class _QueuedJob:
    job: Job[Any]
    future: asyncio.Future[Any]
    deadline: float
    usage: Usage | None
    contended_order_id: str | None = None
    """Set while this job is the head of that order's wait queue."""
    retry_count: int = 0
    had_unique_violation: bool = False


class JobRunner:
    """The only writer of orders. It commits queued jobs in batches on one dedicated connection."""

    def __init__(self, database: Database, clock: Clock, policy: Policy) -> None:
        self.after_commit: list[Callable[[list[ChangeSet]], None]] = []
        """Listeners that run before the callers resume. They must be fast and must not mutate their input."""
        self._database = database
        self._clock = clock
        self._policy = policy
        self._queue: deque[_QueuedJob] = deque()
        self._wait_queue_heads: dict[str, Job[Any]] = {}
        self._wait_queues: dict[str, list[_QueuedJob]] = {}
        self._unblocked_order_ids: list[str] = []
        self._in_flight: set[_QueuedJob] = set()
        self._replies = ReplyBuffer()
        self._worker: asyncio.Task[None] | None = None
        self._connection: asyncpg.Connection | None = None

    @property
    def contended_order_ids(self) -> list[str]:
        """The orders whose lock a job is waiting for."""
        return list(self._wait_queue_heads)

    def run[T](self, job: Job[T], *, is_webhook: bool = False) -> asyncio.Future[T]:
        """Queue `job`, and return a future that completes after the commit.

        If the future raises UnavailableError, the job may or may not have been committed.
        """
        if len(self._in_flight) >= MAX_QUEUED_JOBS + RESERVED_FOR_WEBHOOKS * is_webhook:
            raise OverloadedError
        loop = asyncio.get_running_loop()
        deadline = loop.time() + job.lock_timeout_seconds
        queued = _QueuedJob(job, loop.create_future(), deadline, current_usage.get())
        self._in_flight.add(queued)
        self._queue.append(queued)
        self._start_worker()
        return queued.future

    async def close(self) -> None:
        """Wait for the jobs in flight, then disconnect."""
        while self._in_flight or self._replies:  # noqa: ASYNC110 - an event would add cost to every job.
            await asyncio.sleep(_MAX_DELAY_SECONDS)
        self._disconnect()

    def _start_worker(self) -> None:
        if self._worker is None:
            # An empty context, or the worker would inherit the log fields of the current request.
            self._worker = asyncio.create_task(self._drain_queue(), context=Context())

    async def _drain_queue(self) -> None:
        queue = self._queue
        try:
            while queue:
                await self._run_batch([queue.popleft() for _ in range(self._get_batch_size())])
                while self._unblocked_order_ids:
                    order_id = self._unblocked_order_ids.pop()
                    del self._wait_queue_heads[order_id]
                    self._prepend_jobs(self._wait_queues.pop(order_id, []))
        finally:
            self._worker = None
            self._replies.flush()

    def _get_batch_size(self) -> int:
        """Split steady load in two, so that one half is written while the other half is answered."""
        queued_count, reply_count = len(self._queue), len(self._replies)
        half = max((queued_count + reply_count + 1) // 2, _MIN_SPLIT_BATCH_SIZE)
        return min(queued_count, half if reply_count else queued_count, MAX_BATCH_SIZE)

    async def _run_batch(self, batch: list[_QueuedJob]) -> None:
        usage, started_at = Usage(), time.monotonic()
        try:
            results = await usage.measure_cpu(self._run_transaction([queued.job for queued in batch]))
        except UnavailableError as error:
            log.warning("database_unavailable", cause=type(error.__cause__).__name__)
            # Fail the whole queue, or each later batch would wait for the same timeout.
            remaining = [self._queue.popleft() for _ in range(len(self._queue))]
            for queued in batch + remaining:
                self._complete_job(queued, UnavailableError())
        except _CONTENTION_ERRORS:
            for queued in batch:
                self._retry_job(queued)
        except Exception as error:
            await self._isolate_failure(batch, error)
        else:
            _charge_jobs(batch, results, usage.cpu_seconds, time.monotonic() - started_at)
            for queued, result in zip(batch, results, strict=True):
                if isinstance(result, Blocked):
                    self._wait_for_lock(queued, result.order_id)
                else:
                    self._complete_job(queued, result)

    async def _isolate_failure(self, batch: list[_QueuedJob], error: Exception) -> None:
        """Bisect `batch` until only the job that causes `error` fails."""
        queued, half = batch[0], len(batch) // 2
        if half:
            await self._run_batch(batch[:half])
            await self._run_batch(batch[half:])
        elif not isinstance(error, asyncpg.UniqueViolationError):
            self._complete_job(queued, error)
        elif not queued.had_unique_violation:
            queued.had_unique_violation = True  # The retry sees the row that a concurrent writer stored.
            await self._run_batch(batch)
        elif field := _FIELDS_BY_CONSTRAINT.get(getattr(error, "constraint_name", "")):
            message = Message(MessageCode.GATEWAY_ID_IN_USE, {"field": field})
            refusal = Refusal(ErrorCode.IDEMPOTENCY_CONFLICT, message, field)
            self._complete_job(queued, queued.job.handle_conflict(refusal))
        else:
            self._complete_job(queued, error)

    async def _run_transaction(self, jobs: list[Job[Any]], *, is_retry: bool = False) -> list[object]:
        self._connection = connection = self._connection or await self._database.connect()
        transaction = Transaction(connection, self._clock, self._policy)
        try:
            try:
                results = await transaction.run(jobs, self._wait_queue_heads, self._replies.flush)
            except CONNECTION_ERRORS:
                raise
            except Exception:
                await connection.execute("rollback")
                raise
        except CONNECTION_ERRORS as error:
            self._disconnect()
            # The session may have been ended by a past outage, or by another node's watchdog.
            can_retry = not (is_retry or isinstance(error, TimeoutError))
            if can_retry and await transaction.is_rolled_back(self._database):
                return await self._run_transaction(jobs, is_retry=True)
            raise UnavailableError from error
        for listener in self.after_commit:
            try:
                listener(transaction.change_sets)
            except Exception:
                log.exception("commit_listener_failed")
        return results

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.terminate()
        self._connection = None

    def _wait_for_lock(self, queued: _QueuedJob, order_id: str) -> None:
        """Add a job to its order's wait queue. Only the head retries, so an order uses one batch slot."""
        if self._wait_queue_heads.setdefault(order_id, queued.job) is queued.job:
            queued.contended_order_id = order_id
            self._retry_job(queued)
        elif asyncio.get_running_loop().time() >= queued.deadline:
            self._complete_job(queued, OrderLockedError())
        else:
            self._wait_queues.setdefault(order_id, []).append(queued)

    def _retry_job(self, queued: _QueuedJob) -> None:
        loop = asyncio.get_running_loop()
        if loop.time() >= queued.deadline:
            self._complete_job(queued, OrderLockedError())
        else:
            delay = get_backoff_delay(queued.retry_count, _INITIAL_DELAY_SECONDS, _MAX_DELAY_SECONDS)
            loop.call_later(delay, self._prepend_jobs, [queued])
            queued.retry_count += 1

    def _prepend_jobs(self, jobs: list[_QueuedJob]) -> None:
        self._queue.extendleft(reversed(jobs))
        self._start_worker()

    def _complete_job(self, queued: _QueuedJob, result: object) -> None:
        self._in_flight.discard(queued)
        if queued.contended_order_id:
            self._unblocked_order_ids.append(queued.contended_order_id)
        self._replies.add(queued.future, result)


def _charge_jobs(batch: list[_QueuedJob], results: list[object], cpu_seconds: float, duration: float) -> None:
    """Divide the cost of a batch among its jobs, in proportion to the sizes of their orders."""
    row_counts = list(map(_count_order_rows, results))
    cost_per_row = cpu_seconds * _BATCH_COST_FACTOR / sum(row_counts) + _ROW_COST_SECONDS
    for queued, row_count in zip(batch, row_counts, strict=True):
        if queued.usage:
            queued.usage.cpu_seconds += cost_per_row * row_count
            queued.usage.commit_wait_seconds = duration - cpu_seconds


def _count_order_rows(result: object) -> int:
    aggregate = result.aggregate if isinstance(result, OrderResult) else None
    return 1 + len(aggregate.payments) + len(aggregate.refunds) + len(aggregate.parked) if aggregate else 1
