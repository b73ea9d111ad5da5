"""Payment flows against the fake gateways. Scenarios within one test use separate orders."""

import asyncio

from tests.support.api_client import get_user_error
from tests.support.gateway_driver import DAY, HOUR, advance_clock, call_checkout, parametrize_gateways


async def deliver_authorization_webhooks(driver):
    """Deliver the webhooks for a captured or voided authorization. Cashfree sends none."""
    if driver.kind == "cashfree":
        assert driver.gateway.outbox == []
    else:
        await driver.deliver()


async def test_payment_start_is_idempotent_across_gateway_failures(driver, gateway):
    api = driver.api
    # A lost response followed by concurrent retries creates one gateway order.
    order = await driver.create_order()
    browser, pay_call = api.with_token(order["checkoutToken"]), f'checkoutPay(gateway: "{gateway.kind}")'
    gateway.drop_response()
    lost = await call_checkout(browser, pay_call)
    assert (lost["userErrors"][0]["code"], lost["clientParams"]) == ("GATEWAY_UNAVAILABLE", None)
    first, second = await asyncio.gather(call_checkout(browser, pay_call), call_checkout(browser, pay_call))
    assert first == second and first["clientParams"]["kind"] == gateway.kind
    [gateway_order_id] = gateway.state.orders

    # A decline, then a retry on the same gateway order. The failure webhook arrives last.
    gateway.decline_payment(gateway_order_id)
    failure_webhooks = gateway.drain_webhooks()
    assert (await call_checkout(browser, "checkoutVerify"))["checkout"]["status"] == "PAYMENT_FAILED"
    assert (await call_checkout(browser, pay_call))["clientParams"] == first["clientParams"]
    gateway.pay(gateway_order_id)
    await asyncio.gather(driver.deliver(), call_checkout(browser, "checkoutVerify"))
    await driver.deliver(failure_webhooks)
    payment = {"order": order}
    assert await driver.get_statuses(payment) == ("PAID", ["FAILED", "CAPTURED"], [])
    assert (await driver.count_events(payment, "order.paid"), await driver.get_net_amount(payment)) == (
        1,
        10_000,
    )

    # A rejection has an error code, and is replayed for its idempotency key.
    fields = {"orderId": (await driver.create_order())["id"], "gateway": gateway.kind}
    gateway.inject_error(on="POST", status=400)
    for _ in range(2):
        refused = await api.mutate("paymentStart", **fields, idempotencyKey="first")
        assert get_user_error(refused) == ("GATEWAY_REJECTED", "gateway")
    payloads = [
        await api.mutate("paymentStart", "clientParams", **fields, idempotencyKey="second") for _ in range(2)
    ]
    assert [payload["outcome"] for payload in payloads] == ["APPLIED", "DUPLICATE"]
    assert payloads[0]["clientParams"] == payloads[1]["clientParams"]
    assert len(gateway.state.orders) == 2

    # A second attempt is refused while the first is pending.
    pending = await driver.start()
    gateway_payment_id = gateway.start_payment(pending["gatewayOrderId"])
    await api.mutate("paymentCheck", paymentId=pending["id"])
    second_attempt = await api.mutate("paymentStart", orderId=pending["order"]["id"], gateway=gateway.kind)
    assert get_user_error(second_attempt) == ("PAYMENT_IN_PROGRESS", "orderId")
    gateway.pay(pending["gatewayOrderId"], gateway_payment_id)
    await advance_clock(api, 16)
    assert await driver.get_statuses(pending) == ("PAID", ["CAPTURED"], [])


