"""Measures load patterns that the hot paths are not optimized for, and multiple workers."""

import itertools
from functools import partial
from random import Random
from typing import Any

from bench import workloads
from bench.load.calls import Batch, Call, expect_equal
from bench.load.http import execute_calls
from bench.run import Run
from bench.targets.base import Order
from bench.targets.paystate import ORDER_QUERY, Paystate, open_paystate
from bench.targets.razorpay import build_capture_webhook
from bench.trials import LoadTrial

LARGE_EVENT_COUNT = 1_000
DUPLICATE_COUNT = 16
READS_PER_WRITE = 4
READ_ORDER_COUNT = 200

_amounts = itertools.count(100)


async def measure_stress(run: Run) -> None:
    batch_factories = {
        f"Read an order of {LARGE_EVENT_COUNT:,} events": _prepare_large_order_reads,
        f"Amend an order of {LARGE_EVENT_COUNT:,} events or more": _prepare_large_order_writes,
        "One contended order, amended by all clients": _prepare_contended_writes,
        f"Duplicates: {DUPLICATE_COUNT} concurrent copies of each webhook": partial(
            _prepare_duplicates, "razorpay"
        ),
        f"Duplicates: {DUPLICATE_COUNT} concurrent copies of each mutation": partial(
            _prepare_duplicates, "external"
        ),
        f"Mixed: {READS_PER_WRITE} reads per capture": _prepare_mixed_load,
    }
    async with open_paystate(run) as paystate:
        for workload, prepare_batch in batch_factories.items():
            trial = LoadTrial(paystate, partial(prepare_batch, paystate))
            with run.record_failure(workload):
                await run.measure({(workload, workloads.PAYSTATE): trial})


async def measure_workers(run: Run) -> None:
    async with open_paystate(run) as one_worker, open_paystate(run, "--workers=2") as two_workers:
        trials = {}
        for name, paystate in {"one worker": one_worker, "two workers": two_workers}.items():
            orders = await paystate.create_paid_orders(READ_ORDER_COUNT)
            for workload, prepare_batch in {
                workloads.WORKERS_CAPTURE: paystate.prepare_captures,
                workloads.WORKERS_WEBHOOK: paystate.prepare_webhooks,
                "Worker count: read one order": partial(paystate.prepare_order_reads, orders),
                "Worker count: one contended order": partial(_prepare_contended_writes, paystate),
            }.items():
                trials[workload, name] = LoadTrial(paystate, prepare_batch)
        await run.measure(trials)


def _build_amendments(paystate: Paystate, order: Order, count: int) -> list[Call]:
    return [paystate.build_amendment(order, next(_amounts)) for _ in range(count)]


async def _create_large_order(paystate: Paystate) -> Order:
    [order] = await paystate.create_orders(1)
    await execute_calls(paystate.port, _build_amendments(paystate, order, LARGE_EVENT_COUNT - 1))
    return order


async def _prepare_large_order_reads(paystate: Paystate, count: int) -> Batch:
    order = await _create_large_order(paystate)
    call = paystate.build_call(
        ORDER_QUERY, lambda node: len(node["events"]) == LARGE_EVENT_COUNT, id=order.id
    )
    return Batch([call] * count)


async def _prepare_large_order_writes(paystate: Paystate, count: int) -> Batch:
    return await _prepare_contended_writes(paystate, count, await _create_large_order(paystate))


async def _prepare_contended_writes(paystate: Paystate, count: int, order: Order | None = None) -> Batch:
    order = order or (await paystate.create_orders(1))[0]
    count_events = partial(
        paystate.database.fetchval, "select count(*) from events where order_id = $1", order.id
    )
    initial_count = await count_events()

    async def verify_event_count(_payloads: list[Any]) -> None:
        expect_equal(await count_events(), initial_count + count, "event count of the contended order")

    return Batch(_build_amendments(paystate, order, count), verify_event_count)


async def _prepare_duplicates(gateway: str, paystate: Paystate, count: int) -> Batch:
    orders = await paystate.create_unpaid_orders(count // DUPLICATE_COUNT, gateway)
    build_capture = build_capture_webhook if gateway == "razorpay" else paystate.build_capture

    async def verify_applied_once(payloads: list[Any]) -> None:
        applied_count = sum(payload["outcome"] == "APPLIED" for payload in payloads)
        expect_equal(applied_count, len(orders), "APPLIED outcome count")
        await paystate.verify_paid(orders)

    captures = [build_capture(order, ("APPLIED", "DUPLICATE")) for order in orders]
    return Batch([call for call in captures for _ in range(DUPLICATE_COUNT)], verify_applied_once)


async def _prepare_mixed_load(paystate: Paystate, count: int) -> Batch:
    writes = await paystate.prepare_captures(count // (READS_PER_WRITE + 1))
    orders = await paystate.create_paid_orders(READ_ORDER_COUNT)
    reads = await paystate.prepare_order_reads(orders, count - len(writes.calls))
    calls = writes.calls + reads.calls
    Random(0).shuffle(calls)
    return Batch(calls, writes.verify)
