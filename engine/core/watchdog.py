"""Releases the database locks of frozen processes."""

import asyncio

import asyncpg
import structlog

from paystate.db.admin.sessions import Session, list_waiting_sessions, terminate_blockers
from paystate.db.core.pool import CONNECT_TIMEOUT_SECONDS, CONNECTION_ERRORS, Database, UnavailableError
from paystate.engine.core.runner import JobRunner

POLL_INTERVAL_SECONDS = 0.25
STALLED_POLL_COUNT = 4
"""A session is stalled if this many consecutive polls find it at the same step: after 0.75 to 1 s."""

log = structlog.get_logger()


async def release_stalled_locks(database: Database, runner: JobRunner) -> None:
    """Until canceled, terminate each stalled session that blocks another one.

    It has its own connection, because the pool's may all be waiting for the lock.
    """
    while True:
        await asyncio.sleep(POLL_INTERVAL_SECONDS)
        try:
            connection = await database.connect()
            try:
                await _poll_sessions(connection, runner)
            finally:
                connection.terminate()
        except (UnavailableError, *CONNECTION_ERRORS):
            continue  # The job runner and the readiness probe log outages.
        except asyncpg.PostgresError as error:
            log.warning("lock_watchdog_failed", cause=type(error).__name__)


async def _poll_sessions(connection: asyncpg.Connection, runner: JobRunner) -> None:
    poll_counts: dict[Session, int] = {}
    while True:
        async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
            sessions = await list_waiting_sessions(connection)
            poll_counts = {session: poll_counts.get(session, 0) + 1 for session in sessions}
            stalled = [session for session, count in poll_counts.items() if count >= STALLED_POLL_COUNT]
            if stalled and (
                pids := await terminate_blockers(connection, stalled, runner.contended_order_ids)
            ):
                log.warning("stalled_sessions_terminated", pids=pids)
        await asyncio.sleep(POLL_INTERVAL_SECONDS)
