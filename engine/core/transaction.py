"""One group commit: lock, load, execute, write, commit."""

import time
from collections.abc import Callable
from typing import Any

import asyncpg
from msgspec import Struct

from paystate.db.core.planner import BEGIN_WRITE_BATCH
from paystate.db.core.pool import Database, UnavailableError
from paystate.db.core.replication import WAIT_FOR_REPLICATION, execute_replicated
from paystate.db.orders.aggregates import load_batch_data, lock_orders
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.policy import Policy
from paystate.engine.core.batch import Batch
from paystate.engine.core.clock import Clock, record_database_time
from paystate.engine.core.jobs import Job


class Blocked(Struct):
    """The job was not executed: another transaction locks its order, or earlier jobs wait for that lock."""

    order_id: str


class Transaction:
    """Executes a batch of jobs in one database transaction."""

    def __init__(self, connection: asyncpg.Connection, clock: Clock, policy: Policy) -> None:
        self._connection = connection
        self._clock = clock
        self._policy = policy
        self.change_sets: list[ChangeSet] = []
        self._is_committing = False
        self._transaction_id: int | None = None

    async def run(
        self, jobs: list[Job[Any]], queue_heads: dict[str, Job[Any]], before_write: Callable[[], None]
    ) -> list[object]:
        """Return, for each job, its result, the exception that it raised, or `Blocked`.

        `queue_heads` maps the id of each contended order to the only job that may lock it.
        """
        try:
            return await self._run_jobs(jobs, queue_heads, before_write)
        except asyncpg.PostgresError as error:
            # A library that fails to load (plpgsql) has various error codes, and is never the fault of a job.
            if getattr(error, "server_source_filename", None) == "dfmgr.c":
                raise asyncpg.PostgresSystemError(*error.args) from error
            raise

    async def is_rolled_back(self, database: Database) -> bool:
        """Return whether it is certain, after the connection was lost, that nothing was committed."""
        if not self._is_committing:
            return True
        try:
            status = await database.fetch_value("select pg_xact_status($1)", self._transaction_id)
        except UnavailableError, asyncpg.PostgresError:
            return False
        return bool(status == "aborted")

    async def _run_jobs(
        self, jobs: list[Job[Any]], queue_heads: dict[str, Job[Any]], before_write: Callable[[], None]
    ) -> list[object]:
        connection = self._connection
        await connection.execute(BEGIN_WRITE_BATCH)
        locks = await lock_orders(connection, [job.locator for job in jobs])
        requested_at = time.monotonic()
        data = await load_batch_data(
            connection,
            {order_id for order_id, is_locked in locks if order_id and is_locked},
            [key for job in jobs if job.idempotency_record for key in job.idempotency_record.lookup_keys]
            + [job.claim_key for job in jobs if job.claim_key],
            [job.digest for job in jobs if job.digest],
            [ref for job in jobs for ref in job.gateway_refs],
        )
        record_database_time(data.database_time, requested_at)
        batch = Batch(data, self._clock.now(), self._policy)
        results: list[object] = []
        for job, (order_id, is_locked) in zip(jobs, locks, strict=True):
            if order_id and (not is_locked or queue_heads.get(order_id, job) is not job):
                results.append(Blocked(order_id))
                continue
            try:
                results.append(job.execute(batch, batch.copy_aggregate(job.locator, order_id)))
            except Exception as error:
                results.append(error)
        before_write()
        self._transaction_id = await batch.collect_writes().store(connection)
        if self._transaction_id:
            await self._commit()
        else:
            await self._roll_back()
        self.change_sets = batch.change_sets
        return results

    async def _commit(self) -> None:
        self._is_committing = True
        await execute_replicated(self._connection, "commit")

    async def _roll_back(self) -> None:
        """End a batch that changed nothing. Its results still acknowledge the state that it read.

        A row lock is a write, so a commit would wait for the disk even without a standby.
        """
        await execute_replicated(self._connection, f"rollback; {WAIT_FOR_REPLICATION}")
