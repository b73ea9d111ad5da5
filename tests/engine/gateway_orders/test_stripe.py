"""End-to-end tests of behavior that is specific to Stripe."""

import gzip
import json

import pytest

from paystate.gateways.response_limit import MAX_RESPONSE_BYTES
from tests.support.api_client import get_user_error
from tests.support.gateway_driver import DAY, advance_clock, parametrize_gateways

pytestmark = parametrize_gateways("stripe")


def drain_webhooks_of_type(gateway, event_type):
    return [webhook for webhook in gateway.drain_webhooks() if json.loads(webhook.body)["type"] == event_type]


async def attach_payment(driver, gateway_order_id):
    order = await driver.create_order()
    payload = await driver.api.mutate(
        "paymentAttach", orderId=order["id"], gateway="stripe", gatewayOrderId=gateway_order_id
    )
    await advance_clock(driver.api, 0)
    return payload


@pytest.mark.parametrize(
    ("settlement_currency", "withdrawal_rate", "reinstatement_rate"),
    [(None, None, None), ("GBP", 0.0791, 0.0812)],
)
async def test_lost_dispute_excludes_reinstated_refund(
    driver, gateway, settlement_currency, withdrawal_rate, reinstatement_rate
):
    gateway.completes_refunds_immediately = True
    gateway.settlement_currency, gateway.exchange_rate = settlement_currency, withdrawal_rate
    payment, charge_id = await driver.create_paid()
    gateway.create_dashboard_refund(charge_id, 3000)
    dispute_id = gateway.open_dispute(charge_id, 10_000)
    await driver.deliver()
    gateway.exchange_rate = reinstatement_rate
    gateway.reinstate_funds(dispute_id, 3000)
    gateway.resolve_dispute(dispute_id, "LOST")
    await driver.deliver()
    assert (await driver.get_statuses(payment))[0] == "DISPUTE_LOST"
    assert await driver.get_net_amount(payment) == 0
    assert await driver.get_anomaly_kinds(payment) == []


async def test_refunded_charge_without_refund_list_is_polled(driver, gateway):
    gateway.completes_refunds_immediately = True
    payment, charge_id = await driver.create_paid()
    gateway.create_dashboard_refund(charge_id, 10_000)
    await driver.deliver(drain_webhooks_of_type(gateway, "charge.refunded"))
    assert await driver.get_statuses(payment) == ("REFUNDED", ["REFUNDED"], ["SUCCEEDED"])
    assert await driver.get_anomaly_kinds(payment) == []


async def test_refunded_charge_blocks_fulfillment_without_api_keys(open_driver, gateway):
    driver = await open_driver(key_id=None, key_secret=None)
    gateway.completes_refunds_immediately = True
    intent_id = gateway.open_order(10_000)
    payment = (await attach_payment(driver, intent_id))["payment"]
    gateway.create_dashboard_refund(gateway.pay(intent_id), 10_000)
    webhooks = list(gateway.outbox)
    await driver.deliver(drain_webhooks_of_type(gateway, "charge.refunded"))
    assert len(await driver.get_anomaly_kinds(payment)) == 1
    assert (await driver.api.mutate("orderFulfill", orderId=payment["order"]["id"]))["outcome"] == "REFUSED"
    await driver.deliver(webhooks)
    assert ((await driver.get_statuses(payment))[0], await driver.get_anomaly_kinds(payment)) == (
        "REFUNDED",
        [],
    )


async def test_attached_checkout_session_resolves_to_intent(driver, gateway):
    intent_id = gateway.open_order(10_000)
    gateway.pay(intent_id)
    payment = (await attach_payment(driver, gateway.open_checkout_session(intent_id)))["payment"]
    assert (payment["gatewayOrderId"], (await driver.get_statuses(payment))[0]) == (intent_id, "PAID")


async def test_unconfirmed_checkout_session_is_refused_with_reason(driver, gateway):
    session_id = gateway.open_checkout_session()
    payload = await attach_payment(driver, session_id)
    assert "gatewayOrderId" in str(get_user_error(payload))
    assert f"{session_id} has no PaymentIntent" in payload["userErrors"][0]["message"]


async def test_indian_account_accepts_foreign_card_for_order_without_description(driver, gateway):
    gateway.country = "IN"
    payment = await driver.start()
    gateway.confirm_card(payment["gatewayOrderId"], "US", {"name": "Ann Lee", "address": {"country": "US"}})
    await driver.deliver()
    assert (await driver.get_statuses(payment))[0] == "PAID"


@pytest.mark.parametrize(
    ("action", "by_webhook", "earlier_statuses"),
    [
        ("verify_with_microdeposits", True, []),
        ("display_bank_transfer_instructions", False, []),
        ("boleto_display_details", True, ["FAILED"]),
    ],
)
async def test_delayed_action_is_pending_after_order_expiry(
    driver, gateway, action, by_webhook, earlier_statuses
):
    payment = await driver.start()
    intent_id = payment["gatewayOrderId"]
    if earlier_statuses:
        gateway.decline_payment(intent_id)
    gateway.require_action(intent_id, action)
    if by_webhook:
        await driver.deliver()
    for _ in range(2):
        await advance_clock(driver.api, 2 * DAY)
    assert await driver.get_statuses(payment) == ("PAYMENT_PENDING", [*earlier_statuses, "PENDING"], [])
    assert not gateway.state.orders[intent_id].closed
    gateway.pay(intent_id)
    await driver.deliver()
    assert await driver.get_statuses(payment) == ("PAID", [*earlier_statuses, "CAPTURED"], [])


async def test_expired_voucher_fails_its_own_attempt(driver, gateway):
    payment = await driver.start()
    gateway.decline_payment(payment["gatewayOrderId"])
    gateway.require_action(payment["gatewayOrderId"], "oxxo_display_details")
    await driver.deliver()
    assert (await driver.get_statuses(payment))[1] == ["FAILED", "PENDING"]
    gateway.expire_action(payment["gatewayOrderId"])
    await driver.deliver()
    assert (await driver.get_statuses(payment))[1] == ["FAILED", "FAILED"]


async def test_oversized_response_fails_one_poll(driver, gateway):
    payment = await driver.start()
    intent_id = payment["gatewayOrderId"]
    intent = {"id": intent_id, "status": "succeeded", "amount": 10_000, "currency": "usd"}
    body = gzip.compress(json.dumps(intent).encode() + b" " * MAX_RESPONSE_BYTES, compresslevel=1)
    gateway.inject_response(on="GET", body=body, headers={"content-encoding": "gzip"})
    await advance_clock(driver.api, 20)
    assert f"GET /v1/payment_intents/{intent_id}" in gateway.requests
    assert (await driver.get_statuses(payment))[0] == "PENDING_PAYMENT"
    gateway.pay(intent_id)
    await advance_clock(driver.api, 120)
    assert (await driver.get_statuses(payment))[0] == "PAID"
