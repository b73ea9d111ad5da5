"""Finds the stored records that the orders of an import would conflict with."""

from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from paystate.db.core.pagination import fetch_with_custom_plan
from paystate.db.core.pool import Database


class UniqueKey(NamedTuple):
    """A value that only one order can have."""

    kind: Literal["gateway_order_id", "gateway_payment_id", "claim"]
    gateway: str
    value: str


class StoredOrder(Struct, gc=False):
    reference: str
    fingerprint: str
    is_imported: bool


class StoredState(Struct):
    closed_before: datetime | None
    last_retention_id: str
    """The retention job has passed the orders up to this id."""
    orders: list[StoredOrder]
    key_holders: list[str | None]
    """For each key, the reference of the order that has it."""


_SELECT_STATE = """
select json_build_object(
    'closed_before', (select max(closed_before) from period_closes),
    'last_retention_id', (select last_id from privacy_jobs where name = 'retention'),
    'orders', array(
        select o from unnest($2::text[]) r (value), lateral (
            select reference, fingerprint, imported_at is not null as is_imported
            from orders where reference = r.value and owner = $1 offset 0
        ) o
    ),
    'key_holders', array(
        select (select reference from orders where id = case k.kind
            when 'gateway_order_id' then
                (select order_id from gateway_orders where gateway_order_id = k.value and gateway = k.gateway)
            when 'gateway_payment_id' then (
                select order_id from payments
                where gateway_payment_id = k.value and gateway = k.gateway and gateway <> 'external'
            )
            else (select subject_id collate "C" from idempotency_keys where key = k.value)
        end)
        from unnest($3::text[], $4::text[], $5::text[]) with ordinality k (kind, gateway, value, number)
        order by k.number
    )
)
"""
_decode_state = msgspec.json.Decoder(StoredState).decode


async def load_stored_state(
    database: Database, owner: str, references: list[str], keys: list[UniqueKey]
) -> StoredState:
    """Look up the `references` of `owner`, and `keys`, in one snapshot."""
    columns = list(zip(*keys, strict=True)) or [(), (), ()]
    [row] = await fetch_with_custom_plan(database, _SELECT_STATE, owner, references, *columns)
    return _decode_state(row[0])
