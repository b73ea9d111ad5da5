from tests.support.gateway_driver import (
    advance_clock,
    parametrize_gateways,
)


@parametrize_gateways("razorpay")
async def test_failed_webhook_is_retried_and_unmatched_report_stops_retrying(driver, gateway, connection):
    payment = await driver.start()
    gateway.pay(payment["gatewayOrderId"])
    adapter = driver.api.server.app.services.gateways["razorpay"]
    adapter.parse_webhook = None
    await driver.deliver(gateway.drain_webhooks()[-1:])
    assert await connection.fetchval("select open from anomalies where kind = 'WEBHOOK_FAILED'")
    del adapter.parse_webhook
    await advance_clock(driver.api, 5)
    assert await driver.get_statuses(payment) == ("PAID", ["CAPTURED"], [])
    assert await connection.fetchval("select open from anomalies where kind = 'WEBHOOK_FAILED'") is False

    gateway.decline_payment(gateway.open_order(500))
    await driver.deliver()
    for _ in range(4):
        await advance_clock(driver.api, 601)
    assert tuple(await connection.fetchrow("select attempt_count, due_at from parked_reports")) == (3, None)
    assert await connection.fetchval("select count(*) from anomalies where kind = 'UNMATCHED_REPORT'") == 1
