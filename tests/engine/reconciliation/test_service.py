import asyncio
from datetime import UTC, datetime, timedelta

from tests.support.gateway_driver import DAY, advance_clock, parametrize_gateways
from tests.support.servers import get_error_message


@parametrize_gateways("razorpay")
async def test_daily_reconciliation_runs_on_one_server_and_retries_after_failure(open_driver, gateway):
    drivers = [await open_driver() for _ in range(2)]

    async def count_runs_after(seconds):
        gateway.requests.clear()
        await advance_clock(drivers[0].api, seconds)
        await advance_clock(drivers[1].api, 0)
        return gateway.requests.count("GET /v1/disputes")

    assert [await count_runs_after(seconds) for seconds in (DAY - 600, 600, 600)] == [0, 1, 0]
    gateway.inject_error(times=4)
    assert [await count_runs_after(seconds) for seconds in (DAY, 3601, 3601)] == [0, 1, 0]


@parametrize_gateways("razorpay")
async def test_reconcile_command_applies_updates_and_rejects_ambiguous_date(
    driver, gateway, paystate, database_url
):
    payment, gateway_payment_id = await driver.create_paid()
    gateway.open_dispute(gateway_payment_id)
    env = gateway.build_env() | {"PAYSTATE_DATABASE_URL": database_url}
    today = datetime.now(UTC)

    async def run_command(*options):
        return await asyncio.to_thread(paystate, "reconcile", *options, env=env)

    result = await run_command(
        "--gateway", " Razorpay", "--from", f"{today - timedelta(1):%d %b %Y}", "--to", f"{today:%Y/%m/%d}"
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert "Orders brought up to date: 1. Disagreements: 0." in result.stdout
    assert (await driver.get_statuses(payment))[0] == "DISPUTED"

    gateway.settle()
    result = await run_command("--settlements-from", f"{today - timedelta(1):%Y-%m-%d}")
    assert "Payouts read: 1. Open settlement mismatches: 0." in result.stdout
    assert "may be 2026-03-04 or 2026-04-03" in get_error_message(await run_command("--from", "3/4/2026"))
