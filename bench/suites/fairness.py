"""Measures the latency of other callers while one caller is greedy."""

import asyncio
import itertools
import random
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

import msgspec
from graphql import get_introspection_query
from websockets.asyncio.client import ClientConnection, connect

from bench.load.calls import Call, build_graphql_call, build_http_request
from bench.load.http import connect_clients, execute_calls
from bench.load.subscribers import Subscription, connect_subscribers
from bench.report.result import Measurement, Sample
from bench.run import Run
from bench.targets.base import Order
from bench.targets.documents import build_mutation_document, build_query_document
from bench.targets.paystate import ORDER_QUERY, Paystate, open_paystate
from bench.targets.razorpay import build_capture_webhook

MIN_PROBES, MAX_PROBES = 9, 25
PROBE_INTERVAL_SECONDS = 0.02
PROBE_TIMEOUT_SECONDS = 10
WARM_UP_SECONDS = 1.0
MAX_LOAD_CALLS = 200_000
SOCKET_COUNT, OPERATIONS_PER_SOCKET = 44, 100
FEED_SOCKET_COUNT = 10
LARGE_ORDER_ATTEMPT_COUNT = 999
CHECKOUT_PAY = 'mutation { checkoutPay(gateway: "sandbox", force: true) { userErrors { code } } }'
CHECKOUT_VERIFY = "mutation { checkoutVerify { userErrors { code } } }"
ORDER_UPDATES = "subscription ($id: ID!) { orderUpdates(orderId: $id) { __typename } }"
FEED_QUERY = "subscription ($types: [String!]) { events(types: $types) { id } }"
# The probe causes none of these events.
IDLE_EVENT_TYPES = ["dispute.*", "refund.*", "payment.*", "anomaly.*", "order.paid", "order.expired"]
IDLE_EVENT_TYPES += ["payment.captured", "payment.failed"]

type Load = Callable[[], AbstractAsyncContextManager[None]]
type Probe = Callable[[], Coroutine[Any, Any, tuple[int, float]]]
"""Sends one request, and returns its HTTP status and its latency."""


async def measure_fairness(run: Run) -> None:
    async with open_paystate(run, "--sandbox", order_count=run.options.small) as paystate:
        for workload, prepare_load, open_probe in (
            ("Keyless introspection: webhook", _prepare_introspection, _open_webhook_probe),
            ("totals on 400 connections: read", _prepare_totals, _open_read_probe),
            ("4,400 orderCreate over WebSockets: webhook", _prepare_creations, _open_webhook_probe),
            ("1,000 idle feed subscriptions: push", _prepare_feeds, _open_push_probe),
            ("checkoutVerify loop: checkoutPay", _prepare_verifications, _open_checkout_probe),
            # Last, because it leaves the shop's key throttled, which would fail the next workload's setup.
            ("500 clients on one large order: webhook", _prepare_large_order, _open_webhook_probe),
        ):
            if not run.includes_workload(workload):
                continue
            with run.record_failure(workload):
                partner_name = f"partner-{secrets.token_hex(4)}"
                partner_key = paystate.cli.run_command("key", "create", partner_name, "--role", "partner")
                load = await prepare_load(paystate, partner_key)
                samples = []
                for _ in range(run.options.rounds):
                    async with open_probe(paystate) as probe:
                        samples.append(await _measure_round(paystate, load, probe, run.options.seconds))
                run.result.measurements.append(Measurement(workload, "other callers", samples))


async def _measure_round(paystate: Paystate, load: Load, probe: Probe, seconds: float) -> Sample:
    statuses: Counter[int] = Counter()
    readiness_call = Call(build_http_request("/readyz", {}), bool)

    async def measure_median(duration: float) -> float:
        latencies, deadline = [], perf_counter() + duration
        while len(latencies) < MAX_PROBES and (len(latencies) < MIN_PROBES or perf_counter() < deadline):
            status, latency = await asyncio.wait_for(probe(), PROBE_TIMEOUT_SECONDS)
            latencies.append(latency)
            statuses.update([status, (await _send_call(paystate, readiness_call))[0]])
            await asyncio.sleep(max(PROBE_INTERVAL_SECONDS, duration / MAX_PROBES - latency))
        return median(latencies) * 1000

    idle_ms = await measure_median(seconds / 3)
    async with load():
        await asyncio.sleep(min(WARM_UP_SECONDS, seconds))
        loaded_ms = await measure_median(seconds)
    # Drains the abandoned requests, so that the next idle samples are idle.
    await asyncio.sleep(min(WARM_UP_SECONDS, seconds))
    return {
        "idle_ms": idle_ms,
        "loaded_ms": loaded_ms,
        "slowdown": loaded_ms / idle_ms,
        "unavailable_count": statuses[503],
        "throttled_count": statuses[429],
    }


async def _send_call(paystate: Paystate, call: Call) -> tuple[int, float]:
    async with connect_clients(paystate.port, 1) as pool:
        [response] = await pool.send_calls([call])
    if response.status not in (429, 503):
        call.validate_response(response.status, response.body)
    return response.status, response.latency


@asynccontextmanager
async def _open_webhook_probe(paystate: Paystate) -> AsyncIterator[Probe]:
    orders = await paystate.create_unpaid_orders(2 * MAX_PROBES, "razorpay")
    yield lambda: _send_call(paystate, build_capture_webhook(orders.pop()))


@asynccontextmanager
async def _open_read_probe(paystate: Paystate) -> AsyncIterator[Probe]:
    [order] = await paystate.create_paid_orders(1)
    yield partial(_send_call, paystate, paystate.build_call(ORDER_QUERY, bool, id=order.id))


