"""Lists and replays deliveries."""

from datetime import datetime, timedelta

import msgspec
from msgspec import Struct

from paystate.db.core.pool import Database
from paystate.db.core.query_builder import Where
from paystate.db.deliveries.endpoints import END_COOLDOWN, PENDING_COUNT, build_requeue, change_endpoint
from paystate.domain.deliveries import Delivery

_IS_FAILING = "(d.status = 'FAILED' or (d.status = 'PENDING' and d.attempt_count > 0))"
_COLUMNS = """
    d.number, d.endpoint_id, p.url as endpoint_url, d.event_id, d.event_type, d.order_id,
    d.status, d.created_at,
    case when d.status = 'PENDING' and p.enabled then
        greatest(d.due_at, case when p.lease is null then p.busy_until end)
    end as next_attempt_at,
    array(select a from delivery_attempts a where a.delivery_number = d.number order by a.at) as attempts
"""

# A binary search: events.created_at is not indexed, but it increases with the position.
_LAST_POSITION_BEFORE = """
with recursive bounds (low, high) as (
    select 0::bigint, position from feed
    union all
    select case when is_before then middle else low end, case when is_before then high else middle - 1 end
    from bounds, lateral (select (low + high + 1) / 2 as middle) m,
        lateral (select created_at < $1 as is_before from events where position = middle) e
    where low < high
)
select max(low) from bounds
"""
_MAX_CLOCK_SKEW = timedelta(minutes=1)

_SELECT_FIRST_DUE_TIME = "select min(due_at) from deliveries where endpoint_id = p.id and status = 'PENDING'"
# Each subquery matches one index.
_SELECT_OLDEST_DUE_TIME = f"""
select min(least(
    ({_SELECT_FIRST_DUE_TIME} and attempt_count = 0),
    ({_SELECT_FIRST_DUE_TIME} and attempt_count > 0),
    (select created_at from events where position = p.position + 1)
))
from delivery_endpoints p where enabled and failing_since is null
"""


class Backlog(Struct):
    pending: int
    failing_endpoints: int


async def list_deliveries(
    database: Database,
    *,
    limit: int,
    before: int | None = None,
    failing: bool = False,
    endpoint_id: str | None = None,
    order_id: str | None = None,
    number: int | None = None,
) -> list[Delivery]:
    """Return up to `limit` deliveries with a number less than `before`, newest first."""
    where = Where()
    where.add("not p.deleted")
    where.add_optional("d.number < {}", before)
    where.add_optional("d.number = {}", number)
    where.add_optional("d.endpoint_id = {}", endpoint_id)
    where.add_optional("d.order_id = {}", order_id)
    page = f"""
        select {_COLUMNS} from deliveries d join delivery_endpoints p on p.id = d.endpoint_id
        where {where} and {_IS_FAILING if failing else "true"}
        order by d.number desc limit {where.bind(limit)}
    """
    rows = await database.fetch_value(
        f"select to_json(array(select page from ({page}) page))", *where.arguments
    )
    return msgspec.json.decode(rows, type=list[Delivery])


async def get_backlog(database: Database) -> Backlog:
    """Count the pending deliveries and the failing endpoints, except of endpoints that an admin disabled."""
    [row] = await database.fetch(f"""
        select coalesce(sum({PENDING_COUNT}), 0), count(failing_since)
        from delivery_endpoints p where enabled or disabled_reason is not null
    """)
    return Backlog(int(row[0]), row[1])


async def get_oldest_due_time(database: Database) -> datetime | None:
    """Return when the oldest unsent event became due, among enabled endpoints that are not failing."""
    due_at: datetime | None = await database.fetch_value(_SELECT_OLDEST_DUE_TIME)
    return due_at


async def replay_delivery(database: Database, now: datetime, delivery: Delivery) -> None:
    requeue = build_requeue("number = $3")
    await change_endpoint(database, now, delivery.endpoint_id, delivery.number, change=requeue)


async def retry_failing_deliveries(database: Database, now: datetime, endpoint_id: str) -> None:
    await change_endpoint(database, now, endpoint_id, change=build_requeue(_IS_FAILING))


async def find_position_before(database: Database, timestamp: datetime) -> int:
    """Return a feed position that precedes all events since `timestamp`, and possibly a few older ones."""
    position: int = await database.fetch_value(_LAST_POSITION_BEFORE, timestamp - _MAX_CLOCK_SKEW)
    return position


async def replay_events_after(database: Database, now: datetime, endpoint_id: str, position: int) -> None:
    """Rewind the endpoint to `position`, and requeue its later deliveries of anomalies without an order."""
    since = "coalesce((select created_at from events where position = $3), '-infinity')"
    await change_endpoint(
        database,
        now,
        endpoint_id,
        max(position, 0),  # Imported history is never delivered.
        assignments=f"position = least(position, $3), {END_COOLDOWN}",
        change=build_requeue(f"order_id is null and created_at >= {since}"),
    )
