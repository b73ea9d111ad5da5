"""The queue of payouts to fetch, and the payouts whose state may still change."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from paystate.db.core.pool import Database
from paystate.db.settlements.mismatches import IS_OPEN_MISMATCH_OF_SETTLEMENT


class FetchRequest(NamedTuple):
    id: str
    gateway: str
    gateway_settlement_id: str
    requested_at: datetime


async def request_fetches(database: Database, requests: Iterable[FetchRequest]) -> None:
    """Queue `requests`. A repeat replaces the id, so that a fetch already under way does not complete it."""
    sql = """
        insert into settlement_fetches (id, gateway, gateway_settlement_id, requested_at, due_at)
        values ($1, $2, $3, $4, $4)
        on conflict (gateway, gateway_settlement_id) do update set id = $1, requested_at = $4, due_at = $4
    """
    async with database.connection() as connection:
        await connection.executemany(sql, requests)


async def load_due_fetch(database: Database, id: str, now: datetime) -> FetchRequest | None:
    sql = f"select {', '.join(FetchRequest._fields)} from settlement_fetches where id = $1 and due_at <= $2"
    rows = await database.fetch(sql, id, now)
    return FetchRequest(*rows[0]) if rows else None


async def reschedule_fetch(database: Database, id: str, due_at: datetime) -> None:
    await database.fetch_value("update settlement_fetches set due_at = $2 where id = $1", id, due_at)


async def delete_fetch(database: Database, id: str) -> None:
    await database.fetch_value("delete from settlement_fetches where id = $1", id)


async def list_unfinished_payouts(database: Database, gateway: str, fetched_before: datetime) -> list[str]:
    """Return the gateway's ids of the payouts that are pending, or have an open mismatch."""
    sql = f"""
        select gateway_settlement_id from settlements r where gateway = $1 and fetched_at < $2
            and (status = 'PENDING'
                or (select true from anomalies where {IS_OPEN_MISMATCH_OF_SETTLEMENT} limit 1))
        order by created_at, id
    """
    return [row[0] for row in await database.fetch(sql, gateway, fetched_before)]
