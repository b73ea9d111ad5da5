"""Refunds that are repeated after the database was restored from an earlier backup."""

import asyncio

from paystate.db.admin.backups import create_backup, restore_backup
from tests.support.engine_driver import audit_database
from tests.support.gateway_driver import GatewayDriver, advance_clock, build_account_settings

REFUNDS = "refunds { origin status amount }"


async def create_order_with_parts(driver):
    order = await driver.create_order()
    for amount in (6_000, 4_000):
        payload = await driver.api.mutate(
            "paymentStart", orderId=order["id"], gateway=driver.kind, amount=amount
        )
        driver.gateway.pay(payload["payment"]["gatewayOrderId"])
        await driver.deliver()
    return order


async def test_restore_repeats_no_refund(
    driver, gateway, database_url, empty_database_url, open_api, tmp_path
):
    gateway.completes_refunds_immediately = True
    retried, polled, cancelled = [(await driver.create_paid())[0] for _ in range(3)]
    order_with_parts = await create_order_with_parts(driver)
    unpaid = await driver.start()
    await asyncio.to_thread(create_backup, database_url, tmp_path / "backup")
    gateway.pay(unpaid["gatewayOrderId"])
    await driver.deliver()

    async def request_refunds(api):
        await api.mutate("orderCancel", orderId=cancelled["order"]["id"], reason="Out of stock.")
        subjects = [{"paymentId": payment["id"], "amount": 3_000} for payment in (retried, polled, unpaid)]
        subjects.append({"orderId": order_with_parts["id"], "amount": 7_000})
        payloads = [
            await api.mutate("refundCreate", idempotencyKey=f"key-{index}", **subject)
            for index, subject in enumerate(subjects)
        ]
        await advance_clock(api, 0)
        return [(payload["outcome"], payload["refund"]["status"]) for payload in payloads]

    assert await request_refunds(driver.api) == [("APPLIED", "SUCCEEDED")] * 4
    assert gateway.state.refunded == 26_000

    await asyncio.to_thread(restore_backup, empty_database_url, tmp_path / "backup")
    if gateway.kind != "cashfree":  # Cashfree deduplicates by refund_id, which does not expire.
        gateway.expire_idempotency_keys()
    accounts = {gateway.kind: build_account_settings(gateway)}
    api = await open_api(database_url=empty_database_url, sandbox=True, gateways=accounts)
    restored = GatewayDriver(api.with_token(driver.api.token), gateway)
    for payment in (polled, unpaid):
        await restored.api.mutate("paymentCheck", paymentId=payment["id"])
    results = await request_refunds(restored.api)

    assert gateway.state.refunded == 26_000
    assert results == [(outcome, "SUCCEEDED") for outcome in ("APPLIED", "DUPLICATE", "DUPLICATE", "APPLIED")]
    for order, expected in (
        *((payment["order"], [("REQUESTED", 3_000)]) for payment in (retried, polled, unpaid)),
        (cancelled["order"], [("AUTOMATIC", 10_000)]),
        (order_with_parts, [("REQUESTED", 3_000), ("REQUESTED", 4_000)]),
    ):
        refunds = (await restored.api.get_order(order["id"], REFUNDS))["refunds"]
        assert sorted((refund["origin"], refund["amount"]) for refund in refunds) == expected
        assert {refund["status"] for refund in refunds} == {"SUCCEEDED"}
    assert await audit_database(empty_database_url) == []

    await restored.api.mutate("refundCreate", paymentId=retried["id"], amount=3_000, idempotencyKey="new")
    assert gateway.state.refunded == 29_000
