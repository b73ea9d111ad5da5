import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api_client import expect_api_error, get_user_error
from tests.support.gateway_driver import (
    DAY,
    HOUR,
    advance_clock,
    call_checkout,
    get_anomaly_kinds,
    get_statuses,
    simulate_payment,
)


@pytest.fixture
async def api(open_api):
    return await open_api(sandbox=True)


async def test_checkout_token_can_retry_payment_after_decline(api):
    order = await api.create_order()
    browser = api.with_token(order["checkoutToken"])
    payloads = await asyncio.gather(
        *(call_checkout(browser, 'checkoutPay(gateway: " Sandbox")') for _ in range(3))
    )
    [first_payment_id] = {payload["clientParams"]["paymentId"] for payload in payloads}
    assert payloads[0]["clientParams"]["kind"] == "sandbox"
    assert await simulate_payment(browser, first_payment_id, "FAILED") == {
        "outcome": "APPLIED",
        "userErrors": [],
        "payment": None,
    }

    retry = await call_checkout(browser, 'checkoutPay(gateway: "sandbox")')
    await simulate_payment(browser, retry["clientParams"]["paymentId"], "CAPTURED", webhook=False)
    assert await get_statuses(api, order) == ("PENDING_PAYMENT", ["FAILED", "CREATED"], [])
    assert (await call_checkout(browser, "checkoutVerify"))["checkout"]["status"] == "PAID"
    order_state = await api.get_order(order["id"], "events { type source } webhooks { outcome }")
    assert {"type": "order.paid", "source": "checkout_verify"} in order_state["events"]
    assert order_state["webhooks"] == [{"outcome": "APPLIED"}]
    paid = await call_checkout(browser, 'checkoutPay(gateway: "sandbox")')
    assert (paid["userErrors"][0]["code"], paid["clientParams"]) == ("ILLEGAL_TRANSITION", None)


async def test_sandbox_pay_accepts_only_own_sandbox_payments(api):
    payment, external_payment = await api.start_payment(gateway="sandbox"), await api.start_payment()
    other_customer = api.with_token((await api.create_order())["checkoutToken"])
    partner = await api.as_role("partner", "acme", ["sandbox"])
    for client in (other_customer, partner):
        assert get_user_error(await simulate_payment(client, payment["id"], "CAPTURED")) == (
            "NOT_FOUND",
            "paymentId",
        )
        assert (await expect_api_error(advance_clock(client, 1))).code == "FORBIDDEN"
    assert get_user_error(await simulate_payment(api, external_payment["id"], "CAPTURED")) == (
        "GATEWAY_UNSUPPORTED",
        "paymentId",
    )
    assert get_user_error(await simulate_payment(api, payment["id"], "REFUNDED")) == (
        "INVALID_INPUT",
        "status",
    )
    unsigned = await api.http.post(f"{api.server.url}/webhooks/sandbox", content=b"{}")
    assert unsigned.status_code == 401
    assert await get_statuses(api, payment["order"]) == ("PENDING_PAYMENT", ["CREATED"], [])


async def test_sandbox_is_disabled_on_live_server(open_api):
    api = await open_api()
    payment = await api.start_payment()
    started = await api.mutate("paymentStart", orderId=payment["order"]["id"], gateway="sandbox")
    assert get_user_error(started) == ("GATEWAY_UNKNOWN", "gateway")
    assert (await expect_api_error(simulate_payment(api, payment["id"], "CAPTURED"))).code == "FORBIDDEN"
    assert (await expect_api_error(advance_clock(api, 60))).code == "FORBIDDEN"
    assert (await api.http.post(f"{api.server.url}/webhooks/sandbox")).status_code == 404


async def test_sandbox_clock_and_state_are_shared_and_persistent(api, open_api):
    payment = await api.start_payment(gateway="sandbox")
    await simulate_payment(api, payment["id"], "CAPTURED", webhook=False)
    other = await open_api(sandbox=True)
    assert await advance_clock(other, DAY) > datetime.now(UTC) + timedelta(hours=23)
    assert await get_statuses(api, payment["order"]) == ("PAID", ["CAPTURED"], [])
    for client in (api, await open_api(sandbox=True)):
        assert client.server.app.services.clock.offset == timedelta(days=1)
    for seconds in (-1, 2**31 - 1):
        if seconds > 0:
            await advance_clock(api, seconds)
        assert (await expect_api_error(advance_clock(api, seconds))).code == "INVALID_INPUT"


