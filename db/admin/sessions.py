"""Finds and terminates the database sessions of frozen Paystate processes.

PostgreSQL's timeouts do not apply while a backend waits for the rest of a statement or for its client to read
a result, and they would also end a slow transaction that blocks nobody.
"""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import asyncpg

_PAYSTATE_SESSIONS = """
select pid, state_change, backend_xid, wait_event_type, wait_event from pg_stat_get_activity(null)
where datid = (select oid from pg_database where datname = current_database())
    and application_name in ('paystate', 'paystate command') and xact_start is not null
    and pg_has_role(usesysid, 'usage')
"""
_IS_WAITING_FOR_CLIENT = "wait_event in ('ClientRead', 'ClientWrite')"

# Batches skip locked orders instead of waiting, so those holders are found by the row's xmax.
# The batches that wait for a terminated holder's feed row are terminated too, because they may belong to
# other workers of the frozen node, and each would hold the row in turn. A running worker retries its batch.
_TERMINATE = f"""
with sessions as materialized ({_PAYSTATE_SESSIONS}),
blockers as materialized (
    select pid from sessions
    where {_IS_WAITING_FOR_CLIENT}
        and (pid, state_change) in (select * from unnest($1::integer[], $2::timestamptz[]))
        and (
            pid in (select unnest(pg_blocking_pids(pid)) from pg_locks where not granted)
            or backend_xid = any($3::text[]::xid[])
        )
),
feed_writers as materialized (
    select pid from pg_locks where relation = to_regclass('feed') and mode = 'RowExclusiveLock'
)
select pid, pg_terminate_backend(pid) from (
    select pid from sessions join feed_writers using (pid)
    where wait_event_type = 'Lock' and exists (select from blockers join feed_writers using (pid))
    union all
    select pid from blockers
) targets
"""


class Session(NamedTuple):
    """A backend at one step of its transaction. `state_change` differs at every step."""

    pid: int
    state_change: datetime


async def list_waiting_sessions(connection: asyncpg.Connection) -> list[Session]:
    """Return the Paystate sessions that are in a transaction and waiting for their client."""
    sql = f"select pid, state_change from ({_PAYSTATE_SESSIONS}) sessions where {_IS_WAITING_FOR_CLIENT}"
    return [Session(*row) for row in await connection.fetch(sql)]


async def terminate_blockers(
    connection: asyncpg.Connection, sessions: Collection[Session], order_ids: list[str]
) -> list[int]:
    """Terminate the `sessions` that block another session or lock one of `order_ids`. Returns the pids."""
    # A separate statement, because it would wait for a blocker that has locked the whole table.
    lock_holders_sql = "select array(select xmax::text from orders where id = any($1))"
    transaction_ids = await connection.fetchval(lock_holders_sql, order_ids) if order_ids else []
    rows = await connection.fetch(_TERMINATE, *zip(*sessions, strict=True), transaction_ids)
    return [row["pid"] for row in rows]