async def test_capture_handles_lost_response_expiry_cancellation_and_rejection(driver, gateway):
    api = driver.api
    # Two clients capture concurrently, and the gateway's response is lost.
    payment, _ = await driver.create_authorized()
    gateway.drop_response()
    payloads = await asyncio.gather(
        *(api.mutate("paymentCapture", paymentId=payment["id"]) for _ in range(2))
    )
    assert sorted(payload["outcome"] for payload in payloads) == ["APPLIED", "DUPLICATE"]
    await advance_clock(api, 16)
    assert await driver.get_statuses(payment) == ("PAID", ["CAPTURED"], [])

    # The authorization expired at the gateway, and no webhook has arrived yet.
    payment, gateway_payment_id = await driver.create_authorized()
    gateway.expire_authorization(gateway_payment_id)
    payload = await api.mutate("paymentCapture", paymentId=payment["id"])
    assert get_user_error(payload) == ("ILLEGAL_TRANSITION", "paymentId")
    await deliver_authorization_webhooks(driver)
    assert await driver.get_statuses(payment) == ("PAYMENT_FAILED", ["VOIDED"], [])

    # Canceling the order voids its authorization without creating a refund.
    payment, gateway_payment_id = await driver.create_authorized()
    await api.mutate("orderCancel", orderId=payment["order"]["id"])
    if gateway.kind == "razorpay":
        gateway.expire_authorization(gateway_payment_id)
    await advance_clock(api, 16)
    await deliver_authorization_webhooks(driver)
    assert await driver.get_statuses(payment) == ("CANCELLED", ["VOIDED"], [])

    # A rejected capture opens an anomaly, and is retried only on request.
    payment = await driver.start()
    gateway.authorize(payment["gatewayOrderId"])
    gateway.inject_error(on="POST", status=400)
    gateway.requests.clear()
    for _ in range(3):
        await advance_clock(api, 61)
    assert len([request for request in gateway.requests if request.startswith("POST")]) == 1
    assert await driver.get_anomaly_kinds(payment) == ["GATEWAY_CALL_FAILED"]
    gateway.inject_error(on="POST", status=400)
    assert get_user_error(await api.mutate("paymentCapture", paymentId=payment["id"])) == (
        "GATEWAY_REJECTED",
        None,
    )
    assert (await api.mutate("paymentCapture", paymentId=payment["id"]))["payment"]["status"] == "CAPTURED"
    assert await driver.get_anomaly_kinds(payment) == []
    assert (gateway.state.captured, gateway.state.refunded) == (20_000, 0)


@parametrize_gateways("stripe", "cashfree")
async def test_void_partial_capture_and_close_reach_gateway(driver, gateway):
    api = driver.api
    payment, _ = await driver.create_authorized()
    gateway.inject_error(on="POST", status=400)
    assert get_user_error(await api.mutate("paymentVoid", paymentId=payment["id"])) == (
        "GATEWAY_REJECTED",
        None,
    )
    await advance_clock(api, 61)
    assert await driver.get_statuses(payment) == ("AUTHORIZED", ["AUTHORIZED"], [])
    [anomaly] = (await api.get_order(payment["order"]["id"], "anomalies { id }"))["anomalies"]
    await api.mutate("anomalyResolve", anomalyId=anomaly["id"], reason="Try again.")
    assert (await api.mutate("paymentCheck", paymentId=payment["id"]))["payment"]["status"] == "VOIDED"

    partial, _ = await driver.create_authorized()
    await api.mutate("paymentCapture", paymentId=partial["id"], amount=6000)
    await deliver_authorization_webhooks(driver)
    assert (await driver.get_statuses(partial), await driver.get_net_amount(partial)) == (
        ("PAID", ["CAPTURED"], []),
        6000,
    )

    canceled, expiring = await driver.start(), await driver.start()
    await api.mutate("orderCancel", orderId=canceled["order"]["id"])
    await advance_clock(api, 0)
    gateway_orders = [gateway.state.orders[payment["gatewayOrderId"]] for payment in (canceled, expiring)]
    assert [gateway_order.closed for gateway_order in gateway_orders] == [True, False]
    await advance_clock(api, DAY)
    assert gateway_orders[1].closed and (await driver.get_statuses(expiring))[0] == "EXPIRED"


