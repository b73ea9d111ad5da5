"""Offers, customer fees, incomplete webhooks and attached ids at Razorpay, through the API."""

import json

import pytest

from tests.support.api_client import get_user_error
from tests.support.gateway_driver import advance_clock, parametrize_gateways

pytestmark = parametrize_gateways("razorpay")

WEBHOOK_ONLY = {"key_id": None, "key_secret": None}
parametrize_adjustments = pytest.mark.parametrize(
    ("details", "expected_amounts"),
    [({"discount": 1000}, (9000, 1000, 0, 9000)), ({"surcharge": 236}, (10_236, 0, 236, 10_236))],
    ids=["offer", "customer_fee"],
)


async def get_state(driver, payment):
    """Return the order's status, its payment's amounts, and the kinds of its open and closed anomalies."""
    amounts = "amountCaptured amountDiscount amountSurcharge amountRefundable"
    select = f"status payments {{ {amounts} }} anomalies {{ kind }}"
    order = await driver.api.get_order(payment["order"]["id"], select)
    [payment_amounts] = order["payments"]
    kinds = [anomaly["kind"] for anomaly in order["anomalies"] if anomaly["kind"] != "STALE_REPORT"]
    return order["status"], tuple(payment_amounts.values()), kinds


async def attach_id(driver, gateway_id):
    order = await driver.create_order()
    return await driver.api.mutate(
        "paymentAttach", orderId=order["id"], gateway="razorpay", gatewayOrderId=gateway_id
    )


@parametrize_adjustments
async def test_automatic_capture_with_offer_or_fee_pays_order(driver, gateway, details, expected_amounts):
    for source in ("all webhooks", "payment.captured", "poll", "reconciliation"):
        payment = await driver.start()
        gateway.pay(payment["gatewayOrderId"], **details)
        webhooks = gateway.drain_webhooks()
        if source == "reconciliation":
            await driver.reconcile()
            await advance_clock(driver.api, 0)
        elif source == "poll":
            await advance_clock(driver.api, 16)
        else:
            await driver.deliver(webhooks if source == "all webhooks" else webhooks[1:2])
        assert await get_state(driver, payment) == ("PAID", expected_amounts, []), source
    gateway.completes_refunds_immediately = True
    await driver.api.create_refund(payment, expected_amounts[0])
    await driver.deliver()
    assert await driver.get_statuses(payment) == ("REFUNDED", ["REFUNDED"], ["SUCCEEDED"])


@parametrize_adjustments
async def test_manual_capture_with_offer_or_fee_pays_order(driver, gateway, details, expected_amounts):
    for gateway.requires_authorized_amount in (False, True):
        payment = await driver.start(captureMode="MANUAL")
        gateway.authorize(payment["gatewayOrderId"], **details)
        await driver.deliver()
        assert (await driver.get_statuses(payment))[0] == "AUTHORIZED"
        assert (await driver.api.mutate("paymentCapture", paymentId=payment["id"]))["userErrors"] == []
        assert await get_state(driver, payment) == ("PAID", expected_amounts, [])
        await driver.deliver()
        assert await get_state(driver, payment) == ("PAID", expected_amounts, [])
    # Only the discounted capture that requires the authorized amount needs a second request.
    capture_count = sum(request.endswith("/capture") for request in gateway.requests)
    assert capture_count == (3 if "discount" in details else 2)


@parametrize_adjustments
async def test_order_paid_explains_amount_without_api_keys(open_driver, gateway, details, expected_amounts):
    driver = await open_driver(**WEBHOOK_ONLY)
    for step in (1, -1):
        payment = (await attach_id(driver, gateway.open_order(10_000)))["payment"]
        gateway.pay(payment["gatewayOrderId"], **details)
        await driver.deliver(gateway.drain_webhooks()[::step])
        assert (await get_state(driver, payment))[:2] == ("PAID", expected_amounts)
        assert await driver.get_anomaly_kinds(payment) == []
    assert gateway.requests == []


async def test_short_payment_without_offer_is_held(driver, gateway):
    payment = await driver.start()
    gateway.pay(payment["gatewayOrderId"], amount=9000)
    await driver.deliver()
    assert await get_state(driver, payment) == ("PAYMENT_PENDING", (9000, 0, 0, 9000), ["AMOUNT_MISMATCH"])


@pytest.mark.parametrize("account", [{}, WEBHOOK_ONLY], ids=["api_keys", "webhook_only"])
async def test_refund_without_status_is_applied(open_driver, gateway, account):
    driver = await open_driver(**account)
    payment = (await attach_id(driver, gateway.open_order(10_000)))["payment"]
    gateway.create_dashboard_refund(gateway.pay(payment["gatewayOrderId"]), 3000)
    event = json.loads(gateway.outbox.pop().body)
    del event["payload"]["refund"]["entity"]["status"]
    await driver.deliver([*gateway.drain_webhooks(), gateway.sign(json.dumps(event).encode())])
    assert (await driver.get_statuses(payment))[2] == ["PENDING"]
    assert (await get_state(driver, payment))[1:] == ((10_000, 0, 0, 7000), [])


async def test_refund_with_lost_webhooks_is_found_by_next_refund(driver, gateway):
    payment, payment_id = await driver.create_paid()
    gateway.completes_refunds_immediately = True
    for amount in (7000, 3000):
        gateway.create_dashboard_refund(payment_id, amount)
    await driver.deliver(gateway.drain_webhooks()[1:])
    assert await driver.get_statuses(payment) == ("REFUNDED", ["REFUNDED"], ["SUCCEEDED", "SUCCEEDED"])


async def test_missing_refund_is_flagged_until_its_webhook_without_api_keys(open_driver, gateway):
    driver = await open_driver(**WEBHOOK_ONLY)
    payment = (await attach_id(driver, gateway.open_order(10_000)))["payment"]
    payment_id = gateway.pay(payment["gatewayOrderId"])
    for amount in (3000, 5000):
        gateway.create_dashboard_refund(payment_id, amount)
    await driver.deliver([gateway.outbox.pop()])
    assert await driver.get_anomaly_kinds(payment) == ["UNMATCHED_REPORT"]
    await driver.deliver()
    assert await driver.get_anomaly_kinds(payment) == []


async def test_attached_payment_id_resolves_to_its_order(driver, gateway):
    order_id = gateway.open_order(10_000)
    payment = (await attach_id(driver, gateway.pay(order_id)))["payment"]
    await driver.deliver()
    assert (payment["gatewayOrderId"], (await driver.get_statuses(payment))[0]) == (order_id, "PAID")


async def test_attached_payment_id_is_refused_without_api_keys(open_driver, gateway):
    payload = await attach_id(await open_driver(**WEBHOOK_ONLY), "pay_1")
    assert get_user_error(payload) == ("INVALID_INPUT", "gatewayOrderId")
    assert "'pay_1' is a payment id" in payload["userErrors"][0]["message"]
