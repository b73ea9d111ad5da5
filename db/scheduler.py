"""Finds due jobs, and distributes them between processes with leases."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from paystate.db.core.pool import Database
from paystate.domain.gateway_orders.polling import PRIORITIES

LEASE_DURATION = timedelta(seconds=30)
FAILURE_COOLDOWN = timedelta(minutes=2)


class Queue(NamedTuple):
    """A source of due jobs, optionally restricted to `gateways`."""

    name: str
    sql: str
    """A template for `_build_due_query` that selects the due keys not in `{leased}`, most urgent first."""
    gateways: Sequence[str] = ()


def _build_queue_template(table: str, due_column: str, condition: str = "true", key: str = "id") -> str:
    return f"""
        select {key} from {table} where {due_column} <= {{now}} and {condition} and {key} not in {{leased}}
        order by {due_column} limit {{limit}}
    """


_IS_QUEUE_GATEWAY = "gateway = any({gateways})"
_IS_AVAILABLE_GATEWAY_ORDER = """
    gateway = ({gateways})[1] and priority = rank
        and (leased_until is null or leased_until <= now() or {include_leased})
"""
ORDERS = _build_queue_template("orders", "due_at")
UNMATCHED = _build_queue_template("parked_reports", "due_at", "order_id is null")
WEBHOOKS = _build_queue_template("webhooks", "retry_at", _IS_QUEUE_GATEWAY)
RECONCILIATIONS = _build_queue_template("reconciliations", "due_at", _IS_QUEUE_GATEWAY, key="gateway")
SETTLEMENT_FETCHES = _build_queue_template("settlement_fetches", "due_at", _IS_QUEUE_GATEWAY)
PRIVACY_JOBS = _build_queue_template("privacy_jobs", "due_at", "name = any({gateways})", key="name")
GATEWAY_ORDERS = f"""
    select id from unnest(array{list(PRIORITIES)}) rank,
        lateral ({_build_queue_template("gateway_orders", "next_check_at", _IS_AVAILABLE_GATEWAY_ORDER)}) due
    order by rank limit {{limit}}
"""


class JobLeases:
    """Leases due jobs to this process. A lease only avoids duplicate work, so losing one is harmless."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def find_due_queues(
        self, queues: Sequence[Queue], now: datetime, *, include_leased: bool = False
    ) -> list[bool]:
        """Return whether each queue has a due job. `include_leased` also counts jobs that are running."""
        checks, arguments = [], list[object]()
        for queue in queues:
            name, gateways = f"${len(arguments) + 2}::text", f"${len(arguments) + 3}::text[]"
            due_query = _build_due_query(queue, name, gateways, "1", include_leased=include_leased)
            checks.append(f"({gateways} is not null and exists ({due_query}))")
            arguments += [queue.name, queue.gateways]
        sql = f"select array[{', '.join(checks)}], $1::timestamptz"
        return list(await self._database.fetch_value(sql, now, *arguments))

    async def acquire(self, queue: Queue, now: datetime, limit: int) -> tuple[list[str], bool]:
        """Lease up to `limit` due jobs. Returns their keys, and whether another process won any of them."""
        due_query = _build_due_query(queue, "$2::text", "$3::text[]", "$4", include_leased=False)
        sql = f"""
            with due (key) as materialized ({due_query}),
            acquired as (
                insert into job_leases (queue_name, key, expires_at)
                select $2, key, now() + $5 from due order by key
                on conflict (queue_name, key) do update set expires_at = excluded.expires_at, failed = false
                where job_leases.expires_at <= now() returning key
            )
            select array(select key from due), array(select key from acquired), $3::text[]
        """
        arguments = now, queue.name, queue.gateways, limit, LEASE_DURATION
        [row] = await self._database.fetch(sql, *arguments)
        due_keys, acquired_keys = row[0], set(row[1])
        return [key for key in due_keys if key in acquired_keys], len(acquired_keys) < len(due_keys)

    async def extend(self, queue: Queue, keys: Collection[str], *, failed: bool = False) -> None:
        """Renew the leases of `keys`: for FAILURE_COOLDOWN if their jobs `failed`."""
        sql = """
            update job_leases set expires_at = now() + $3, failed = $4 where queue_name = $1 and key = any($2)
        """
        duration = FAILURE_COOLDOWN if failed else LEASE_DURATION
        await self._database.fetch_value(sql, queue.name, list(keys), duration, failed)

    async def release(self, queue: Queue, keys: Collection[str]) -> None:
        """Delete the leases of `keys`, and the queue's expired leases."""
        sql = "delete from job_leases where queue_name = $1 and (key = any($2) or expires_at <= now())"
        await self._database.fetch_value(sql, queue.name, list(keys))


def _build_due_query(queue: Queue, name: str, gateways: str, limit: str, *, include_leased: bool) -> str:
    lease_condition = "failed" if include_leased else "true"
    leased = f"""(
        select key from job_leases where queue_name = {name} and expires_at > now() and {lease_condition}
    )"""
    return queue.sql.format(
        now="$1", include_leased=include_leased, gateways=gateways, leased=leased, limit=limit
    )


async def has_due_jobs(database: Database, order_id: str, now: datetime) -> bool:
    """Return whether the order or one of its gateway orders is due at `now`."""
    sql = """
        select exists (select from orders where id = $1 and due_at <= $2)
            or exists (select from gateway_orders where order_id = $1 and next_check_at <= $2)
    """
    return bool(await database.fetch_value(sql, order_id, now))
