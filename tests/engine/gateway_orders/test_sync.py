from tests.support.api_client import get_user_error
from tests.support.gateway_driver import (
    DAY,
    HOUR,
    advance_clock,
    parametrize_gateways,
)


@parametrize_gateways("razorpay")
async def test_leased_gateway_order_is_not_synced_until_lease_expires(
    driver, gateway, connection, monkeypatch
):
    monkeypatch.setattr("paystate.engine.gateway_orders.sync.SYNC_WAIT_SECONDS", 0.1)
    payment, _ = await driver.create_paid()
    await connection.execute("update gateway_orders set leased_until = now() + interval '1 minute'")
    gateway.requests.clear()
    assert (await driver.api.create_refund(payment, 100))["refund"]["status"] == "REQUESTED"
    assert gateway.requests == []
    await connection.execute("update gateway_orders set leased_until = now()")
    await advance_clock(driver.api, 0)
    assert gateway.state.refunded == 100


@parametrize_gateways("razorpay")
async def test_failure_to_apply_response_opens_anomaly_until_retry_succeeds(driver, gateway, monkeypatch):
    payment = await driver.start()
    gateway.pay(payment["gatewayOrderId"])
    with monkeypatch.context() as patch:
        patch.setattr("paystate.domain.gateway_orders.sync.ingest_reports", None)
        await advance_clock(driver.api, 16)
    assert await driver.get_anomaly_kinds(payment) == ["GATEWAY_CALL_FAILED"]
    await advance_clock(driver.api, 31)
    assert ((await driver.get_statuses(payment))[0], await driver.get_anomaly_kinds(payment)) == ("PAID", [])


@parametrize_gateways("razorpay")
async def test_gateway_outage_opens_anomaly_and_refund_is_sent_after_recovery(driver, gateway):
    (payment, _), unpaid = await driver.create_paid(), await driver.start()
    gateway.inject_error(times=1000)
    assert (
        get_user_error(await driver.api.mutate("paymentCheck", paymentId=unpaid["id"]))[0]
        == "GATEWAY_UNAVAILABLE"
    )
    assert (await driver.api.create_refund(payment, 100))["refund"]["status"] == "REQUESTED"
    await advance_clock(driver.api, DAY)
    assert (await driver.get_statuses(unpaid))[0] == "PENDING_PAYMENT"
    for _ in range(6):
        await advance_clock(driver.api, HOUR)
    assert await driver.get_anomaly_kinds(payment) == ["GATEWAY_CALL_FAILED"]
    assert ((await driver.get_statuses(unpaid))[0], await driver.get_anomaly_kinds(unpaid)) == ("EXPIRED", [])
    gateway.clear_faults()
    await advance_clock(driver.api, HOUR + 1)
    assert (await driver.get_anomaly_kinds(payment), gateway.state.refunded) == ([], 100)


@parametrize_gateways("razorpay")
async def test_unknown_attached_gateway_order_id_opens_anomaly(driver):
    order = await driver.create_order()
    fields = {"orderId": order["id"], "gateway": "razorpay", "gatewayOrderId": "order_typo"}
    payment = (await driver.api.mutate("paymentAttach", **fields))["payment"]
    assert (
        get_user_error(await driver.api.mutate("paymentCheck", paymentId=payment["id"]))[0]
        == "GATEWAY_REJECTED"
    )
    assert await driver.get_anomaly_kinds(payment) == ["GATEWAY_CALL_FAILED"]


@parametrize_gateways("stripe")
async def test_observe_only_account_sends_only_get_requests(open_driver, gateway):
    driver = await open_driver(observe_only="true")
    api, order, gateway_order_id = driver.api, await driver.create_order(), gateway.open_order(10_000)
    started = await api.mutate("paymentStart", orderId=order["id"], gateway="stripe")
    assert get_user_error(started) == ("GATEWAY_UNSUPPORTED", "gateway")
    await api.mutate("paymentAttach", orderId=order["id"], gateway="stripe", gatewayOrderId=gateway_order_id)
    gateway_payment_id = gateway.authorize(gateway_order_id)
    await advance_clock(api, 16)
    await api.mutate("orderCancel", orderId=order["id"])
    gateway.pay(gateway_order_id, gateway_payment_id)
    await advance_clock(api, HOUR)
    assert await driver.get_statuses({"order": order}) == ("CANCELLED", ["CAPTURED"], ["REQUESTED"])
    assert await driver.get_anomaly_kinds({"order": order}) == ["REFUND_OWED"]
    assert not [request for request in gateway.requests if not request.startswith("GET")]
