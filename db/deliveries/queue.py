"""The delivery queue. Every statement that changes an endpoint's deliveries locks the endpoint first.

No transaction spans two statements, so a process that freezes holds no lock, only a lease that expires.
"""

from datetime import datetime

import msgspec
from msgspec import Struct

from paystate.db.core.pool import Database
from paystate.domain.core.models import Anomaly
from paystate.domain.deliveries import RETENTION_PERIOD, RETRY_PERIOD, DeliveryAttempt, DeliveryStatus
from paystate.domain.events import Event

_BATCH_SIZE = 1_000
"""The maximum number of rows that one statement processes per endpoint."""


class EndpointLease(Struct, kw_only=True):
    """Exclusive permission to send to one endpoint, with the endpoint's health."""

    endpoint_id: str
    token: str
    url: str
    secrets: list[str]
    failure_count: int
    failing_since: datetime | None
    last_error: str | None
    disabled_reason: str | None = None
    """If set, releasing the lease disables the endpoint."""


class PendingDelivery(Struct, kw_only=True):
    number: int
    event_id: str
    attempt_count: int
    queued_at: datetime
    event: Event | None
    anomaly: Anomaly | None


class DeliveryOutcome(Struct, kw_only=True):
    number: int
    event_id: str
    queued_at: datetime
    status: DeliveryStatus
    due_at: datetime
    attempt: DeliveryAttempt


REQUEUE_ASSIGNMENTS = "status = 'PENDING', attempt_count = 0, queued_at = $1, due_at = $1"
"""Resets a delivery to its initial state. `$1` must be the current time."""

_ENQUEUE_EVENTS = f"""
with lagging as (
    select id, event_types, partner, position,
        least(position + {_BATCH_SIZE}, (select position from feed)) as end_position
    from delivery_endpoints where enabled and position < (select position from feed)
    for no key update skip locked
), queued as (
    insert into deliveries
        (endpoint_id, event_id, event_type, order_id, position, queued_at, due_at, created_at)
    select b.id, concat_ws('_', 'evt', split_part(e.order_id, '_', 2), e.version, nullif(e.token, 0)),
        e.type, e.order_id, e.position, $1, $1, e.created_at
    from lagging b, lateral (
        select * from events where position > b.position and position <= b.end_position order by position
    ) e
    where matches_event_type(b.event_types, e.type) and (b.partner is null or b.partner = e.owner)
    on conflict (endpoint_id, event_id) do update set {REQUEUE_ASSIGNMENTS}
), advanced as (
    update delivery_endpoints p set position = b.end_position from lagging b where p.id = b.id
)
select exists (select from delivery_endpoints where enabled),
    exists (select from lagging where end_position < (select position from feed))
"""


def _select_due(endpoint: str, *, is_retry: bool, limit: str) -> str:
    return f"""(
        select * from deliveries
        where endpoint_id = {endpoint} and status = 'PENDING' and attempt_count {">" if is_retry else "="} 0
            and due_at <= $1
        order by due_at, number limit {limit}
    )"""


_LEASE_ENDPOINTS = f"""
with available as (
    select id from delivery_endpoints p
    where enabled and (busy_until is null or busy_until <= $1) and id <> all($4) and (
        (select true from {_select_due("p.id", is_retry=False, limit="1")} first_attempt)
        or (select true from {_select_due("p.id", is_retry=True, limit="1")} retry)
    )
    for no key update skip locked
), leased as (
    update delivery_endpoints p set lease = $2, busy_until = $3 from available where p.id = available.id
    returning p.id as endpoint_id, lease as token, url, failure_count, failing_since, last_error, array(
        select secret from delivery_secrets where endpoint_id = p.id and expires_at > $1
        order by expires_at desc
    ) as secrets
)
select to_json(array(select leased from leased))
"""

_SELECT_DUE_DELIVERIES = f"""
select to_json(array(
    select p from (
        select d.number, d.event_id, d.attempt_count, d.queued_at,
            (select e from events e where e.position = d.position) as event,
            (select a from anomalies a where a.id = d.anomaly_id) as anomaly
        from (
            {_select_due("$2", is_retry=False, limit="$3")}
            union all {_select_due("$2", is_retry=True, limit="$3")}
        ) d
    ) p order by p.number
))
"""

