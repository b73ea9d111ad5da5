"""Tests whether the database can commit a write, without changing or locking any row."""

import asyncio

import asyncpg

from paystate.db.core.pool import Database, UnavailableError
from paystate.db.core.replication import WRITE_WAL_RECORD, close_connection, execute_replicated

# The update fails if the database is read-only, and runs the statement trigger, which loads plpgsql.
# The array exceeds work_mem, so it needs a temporary file: a write to existing pages succeeds on a full disk.
_PROBE = f"""
update orders set version = version where false;
set local work_mem = '64kB';
select count(*) from unnest(array_fill(repeat('x', 1024), array[128]));
{WRITE_WAL_RECORD}
"""


class WriteProbe:
    """One probe, on a new connection: an old session has already loaded its settings and libraries."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: asyncpg.Connection | None = None

    async def run(self, timeout_seconds: float) -> str | None:
        """Return the cause of the failure, or None if the write was committed and replicated."""
        timeout_cause = "no response to a new connection"
        try:
            async with asyncio.timeout(timeout_seconds):
                await self._connect()
                timeout_cause = "no commit (a missing synchronous standby, a table lock or a stalled disk)"
                await self._execute()
        except TimeoutError:
            return f"{timeout_cause} within {timeout_seconds} s"
        except Exception as error:
            return _describe_error(error.__cause__ or error)
        return None

    async def aclose(self) -> None:
        if self._connection:
            await close_connection(self._connection)

    async def _connect(self) -> None:
        try:
            self._connection = await self._database.connect()
        except UnavailableError as error:
            # At max_connections, the open connections can still write.
            if not isinstance(error.__cause__, asyncpg.TooManyConnectionsError):
                raise

    async def _execute(self) -> None:
        if self._connection:
            await execute_replicated(self._connection, _PROBE)
        else:
            async with self._database.connection() as connection:
                await execute_replicated(connection, _PROBE)


def _describe_error(error: BaseException) -> str:
    """Only the server's messages are included, because the driver's may quote the URL."""
    name = type(error).__name__
    return f"{name}: {error.args[0]}" if isinstance(error, asyncpg.PostgresError) else name
