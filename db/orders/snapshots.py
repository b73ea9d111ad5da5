"""Reads orders without locking them. A snapshot comes from one statement, so it is consistent."""

from enum import Flag, auto
from functools import cache
from typing import Literal

import msgspec

from paystate.db.core.pool import Database
from paystate.db.core.scope import Scope, get_scope_owner
from paystate.db.orders.aggregates import AGGREGATE_COLUMNS
from paystate.db.settlements.queries import SELECT_PAYMENT_SETTLEMENTS
from paystate.db.webhooks import WEBHOOK_COLUMNS
from paystate.domain.core.models import Anomaly, OrderAggregate, Webhook
from paystate.domain.events import Event
from paystate.domain.ledger import LedgerEntry
from paystate.domain.settlements.models import PaymentSettlement

MAX_READ_BYTES = 48 * 1024 * 1024
"""Enough for a full page of orders with metadata of the maximum size."""
MAX_INFORMATIONAL_ROWS = 100
"""The limit on an order's keyless anomalies and on its duplicate webhooks, whose counts are unbounded."""


class ResultTooLargeError(Exception):
    """A read exceeded its size limit. The message is safe to show to clients."""

    def __init__(self) -> None:
        super().__init__("The result is too large. Request fewer items, or fewer fields of their history.")


class Include(Flag):
    """The optional data to load with an order."""

    NONE = 0
    EVENTS = auto()
    ANOMALIES = auto()
    WEBHOOKS = auto()
    BODIES = auto()
    LEDGER = auto()
    SETTLEMENTS = auto()


class StoredWebhook(Webhook, kw_only=True):
    body: bytes | None = None
    """None without Include.BODIES."""


class Snapshot(OrderAggregate):
    """An aggregate with its history. A list is empty unless its Include flag was set."""

    events: list[Event] = msgspec.field(default_factory=list)
    all_anomalies: list[Anomaly] = msgspec.field(default_factory=list)
    webhooks: list[StoredWebhook] = msgspec.field(default_factory=list)
    ledger_entries: list[LedgerEntry] = msgspec.field(default_factory=list)
    settlements: list[PaymentSettlement] = msgspec.field(default_factory=list)


_LATEST_ROWS = f"order by id || '' desc limit {MAX_INFORMATIONAL_ROWS}"
_ORDER_WEBHOOKS = f"""(
    select * from webhooks where order_id = o.id and outcome <> 'DUPLICATE'
    union all
    select * from webhooks where id = any(array(
        select id from webhooks where order_id = o.id and outcome = 'DUPLICATE' {_LATEST_ROWS}
    ))
) w"""
_COLUMNS_BY_FLAG = {
    Include.EVENTS: "array(select r from events r where r.order_id = o.id order by r.version) as events",
    Include.ANOMALIES: f"""
        array(
            select r from (
                select * from anomalies where order_id = o.id and key is not null
                union all
                (select * from anomalies where order_id = o.id and key is null {_LATEST_ROWS})
            ) r order by r.id
        ) as all_anomalies
    """,
    Include.LEDGER: """
        array(
            select r from ledger_entries r where r.order_id = o.id
            order by r.version, r.payment_id, r.sequence, r.amount desc, r.account
        ) as ledger_entries
    """,
    Include.SETTLEMENTS: f"array(select s from ({SELECT_PAYMENT_SETTLEMENTS}) s) as settlements",
}
_TABLES = {"payment": "payments", "refund": "refunds"}

_decode_snapshot = msgspec.json.Decoder(Snapshot).decode
_decode_webhooks = msgspec.json.Decoder(list[StoredWebhook]).decode


async def load_snapshots(
    database: Database, order_ids: list[str], include: Include, scope: Scope
) -> dict[str, Snapshot]:
    """Return the snapshots of the orders in `scope`, by order id. Raises ResultTooLargeError."""
    if not order_ids:
        return {}
    rows = await database.fetch(_build_snapshot_query(include), order_ids, get_scope_owner(scope))
    if rows and rows[0][0] is None:
        raise ResultTooLargeError
    snapshots = [_decode_snapshot(row[0]) for row in rows]
    return {snapshot.order.id: snapshot for snapshot in snapshots}


async def load_webhooks(database: Database, ids: list[str], include: Include) -> dict[str, StoredWebhook]:
    """Return the webhooks by id. Raises ResultTooLargeError."""
    source = "webhooks where id = any($1)"
    sql = f"select to_json({_build_webhook_array(source, include)})"
    if Include.BODIES in include:
        sql += f" where (select coalesce(sum(length(body)), 0) * 4 / 3 from {source}) <= {MAX_READ_BYTES}"
    encoded = await database.fetch_value(sql, ids)
    if encoded is None:
        raise ResultTooLargeError
    return {webhook.id: webhook for webhook in _decode_webhooks(encoded)}


async def find_order_id(database: Database, kind: Literal["payment", "refund"], id: str) -> str | None:
    order_id: str | None = await database.fetch_value(
        f"select order_id from {_TABLES[kind]} where id = $1", id
    )
    return order_id


async def find_orders_by_reference(database: Database, reference: str, scope: Scope) -> dict[str, str]:
    """Return the ids of the orders with this `reference`, by owner."""
    sql = "select owner, id from orders where reference = $1 and ($2::text is null or owner = $2)"
    rows = await database.fetch(sql, reference, get_scope_owner(scope))
    return {row["owner"]: row["id"] for row in rows}


@cache
def _build_snapshot_query(include: Include) -> str:
    columns = [AGGREGATE_COLUMNS, *(sql for flag, sql in _COLUMNS_BY_FLAG.items() if flag in include)]
    if Include.WEBHOOKS in include:
        columns.append(f"{_build_webhook_array(_ORDER_WEBHOOKS, include)} as webhooks")
    # One order per iteration, so that PostgreSQL stops when MAX_READ_BYTES is exceeded, and returns nulls.
    return f"""
        with recursive progress (row_count, bytes, snapshot) as (
            select 0, 0, null::json
            union all
            select row_count + 1, bytes + coalesce(pg_column_size(next.snapshot), 0), next.snapshot
            from progress left join lateral (
                select to_json(s) as snapshot from (
                    select {", ".join(columns)} from orders o
                    where o.id = ($1::text[])[row_count + 1] and ($2::text is null or o.owner = $2)
                ) s offset 0
            ) next on true
            where row_count < cardinality($1) and bytes <= {MAX_READ_BYTES}
        )
        select case when (select max(bytes) from progress) <= {MAX_READ_BYTES} then snapshot end
        from progress where snapshot is not null
    """


def _build_webhook_array(source: str, include: Include) -> str:
    columns = WEBHOOK_COLUMNS
    if Include.BODIES in include:
        columns += r", replace(encode(body, 'base64'), E'\n', '') as body"
    return f"array(select r from (select {columns} from {source}) r order by r.id)"
