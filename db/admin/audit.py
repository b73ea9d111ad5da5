"""Audits the whole database, one page of orders at a time. It is safe to run while servers write."""

from collections.abc import AsyncIterator

import asyncpg
import msgspec
from msgspec import Struct

from paystate.db.core.pagination import stream_pages
from paystate.db.ledger.audit import audit_ledger
from paystate.db.orders.aggregates import AGGREGATE_COLUMNS
from paystate.db.settlements.audit import audit_settlements
from paystate.domain.audit import find_inconsistencies
from paystate.domain.core.models import OrderAggregate
from paystate.domain.events import Event
from paystate.domain.ledger import LedgerEntry

PAGE_SIZE = 200

# A single statement reads each order and its history from one snapshot, despite concurrent writes.
_SELECT_PAGE = f"""
select o.id, row_to_json(history)::text
from (select * from orders where id > $1 order by id limit {PAGE_SIZE}) o,
lateral (
    select {AGGREGATE_COLUMNS},
        array(select e from events e where e.order_id = o.id order by e.version) as events,
        array(select e from ledger_entries e where e.order_id = o.id) as entries
) history
order by o.id
"""

_SELECT_TOTAL_MISMATCHES = """
select format('the feed is at position %s, but holds %s events', position, stored)
from feed, (select count(*) as stored, coalesce(max(position), 0) as newest from events where position > 0) e
where position <> stored or position <> newest
union all
select format('%s has a history or ledger entries, but is not stored', order_id)
from (select order_id from events where version = 1 union select order_id from ledger_entries) e
where not exists (select from orders where id = order_id)
"""


class _OrderHistory(OrderAggregate):
    events: list[Event] = []  # noqa: RUF012 - msgspec copies it.
    entries: list[LedgerEntry] = []  # noqa: RUF012


class Finding(Struct):
    """The audit result of one order."""

    order_id: str
    differences: list[str]


_decode_history = msgspec.json.Decoder(_OrderHistory).decode


async def count_orders(connection: asyncpg.Connection) -> int:
    return int(await connection.fetchval("select count(*) from orders"))


async def audit_orders(connection: asyncpg.Connection) -> AsyncIterator[Finding]:
    """Yield a Finding for every order. Its `differences` are empty if the order is consistent."""
    async for rows in stream_pages(lambda after: _fetch_page(connection, after)):
        for order_id, encoded in rows:
            try:
                history = _decode_history(encoded)
            except msgspec.ValidationError as error:
                yield Finding(order_id, [f"it cannot be read: {error}"])
            else:
                yield Finding(order_id, find_inconsistencies(history, history.events, history.entries))


async def audit_totals(connection: asyncpg.Connection) -> list[str]:
    """Return a message for each inconsistency in the figures that span orders, and in the feed."""
    return [
        *await audit_ledger(connection),
        *await audit_settlements(connection),
        *(row[0] for row in await connection.fetch(_SELECT_TOTAL_MISMATCHES)),
    ]


async def _fetch_page(connection: asyncpg.Connection, after: str) -> list[asyncpg.Record]:
    async with connection.transaction(readonly=True):
        await connection.execute(
            "set local jit = off; set local enable_seqscan = off; set local timezone = 'UTC'"
        )
        return await connection.fetch(_SELECT_PAGE, after)
