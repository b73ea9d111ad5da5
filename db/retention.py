"""The progress of the privacy jobs, and the batches that they process."""

from datetime import datetime
from itertools import takewhile

from paystate.db.core.pagination import fetch_with_custom_plan
from paystate.db.core.pool import Database

CONTACT_BACKFILL, RETENTION = "contact_backfill", "retention"
BATCH_SIZE = 100

_LAST_ID = "(select last_id from privacy_jobs where name = $1)"


async def store_progress(database: Database, name: str, last_id: str, due_at: datetime | None) -> None:
    """Advance job `name` to `last_id`. A `due_at` of None completes it permanently."""
    sql = """
        update privacy_jobs set last_id = greatest(last_id, $2), due_at = $3
        where name = $1 and due_at is not null
    """
    await database.fetch(sql, name, last_id, due_at)


async def load_backfill_batch(database: Database) -> dict[str, bytes]:
    """Return the next bodies by webhook id, or none if the backfill is complete."""
    sql = f"""
        select id, body from webhooks
        where id > (select last_id from privacy_jobs where name = $1 and due_at is not null)
        order by id limit {BATCH_SIZE}
    """
    return {row["id"]: row["body"] for row in await fetch_with_custom_plan(database, sql, CONTACT_BACKFILL)}


async def store_contacts(database: Database, rows: list[tuple[str, bytes, str]]) -> None:
    """Index `(webhook_id, body, contacts)` rows, except those whose body has been erased since."""
    sql = """
        with updated as (
            update webhooks w set contacts = r.contacts
            from unnest($1::text[], $2::bytea[], $3::text[]) r (id, body, contacts)
            where w.id = r.id and w.id = any($1) and w.contacts is null and w.body = r.body
            returning w.id, w.contacts
        )
        insert into search_terms (term, subject_id)
        select build_contact_term(contact), id from updated, string_to_table(contacts, ' ') contact
        on conflict do nothing
    """
    if rows:
        await database.fetch(sql, *zip(*rows, strict=True))


async def list_next_orders(database: Database, cutoff: datetime) -> list[str]:
    """Return the ids of the next orders that were created by `cutoff`. Ids sort by age."""
    sql = f"select id, created_at from orders where id > {_LAST_ID} order by id limit {BATCH_SIZE}"
    rows = await fetch_with_custom_plan(database, sql, RETENTION)
    return [row["id"] for row in takewhile(lambda row: row["created_at"] <= cutoff, rows)]


async def list_deferred_orders(database: Database, now: datetime) -> list[str]:
    sql = f"select order_id from retention_deferrals where due_at <= $1 order by due_at limit {BATCH_SIZE}"
    return [row["order_id"] for row in await fetch_with_custom_plan(database, sql, now)]


async def store_deferrals(
    database: Database, erased_ids: list[str], deferred_ids: list[str], due_at: datetime
) -> None:
    sql = """
        with deleted as (delete from retention_deferrals where order_id = any($1))
        insert into retention_deferrals (order_id, due_at) select unnest($2::text[]), $3
        on conflict (order_id) do update set due_at = excluded.due_at
    """
    await database.fetch(sql, erased_ids, deferred_ids, due_at)


async def list_expired_webhooks(database: Database, cutoff: datetime) -> list[str]:
    """Return the ids of webhooks that have a body, no order and no pending retry, received by `cutoff`."""
    sql = f"""
        select id from webhooks w
        where order_id is null and body <> '' and received_at <= $1 and retry_at is null
            and (select max(due_at) from parked_reports where order_id is null and webhook_id = w.id) is null
        order by received_at limit {BATCH_SIZE}
    """
    return [row["id"] for row in await fetch_with_custom_plan(database, sql, cutoff)]
