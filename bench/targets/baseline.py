"""Runs the baseline implementation in bench/baseline."""

import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import asyncpg

from bench.installation import ROOT
from bench.load.calls import expect_equal
from bench.postgres import Cluster
from bench.run import Run
from bench.targets.base import AMOUNT, CURRENCY, Order, Server, find_free_port
from bench.targets.common_api import CommonApiTarget
from bench.targets.razorpay import WEBHOOK_SECRET

SCHEMA_PATH = ROOT / "bench" / "baseline" / "tables.sql"
SEED_SQL = """
with new_orders as (
    insert into orders (id, status, amount, currency)
    select (select coalesce(max(id), 0) from orders) + n, 'PENDING_PAYMENT', $2, $3
    from generate_series(1, $1) n
    returning id
)
insert into payments (id, order_id, gateway_order_id, status, amount)
select id, id, 'order_' || lpad(id::text, 14, '0'), 'CREATED', $2 from new_orders
returning id::text, gateway_order_id
"""
AUDIT_SQL = """
select (select count(*) from orders where id = any($1) and status = 'PAID'),
    (select count(*) from payments where order_id = any($1) and status = 'CAPTURED'),
    (select count(*) from history where order_id = any($1)),
    sum(amount) filter (where account = 'gateway'), sum(amount)
from ledger where order_id = any($1)
"""


@dataclass
class BaselineDatabase:
    """Seeds and verifies the baseline's tables."""

    cluster: Cluster
    url: str
    database: asyncpg.Connection

    async def create_unpaid_orders(self, count: int, gateway: str = "external") -> list[Order]:
        rows = await self.database.fetch(SEED_SQL, count, AMOUNT, CURRENCY)
        return [Order(order_id, order_id, gateway_order_id) for order_id, gateway_order_id in rows]

    async def verify_paid(self, orders: list[Order]) -> None:
        count = len(orders)
        totals = await self.database.fetchrow(AUDIT_SQL, [int(order.id) for order in orders])
        expect_equal(tuple(totals), (count, count, 2 * count, AMOUNT * count, 0), "baseline totals")


class Baseline(CommonApiTarget):
    """The baseline's server."""

    create_unpaid_orders = BaselineDatabase.create_unpaid_orders
    verify_paid = BaselineDatabase.verify_paid


@asynccontextmanager
async def open_baseline_database(run: Run) -> AsyncIterator[BaselineDatabase]:
    """Create the baseline's tables without starting a server."""
    async with run.cluster.open_database() as (url, database):
        await database.execute(SCHEMA_PATH.read_text())
        yield BaselineDatabase(run.cluster, url, database)


@asynccontextmanager
async def open_baseline(run: Run) -> AsyncIterator[Baseline]:
    async with open_baseline_database(run) as store:
        port, api_key = find_free_port(), secrets.token_hex(20)
        # A default installation of uvicorn has neither uvloop nor httptools.
        command = [sys.executable, "-m", "uvicorn", "bench.baseline.app:app", f"--port={port}"]
        command += ["--host=127.0.0.1", "--loop=asyncio", "--http=h11", "--no-access-log"]
        env = {
            "BASELINE_DATABASE_URL": store.url,
            "BASELINE_KEY": api_key,
            "BASELINE_WEBHOOK_SECRET": WEBHOOK_SECRET,
        }
        with Server(command, port, ROOT, env, run.directory / "baseline.log") as server:
            yield Baseline(run.cluster, store.database, server, api_key)
