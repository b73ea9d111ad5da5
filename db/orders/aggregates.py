"""Locates, locks and loads order aggregates."""

from datetime import datetime
from typing import Final, Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from paystate.db.core.pool import Connection, Database
from paystate.db.core.scope import Scope, get_scope_owner
from paystate.domain.core.models import OrderAggregate, ParkedReport

_BY_ID = "order by r.id || ''"

AGGREGATE_COLUMNS = f"""
    o as "order",
    array(select r from payments r where r.order_id = o.id {_BY_ID}) as payments,
    array(select r from gateway_orders r where r.order_id = o.id {_BY_ID}) as gateway_orders,
    array(select r from refunds r where r.order_id = o.id {_BY_ID}) as refunds,
    array(select r from disputes r where r.order_id = o.id {_BY_ID}) as disputes,
    array(select r from anomalies r where r.order_id = o.id and r.key is not null {_BY_ID}) as anomalies,
    array(select r from parked_reports r where r.order_id = o.id {_BY_ID}) as parked
"""
"""The fields of OrderAggregate, for the `orders` row with the alias `o`."""


class OrderLocator(Struct, frozen=True, kw_only=True, gc=False):
    """Identifies an order by one of its keys. Create it with a `by_` constructor."""

    kind: Literal["order", "payment", "refund", "anomaly", "reference", "gateway", "none"]
    id: str | None = None
    reference: str | None = None
    owner: str | None = None
    gateway: str | None = None
    gateway_order_id: str | None = None
    gateway_payment_id: str | None = None

    @classmethod
    def by_order(cls, id: str) -> Self:
        return cls(kind="order", id=id)

    @classmethod
    def by_payment(cls, id: str) -> Self:
        return cls(kind="payment", id=id)

    @classmethod
    def by_refund(cls, id: str) -> Self:
        return cls(kind="refund", id=id)

    @classmethod
    def by_anomaly(cls, id: str) -> Self:
        return cls(kind="anomaly", id=id)

    @classmethod
    def by_reference(cls, reference: str, owner: str) -> Self:
        return cls(kind="reference", reference=reference, owner=owner)

    @classmethod
    def by_gateway_ids(
        cls, gateway: str, gateway_order_id: str | None, gateway_payment_id: str | None
    ) -> Self:
        """Locate by `gateway_payment_id`, and by `gateway_order_id` if that matches nothing."""
        return cls(
            kind="gateway",
            gateway=gateway,
            gateway_order_id=gateway_order_id,
            gateway_payment_id=gateway_payment_id,
        )


NO_ORDER: Final = OrderLocator(kind="none")


class IdempotencyRecord(Struct, gc=False):
    """A used idempotency key or event id, with the fingerprint of the request that used it."""

    key: str
    fingerprint: str
    """Empty if it was erased."""
    subject_id: str | None = None
    order_id: str | None = None
    """Set if the request may have had free text, so that an erasure finds the fingerprint."""


class BatchData(Struct):
    """The stored state that the jobs of one batch read."""

    database_time: datetime
    aggregates: list[OrderAggregate]
    idempotency_records: list[IdempotencyRecord]
    digests: set[str]
    unmatched: list[ParkedReport]


_LOCATOR_FIELDS = OrderLocator.__struct_fields__
_ORDER_ID_BY_KIND = {
    "order": "(select id from orders where id = locator.id)",
    "payment": "(select order_id from payments where id = locator.id)",
    "refund": "(select order_id from refunds where id = locator.id)",
    "anomaly": "(select order_id from anomalies where id = locator.id)",
    "reference": "(select id from orders where reference = locator.reference and owner = locator.owner)",
    "gateway": """coalesce(
        (select order_id from payments where gateway_payment_id = locator.gateway_payment_id
            and gateway = locator.gateway and gateway <> 'external'),
        (select order_id from gateway_orders
            where gateway_order_id = locator.gateway_order_id and gateway = locator.gateway)
    )""",
}

_LOCK = f"""
with located as materialized (
    select case locator.kind
        {" ".join(f"when '{kind}' then {sql}" for kind, sql in _ORDER_ID_BY_KIND.items())}
    end as order_id
    from unnest({", ".join(f"${number}::text[]" for number, _ in enumerate(_LOCATOR_FIELDS, 1))})
        as locator ({", ".join(_LOCATOR_FIELDS)})
)
select order_id, (select true from orders where id = located.order_id for no key update skip locked)
from located
"""

_LOAD_BATCH = f"""
select json_build_object(
    'database_time', clock_timestamp(),
    'aggregates', array(select a from (select {AGGREGATE_COLUMNS} from orders o where o.id = any($1)) a),
    'idempotency_records', array(select r from idempotency_keys r where r.key = any($2)),
    'digests', array(select digest from webhooks where digest = any($3)),
    'unmatched', array(
        select r from parked_reports r where r.gateway_ref = any($4) and num_nulls(r.order_id) = 1 for update
    )
)
"""

_LOCATOR_ROW = ", ".join(f"${number}::text as {name}" for number, name in enumerate(_LOCATOR_FIELDS, 2))
_LOAD_AGGREGATE_BY_KIND = {
    kind: f"""
        select to_json(a) from (
            select {AGGREGATE_COLUMNS} from orders o
            where o.id = (select {sql} from (select {_LOCATOR_ROW}) locator)
                and ($1::text is null or o.owner = $1)
        ) a
    """
    for kind, sql in _ORDER_ID_BY_KIND.items()
}

_decode_batch_data = msgspec.json.Decoder(BatchData).decode
_decode_aggregate = msgspec.json.Decoder(OrderAggregate).decode


async def lock_orders(
    connection: Connection, locators: list[OrderLocator]
) -> list[tuple[str | None, bool | None]]:
    """Lock the orders that no other transaction holds, and return `(order_id, is_locked)` per locator."""
    return list(map(tuple, await connection.fetch(_LOCK, *zip(*map(astuple, locators), strict=True))))


async def load_batch_data(
    connection: Connection, order_ids: set[str], keys: list[str], digests: list[str], gateway_refs: list[str]
) -> BatchData:
    """Load the state for a batch whose orders are locked.

    It cannot be part of the locking statement, whose snapshot may predate the previous lock holder's commit.
    """
    arguments = list(order_ids), keys, digests, gateway_refs
    return _decode_batch_data(await connection.fetchval(_LOAD_BATCH, *arguments))


async def load_aggregate(database: Database, locator: OrderLocator, scope: Scope) -> OrderAggregate | None:
    """Read the committed state of one order in a single statement, without locking it."""
    if locator == NO_ORDER:
        return None
    sql = _LOAD_AGGREGATE_BY_KIND[locator.kind]
    encoded = await database.fetch_value(sql, get_scope_owner(scope), *astuple(locator))
    return _decode_aggregate(encoded) if encoded else None