@asynccontextmanager
async def _open_checkout_probe(paystate: Paystate) -> AsyncIterator[Probe]:
    orders = await paystate.create_orders(2 * MAX_PROBES)
    yield lambda: _send_call(paystate, _build_checkout_call(orders.pop().checkout_token, CHECKOUT_PAY))


@asynccontextmanager
async def _open_push_probe(paystate: Paystate) -> AsyncIterator[Probe]:
    [order] = await paystate.create_orders(1)
    amounts = itertools.count(100)
    subscription = Subscription(paystate.api_key, ORDER_UPDATES, {"id": order.id})
    async with connect_subscribers(paystate.port, [subscription]) as [subscriber]:

        async def measure_push() -> tuple[int, float]:
            started_at = perf_counter()
            status, latency = await _send_call(paystate, paystate.build_amendment(order, next(amounts)))
            if status != 200:
                return status, latency
            await subscriber.wait_for_frames(1)
            return status, subscriber.frames.pop().received_at - started_at

        yield measure_push


def _build_checkout_call(token: str, document: str) -> Call:
    return build_graphql_call(token, document, {}, lambda payload: not payload["userErrors"])


@asynccontextmanager
async def _run_in_background(*coroutines: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    async with asyncio.TaskGroup() as group:
        tasks = list(map(group.create_task, coroutines))
        yield
        for task in tasks:
            task.cancel()


@asynccontextmanager
async def _repeat_call(paystate: Paystate, call: Call, client_count: int) -> AsyncIterator[None]:
    """Send `call` in a closed loop that ignores Retry-After."""
    async with (
        connect_clients(paystate.port, client_count) as pool,
        _run_in_background(pool.send_calls([call] * MAX_LOAD_CALLS)),
    ):
        yield


@asynccontextmanager
async def _open_socket(paystate: Paystate, key: str) -> AsyncIterator[ClientConnection]:
    url = f"ws://127.0.0.1:{paystate.port}/graphql"
    async with connect(url, subprotocols=["graphql-transport-ws"], max_queue=None, proxy=None) as socket:
        await _send_message(socket, type="connection_init", payload={"authorization": key})
        await socket.recv()
        yield socket


async def _send_message(socket: ClientConnection, **message: object) -> None:
    await socket.send(msgspec.json.encode(message), text=True)


async def _keep_operations_in_flight(paystate: Paystate, key: str, build_payload: Callable[[], dict]) -> None:
    async with _open_socket(paystate, key) as socket:
        for index in range(MAX_LOAD_CALLS // SOCKET_COUNT):
            while (
                index >= OPERATIONS_PER_SOCKET and msgspec.json.decode(await socket.recv())["type"] == "next"
            ):
                pass
            await _send_message(socket, type="subscribe", id=str(index), payload=build_payload())


async def _prepare_introspection(paystate: Paystate, _partner_key: str) -> Load:
    operation, _, fragments = get_introspection_query().partition("fragment ")
    selection = operation[operation.index("{") + 1 : operation.rindex("}")]
    aliases = " ".join(f"schema{index}: {selection}" for index in range(8))
    body = msgspec.json.encode({"query": " ".join(f"{{ {aliases} }} fragment {fragments}".split())})
    return partial(_repeat_call, paystate, Call(build_http_request("/graphql", {}, body), bool), 1)


async def _prepare_totals(paystate: Paystate, partner_key: str) -> Load:
    period = {"from": "2000-01-01T00:00:00Z", "before": "2100-01-01T00:00:00Z"}
    call = build_graphql_call(
        partner_key, build_query_document("totals", list(period)), period, lambda _: True
    )
    await execute_calls(paystate.port, [call])
    return partial(_repeat_call, paystate, call, 400)


async def _prepare_creations(paystate: Paystate, partner_key: str) -> Load:
    def build_payload() -> dict:
        terms = {"reference": secrets.token_hex(8), "amount": 1000, "currency": "INR"}
        return {"query": build_mutation_document("orderCreate", ""), "variables": {"input": terms}}

    send_operations = partial(_keep_operations_in_flight, paystate, partner_key, build_payload)
    return lambda: _run_in_background(*(send_operations() for _ in range(SOCKET_COUNT)))


async def _prepare_feeds(paystate: Paystate, partner_key: str) -> Load:
    def build_payload() -> dict:
        return {"query": FEED_QUERY, "variables": {"types": random.sample(IDLE_EVENT_TYPES, 6)}}

    send_operations = partial(_keep_operations_in_flight, paystate, partner_key, build_payload)
    return lambda: _run_in_background(*(send_operations() for _ in range(FEED_SOCKET_COUNT)))


async def _create_large_order(paystate: Paystate) -> Order:
    [order] = await paystate.create_orders(1)
    attempt = {"orderId": order.id, "gateway": "external", "force": True}
    await paystate.execute_mutations("paymentStart", [attempt] * LARGE_ORDER_ATTEMPT_COUNT)
    return order


async def _prepare_large_order(paystate: Paystate, _partner_key: str) -> Load:
    change = {"orderId": (await _create_large_order(paystate)).id, "amount": 1000}
    return partial(_repeat_call, paystate, paystate.build_mutation("orderAmend", change), 500)


async def _prepare_verifications(paystate: Paystate, _partner_key: str) -> Load:
    order = await _create_large_order(paystate)
    await execute_calls(paystate.port, [_build_checkout_call(order.checkout_token, CHECKOUT_PAY)])
    return partial(_repeat_call, paystate, _build_checkout_call(order.checkout_token, CHECKOUT_VERIFY), 32)
