"""The request rate limits of gateway endpoints, shared by all processes."""

from typing import NamedTuple

from paystate.db.core.pool import Database


class SlotRequest(NamedTuple):
    """A request for a slot to call `endpoint`. The fields are the parameters of _RESERVE_SLOT."""

    gateway: str
    endpoint: str
    bucket: str
    """The endpoint whose limit applies, or "" for the account's."""
    interval_seconds: float
    burst_seconds: float
    """Slots that were unused for this long remain available."""
    timeout_seconds: float
    """A slot that is further away is not reserved."""
    max_pause_seconds: float
    """A longer pause of `endpoint` is ignored by a priority request, and refuses any other."""
    has_priority: bool


_INTERVAL = "make_interval(secs => $4)"
_OLDEST_SLOT = "statement_timestamp() - make_interval(secs => $5)"
_NEXT_SLOT = f"greatest(l.next_available_at, {_OLDEST_SLOT})"
# A priority request queues only behind other priority requests. It still delays later background requests.
_SLOT = f"""
    case when $8 then least({_NEXT_SLOT}, greatest(l.next_priority_at, statement_timestamp()))
    else {_NEXT_SLOT} end
"""

_RESERVE_SLOT = f"""
with pause as (
    select paused_until, paused_until > statement_timestamp() + make_interval(secs => $7) as is_long
    from gateway_rate_limits where gateway = $1 and endpoint = $2 and paused_until > statement_timestamp()
),
reserved as (
    insert into gateway_rate_limits as l (gateway, endpoint, last_slot_at, next_available_at)
    select $1, $3, {_OLDEST_SLOT}, {_OLDEST_SLOT} + {_INTERVAL}
    where $8 or not exists (select from pause where is_long)
    on conflict (gateway, endpoint) do update
    set last_slot_at = {_SLOT},
        next_priority_at = case when $8 then {_SLOT} + {_INTERVAL} else l.next_priority_at end,
        next_available_at = {_NEXT_SLOT} + {_INTERVAL}
    where {_SLOT} <= statement_timestamp() + make_interval(secs => $6)
    returning last_slot_at
)
select exists (select from reserved), extract(epoch from greatest(
    coalesce(
        (select last_slot_at from reserved),
        (select {_SLOT} from gateway_rate_limits l where gateway = $1 and endpoint = $3)
    ),
    (select paused_until from pause where not ($8 and is_long))
) - clock_timestamp())::float8
"""

_PAUSE_ENDPOINT = """
insert into gateway_rate_limits as l (gateway, endpoint, next_available_at, paused_until)
values ($1, $2, '-infinity', clock_timestamp() + make_interval(secs => $3))
on conflict (gateway, endpoint) do update set paused_until = greatest(l.paused_until, excluded.paused_until)
"""


async def reserve_request_slot(database: Database, request: SlotRequest) -> tuple[bool, float]:
    """Reserve the next slot for `request` in one statement, and return `(is_reserved, wait_seconds)`."""
    [(is_reserved, wait_seconds)] = await database.fetch(_RESERVE_SLOT, *request)
    return is_reserved, wait_seconds or 0


async def pause_endpoint(database: Database, gateway: str, endpoint: str, seconds: float) -> None:
    """Pause the requests to `endpoint` for at least `seconds`."""
    await database.fetch_value(_PAUSE_ENDPOINT, gateway, endpoint, seconds)
