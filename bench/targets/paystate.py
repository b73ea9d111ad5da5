"""Runs `paystate serve`, using only its CLI and its API, so that any revision can be a target."""

import itertools
import os
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench.installation import CURRENT_INSTALLATION, Installation
from bench.load.calls import Batch, Call, TargetError, Validator, build_graphql_call, repeat_calls
from bench.load.http import execute_calls
from bench.run import Run
from bench.targets.base import AMOUNT, CURRENCY, PAGE_SIZE, Order, Server, find_free_port
from bench.targets.common_api import CommonApiTarget, is_applied
from bench.targets.documents import build_mutation_document
from bench.targets.razorpay import WEBHOOK_SECRET

ORDER_FIELDS = """id reference status amount currency createdAt
  payments { id status gateway amount amountRefunded } events { id type createdAt }"""
ORDER_QUERY = f"query ($id: ID!) {{ order(id: $id) {{ {ORDER_FIELDS} }} }}"
PAGE_QUERY = f"""query ($filter: OrderFilter) {{
  orders(filter: $filter, first: {PAGE_SIZE}) {{ nodes {{ {ORDER_FIELDS} }} }} }}"""
AUDIT_QUERY = """query ($id: ID!) { order(id: $id) {
  status payments { status } events { type } ledgerEntries { account amount } } }"""
# Above this order count, `paystate verify` would take longer than the suite.
MAX_VERIFIED_ORDERS = 100_000
MAX_PRINTED_ERRORS = 3

_customer_numbers = itertools.count(9_700_000_000)


@dataclass
class Cli:
    """Runs the `paystate` command of one installation on one database."""

    installation: Installation
    working_directory: Path
    env: dict[str, str]

    def run_command(self, *arguments: str) -> str:
        """Return the command's standard output, or raise TargetError if it fails."""
        process = subprocess.run(
            [*self.installation.command, *arguments],
            cwd=self.working_directory,
            env=os.environ | self.env,
            capture_output=True,
            text=True,
            check=False,
        )
        if process.returncode:
            raise TargetError(f"paystate {' '.join(arguments)}: {(process.stdout + process.stderr)[-1000:]}")
        return process.stdout.strip()


@dataclass
class Paystate(CommonApiTarget):
    """A Paystate server. `api_key` has the backend role."""

    admin_key: str
    cli: Cli

    def build_mutation(
        self, name: str, input: dict, selection: str = "", outcomes: Iterable[str] = ("APPLIED",)
    ) -> Call:
        document = build_mutation_document(name, selection)
        return build_graphql_call(
            self.admin_key, document, {"input": input}, lambda payload: payload["outcome"] in outcomes
        )

    def build_call(self, document: str, is_valid: Validator, **variables: object) -> Call:
        return build_graphql_call(self.api_key, document, variables, is_valid)

    async def execute_mutations(self, name: str, inputs: Iterable[dict], selection: str = "") -> list[Any]:
        return await execute_calls(
            self.port, [self.build_mutation(name, fields, selection) for fields in inputs]
        )

    async def create_orders(self, count: int, **fields: object) -> list[Order]:
        payloads = await execute_calls(self.port, [self._build_creation(**fields) for _ in range(count)])
        return [
            Order(payload["order"]["id"], checkout_token=payload["checkoutToken"]) for payload in payloads
        ]

    async def create_unpaid_orders(
        self, count: int, gateway: str = "external", **fields: object
    ) -> list[Order]:
        orders = await self.create_orders(count, **fields)
        mutation, inputs = "paymentStart", [{"orderId": order.id, "gateway": gateway} for order in orders]
        if gateway == "razorpay":
            mutation = "paymentAttach"
            for order, mutation_input in zip(orders, inputs, strict=True):
                order.gateway_order_id = mutation_input["gatewayOrderId"] = f"order_{secrets.token_hex(7)}"
        payloads = await self.execute_mutations(mutation, inputs, "payment { id }")
        for order, payload in zip(orders, payloads, strict=True):
            order.payment_id = payload["payment"]["id"]
        return orders

    async def create_paid_orders(self, count: int) -> list[Order]:
        orders = await self.create_unpaid_orders(count)
        await execute_calls(self.port, list(map(self.build_capture, orders)))
        return orders

    async def verify_paid(self, orders: list[Order]) -> None:
        await self._verify_orders([order.id for order in orders], _is_paid_once)

    async def prepare_creations(self, count: int) -> Batch:
        async def verify_stored(payloads: list[Any]) -> None:
            order_ids = {payload["order"]["id"] for payload in payloads}
            if len(order_ids) != count:
                raise TargetError(f"{count} calls of orderCreate returned {len(order_ids)} distinct orders.")
            await self._verify_orders(order_ids, bool)

        return Batch([self._build_creation() for _ in range(count)], verify_stored)

    async def prepare_order_reads(self, orders: list[Order], count: int) -> Batch:
        calls = (
            self.build_call(ORDER_QUERY, partial(_is_complete, id=order.id), id=order.id) for order in orders
        )
        return repeat_calls(calls, count)

    async def prepare_page_reads(self, count: int) -> Batch:
        call = self.build_call(PAGE_QUERY, lambda page: sum(map(_is_complete, page["nodes"])) == PAGE_SIZE)
        return Batch([call] * count)

    def _build_creation(self, **fields: object) -> Call:
        number = next(_customer_numbers)
        customer = {"email": f"{number}@shop.example", "phone": f"+91{number}"}
        terms = {"reference": f"B-{number}", "amount": AMOUNT, "currency": CURRENCY, "customer": customer}
        document = build_mutation_document("orderCreate", "checkoutToken order { id }")
        return self.build_call(document, is_applied, input=terms | fields)

    async def _verify_orders(self, order_ids: Iterable[str], is_valid: Validator) -> None:
        calls = [
            build_graphql_call(self.admin_key, AUDIT_QUERY, {"id": order_id}, is_valid)
            for order_id in order_ids
        ]
        await execute_calls(self.port, calls)


