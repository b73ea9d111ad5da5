"""Times every list, queue and search on seeded databases: `python -m bench.reads URL...`."""

import asyncio
import json
import statistics
import time
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial

import typer

from bench.fill import FREQUENT_CUSTOMER
from paystate.db import queues, totals, webhooks
from paystate.db.core.pagination import PageCursor, PageRequest
from paystate.db.core.pool import Database
from paystate.db.core.scope import ALL_OWNERS, OwnerScope
from paystate.db.events import get_feed_head, read_feed
from paystate.db.orders.queries import OrderQuery, list_orders
from paystate.domain.periods import ALL_TIME, Period
from paystate.domain.search import parse_search_query

FIRST_PAGE = PageRequest(50)
SCOPES = {"all": ALL_OWNERS} | {owner: OwnerScope(owner) for owner in ("shop", "market", "boutique")}
REPETITION_COUNT = 5
FREQUENT_EMAIL = f"customer{FREQUENT_CUSTOMER}@example.com"


class ExplainingDatabase(Database):
    """A pool that records the execution plan of each query in `plans`."""

    def __init__(self, url):
        super().__init__(url)
        self.plans = []

    @asynccontextmanager
    async def connection(self):
        async with super().connection() as connection:
            yield _ExplainingConnection(connection, self.plans)


class _ExplainingConnection:
    def __init__(self, connection, plans):
        self._connection, self._plans = connection, plans
        self.execute = connection.execute
        self.fetch = partial(self._explain_and_run, connection.fetch)
        self.fetchval = partial(self._explain_and_run, connection.fetchval)

    async def _explain_and_run(self, method, sql, *arguments):
        plan = await self._connection.fetchval(
            f"explain (analyze, timing off, format json) {sql}", *arguments
        )
        self._plans.append(json.loads(plan)[0]["Plan"])
        return await method(sql, *arguments)


def _iterate_scans(plan):
    if "Relation Name" in plan:
        yield plan
    for child in plan.get("Plans", ()):
        yield from _iterate_scans(child)


async def explain_read(database, read):
    """Return the number of rows that `read` examines, and the tables that it scans sequentially."""
    database.plans.clear()
    await read(database)
    scans = [scan for plan in database.plans for scan in _iterate_scans(plan)]
    row_count = sum(
        max(scan["Actual Rows"] + scan.get("Rows Removed by Filter", 0), 1) * scan["Actual Loops"]
        for scan in scans
    )
    return row_count, {scan["Relation Name"] for scan in scans if scan["Node Type"] == "Seq Scan"}


async def list_reads(database):
    """Return each read by (category, name, scope name). The period of the totals always has 500 orders."""
    order_count = await database.fetch_value("select count(*) from orders")
    middle_order, later_order = await database.fetch(
        "select id, created_at, reference, customer_phone from orders where reference = any($1) order by id",
        [f"SHOP-{order_count // 2 + offset:08}" for offset in (1, 501)],
    )
    period = Period(middle_order["created_at"], later_order["created_at"])
    scoped_reads = _build_order_reads(middle_order) | _build_queue_reads()
    scoped_reads |= {
        ("feed", "middle"): partial(
            read_feed, after=(await get_feed_head(database)).position // 2, limit=100
        ),
        ("totals", "sums"): partial(totals.read_sums, periods=[period], by_gateway=True),
        ("totals", "movements"): partial(totals.read_account_movements, period=period),
        ("totals", "balances"): partial(totals.read_balances, period=ALL_TIME),
        ("totals", "attempts"): partial(totals.read_attempts, period=period, boundaries=[]),
    }
    return {
        (*key, scope_name): partial(read, scope=scope)
        for scope_name, scope in SCOPES.items()
        for key, read in scoped_reads.items()
    } | {("webhooks", name, "all"): read for name, read in _build_webhook_reads().items()}


def _build_order_reads(middle_order):
    midpoint = middle_order["created_at"]
    filters = {
        "all": {},
        "common status": {"statuses": ["FULFILLED"]},
        "rare status": {"statuses": ["DISPUTED"]},
        "absent status": {"statuses": ["RETURNED"]},
        "created before midpoint": {"created_before": midpoint},
        "paid at any time": {"paid_from": midpoint - timedelta(days=900)},
        "paid before midpoint, rare status": {"paid_before": midpoint, "statuses": ["DISPUTED"]},
        "deep page": {"request": PageRequest(50, PageCursor(middle_order["id"], midpoint))},
        "common refund status": {"refund_statuses": ["SUCCEEDED"]},
        "rare refund status": {"refund_statuses": ["FAILED", "PENDING"]},
        "absent refund status": {"refund_statuses": ["WITHDRAWN"]},
        "refunded, created before midpoint": {"refund_statuses": ["SUCCEEDED"], "created_before": midpoint},
    }
    searches = {
        "reference": middle_order["reference"],
        "id": middle_order["id"],
        "phone": middle_order["customer_phone"],
        "frequent email": FREQUENT_EMAIL,
        "frequent phone": f"98{FREQUENT_CUSTOMER}",
        "no match": "no such term",
    }
    return {("orders", name): partial(_list_orders, **values) for name, values in filters.items()} | {
        ("search", name): partial(_list_orders, search_query=parse_search_query(text))
        for name, text in searches.items()
    }


def _build_queue_reads():
    lists = {
        "pending": queues.list_pending_payments,
        "stuck": partial(queues.list_stuck_refunds, statuses=None, created_before=None),
    }
    for is_open in (None, True, False):
        lists[f"disputes, open={is_open}"] = partial(queues.list_disputes, is_open=is_open)
        lists[f"anomalies, open={is_open}"] = partial(queues.list_anomalies, is_open=is_open)
    reads = {("queues", name): partial(read, request=FIRST_PAGE) for name, read in lists.items()}
    return reads | {("queues", "sizes"): queues.count_queues}


def _build_webhook_reads():
    reads = {}
    for text in (None, "pay_other00000101", FREQUENT_EMAIL):
        reads[f"unmatched reports, {text}"] = partial(
            queues.list_unmatched_reports, search_query=text and parse_search_query(text), request=FIRST_PAGE
        )
    for outcomes in (None, ["APPLIED"], ["STALE", "PARKED"], ["REFUSED"]):
        for unmatched in (None, True, False):
            reads[f"{outcomes}, unmatched={unmatched}"] = partial(
                webhooks.list_webhooks, outcomes=outcomes, unmatched=unmatched, request=FIRST_PAGE
            )
    return reads


async def _list_orders(database, request=FIRST_PAGE, **filters):
    return await list_orders(database, OrderQuery(**filters), request)


async def measure_reads(url):
    """Return a formatted measurement for each key of `list_reads`."""
    database, explaining_database = Database(url), ExplainingDatabase(url)
    await database.open()
    await explaining_database.open()
    measurements = {}
    for key, read in (await list_reads(database)).items():
        row_count, scanned_tables = await explain_read(explaining_database, read)
        durations = []
        for _ in range(REPETITION_COUNT):
            started_at = time.perf_counter()
            await read(database)
            durations.append(time.perf_counter() - started_at)
        median_ms = statistics.median(durations) * 1000
        measurements[key] = f"{median_ms:8.1f} ms {row_count:7} rows {' '.join(scanned_tables)}"
    database.close()
    explaining_database.close()
    return measurements


def main(urls: list[str]):
    columns = [asyncio.run(measure_reads(url)) for url in urls]
    for key in sorted(columns[0]):
        category, name, scope_name = key
        print(f"{category:10}{name:50}{scope_name:9}", *(column[key] for column in columns))


if __name__ == "__main__":
    typer.run(main)
