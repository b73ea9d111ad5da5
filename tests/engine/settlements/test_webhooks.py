from tests.support.engine_driver import audit_database
from tests.support.gateway_driver import advance_clock


async def test_payout_webhook_is_acknowledged_and_its_fetch_is_retried(driver, gateway, database_url):
    payment, _ = await driver.create_paid()
    payout = gateway.settle()
    document = "query ($id: ID!) { payment(id: $id) { fee feeTax settlement { gatewaySettlementId net } } }"

    gateway.inject_error(times=4)
    await driver.deliver()
    assert (await driver.api.query(document, id=payment["id"]))["payment"]["settlement"] is None
    await advance_clock(driver.api, 61)

    settlement = {"gatewaySettlementId": str(payout.id), "net": 9_764}
    expected = {"fee": 200, "feeTax": 36, "settlement": settlement}
    assert await driver.api.query(document, id=payment["id"]) == {"payment": expected}
    assert await audit_database(database_url) == []
