"""Cashfree's offers, automatic refunds, limits and lifetimes, end to end."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api_client import get_user_error
from tests.support.gateway_driver import DAY, HOUR, advance_clock, parametrize_gateways

pytestmark = parametrize_gateways("cashfree")


async def get_amounts(driver, payment):
    select = "payments { amountCaptured amountDiscount amountSurcharge }"
    [amounts] = (await driver.api.get_order(payment["order"]["id"], select))["payments"]
    return tuple(amounts.values())


async def test_cancel_refunds_discounted_amount(driver, gateway):
    gateway.completes_refunds_immediately = True
    payment = await driver.start()
    gateway.pay(payment["gatewayOrderId"], discount=1000)
    await driver.deliver()
    assert (await driver.get_statuses(payment))[0] == "PAID"
    assert await get_amounts(driver, payment) == (9000, 1000, 0)
    await driver.api.mutate("orderCancel", orderId=payment["order"]["id"])
    await advance_clock(driver.api, 60)
    assert (gateway.state.refunded, await driver.get_net_amount(payment)) == (9000, 0)
    assert await driver.get_anomaly_kinds(payment) == []


async def test_gateway_refund_includes_surcharge(driver, gateway):
    payment = await driver.start()
    gateway_payment_id = gateway.pay(payment["gatewayOrderId"], surcharge=236)
    gateway.settle_refund(gateway.create_dashboard_refund(gateway_payment_id, 10_236))
    await driver.deliver()
    assert await driver.get_statuses(payment) == ("REFUNDED", ["REFUNDED"], ["SUCCEEDED"])
    assert await get_amounts(driver, payment) == (10_236, 0, 236)
    assert await driver.get_anomaly_kinds(payment) == []


@pytest.mark.parametrize(
    ("details", "expected"), [({"discount": 1000}, (9000, 1000, 0)), ({"surcharge": 236}, (10_236, 0, 236))]
)
async def test_manual_capture_takes_charged_amount(driver, gateway, details, expected):
    payment = await driver.start(captureMode="MANUAL")
    gateway.authorize(payment["gatewayOrderId"], **details)
    await driver.deliver()
    await driver.api.mutate("paymentCapture", paymentId=payment["id"])
    assert (await get_amounts(driver, payment), gateway.state.captured) == (expected, expected[0])
    assert ((await driver.get_statuses(payment))[0], await driver.get_anomaly_kinds(payment)) == ("PAID", [])


async def test_automatic_refund_of_failed_payment_is_ignored(driver, gateway):
    payment = await driver.start()
    gateway.create_automatic_refund(gateway.decline_payment(payment["gatewayOrderId"]), None)
    await driver.deliver(gateway.drain_webhooks()[::-1])
    for seconds in (1, 60, HOUR):
        await advance_clock(driver.api, seconds)
    assert (await driver.get_statuses(payment))[1:] == (["FAILED"], [])
    assert await driver.get_anomaly_kinds(payment) == []


@pytest.mark.parametrize("reason", ["Refunded for dispute", None])
async def test_automatic_refund_after_lost_dispute_is_deducted_once(driver, gateway, reason):
    payment, gateway_payment_id = await driver.create_paid()
    gateway.resolve_dispute(gateway.open_dispute(gateway_payment_id), "LOST")
    gateway.create_automatic_refund(gateway_payment_id, reason)
    await driver.deliver()
    await driver.api.mutate("paymentCheck", paymentId=payment["id"])
    await driver.reconcile()
    assert "RECONCILIATION_MISMATCH" not in await driver.get_anomaly_kinds(payment)
    status, _, refund_statuses = await driver.get_statuses(payment)
    assert (status, refund_statuses, await driver.get_net_amount(payment)) == ("DISPUTE_LOST", [], 0)


async def test_automatic_refund_settles_duplicate_payment(driver, gateway):
    payment, _ = await driver.create_paid()
    gateway.create_automatic_refund(gateway.pay(payment["gatewayOrderId"]), "Multiple payments")
    await driver.deliver()
    assert (await driver.get_statuses(payment))[:2] == ("PAID", ["CAPTURED", "REFUNDED"])
    assert await driver.get_net_amount(payment) == 10_000


async def test_part_payment_request_has_amount_description_and_parsed_phone(driver, gateway):
    customer = {"name": "Asha Rao", "phone": "\u202a+91 90000 12345\u202c"}
    order = await driver.api.create_order(10_000, customer=customer, description="Green tea")
    payment = await driver.api.start_payment(order, "cashfree", amount=4000)
    body = gateway.state.orders[payment["gatewayOrderId"]].request_body
    details = body["customer_details"]
    assert (body["order_amount"], body["order_note"]) == (40, "Green tea")
    assert (details["customer_name"], details["customer_phone"]) == ("Asha Rao", "9000012345")


async def test_refund_not_allowed_fails_and_releases_amount(driver, gateway):
    payment, gateway_payment_id = await driver.create_paid()
    gateway.state.payments[gateway_payment_id].created_at -= timedelta(days=200)
    payload = await driver.api.create_refund(payment, 10_000)
    refund = payload["refund"]
    assert get_user_error(payload) == ("GATEWAY_REJECTED", None)
    assert (refund["status"], refund["payment"]["amountRefundable"]) == ("FAILED", 10_000)


@pytest.mark.parametrize("force", [False, True])
async def test_expired_gateway_order_is_replaced(driver, gateway, force):
    first = await driver.start(expiresAt=(datetime.now(UTC) + timedelta(days=60)).isoformat())
    await advance_clock(driver.api, 29 * DAY + HOUR)
    gateway.state.orders[first["gatewayOrderId"]].expires_at = gateway.get_time()
    second = await driver.api.start_payment(first["order"], "cashfree", force=force)
    assert second["gatewayOrderId"] != first["gatewayOrderId"]
    gateway.pay(second["gatewayOrderId"])
    await driver.deliver()
    assert (await driver.get_statuses(second))[0] == "PAID"


async def test_rate_limited_refund_list_keeps_capture_and_blocks_no_checkout(driver, gateway):
    payment = await driver.start()
    gateway.pay(payment["gatewayOrderId"])
    gateway.inject_rate_limit(on="/refunds", retry_after=50)
    await driver.api.mutate("paymentCheck", paymentId=payment["id"])
    assert gateway.requests[-1].endswith("/refunds")
    assert (await driver.get_statuses(payment))[0] == "PAID"
    assert (await driver.start())["gatewayOrderId"] in gateway.state.orders


async def test_refund_is_sent_despite_404_lists_and_array_response(driver, gateway):
    gateway.returns_404_for_empty_list = gateway.returns_refund_in_array = True
    gateway.completes_refunds_immediately = True
    payment, _ = await driver.create_paid()
    refund = (await driver.api.create_refund(payment, 3000))["refund"]
    assert (refund["status"], gateway.state.refunded) == ("SUCCEEDED", 3000)


async def test_attach_accepts_only_order_id(driver, gateway):
    gateway_order_id = gateway.open_order(10_000)
    gateway_payment_id = gateway.pay(gateway_order_id)
    arguments = {"orderId": (await driver.create_order())["id"], "gateway": "cashfree"}
    refused = await driver.api.mutate("paymentAttach", gatewayOrderId=gateway_payment_id, **arguments)
    assert refused["outcome"] == "REFUSED"
    assert "Pass the order_id" in refused["userErrors"][0]["message"]
    payload = await driver.api.mutate("paymentAttach", gatewayOrderId=gateway_order_id, **arguments)
    await advance_clock(driver.api, 0)
    assert (await driver.get_statuses(payload["payment"]))[0] == "PAID"


async def test_gateway_order_expires_with_order(driver, gateway):
    expires_at = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=3)
    payment = await driver.start(expiresAt=expires_at.isoformat())
    body = gateway.state.orders[payment["gatewayOrderId"]].request_body
    assert datetime.fromisoformat(body["order_expiry_time"]) == expires_at


async def test_payment_without_webhook_before_hold_ends_is_kept(driver, gateway):
    hold_until = datetime.now(UTC) + timedelta(minutes=5)
    payment = await driver.start(holdUntil=hold_until.isoformat(), latePayment="REFUND")
    await advance_clock(driver.api, 250)
    gateway.pay(payment["gatewayOrderId"])
    await advance_clock(driver.api, 55)
    assert await driver.get_statuses(payment) == ("PAID", ["CAPTURED"], [])
    assert await driver.count_events(payment, "order.hold_released") == 0
