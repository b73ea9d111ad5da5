"""Reads the event feed. Events commit in the order of their positions, so pagination skips none."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from paystate.db.core.pool import Database
from paystate.db.core.query_builder import Where
from paystate.db.core.scope import Scope
from paystate.db.orders.snapshots import ResultTooLargeError
from paystate.domain.events import Event
from paystate.domain.feed import FEED_START, Checkpoint

MAX_EVENTS_READ = 100_000
MAX_EVENTS_SCANNED = 10_000


class FeedScan(NamedTuple):
    head: Checkpoint
    topics: list[tuple[str, str]] | None
    """The distinct owners and types of the new events. None if they are unknown."""


_SELECT_HEAD = "select position, token from events where position > 0 order by position desc limit 1"

_SCAN_FEED = f"""
select position, token, case
    when position <= $1::bigint + {MAX_EVENTS_SCANNED}
        and ($1 = 0 or (select token from events where position = $1) = $2)
    then array(select distinct (owner, type) from events where position > $1 and position <= head.position)
end
from ({_SELECT_HEAD}) head
"""

_SELECT_LOST_CHECKPOINTS = """
select * from unnest($1::bigint[], $2::bigint[]) as c (position, token)
where c.position > 0 and (select token from events e where e.position = c.position) is distinct from c.token
"""

_SELECT_CHANGED_ORDERS = """
select cached.id from unnest($1::text[], $2::integer[], $3::bigint[]) as cached (id, version, token)
where (
    select e.version = cached.version and e.token = cached.token
    from events e where e.order_id = cached.id order by e.version desc limit 1
) is not true
"""

_SELECT_EVENT_RANGES = """
select to_json(array(
    select unnest(array(
        select e from events e
        where e.order_id = r.id and e.version > r.after_version and e.version <= r.last_version
        order by e.version
    ))
    from unnest($1::text[], $2::integer[], $3::integer[]) as r (id, after_version, last_version)
))
"""

_decode_events = msgspec.json.Decoder(list[Event]).decode


async def read_feed(
    database: Database, *, after: int, limit: int, scope: Scope, types: Sequence[str] | None = None
) -> list[Event]:
    """Return up to `limit` events with a position greater than `after`.

    `types` is not indexed. To avoid rescanning, a reader of rare types should read the feed head first, and
    continue from there after a short page.
    """
    where = Where()
    where.add("position > {}", max(after, 0))  # Imported history is not part of the feed.
    where.add_scope("owner = {}", scope)
    where.add_optional("type = any({})", None if types is None else list(types))
    page = f"select e from events e where {where} order by position limit {where.bind(limit)}"
    return _decode_events(await database.fetch_value(f"select to_json(array({page}))", *where.arguments))


async def get_feed_head(database: Database) -> Checkpoint:
    """Return the checkpoint of the newest event, or FEED_START."""
    rows = await database.fetch(_SELECT_HEAD)
    return Checkpoint(*rows[0]) if rows else FEED_START


async def scan_feed(database: Database, after: Checkpoint) -> FeedScan:
    """Summarize the events that follow `after`, unless it is lost or they exceed MAX_EVENTS_SCANNED."""
    for position, token, topics in await database.fetch(_SCAN_FEED, *after):
        return FeedScan(Checkpoint(position, token), topics)
    return FeedScan(FEED_START, [] if after == FEED_START else None)


async def find_lost_checkpoints(database: Database, checkpoints: list[Checkpoint]) -> list[Checkpoint]:
    """Return the `checkpoints` whose events are not stored.

    Call this after reading from a checkpoint: a check before the read would miss a failover between the two.
    """
    rows = await database.fetch(_SELECT_LOST_CHECKPOINTS, *zip(*checkpoints, strict=True))
    return [Checkpoint(*row) for row in rows]


async def find_changed_orders(database: Database, versions: list[tuple[str, int, int]]) -> list[str]:
    """Return the order id of each `(order_id, version, token)` that is not its order's latest event."""
    return [row["id"] for row in await database.fetch(_SELECT_CHANGED_ORDERS, *zip(*versions, strict=True))]


async def load_events_between(
    database: Database, ranges: list[tuple[str, int, int]]
) -> dict[str, list[Event]]:
    """Return the events of each `(order_id, after_version, last_version)` by order id, oldest first."""
    if sum(last_version - after_version for _, after_version, last_version in ranges) > MAX_EVENTS_READ:
        raise ResultTooLargeError
    events_by_order = defaultdict(list)
    if ranges:
        encoded = await database.fetch_value(_SELECT_EVENT_RANGES, *zip(*ranges, strict=True))
        for event in _decode_events(encoded):
            events_by_order[event.order_id].append(event)
    return events_by_order