# A sender that has lost its lease still logs its attempts, but only a success changes the status.
# An attempt that started before a replay does not change the replayed delivery.
# A restore reuses delivery numbers, so the event id is compared too.
_RELEASE = """
with endpoint as (
    select id, lease = $2 as has_lease from delivery_endpoints where id = $1 for no key update
), released as (
    update delivery_endpoints
    set lease = null, busy_until = $3, failure_count = $4, failing_since = $5, last_error = $6,
        disabled_reason = $7, enabled = enabled and $7::text is null
    where id = (select id from endpoint where has_lease)
), outcomes as (
    select e.*
    from json_to_recordset($8) e (
            number bigint, event_id text, queued_at timestamptz, status text, due_at timestamptz, attempt json
        ),
        lateral (
            select from deliveries
            where number = e.number and event_id = e.event_id and endpoint_id = (select id from endpoint)
            for no key update
        ) d
), logged as (
    insert into delivery_attempts (delivery_number, at, http_status, error, milliseconds)
    select e.number, a.at, a.http_status, a.error, a.milliseconds
    from outcomes e,
        json_to_record(e.attempt) a (at timestamptz, http_status integer, error text, milliseconds integer)
), recorded as (
    update deliveries d set status = e.status, due_at = e.due_at, attempt_count = d.attempt_count + 1
    from outcomes e where d.number = e.number and d.number = any($9)
        and d.queued_at = e.queued_at and (e.status = 'DELIVERED' or (select has_lease from endpoint))
)
select has_lease from endpoint
"""

_EXPIRE = f"""
with expired as (
    update deliveries set status = 'FAILED'
    where queued_at <= $2 and status <> 'DELIVERED' and number = any(array(
        select number from deliveries
        where endpoint_id = (select id from delivery_endpoints where id = $1 and enabled for no key update)
            and status = 'PENDING' and queued_at <= $2
        order by queued_at limit {50 * _BATCH_SIZE}
    )) returning 1
)
select count(*) from expired
"""

_PRUNE = f"""
with pruned as (
    delete from deliveries where number = any(array(
        select number from deliveries where status <> 'PENDING' and queued_at < $1
        order by queued_at limit {_BATCH_SIZE} for update skip locked
    ) || array(
        select d.number from delivery_endpoints p, lateral (
            select number from deliveries where endpoint_id = p.id limit {_BATCH_SIZE} for update skip locked
        ) d where p.deleted limit {_BATCH_SIZE}
    )) returning 1
), expired_secrets as (
    delete from delivery_secrets where expires_at <= $2
)
select count(*) >= {_BATCH_SIZE} from pruned
"""


async def enqueue_new_events(database: Database, now: datetime) -> tuple[bool, bool]:
    """Enqueue new events. Returns whether any endpoint is enabled, and whether any still lags the feed."""
    [(any_enabled, any_lagging)] = await database.fetch(_ENQUEUE_EVENTS, now)
    return any_enabled, any_lagging


async def lease_endpoints(
    database: Database, now: datetime, token: str, expires_at: datetime, excluded_ids: list[str]
) -> list[EndpointLease]:
    """Lease every available endpoint that has a due delivery, except `excluded_ids`."""
    return msgspec.json.decode(
        await database.fetch_value(_LEASE_ENDPOINTS, now, token, expires_at, excluded_ids),
        type=list[EndpointLease],
    )


async def load_due_deliveries(
    database: Database, now: datetime, endpoint_id: str, limit: int
) -> list[PendingDelivery]:
    """Return up to `limit` first attempts and `limit` retries, so that neither starves the other."""
    return msgspec.json.decode(
        await database.fetch_value(_SELECT_DUE_DELIVERIES, now, endpoint_id, limit),
        type=list[PendingDelivery],
    )


async def release_endpoint(
    database: Database,
    now: datetime,
    lease: EndpointLease,
    outcomes: list[DeliveryOutcome],
    cooldown_until: datetime | None,
) -> int:
    """Store `outcomes` and release the lease.

    With a cooldown, also mark deliveries older than RETRY_PERIOD as failed, and return their count.
    """
    health = (lease.failure_count, lease.failing_since, lease.last_error, lease.disabled_reason)
    numbers = [outcome.number for outcome in outcomes]
    had_lease = await database.fetch_value(
        _RELEASE, lease.endpoint_id, lease.token, cooldown_until, *health, outcomes, numbers
    )
    if not (had_lease and cooldown_until):
        return 0
    return int(await database.fetch_value(_EXPIRE, lease.endpoint_id, now - RETRY_PERIOD))


async def prune_deliveries(database: Database, now: datetime) -> bool:
    """Delete a batch of old deliveries, and expired secrets. Returns whether more may remain."""
    return bool(await database.fetch_value(_PRUNE, now - RETENTION_PERIOD, now))
