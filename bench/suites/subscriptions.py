"""Measures subscriptions: update latency, the cost of idle checkouts, and fan-out."""

from functools import partial
from statistics import median

from bench import workloads
from bench.load.calls import expect_equal
from bench.load.http import connect_clients, validate_responses
from bench.load.subscribers import Subscription, connect_subscribers
from bench.report.result import Sample
from bench.run import Run
from bench.targets.base import AMOUNT, Order
from bench.targets.baseline import open_baseline
from bench.targets.common_api import CommonApiTarget
from bench.targets.paystate import Paystate, open_paystate_versions
from bench.trials import compute_percentiles, measure_block
from bench.usage import get_resident_bytes

CHECKOUT_UPDATES = "subscription { checkoutUpdates { id status version canPay payment { status } } }"
CAPTURES_PER_SECOND = 100
CHANGES_PER_SECOND = 5


async def measure_update_latency(run: Run) -> None:
    async with open_paystate_versions(run) as versions:
        await run.measure(
            {
                (workloads.UPDATE_LATENCY, name): partial(_run_latency_trial, paystate)
                for name, paystate in versions.items()
            }
        )


async def measure_idle_checkouts(run: Run) -> None:
    async with open_paystate_versions(run) as versions:
        trials = {}
        for name, paystate in versions.items():
            subscriptions = _build_subscriptions(
                await paystate.create_unpaid_orders(run.options.idle_checkouts)
            )
            paystate.server.stop()
            trials[workloads.IDLE_CHECKOUTS, name] = partial(_run_idle_trial, run, paystate, subscriptions)
        await run.measure(trials, warm_up=False)


async def measure_fan_out(run: Run) -> None:
    async with open_paystate_versions(run) as versions, open_baseline(run) as baseline:
        orders = {name: await paystate.create_orders(1) for name, paystate in versions.items()}
        orders[workloads.BASELINE] = await baseline.create_unpaid_orders(1)
        await run.measure(
            {
                (workloads.FAN_OUT, name): partial(
                    _run_fan_out_trial, target, *orders[name], run.options.subscribers
                )
                for name, target in (versions | {workloads.BASELINE: baseline}).items()
            }
        )


def _build_subscriptions(orders: list[Order]) -> list[Subscription]:
    return [Subscription(order.checkout_token, CHECKOUT_UPDATES, {}) for order in orders]


async def _run_latency_trial(paystate: Paystate, seconds: float) -> Sample:
    orders = await paystate.create_unpaid_orders(max(round(CAPTURES_PER_SECOND * seconds), 20))
    calls, responses = list(map(paystate.build_capture, orders)), []
    async with (
        connect_subscribers(paystate.port, _build_subscriptions(orders)) as subscribers,
        connect_clients(paystate.port, 1) as client,
    ):
        await paystate.prepare_round()
        with measure_block(len(calls), paystate.pid, paystate.cluster.pid) as sample:
            for call, subscriber in zip(calls, subscribers, strict=True):
                responses += await client.send_calls([call])
                await subscriber.wait_for_frames(1)
    validate_responses(calls, responses)
    latencies = []
    for order, subscriber, response in zip(orders, subscribers, responses, strict=True):
        updates = [frame.decode_root_field() for frame in subscriber.frames]
        states = [(update["id"], update["status"]) for update in updates]
        expect_equal(states, [(order.id, "PAID")], "checkout updates")
        latencies.append(subscriber.frames[0].received_at - response.sent_at)
    await paystate.verify_paid(orders)
    round_trip_seconds = median(response.latency for response in responses)
    return sample | compute_percentiles(latencies) | {"round_trip_ms": round_trip_seconds * 1e3}


async def _run_idle_trial(
    run: Run, paystate: Paystate, subscriptions: list[Subscription], seconds: float
) -> Sample:
    # The server runs only during its trial. A reused process would reuse memory that it has already
    # allocated, and another running server would add to the cluster-wide statement count.
    with paystate.server:
        await _run_latency_trial(paystate, 0)
        initial_bytes = get_resident_bytes(paystate.pid)
        async with connect_subscribers(paystate.port, subscriptions) as subscribers:
            await paystate.prepare_round()
            added_bytes = get_resident_bytes(paystate.pid) - initial_bytes
            statement_count = await run.cluster.count_statements(run.options.idle_seconds)
            sample = await _run_latency_trial(paystate, seconds)
            frame_count = sum(len(subscriber.frames) for subscriber in subscribers)
            expect_equal(frame_count, 0, "frames sent to idle checkouts")
    return sample | {
        "kib_per_checkout": added_bytes / 1024 / len(subscriptions),
        "statements_per_checkout": statement_count / len(subscriptions),
    }


async def _run_fan_out_trial(
    target: CommonApiTarget, order: Order, subscriber_count: int, seconds: float
) -> Sample:
    """Send each change after all subscribers have received the previous one, which prevents coalescing."""
    amounts = [AMOUNT + step for step in range(max(round(CHANGES_PER_SECOND * seconds), 2), 0, -1)]
    calls, responses = [target.build_amendment(order, amount) for amount in amounts], []
    async with (
        connect_subscribers(
            target.port, [target.build_subscription(order)] * subscriber_count
        ) as subscribers,
        connect_clients(target.port, 1) as client,
    ):
        await target.prepare_round()
        with measure_block(len(calls) * subscriber_count, target.pid, target.cluster.pid) as sample:
            for call in calls:
                responses += await client.send_calls([call])
                for subscriber in subscribers:
                    await subscriber.wait_for_frames(len(responses))
    validate_responses(calls, responses)
    latencies = []
    for subscriber in subscribers:
        received_amounts = [frame.decode_root_field()["order"]["amount"] for frame in subscriber.frames]
        expect_equal(received_amounts, amounts, "received amounts")
        pairs = zip(subscriber.frames, responses, strict=True)
        latencies += [frame.received_at - response.sent_at for frame, response in pairs]
    return sample | compute_percentiles(latencies)
