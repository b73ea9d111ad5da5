"""Scans the columns that hold callers' text, which has no index, for personal data."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from paystate.db.core.pagination import fetch_with_custom_plan
from paystate.db.core.pool import Database
from paystate.domain.redaction import ERASED_TEXT

_PAGE_SIZE = 1000


class TextTable(NamedTuple):
    name: str
    columns: str
    """The names of the columns to scan, separated by spaces."""
    key: str = "id"
    order_id: str = "order_id"


class TextRow(NamedTuple):
    key: str | int
    order_id: str | None
    texts: list[str | None]
    """One value for each of the table's `columns`."""


IDEMPOTENCY_KEYS = TextTable("idempotency_keys", "key", key="key")
TEXT_TABLES = (
    TextTable("orders", "reference customer_id customer_name description metadata return_url", order_id="id"),
    TextTable("gateway_orders", "gateway_order_id client_params"),
    TextTable("payments", "gateway_order_id gateway_payment_id bank_reference method failure_reason"),
    TextTable("refunds", "gateway_refund_id bank_reference reason failure_reason"),
    TextTable("disputes", "gateway_dispute_id reason"),
    TextTable("anomalies", "message parameters resolution"),
    TextTable("parked_reports", "report source_event_id"),
    TextTable("events", "source source_event_id details", key="position"),
    TextTable("period_closes", "reason", key="closed_before::text", order_id="null"),
    IDEMPOTENCY_KEYS,
)


async def stream_text_rows(database: Database, table: TextTable) -> AsyncIterator[list[TextRow]]:
    """Yield all rows of `table` in pages."""
    rows = await _fetch_rows(database, table, f"order by {table.key} limit {_PAGE_SIZE}")
    while rows:
        yield rows
        clauses = f"where {table.key} > $1 order by {table.key} limit {_PAGE_SIZE}"
        rows = await _fetch_rows(database, table, clauses, rows[-1].key)


async def load_text_rows(database: Database, table: TextTable, keys: Sequence[str | int]) -> list[TextRow]:
    return await _fetch_rows(database, table, f"where {table.key} = any($1)", keys) if keys else []


async def _fetch_rows(
    database: Database, table: TextTable, clauses: str, *arguments: object
) -> list[TextRow]:
    texts = ", ".join(f'{column}::text collate "C"' for column in table.columns.split())
    sql = f"select {table.key}, {table.order_id} as parent_id, array[{texts}] from {table.name} {clauses}"
    return [TextRow(*row) for row in await fetch_with_custom_plan(database, sql, *arguments)]


async def replace_idempotency_keys(database: Database, replacements: dict[str, str]) -> None:
    sql = """
        update idempotency_keys set key = ($2::text[])[array_position($1, key)] where key = any($1::text[])
    """
    await database.fetch(sql, list(replacements), list(replacements.values()))


async def erase_source_event_ids(database: Database, positions: Sequence[str | int]) -> None:
    sql = "update events set source_event_id = $2 where position = any($1)"
    await database.fetch(sql, positions, ERASED_TEXT)
