"""Waits for synchronous replication before a reply acknowledges stored state.

A commit can be visible on the primary although no standby has it: after a restart, or a canceled wait.
A reply that reads such a commit and writes nothing must therefore wait for the standby too.
"""

import asyncio
from contextlib import suppress

import asyncpg

from paystate.db.core.pool import CONNECTION_ERRORS, Connection

COMMIT_TIMEOUT_SECONDS = 10
CANCEL_TIMEOUT_SECONDS = 1

# A commit waits for the standby only if its transaction wrote WAL. A logical message does so without a lock.
WRITE_WAL_RECORD = "set local synchronous_commit = on; select pg_logical_emit_message(true, 'paystate', '')"
WAIT_FOR_REPLICATION = f"{WRITE_WAL_RECORD} where current_setting('synchronous_standby_names') <> ''"


async def wait_for_replication(connection: Connection) -> None:
    """Wait until the synchronous standby, if one is configured, has every visible commit.

    `connection` must not be in a transaction.
    """
    await execute_replicated(connection, WAIT_FOR_REPLICATION)


async def execute_replicated(connection: Connection, sql: str) -> None:
    """Execute `sql`, which commits. Raises one of CONNECTION_ERRORS unless the commit was replicated."""
    warnings: list[str] = []

    def record_warning(_connection: object, message: asyncpg.PostgresLogMessage) -> None:
        if message.as_dict().get("server_source_filename") == "syncrep.c":
            warnings.append(str(message))

    # If the wait for the standby is canceled, PostgreSQL reports success with only a warning.
    connection.add_log_listener(record_warning)
    try:
        await connection.execute(sql, timeout=COMMIT_TIMEOUT_SECONDS)
    except TimeoutError:
        await close_connection(connection)
        raise
    finally:
        with suppress(asyncpg.InterfaceError):  # The pool has taken back a closed connection.
            connection.remove_log_listener(record_warning)
    if warnings:
        raise asyncpg.QueryCanceledError(warnings[0])


async def close_connection(connection: Connection) -> None:
    """Close `connection`, after canceling its statement if the server responds.

    A backend that waits for a standby does not detect a disconnect, and would keep its connection slot.
    """
    try:
        with suppress(*CONNECTION_ERRORS):
            async with asyncio.timeout(CANCEL_TIMEOUT_SECONDS):
                await connection.close()
    finally:
        with suppress(asyncpg.InterfaceError):
            connection.terminate()
