"""Keyset pagination, with which the last page of a list costs the same as the first."""

from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from typing import Any, NamedTuple

import asyncpg
import msgspec
from msgspec import Struct

from paystate.db.core.planner import BEGIN_CUSTOM_PLAN
from paystate.db.core.pool import Database
from paystate.db.core.query_builder import Where


class PageCursor(NamedTuple):
    """The sort key of the row that a page starts after. Clients hold it as an encoded JSON array."""

    id: str
    timestamp: datetime | None = None
    """None if the list is sorted by id alone."""


class PageItem(NamedTuple):
    cursor: PageCursor
    order_id: str | None
    record: Any = None
    """Set in lists whose records may have no order, and so cannot be loaded with one."""


class PageRequest(Struct, frozen=True):
    first: int
    after: PageCursor | None = None


class Page(Struct):
    items: list[PageItem]
    has_more: bool

    @property
    def ids(self) -> list[str]:
        return [item.cursor.id for item in self.items]


class SortKey(Struct, frozen=True):
    """The SQL expressions that a list is sorted by: `timestamp`, if there is one, and then `id`."""

    id: str
    timestamp: str | None = None
    descending: bool = False

    def add_cursor_condition(self, where: Where, after: PageCursor | None) -> None:
        """Restrict `where` to the rows that sort after the cursor."""
        operator = "<" if self.descending else ">"
        if after and self.timestamp:
            where.add(f"({self.timestamp}, {self.id}) {operator} ({{}}, {{}})", after.timestamp, after.id)
        elif after:
            where.add(f"{self.id} {operator} {{}}", after.id)

    def build_order_and_limit(self, request: PageRequest) -> str:
        """Return the ORDER BY and LIMIT clauses. One extra row shows whether another page follows."""
        direction = "desc" if self.descending else "asc"
        keys = ", ".join(f"{key} {direction}" for key in (self.timestamp, self.id) if key)
        return f"order by {keys} limit {request.first + 1:d}"


async def fetch_with_custom_plan(database: Database, sql: str, *arguments: Any) -> list[asyncpg.Record]:
    """Run a read-only statement with a plan that is made for these `arguments`."""
    async with database.connection() as connection:
        try:
            await connection.execute(BEGIN_CUSTOM_PLAN)
            return await connection.fetch(sql, *arguments)
        finally:
            await connection.execute("rollback")


async def read_page(
    database: Database,
    source: str,
    where: Where,
    sort_key: SortKey,
    request: PageRequest,
    *,
    order_id_column: str = "r.order_id",
    record_type: type[Struct] | None = None,
) -> Page:
    """Read one page from `source`, a FROM item with the alias `r`. `record_type` also decodes each row."""
    sort_key.add_cursor_condition(where, request.after)
    record_column = "to_json(r)" if record_type else "null"
    sql = f"""
        select {sort_key.id}, {sort_key.timestamp or "null"}, {order_id_column}, {record_column}
        from {source} where {where} {sort_key.build_order_and_limit(request)}
    """
    rows = await fetch_with_custom_plan(database, sql, *where.arguments)
    items = [
        PageItem(
            PageCursor(row_id, timestamp),
            order_id,
            msgspec.json.decode(record, type=record_type) if record_type else None,
        )
        for row_id, timestamp, order_id, record in rows[: request.first]
    ]
    return Page(items, has_more=len(rows) > request.first)


async def stream_pages(
    fetch_after: Callable[[str], Awaitable[list[asyncpg.Record]]], after: str = ""
) -> AsyncIterator[list[asyncpg.Record]]:
    """Yield the pages of `fetch_after(id)` until one is empty. Its rows must be sorted by their `id`."""
    while rows := await fetch_after(after):
        yield rows
        after = rows[-1]["id"]
