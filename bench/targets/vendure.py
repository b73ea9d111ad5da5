"""Runs Vendure, which is installed from npm into the cache directory on first use."""

import asyncio
import json
import secrets
import shutil
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import parse_qs, urlsplit

import httpx

from bench.installation import CACHE_DIRECTORY, ROOT
from bench.load.calls import Batch, Call, Validator, build_graphql_call, expect_equal, repeat_calls
from bench.load.http import TIMEOUT_SECONDS, execute_calls
from bench.run import Run
from bench.targets.base import AMOUNT, PAGE_SIZE, Order, Server, Target, find_free_port
from bench.targets.vendure_client import VendureClient

INSTALL_DIRECTORY = CACHE_DIRECTORY / "vendure"
SEED_CONCURRENCY = 4

SETTLE = """mutation ($id: ID!) { settlePayment(id: $id) {
  ... on Payment { id state } ... on ErrorResult { errorCode message } } }"""
ORDER_FIELDS = """id code state totalWithTax currencyCode createdAt
  payments { id state method amount refunds { total } } history { items { id type createdAt } }"""
ORDER_QUERY = f"query ($id: ID!) {{ order(id: $id) {{ {ORDER_FIELDS} }} }}"
PAGE_QUERY = f"""{{ orders(options: {{take: {PAGE_SIZE}, sort: {{id: DESC}}}}) {{
  items {{ {ORDER_FIELDS} }} }} }}"""
AUDIT_SQL = """
select count(*) from "order" o join payment p on p."orderId" = o.id
where o.id = any($1) and o.state = 'PaymentSettled' and p.state = 'Settled'
"""


@dataclass
class Vendure(Target):
    """A Vendure server, with the capture and read workloads of `Paystate`."""

    client: VendureClient

    async def create_paid_orders(self, count: int) -> list[Order]:
        orders = await self._create_authorized_orders(count)
        await execute_calls(self.port, list(map(self._build_capture, orders)), SEED_CONCURRENCY)
        return orders

    async def prepare_captures(self, count: int) -> Batch:
        orders = await self._create_authorized_orders(count)
        return Batch(list(map(self._build_capture, orders)), lambda _: self._verify_paid(orders))

    async def prepare_order_reads(self, orders: list[Order], count: int) -> Batch:
        calls = (
            self._build_call(ORDER_QUERY, partial(_is_complete, id=order.id), id=order.id) for order in orders
        )
        return repeat_calls(calls, count)

    async def prepare_page_reads(self, count: int) -> Batch:
        call = self._build_call(PAGE_QUERY, lambda page: sum(map(_is_complete, page["items"])) == PAGE_SIZE)
        return Batch([call] * count)

    async def _create_authorized_orders(self, count: int) -> list[Order]:
        semaphore = asyncio.Semaphore(SEED_CONCURRENCY)

        async def place_order() -> Order:
            async with semaphore:
                return await self.client.place_order(f"{secrets.token_hex(8)}@shop.example")

        return await asyncio.gather(*(place_order() for _ in range(count)))

    async def _verify_paid(self, orders: list[Order]) -> None:
        settled_count = await self.database.fetchval(AUDIT_SQL, [int(order.id) for order in orders])
        expect_equal(settled_count, len(orders), "Vendure's settled order count")

    def _build_capture(self, order: Order) -> Call:
        expected = {"id": order.payment_id, "state": "Settled"}
        return self._build_call(SETTLE, lambda payment: payment == expected, id=order.payment_id)

    def _build_call(self, document: str, is_valid: Validator, **variables: object) -> Call:
        return build_graphql_call(self.client.admin_token, document, variables, is_valid, "/admin-api")


def _is_complete(order: Any, id: str | None = None) -> bool:
    actual = (order["id"], order["state"], order["totalWithTax"], len(order["payments"]))
    return actual == (id or order["id"], "PaymentSettled", AMOUNT, 1) and len(order["history"]["items"]) >= 4


def _install_vendure() -> None:
    shutil.copytree(ROOT / "bench" / "vendure", INSTALL_DIRECTORY, dirs_exist_ok=True)
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--silent"]
    subprocess.run(["npm", "install", *flags], cwd=INSTALL_DIRECTORY, check=True)


@asynccontextmanager
async def open_vendure(run: Run) -> AsyncIterator[Vendure]:
    _install_vendure()
    async with run.cluster.open_database() as (url, database):
        port, password, url_parts = find_free_port(), secrets.token_hex(16), urlsplit(url)
        connection_options = {
            "host": parse_qs(url_parts.query)["host"][0],
            "username": url_parts.username,
            "database": url_parts.path[1:],
        }
        config = json.dumps({"port": port, "password": password, "database": connection_options})
        env = {"VENDURE_BENCH": config, "VENDURE_DISABLE_TELEMETRY": "true", "NODE_ENV": "production"}
        with Server(
            ["node", "server.js"], port, INSTALL_DIRECTORY, env, run.directory / "vendure.log"
        ) as server:
            async with httpx.AsyncClient(
                base_url=server.url, timeout=TIMEOUT_SECONDS, trust_env=False
            ) as http:
                client = VendureClient(http)
                await client.create_catalog(password)
                yield Vendure(run.cluster, database, server, client)
