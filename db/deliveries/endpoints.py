"""Delivery endpoints and their signing secrets.

Each change is one statement, so a process that freezes holds no lock.
"""

from datetime import datetime, timedelta
from typing import Any

import msgspec

from paystate.db.core.notifications import CHANNEL
from paystate.db.core.pool import Database
from paystate.db.deliveries.queue import REQUEUE_ASSIGNMENTS
from paystate.domain.deliveries import MAX_ENDPOINTS, MAX_SECRETS, Endpoint

TOPIC = "deliveries"
_NOTIFY = f"pg_notify('{CHANNEL}', '{TOPIC}')"
END_COOLDOWN = "busy_until = case when lease is not null then busy_until end"
PENDING_COUNT = "(select count(*) from deliveries where endpoint_id = p.id and status = 'PENDING')"
_SELECT_ENDPOINTS = f"""
select to_json(array(select e from (
    select p.*, {PENDING_COUNT} as pending
    from delivery_endpoints p where not deleted and ($1::text is null or id = $1) order by id
) e))
"""


class EndpointNotFoundError(Exception):
    """The endpoint does not exist, or has been deleted."""


async def list_endpoints(database: Database, id: str | None = None) -> list[Endpoint]:
    return msgspec.json.decode(await database.fetch_value(_SELECT_ENDPOINTS, id), type=list[Endpoint])


async def create_endpoint(database: Database, endpoint: Endpoint, secret: str) -> bool:
    """Create an endpoint at the head of the feed. Returns False if MAX_ENDPOINTS already exist."""
    record = "json_populate_record(null::delivery_endpoints, $1)"
    sql = f"select create_delivery_endpoint({record}, $2, {MAX_ENDPOINTS}), {_NOTIFY}"
    return bool(await database.fetch_value(sql, endpoint, secret))


async def change_endpoint(
    database: Database,
    now: datetime,
    id: str,
    *arguments: Any,
    assignments: str = END_COOLDOWN,
    change: str = "select",
    result: str = "true",
) -> bool:
    """Lock and update an endpoint, run the statement `change`, notify senders, and return `result`.

    In the SQL, `$1` is `now`, and `arguments` start at `$3`. `change` must read the id from the CTE
    `endpoint`, so that the endpoint is locked first.
    """
    sql = f"""
        with endpoint as (
            update delivery_endpoints set {assignments} where id = $2 and not deleted returning id
        ), change as ({change})
        select {result}, $1::timestamptz, {_NOTIFY} from endpoint
    """
    value: bool | None = await database.fetch_value(sql, now, id, *arguments)
    if value is None:
        raise EndpointNotFoundError(id)
    return value


def build_requeue(condition: str) -> str:
    """Return a `change` that requeues the endpoint's deliveries, aliased `d`, that meet `condition`."""
    return f"""
        update deliveries d set {REQUEUE_ASSIGNMENTS}
        where endpoint_id = (select id from endpoint) and {condition}
    """


async def update_endpoint(database: Database, now: datetime, id: str, changes: dict[str, Any]) -> None:
    """Apply `changes`, keyed by column name, and revoke the lease, whose holder has the old settings."""
    if "enabled" in changes:
        changes = changes | {"disabled_reason": None}
    columns = "".join(f", {name} = ${number}" for number, name in enumerate(changes, 3))
    # The time for which the endpoint was disabled does not count toward the retry period.
    requeue = build_requeue(
        "status = 'PENDING' and (select not enabled from delivery_endpoints where id = $2)"
    )
    await change_endpoint(
        database,
        now,
        id,
        *changes.values(),
        assignments=f"lease = null, busy_until = null {columns}",
        change=requeue if changes.get("enabled") else "select",
    )


async def delete_endpoint(database: Database, now: datetime, id: str) -> None:
    """Soft-delete an endpoint. Its deliveries, possibly millions, are pruned in the background."""
    await change_endpoint(
        database,
        now,
        id,
        assignments="deleted = true, enabled = false, disabled_reason = null, url = ''",
        change="delete from delivery_secrets where endpoint_id = (select id from endpoint)",
    )


async def rotate_secret(database: Database, now: datetime, id: str, secret: str, overlap: timedelta) -> bool:
    """Add `secret`, and expire the others within `overlap`. Returns False if that exceeds MAX_SECRETS."""
    rotate = f"rotate_delivery_secret(id, $3, $1, $4, {MAX_SECRETS})"
    return await change_endpoint(database, now, id, secret, now + overlap if overlap else None, result=rotate)
