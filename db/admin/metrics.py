"""Installation-wide metrics. Each one reads a bounded part of an index."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from paystate.db.auth import IS_ACTIVE
from paystate.db.core.pagination import fetch_with_custom_plan
from paystate.db.core.pool import Database
from paystate.domain.auth import Role
from paystate.domain.gateway_orders.polling import PRIORITIES

MAX_ANOMALIES_COUNTED = 10_000

_SELECT_METRICS = f"""
select json_build_object(
    'pending_since', (select min(pending_since) from payments where status = 'PENDING'),
    'due_since', json_build_object(
        'orders', (select min(due_at) from orders),
        'gateway_calls', (
            select min((
                select min(next_check_at) from gateway_orders where gateway = name and priority = rank
            ))
            from unnest($1::text[]) name, unnest(array{list(PRIORITIES)}) rank
        ),
        'unmatched_reports', (select min(due_at) from parked_reports where order_id is null),
        'webhooks', (select min(retry_at) from webhooks where gateway = any($2)),
        'reconciliations', (select min(due_at) from reconciliations where gateway = any($1))
    ),
    'open_anomalies', (
        select coalesce(json_object_agg(kind, count), '{{}}') from (
            select kind, count(*) from (
                select kind from anomalies where open order by id desc limit {MAX_ANOMALIES_COUNTED}
            ) newest group by kind
        ) kinds
    )
)
"""


class DatabaseMetrics(msgspec.Struct):
    pending_since: datetime | None
    due_since: dict[str, datetime | None]
    open_anomalies: dict[str, int]


async def load_database_metrics(
    database: Database, gateways: Sequence[str], callable_gateways: Sequence[str]
) -> DatabaseMetrics:
    """Load the metrics. `callable_gateways` are the `gateways` whose API this process can call."""
    [row] = await fetch_with_custom_plan(database, _SELECT_METRICS, callable_gateways, gateways)
    return msgspec.json.decode(row[0], type=DatabaseMetrics)


async def load_key_expiries(database: Database, roles: Sequence[Role]) -> dict[bytes, datetime | None]:
    """Return the expiry of each active key with one of `roles`, by digest."""
    sql = f"select digest, expires_at from api_keys where {IS_ACTIVE} and role = any($1)"
    return {row["digest"]: row["expires_at"] for row in await database.fetch(sql, roles)}
