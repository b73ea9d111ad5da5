"""The operator queues: pending payments, stuck refunds, disputes, anomalies and unmatched reports."""

from collections.abc import Sequence
from datetime import datetime

from paystate.db.core.pagination import Page, PageRequest, SortKey, fetch_with_custom_plan, read_page
from paystate.db.core.pool import Database
from paystate.db.core.query_builder import Where
from paystate.db.core.scope import ALL_OWNERS, Scope
from paystate.db.settlements.mismatches import IS_MISMATCH
from paystate.domain.core.enums import RefundStatus
from paystate.domain.core.models import Anomaly, ParkedReport
from paystate.domain.search import SearchQuery

MAX_COUNT = 1_000

_OLDEST_FIRST = SortKey("r.id")
_NEWEST_FIRST = SortKey("r.id", descending=True)

# A failed refund counts as stuck while its anomaly is open, which is until the amount is refunded otherwise.
_STUCK_REFUNDS = """(
    select id, order_id, status, created_at from refunds where status in ('REQUESTED', 'PENDING')
    union all
    select f.id, f.order_id, f.status, f.created_at from anomalies a,
        lateral (select id, order_id, status, created_at from refunds where id = a.key limit 1) f
    where a.open and a.kind = 'REFUND_FAILED'
) r"""


async def count_queues(database: Database, scope: Scope) -> dict[str, int]:
    """Return the size of each queue, capped at MAX_COUNT. Unmatched reports need ALL_OWNERS."""
    where = Where()
    # With a join, the planner could start from the owner's orders, which may far outnumber the queue.
    where.add_scope("(select owner from orders where id = r.order_id) = {}", scope)
    sources = {
        "pending_payments": "payments r where r.status = 'PENDING'",
        "stuck_refunds": f"{_STUCK_REFUNDS} where true",
        "open_disputes": "disputes r where r.status = 'OPEN'",
        "open_anomalies": "anomalies r where r.open",
    }
    if scope == ALL_OWNERS:
        sources["unmatched_reports"] = "parked_reports r where r.order_id is null"
    counts = ", ".join(
        f"(select count(*) from (select from {source} and {where} limit {MAX_COUNT}) capped) as {name}"
        for name, source in sources.items()
    )
    [row] = await fetch_with_custom_plan(database, f"select {counts}", *where.arguments)
    return dict(row)


async def list_pending_payments(database: Database, scope: Scope, request: PageRequest) -> Page:
    where = _build_scope_filter(scope)
    where.add("r.status = 'PENDING'")
    return await read_page(database, "payments r", where, SortKey("r.id", "r.pending_since"), request)


async def list_stuck_refunds(
    database: Database,
    scope: Scope,
    statuses: Sequence[RefundStatus] | None,
    created_before: datetime | None,
    request: PageRequest,
) -> Page:
    where = _build_scope_filter(scope)
    where.add_optional("r.status = any({})", statuses or None)
    where.add_optional("r.created_at < {}", created_before)
    return await read_page(database, _STUCK_REFUNDS, where, _OLDEST_FIRST, request)


async def list_disputes(database: Database, scope: Scope, is_open: bool | None, request: PageRequest) -> Page:
    where = _build_scope_filter(scope)
    if is_open is not None:
        where.add("r.status = 'OPEN'" if is_open else "r.status <> 'OPEN'")
    sort_key = SortKey("r.id", "get_dispute_deadline(r.respond_by)")
    return await read_page(database, "disputes r", where, sort_key, request)


async def list_anomalies(
    database: Database,
    scope: Scope,
    is_open: bool | None,
    request: PageRequest,
    settlement_id: str | None = None,
    mismatched_order_id: str | None = None,
) -> Page:
    where = _build_scope_filter(scope)
    if settlement_id:
        where.add(
            f"{IS_MISMATCH} and r.key > {{}} and r.key < {{}}", f"{settlement_id}/", f"{settlement_id}0"
        )
    where.add_optional(f"{IS_MISMATCH} and r.parameters ->> 'order_id' = {{}}", mismatched_order_id)
    where.add_optional("r.open = {}", is_open)
    return await read_page(database, "anomalies r", where, _NEWEST_FIRST, request, record_type=Anomaly)


async def list_unmatched_reports(
    database: Database, search_query: SearchQuery | None, request: PageRequest
) -> Page:
    where = Where()
    where.add("r.order_id is null")
    if search_query:
        # Most subjects of a common term are orders. The range skips them, since `rep_` sorts after `ord_`.
        where.add(
            """r.id = any(array(
                select subject_id from search_terms where term = any({}) and subject_id > 'rep_'
            ) || {}::text)""",
            search_query.terms,
            f"rep_{search_query.bare_id}",
        )
    return await read_page(
        database, "parked_reports r", where, _NEWEST_FIRST, request, record_type=ParkedReport
    )


def _build_scope_filter(scope: Scope) -> Where:
    where = Where()
    where.add_scope("exists (select from orders o where o.id = r.order_id and o.owner = {})", scope)
    return where
