from datetime import UTC, datetime, time, timedelta

from paystate.gateways.base import call_once
from tests.support.gateway_driver import DAY, advance_clock, simulate_payment


async def capture_payment(api, amount):
    payment = await api.start_payment(await api.create_order(amount=amount), gateway="sandbox")
    await simulate_payment(api, payment["id"], "CAPTURED")
    return payment


async def list_payouts(sandbox):
    now = datetime.now(UTC)
    listing = sandbox.list_settlements(now - timedelta(1), now + timedelta(30), call_once)
    return sorted([payout async for payout in listing], key=lambda payout: payout.created_at)


async def test_sandbox_pays_out_daily_and_carries_negative_balance(open_api):
    api = await open_api(sandbox=True)
    sandbox = api.server.app.services.gateways["sandbox"]
    await advance_clock(api, DAY + 60 - int(datetime.now(UTC).timestamp()) % DAY)
    payment = await capture_payment(api, 100_000)
    assert await list_payouts(sandbox) == []
    await advance_clock(api, DAY)
    await api.mutate("refundCreate", paymentId=payment["id"], amount=10_000, idempotencyKey="refund")
    await advance_clock(api, DAY)
    await capture_payment(api, 50_000)
    await advance_clock(api, DAY)

    first, second = await list_payouts(sandbox)

    assert (first.net, second.net) == (97_640, 38_820)
    assert (first.created_at.time(), second.created_at - first.created_at) == (time(), timedelta(2))
    assert await sandbox.fetch_settlement(second.gateway_settlement_id, call_once) == second
    lines = [line async for page in sandbox.list_settlement_lines(second, call_once) for line in page]
    amounts = sorted((line.gross, line.fee, line.fee_tax) for line in lines)
    assert amounts == [(-10_000, 0, 0), (50_000, 1000, 180)]

    await capture_payment(api, 1000)
    assert [payout.net for payout in await sandbox.settle()] == [977]
    assert await sandbox.settle() == []