def _is_complete(order: Any, id: str | None = None) -> bool:
    actual = (order["id"], order["status"], order["amount"], len(order["payments"]))
    return actual == (id or order["id"], "PAID", AMOUNT, 1) and len(order["events"]) >= 4


def _is_paid_once(order: Any) -> bool:
    event_types, entries = [event["type"] for event in order["events"]], order["ledgerEntries"]
    return (
        order["status"] == "PAID"
        and order["payments"] == [{"status": "CAPTURED"}]
        and event_types.count("payment.captured") == event_types.count("order.paid") == 1
        and sum(entry["amount"] for entry in entries if entry["account"].startswith("gateway:")) == AMOUNT
        and sum(entry["amount"] for entry in entries) == 0
    )


@asynccontextmanager
async def open_paystate(
    run: Run,
    *serve_arguments: str,
    order_count: int = 0,
    env: dict[str, str] | None = None,
    installation: Installation = CURRENT_INSTALLATION,
) -> AsyncIterator[Paystate]:
    """Start a server on a new database with `order_count` orders, and audit the database on exit."""
    template = await run.cluster.ensure_template(order_count) if order_count else "template0"
    async with run.cluster.open_database(template) as (url, database):
        env = (env or {}) | {
            "PAYSTATE_DATABASE_URL": url,
            "PAYSTATE_GATEWAYS__RAZORPAY__WEBHOOK_SECRET": WEBHOOK_SECRET,
        }
        cli = Cli(installation, run.directory, env)
        cli.run_command("migrate")
        api_key = cli.run_command("key", "create", "shop", "--role", "backend")
        admin_key = cli.run_command("key", "create", "admin", "--role", "admin")
        port = find_free_port()
        command = [*installation.command, "serve", f"--port={port}", *serve_arguments]
        log_path = run.directory / f"{secrets.token_hex(4)}.log"
        try:
            with Server(command, port, run.directory, env, log_path) as server:
                yield Paystate(run.cluster, database, server, api_key, admin_key, cli)
        finally:
            errors = [line for line in log_path.read_text().splitlines() if '"level": "error"' in line]
            for line in errors[:MAX_PRINTED_ERRORS]:
                print(f"{installation.name} logged: {line}", file=sys.stderr)
        if order_count <= MAX_VERIFIED_ORDERS:
            cli.run_command("verify")


@asynccontextmanager
async def open_paystate_versions(run: Run) -> AsyncIterator[dict[str, Paystate]]:
    """Start this checkout and the --against version, if any, and yield them by target name."""
    async with AsyncExitStack() as stack:
        yield {
            installation.name: await stack.enter_async_context(open_paystate(run, installation=installation))
            for installation in filter(None, (CURRENT_INSTALLATION, run.reference))
        }
