import asyncio
from datetime import timedelta

from paystate.domain.orders.timeouts import apply_timeouts
from tests.support.gateway_driver import (
    DAY,
    advance_clock,
    build_account_settings,
    get_statuses,
    parametrize_gateways,
    simulate_payment,
)
from tests.support.waiting import wait_until_async


@parametrize_gateways("razorpay")
async def test_hanging_gateway_does_not_block_other_jobs_and_shutdown_releases_its_lease(
    open_api, gateway, connection, monkeypatch
):
    monkeypatch.setattr("paystate.engine.core.tasks._GRACE_SECONDS", 0)
    api = await open_api(sandbox=True, gateways={"razorpay": build_account_settings(gateway)})
    blocked, other = await api.start_payment(gateway="razorpay"), await api.start_payment(gateway="sandbox")
    gateway.pay(blocked["gatewayOrderId"])
    await simulate_payment(api, other["id"], "CAPTURED", webhook=False)
    gateway.inject_hang()
    services = api.server.app.services
    services.clock.offset = timedelta(seconds=16)
    catch_up_task = asyncio.create_task(services.scheduler.catch_up())

    async def is_paid():
        return (await get_statuses(api, other["order"]))[0] == "PAID"

    await wait_until_async(is_paid)
    await wait_until_async(lambda: connection.fetchval("select count(leased_until) from gateway_orders"))
    assert (await get_statuses(api, blocked["order"]))[0] == "PENDING_PAYMENT"
    await asyncio.gather(*(pool.close() for pool in services.scheduler._worker_pools))
    await catch_up_task
    assert (await get_statuses(api, blocked["order"]))[0] == "PAID"


@parametrize_gateways("razorpay")
async def test_due_polls_run_once_across_servers(open_driver, gateway):
    drivers = [await open_driver() for _ in range(2)]
    await asyncio.gather(*(drivers[0].start() for _ in range(20)))
    gateway.requests.clear()
    await advance_clock(drivers[0].api, 16)
    await advance_clock(drivers[1].api, 0)
    assert len(gateway.requests) == len(set(gateway.requests)) == 20


async def test_failing_order_job_is_retried_without_blocking_others(open_api, connection, monkeypatch):
    monkeypatch.setattr("paystate.engine.scheduler.service._ORDER_CONCURRENCY", 1)
    api = await open_api(sandbox=True)
    failing, *others = [await api.create_order() for _ in range(3)]

    def fail_for_one_order(change_set):
        assert change_set.order.id != failing["id"]
        return apply_timeouts(change_set)

    monkeypatch.setattr("paystate.engine.scheduler.service.apply_timeouts", fail_for_one_order)
    await advance_clock(api, DAY + 1)
    statuses = [(await get_statuses(api, order))[0] for order in (failing, *others)]
    assert statuses == ["PENDING_PAYMENT", "EXPIRED", "EXPIRED"]
    monkeypatch.setattr("paystate.engine.scheduler.service.apply_timeouts", apply_timeouts)
    await connection.execute("update job_leases set expires_at = now()")
    await advance_clock(api, 0)
    assert (await get_statuses(api, failing))[0] == "EXPIRED"
