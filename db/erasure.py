"""Finds and erases the stored personal data of a customer."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, NamedTuple

import msgspec

from paystate.db.core.pagination import fetch_with_custom_plan, stream_pages
from paystate.db.core.pool import Database
from paystate.db.core.query_builder import Where
from paystate.db.core.scope import Scope
from paystate.db.orders.queries import select_by_webhook_contact
from paystate.domain.core.models import Anomaly
from paystate.domain.redaction import ERASED_TEXT, ERASURE_EVENT

_PAGE_SIZE = 200


class CustomerMatch(NamedTuple):
    order_id: str
    owner: str
    customer_id: str | None
    name: str | None
    email: str | None
    phone: str | None


class StoredBody(NamedTuple):
    webhook_id: str
    body: bytes
    is_retry_pending: bool


async def find_customer_matches(
    database: Database, *, order_id: str | None, term: str | None, phone: str | None, scope: Scope
) -> list[CustomerMatch]:
    """Return the orders that match all of `order_id`, `term` and `phone` that are given."""
    if order_id is None and term is None and phone is None:
        raise ValueError("order_id, term and phone are all None, which would match every order.")
    where = Where()
    where.add_optional("id = {}", order_id)
    where.add_optional("id = any(array(select subject_id from search_terms where term = {}))", term)
    where.add_optional("is_same_phone(customer_phone, {})", phone)
    return await _fetch_matches(database, where, scope)


async def find_payer_matches(database: Database, contact: str, scope: Scope) -> list[CustomerMatch]:
    """Return the orders that have a webhook with the email address or phone number `contact`."""
    where = Where()
    where.add(f"id = any(array({select_by_webhook_contact(where, contact)}))")
    return await _fetch_matches(database, where, scope)


async def load_matches(database: Database, order_ids: list[str], scope: Scope) -> list[CustomerMatch]:
    where = Where()
    where.add("id = any({})", order_ids)
    return await _fetch_matches(database, where, scope)


async def _fetch_matches(database: Database, where: Where, scope: Scope) -> list[CustomerMatch]:
    # The expression keeps the planner from scanning all of the owner's orders.
    where.add_scope("owner || '' = {}", scope)
    sql = f"""
        select id, owner, customer_id, customer_name, customer_email, customer_phone
        from orders where {where} order by id
    """
    return [CustomerMatch(*row) for row in await fetch_with_custom_plan(database, sql, *where.arguments)]


async def is_phone_ambiguous(database: Database, phone: str, candidates: set[str]) -> bool:
    """Return whether `phone` matches several different numbers among `candidates`."""
    sql = """
        with matches as (select number from unnest($2::text[]) number where is_same_phone(number, $1))
        select exists (select from matches a, matches b where not is_same_phone(a.number, b.number))
    """
    return bool(await database.fetch_value(sql, phone, list(candidates)))


async def stream_bodies(database: Database, order_id: str | None) -> AsyncIterator[list[StoredBody]]:
    """Yield pages of the order's webhook bodies, or of those without an order if `order_id` is None."""
    condition, arguments = ("order_id = $2", [order_id]) if order_id else ("order_id is null", [])
    sql = f"""
        select id, body, retry_at is not null from webhooks
        where {condition} and id > $1 and octet_length(body) > 0 order by id limit {_PAGE_SIZE}
    """
    async for rows in stream_pages(lambda after: fetch_with_custom_plan(database, sql, after, *arguments)):
        yield [StoredBody(*row) for row in rows]


async def replace_bodies(database: Database, bodies: dict[str, bytes]) -> None:
    """Overwrite bodies by webhook id, and erase what was derived from them."""
    sql = f"""
        with reports as (
            update parked_reports set report = jsonb_set(report::jsonb, '{{reason}}', '"{ERASED_TEXT}"')
            where order_id is null and webhook_id = any($1) and report ->> 'reason' is not null
        )
        update webhooks set body = ($2::bytea[])[array_position($1, id)], digest = null, contacts = null
        where id = any($1::text[])
    """
    if bodies:
        await database.fetch(sql, list(bodies), list(bodies.values()))


async def stream_resolutions_without_order(database: Database) -> AsyncIterator[dict[str, str]]:
    """Yield pages of the resolutions of anomalies without an order, by anomaly id."""
    sql = f"""
        select id, resolution from anomalies
        where order_id is null and resolution is not null and id || '' > $1
        order by id || '' limit {_PAGE_SIZE * 10}
    """
    async for rows in stream_pages(lambda after: fetch_with_custom_plan(database, sql, after)):
        yield {row["id"]: row["resolution"] for row in rows}


async def erase_resolutions(database: Database, anomaly_ids: list[str]) -> None:
    await database.fetch("update anomalies set resolution = $2 where id = any($1)", anomaly_ids, ERASED_TEXT)


async def has_erased_order(database: Database, gateway: str, gateway_ids: Sequence[str]) -> bool:
    """Return whether one of `gateway_ids` identifies a gateway order or a payment of an erased order."""
    sql = """
        select from orders where is_erased and id = any(array(
            select order_id from gateway_orders where gateway = $1 and gateway_order_id = any($2)
            union all
            select order_id from payments
            where gateway = $1 and gateway <> 'external' and gateway_payment_id = any($2)
        ))
    """
    return bool(gateway_ids and await fetch_with_custom_plan(database, sql, gateway, gateway_ids))


class History(msgspec.Struct):
    """The records of an order that are not part of its aggregate, and may hold free text."""

    details_by_version: dict[int, dict[str, Any]]
    anomalies: list[Anomaly]


async def load_history(database: Database, order_id: str) -> History:
    sql = f"""
        select json_build_object(
            'details_by_version', (
                select coalesce(json_object_agg(version, details), '{{}}') from events
                where order_id = $1 and details is not null and type <> '{ERASURE_EVENT}'
            ),
            'anomalies', array(select a from anomalies a where order_id = $1 and key is null)
        )
    """
    return msgspec.json.decode(await database.fetch_value(sql, order_id), type=History)


async def store_redacted_history(database: Database, order_id: str, history: History) -> None:
    """Overwrite the free text of the records in `history`, and erase the fingerprints of their requests."""
    sql = """
        with updated_events as (
            update events set details = $2::json -> 'details_by_version' -> version::text
            where order_id = $1 and $2::json -> 'details_by_version' -> version::text is not null
        ), updated_anomalies as (
            update anomalies a set message = r.message, parameters = r.parameters, resolution = r.resolution
            from json_populate_recordset(null::anomalies, $2::json -> 'anomalies') r
            where a.order_id = $1 and a.id = r.id
        )
        update idempotency_keys set fingerprint = '' where order_id = $1
    """
    await database.fetch(sql, order_id, history)
