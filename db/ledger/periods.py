"""Closes accounting periods, and keeps new entries out of them."""

from collections.abc import Iterable
from datetime import datetime

from paystate.db.core.pool import Connection, Database
from paystate.db.core.replication import wait_for_replication
from paystate.domain.periods import PeriodClose


def build_open_period_insert(table: str, names: Iterable[str], rows_sql: str) -> str:
    """Return an insert of the columns `names` from `rows_sql` that moves entries out of closed periods."""
    columns = ", ".join(
        f'"{name}"' for name in names if name not in ("effective_at", "original_effective_at")
    )
    return f"""
        insert into {table} ({columns}, effective_at, original_effective_at)
        select {columns}, greatest(effective_at, closed_before),
            case when effective_at < closed_before then effective_at end
        from lock_closed_before() closed_before, ({rows_sql}) r
    """


async def get_closed_before(database: Database) -> datetime | None:
    """Return the time before which every period is closed, or None if none is."""
    closed_before: datetime | None = await database.fetch_value(
        "select max(closed_before) from period_closes"
    )
    return closed_before


async def lock_closed_before(connection: Connection) -> datetime | None:
    """Return the same as `get_closed_before`, and keep it fixed until the caller's transaction ends."""
    closed_before: datetime | None = await connection.fetchval("select lock_closed_before()")
    return closed_before


async def list_period_closes(database: Database, limit: int) -> list[PeriodClose]:
    sql = "select closed_before, reason, closed_by, created_at from period_closes order by 1 desc limit $1"
    return [PeriodClose(*row) for row in await database.fetch(sql, limit)]


async def store_period_close(database: Database, close: PeriodClose) -> datetime | None:
    """Store `close` unless its period is already closed, and return the previous end of the closed periods.

    Raises asyncpg.LockNotAvailableError if a transaction that writes to the ledger does not end in time.
    """
    async with database.connection() as connection:
        # One statement, so that a frozen client cannot hold the lock that every writer needs.
        previous_end: datetime | None = await connection.fetchval(
            "select close_period($1, $2, $3, $4)", *close
        )
        await wait_for_replication(connection)
    return previous_end
