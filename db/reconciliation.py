"""The reconciliation schedule of each gateway account, and the captures to reconcile."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime

from paystate.db.core.pagination import stream_pages
from paystate.db.core.pool import Database

_PAGE_SIZE = 1_000


async def schedule_reconciliations(database: Database, gateways: Sequence[str], due_at: datetime) -> None:
    """Schedule each of `gateways` for `due_at`, unless it is already due earlier."""
    sql = """
        insert into reconciliations as r (gateway, due_at, reconciled_until)
        select unnest($1::text[]), $2, now()
        on conflict (gateway) do update set due_at = excluded.due_at where r.due_at > excluded.due_at
    """
    await database.fetch_value(sql, sorted(gateways), due_at)


async def get_reconciled_until(database: Database, gateway: str, now: datetime) -> datetime | None:
    """Return the end of the last reconciled period, or None if `gateway` is not due at `now`."""
    sql = "select reconciled_until from reconciliations where gateway = $1 and due_at <= $2"
    reconciled_until: datetime | None = await database.fetch_value(sql, gateway, now)
    return reconciled_until


async def reschedule_reconciliation(
    database: Database, gateway: str, due_at: datetime, reconciled_until: datetime
) -> None:
    sql = "update reconciliations set due_at = $2, reconciled_until = $3 where gateway = $1"
    await database.fetch_value(sql, gateway, due_at, reconciled_until)


async def stream_captures(
    database: Database, gateway: str, since: datetime, before: datetime
) -> AsyncIterator[tuple[str, str | None]]:
    """Yield `(first_attempt_id, gateway_payment_id)` for each captured payment created in the period."""
    # An id starts with its creation time, so the primary key serves the range without another index.
    start_id, end_id = (f"pay_{max(int(bound.timestamp() * 1e6), 0):014x}" for bound in (since, before))
    sql = f"""
        select id, first_attempt_id, gateway_payment_id, gateway = $1 and amount_captured > 0 as is_match
        from payments where id > $2 and id < $3 order by id limit {_PAGE_SIZE}
    """
    async for rows in stream_pages(lambda after: database.fetch(sql, gateway, after, end_id), start_id):
        for row in rows:
            if row["is_match"]:
                yield row["first_attempt_id"], row["gateway_payment_id"]
