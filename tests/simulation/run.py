"""The phases of a run: load with fault injection, recovery, and the invariant checks."""

import asyncio
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime

from tests.simulation.actors import run_scenario
from tests.simulation.database import open_connection
from tests.simulation.environment import Environment
from tests.simulation.faults import HOUR, FaultSchedule
from tests.simulation.invariants import check_database, check_database_logs, check_server_logs, run_verify
from tests.simulation.tasks import LivenessError, wait_until

MAX_CONCURRENT_ORDERS = 200
GATEWAY_WEIGHTS = 8, 44, 48
"""In the order of `Environment.gateways`: with API keys, webhook-only, external."""
PARTNER_PROBABILITY = 0.15
"""The probability that the partner owns an external order."""

COUNT_PENDING_WORK = """
select (select count(*) from orders where due_at is not null and not was_paid) as orders,
    (select count(*) from gateway_orders where next_check_at is not null) as polls,
    (select count(*) from refunds where status = 'PENDING') as refunds,
    (select count(*) from webhooks where retry_at is not null) as webhooks,
    (select count(*) from deliveries where status = 'PENDING') as deliveries,
    (select count(*) from reconciliations where gateway = $1 and reconciled_until < $2) as reconciliations
"""


async def run_simulation(seed, directory, order_count, kill_count, bug, log):
    """Run all phases, and return the Environment with its counts and violations."""
    environment = Environment(seed, directory)
    async with AsyncExitStack() as stack:
        await environment.start(stack, bug)
        log("Started two servers.")
        await _generate_load(
            environment, order_count, FaultSchedule(environment, order_count, kill_count), log
        )
        log("Fault injection has ended.")
        async with open_connection(environment.database.url) as connection:
            try:
                await _wait_for_recovery(environment, connection)
                await _wait_for_subscribers(environment, connection)
            except LivenessError as error:
                environment.record_violation("recovery", str(error))
            log("Checking invariants.")
            await environment.subscriber_tasks.aclose()
            await asyncio.gather(check_database(environment, connection), run_verify(environment))
        check_server_logs(environment)
        check_database_logs(environment)
        environment.counts["commits interrupted"] = environment.proxy.interrupted_commit_count
    return environment


async def _generate_load(environment, order_count, faults, log):
    # A short run has lower concurrency, so that orders are still in flight at each fault.
    semaphore = asyncio.Semaphore(min(MAX_CONCURRENT_ORDERS, order_count // 10 + 1))
    rng, counts = environment.create_rng("orders"), environment.counts
    environment.faults_enabled = True
    for index in range(order_count):
        await faults.start_due_faults(index)
        await semaphore.acquire()
        [gateway] = rng.choices(environment.gateways, GATEWAY_WEIGHTS)
        is_partner_order = gateway is environment.external_gateway and rng.random() < PARTNER_PROBABILITY
        owner = "partner" if is_partner_order else "backend"
        scenario = environment.add_scenario(f"order-{index}", gateway, owner)
        task = environment.scenario_tasks.start_task(run_scenario(scenario))
        task.add_done_callback(lambda _: semaphore.release())
        counts.update(["orders", f"orders on {gateway.name}"])
        if index and index % 5_000 == 0:
            log(
                f"{index:,} orders, {counts['server kills']} kills, {len(environment.violations)} violations."
            )
    environment.faults_enabled = False
    await environment.scenario_tasks.join()
    await environment.actor_tasks.join()
    environment.proxy.commit_faults.clear()


async def _wait_for_recovery(environment, connection):
    """Only advance the clock, so that Paystate must recover through its own polls and reconciliation."""
    started_at, pending_work, advanced_at = datetime.now(UTC), None, 0

    async def is_recovered():
        nonlocal pending_work, advanced_at
        await environment.actor_tasks.join()
        counts = await connection.fetchrow(COUNT_PENDING_WORK, environment.api_gateway.name, started_at)
        previous_work, pending_work = pending_work, {name: count for name, count in counts.items() if count}
        # Advance only when progress has stopped. Otherwise a delivery could exhaust its retry period.
        if pending_work and pending_work == previous_work and time.monotonic() > advanced_at + 0.5:
            await environment.advance_clock(HOUR)
            advanced_at = time.monotonic()
        return not pending_work and not environment.actor_tasks.tasks

    await asyncio.sleep(1)  # Gateway lists filter by whole seconds.
    await environment.advance_clock(25 * HOUR)
    try:
        await wait_until(is_recovered, "background work to finish", 0.2, environment.timeout_seconds)
    except LivenessError as error:
        raise LivenessError(f"{error}; pending: {pending_work}") from None


async def _wait_for_subscribers(environment, connection):
    for scenario in environment.scenarios.values():
        for subscriber in scenario.order_subscribers:
            if not subscriber.task.done():
                await subscriber.wait_for_latest_version()
    sql = "select count(*) from events where $1 in ('backend', owner)"
    for subscriber in environment.feed_subscribers:
        expected_count = await connection.fetchval(sql, subscriber.owner)
        await wait_until(
            lambda subscriber=subscriber, count=expected_count: subscriber.event_count >= count,
            subscriber.name,
            timeout_seconds=environment.timeout_seconds,
        )