async def test_polls_follow_schedule_and_requested_poll_does_not_advance_it(api):
    payment = await api.start_payment(gateway="sandbox")
    await simulate_payment(api, payment["id"], "PENDING")
    intervals = []
    for seconds in (16, 31, 61, 0):
        await (
            advance_clock(api, seconds) if seconds else api.mutate("paymentCheck", paymentId=payment["id"])
        )
        [timestamps] = (
            await api.get_order(payment["order"]["id"], "payments { lastCheckedAt nextCheckAt }")
        )["payments"]
        last_poll_at, next_poll_at = map(datetime.fromisoformat, timestamps.values())
        intervals.append(
            min(
                (15, 30, 60, 120, 300),
                key=lambda interval: abs(interval - (next_poll_at - last_poll_at).seconds),
            )
        )
    assert intervals == [30, 60, 120, 120]


async def test_deadlines_release_stock_expire_orders_and_time_out_payments(api):
    without_payment = await api.create_order()
    unattempted, pending, unreported = [await api.start_payment(gateway="sandbox") for _ in range(3)]
    await simulate_payment(api, pending["id"], "PENDING")
    await advance_clock(api, HOUR + 1)
    assert {"type": "order.hold_released"} in (await api.get_order(without_payment["id"], "events { type }"))[
        "events"
    ]
    await simulate_payment(api, unreported["id"], "CAPTURED", webhook=False)
    await advance_clock(api, DAY)
    assert await get_statuses(api, without_payment) == ("EXPIRED", [], [])
    assert await get_statuses(api, unattempted["order"]) == ("EXPIRED", ["CREATED"], [])
    assert await get_statuses(api, pending["order"]) == ("FAILED_FINAL", ["FAILED"], [])
    history = await api.get_order(unreported["order"]["id"], "status events { type }")
    assert history["status"] == "PAID" and {"type": "order.expired"} not in history["events"]
    assert (await simulate_payment(api, unattempted["id"], "CAPTURED"))["payment"]["order"][
        "status"
    ] == "PAID"


async def test_payment_after_cancellation_is_refunded_or_voided(api):
    captured, authorized = [await api.start_payment(gateway="sandbox") for _ in range(2)]
    for payment, status in ((captured, "CAPTURED"), (authorized, "AUTHORIZED")):
        await api.mutate("orderCancel", orderId=payment["order"]["id"])
        await simulate_payment(api, payment["id"], status)
    assert await get_statuses(api, captured["order"]) == ("CANCELLED", ["REFUNDED"], ["SUCCEEDED"])
    assert await get_statuses(api, authorized["order"]) == ("CANCELLED", ["VOIDED"], [])


async def test_duplicate_capture_is_refunded_and_late_failure_is_stale(api):
    first = await api.start_payment(gateway="sandbox")
    await simulate_payment(api, first["id"], "FAILED")
    second = await api.start_payment(first["order"], "sandbox")
    await simulate_payment(api, second["id"], "CAPTURED")
    await simulate_payment(api, first["id"], "CAPTURED")
    assert (await simulate_payment(api, second["id"], "FAILED"))["outcome"] == "STALE"
    assert await get_statuses(api, first["order"]) == ("PAID", ["REFUNDED", "CAPTURED"], ["SUCCEEDED"])
    assert await get_anomaly_kinds(api, first["order"]) == []


async def test_authorization_is_captured_by_poll_unless_capture_mode_is_manual(api):
    automatic = await api.start_payment(gateway="sandbox")
    manual = await api.start_payment(await api.create_order(captureMode="MANUAL"), "sandbox")
    for payment in (automatic, manual):
        await simulate_payment(api, payment["id"], "AUTHORIZED")
    await advance_clock(api, 16)
    assert await get_statuses(api, automatic["order"]) == ("PAID", ["CAPTURED"], [])
    assert await get_statuses(api, manual["order"]) == ("AUTHORIZED", ["AUTHORIZED"], [])
    captured = (await api.mutate("paymentCapture", paymentId=manual["id"], amount=600))["payment"]
    assert (captured["amountCaptured"], captured["order"]["status"]) == (600, "PAID")
    refund = (await api.create_refund(captured, 600))["refund"]
    assert (refund["status"], refund["payment"]["order"]["status"]) == ("SUCCEEDED", "REFUNDED")


async def test_sandbox_bills_each_part(open_api):
    api = await open_api(sandbox=True)
    order = await api.create_order(10_000)
    results = []
    for part in ({"amount": 3000}, {}):
        payment = await api.start_payment(order, "sandbox", **part)
        payment = (await simulate_payment(api, payment["id"], "CAPTURED"))["payment"]
        results.append((payment["amountCaptured"], payment["order"]["status"]))
    assert results == [(3000, "PARTIALLY_PAID"), (7000, "PAID")]