@parametrize_gateways("razorpay")
async def test_reversed_capture_blocks_refunds_until_corrected(driver, gateway):
    payment, gateway_payment_id = await driver.create_paid()
    gateway.decline_payment(payment["gatewayOrderId"], gateway_payment_id)
    await driver.deliver()
    assert await driver.get_anomaly_kinds(payment) == ["CONFLICTING_REPORT"]
    assert get_user_error(await driver.api.create_refund(payment, 1))[0] == "AMOUNT_EXCEEDS_REFUNDABLE"
    admin = await driver.api.as_role("admin")
    await admin.mutate(
        "paymentCorrect", paymentId=payment["id"], status="FAILED", reason="Reversed by the bank."
    )
    assert await driver.get_net_amount(payment) == 0
    gateway.pay(payment["gatewayOrderId"], gateway_payment_id)
    await driver.api.mutate("paymentCheck", paymentId=payment["id"])
    assert (await driver.get_statuses(payment), await driver.get_anomaly_kinds(payment)) == (
        ("PAID", ["CAPTURED"], []),
        [],
    )


@parametrize_gateways("razorpay")
async def test_amended_order_is_not_paid_by_previous_gateway_order(driver, gateway):
    old = await driver.start(50_000)
    await driver.api.mutate("orderAmend", orderId=old["order"]["id"], amount=100_000)
    new = await driver.api.start_payment(old["order"], "razorpay")
    assert gateway.state.orders[new["gatewayOrderId"]].amount == 100_000
    gateway.pay(old["gatewayOrderId"])
    await driver.deliver()
    assert (await driver.get_statuses(old))[0] == "PAYMENT_PENDING"
    assert (await driver.get_anomaly_kinds(old), await driver.get_net_amount(old)) == (
        ["AMOUNT_MISMATCH"],
        50_000,
    )


@parametrize_gateways("stripe")
async def test_amount_is_converted_to_gateway_currency_units(driver, gateway):
    for amount, currency, expected_amount in ((100, "JPY", "100"), (5, "UGX", "500")):
        payment = await driver.api.start_payment(await driver.api.create_order(amount, currency), "stripe")
        assert gateway.state.orders[payment["gatewayOrderId"]].request_body["amount"] == expected_amount
        gateway.pay(payment["gatewayOrderId"])
        await driver.deliver()
        assert ((await driver.get_statuses(payment))[0], await driver.get_net_amount(payment)) == (
            "PAID",
            amount,
        )


@parametrize_gateways("stripe")
async def test_bank_debit_stays_pending_for_days_and_then_succeeds(driver, gateway):
    payment = await driver.start()
    gateway_payment_id = gateway.start_payment(payment["gatewayOrderId"])
    debits = [webhook.body.replace(b'"card"', b'"sepa_debit"') for webhook in gateway.drain_webhooks()]
    await driver.deliver(list(map(gateway.sign, debits)))
    await advance_clock(driver.api, 3 * DAY)
    assert await driver.get_statuses(payment) == ("PAYMENT_PENDING", ["PENDING"], [])
    gateway.pay(payment["gatewayOrderId"], gateway_payment_id)
    await advance_clock(driver.api, HOUR + 1)
    assert await driver.get_statuses(payment) == ("PAID", ["CAPTURED"], [])


@parametrize_gateways("razorpay")
async def test_removed_gateway_account_causes_no_internal_error(driver, open_api):
    order = await driver.create_order()
    unpaid = await driver.api.start_payment(order, "razorpay")
    (captured, _), (authorized, _) = await driver.create_paid(), await driver.create_authorized()
    api = await open_api(sandbox=True)  # The same database, without the Razorpay account.

    verification = await call_checkout(api.with_token(order["checkoutToken"]), "checkoutVerify")
    assert (verification["checkout"]["status"], verification["userErrors"]) == ("PENDING_PAYMENT", [])
    for name, payment in (
        ("paymentCheck", unpaid),
        ("paymentCapture", authorized),
        ("paymentVoid", authorized),
    ):
        payload = await api.mutate(name, paymentId=payment["id"])
        assert get_user_error(payload) == ("GATEWAY_UNSUPPORTED", "paymentId"), name
    payload = await api.mutate("paymentStart", orderId=order["id"], gateway="razorpay")
    assert get_user_error(payload) == ("GATEWAY_UNKNOWN", "gateway")
    assert (await api.create_refund(captured, 100))["refund"]["status"] == "REQUESTED"
