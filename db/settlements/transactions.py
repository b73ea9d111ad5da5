"""The transaction in which settlements change."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec

from paystate.db.core.pool import Connection, Database

PAGE_SIZE = 1_000
BULK_TIMEOUT_SECONDS = 900
"""The timeout of a statement over all lines of a payout, and of waiting for a transaction that runs one."""

# Lines are read right after they are loaded, when the statistics still describe an empty table.
_CONFIGURE = """
set local synchronous_commit = on;
set local plan_cache_mode = force_custom_plan;
set local enable_seqscan = off;
set local enable_bitmapscan = off;
set local max_parallel_workers_per_gather = 0;
set local jit = off
"""
_LOCK = "select from settlement_accounts where $1::text is null or gateway = $1 order by gateway for update"


@asynccontextmanager
async def lock_account(database: Database, gateway: str | None) -> AsyncIterator[Connection]:
    """Run the block in a transaction that locks the settlements of `gateway`, or of all accounts if None."""
    async with database.connection() as connection:
        if gateway:
            sql = "insert into settlement_accounts (gateway) values ($1) on conflict do nothing"
            await connection.execute(sql, gateway, timeout=BULK_TIMEOUT_SECONDS)
        async with connection.transaction(isolation="read_committed"):
            await connection.execute(_CONFIGURE)
            await connection.execute(_LOCK, gateway, timeout=BULK_TIMEOUT_SECONDS)
            yield connection


async def fetch_records[T](
    connection: Connection, record_type: type[T], sql: str, *arguments: Any
) -> list[T]:
    """Return the rows of `sql`, decoded by column name."""
    rows = await connection.fetch(
        f"select to_json(r) from ({sql}) r", *arguments, timeout=BULK_TIMEOUT_SECONDS
    )
    return [msgspec.json.decode(row[0], type=record_type) for row in rows]


async def stream_records[T](
    connection: Connection, record_type: type[T], sql: str, *arguments: Any
) -> AsyncIterator[list[T]]:
    """Yield the rows of `sql` in pages, from one snapshot. A transaction has one such stream at a time."""
    decode = msgspec.json.Decoder(record_type).decode
    await connection.execute(
        f"declare records no scroll cursor for select to_json(r) from ({sql}) r", *arguments
    )
    while rows := await connection.fetch(f"fetch {PAGE_SIZE} from records", timeout=BULK_TIMEOUT_SECONDS):
        yield [decode(row[0]) for row in rows]
    await connection.execute("close records")
