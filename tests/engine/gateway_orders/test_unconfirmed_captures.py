import json

import pytest

from tests.support.gateway_driver import HOUR, advance_clock, parametrize_gateways


@parametrize_gateways("cashfree")
@pytest.mark.parametrize("by_webhook", [True, False])
async def test_authorization_reported_as_capture_is_captured(driver, gateway, by_webhook):
    payment = await driver.start()
    gateway.authorize(payment["gatewayOrderId"])
    await (driver.deliver() if by_webhook else driver.reconcile())
    assert ((await driver.get_statuses(payment))[0], gateway.state.captured) == ("PAID", 0)
    gateway.inject_error(on="authorization")
    await advance_clock(driver.api, 20)
    assert await driver.get_anomaly_kinds(payment) == ["CONFLICTING_REPORT"]
    await advance_clock(driver.api, 60)
    assert (gateway.state.captured, await driver.get_anomaly_kinds(payment)) == (10_000, [])
    gateway.requests.clear()
    await advance_clock(driver.api, HOUR)
    assert gateway.requests == []


@parametrize_gateways("cashfree")
@pytest.mark.parametrize("has_api_keys", [False, True])
async def test_webhook_that_rules_out_authorization_needs_no_operator(open_driver, gateway, has_api_keys):
    driver = await open_driver(**({} if has_api_keys else {"key_id": None, "key_secret": None}))
    for fields, is_captured in (
        ({"payment_message": "00::Approved"}, True),
        ({"payment_group": "net_banking"}, True),
        ({"payment_message": "PRE_AUTH|Approved"}, False),
        ({"payment_message": "NA"}, False),
        ({}, False),
    ):
        order, gateway_order_id = await driver.create_order(), gateway.open_order(10_000)
        await driver.api.mutate(
            "paymentAttach", orderId=order["id"], gateway="cashfree", gatewayOrderId=gateway_order_id
        )
        gateway.authorize(gateway_order_id)
        event = json.loads(gateway.drain_webhooks()[0].body)
        event["data"]["payment"] |= fields
        gateway.inject_error(times=100, on="authorization")
        await driver.deliver([gateway.sign(json.dumps(event).encode())])
        outcome = (await driver.api.mutate("orderFulfill", orderId=order["id"]))["outcome"]
        # With API keys a poll decides, and this gateway holds only an authorization.
        assert outcome == ("APPLIED" if is_captured and not has_api_keys else "REFUSED"), fields
