from datetime import timedelta

from paystate.domain.core.enums import PaymentStatus
from tests.support.gateway_driver import parametrize_gateways


async def test_unreadable_entry_does_not_block_other_entries(driver, gateway):
    first, unreadable, last = [await driver.start() for _ in range(3)]
    gateway.pay(first["gatewayOrderId"])
    unreadable_ids = [
        gateway.pay(gateway_order_id)
        for gateway_order_id in (unreadable["gatewayOrderId"], gateway.open_order(500))
    ]
    gateway.pay(last["gatewayOrderId"])
    for gateway_payment_id in unreadable_ids:
        entry = gateway.state.payments[gateway_payment_id]
        entry.amount = entry.captured = entry.order.amount = -1
    result = await driver.reconcile()
    assert (result.updated_order_ids, result.unmatched_count) == (
        {first["order"]["id"], last["order"]["id"]},
        1,
    )
    assert await driver.get_anomaly_kinds(unreadable) == ["RECONCILIATION_MISMATCH"]
    entry = gateway.state.payments[unreadable_ids[0]]
    entry.amount = entry.captured = entry.order.amount = 10_000
    assert (await driver.reconcile()).errors == []
    assert ((await driver.get_statuses(unreadable))[0], await driver.get_anomaly_kinds(unreadable)) == (
        "PAID",
        [],
    )


@parametrize_gateways("razorpay")
async def test_reconciliation_finds_new_dispute_on_old_payment(driver, gateway):
    payment, gateway_payment_id = await driver.create_paid()
    gateway.state.payments[gateway_payment_id].created_at -= timedelta(days=100)
    gateway.open_dispute(gateway_payment_id)
    unmatched_id = gateway.pay(gateway.open_order(500))
    for _ in range(100):
        gateway.state.disputes[gateway.open_dispute(unmatched_id)].created_at -= timedelta(days=200)
    assert (await driver.reconcile()).updated_order_ids == {payment["order"]["id"]}
    assert (await driver.get_statuses(payment))[0] == "DISPUTED"
    assert f"GET /v1/payments/{unmatched_id}" not in gateway.requests


async def test_reconciliation_applies_missed_updates_and_reports_mismatches_idempotently(
    driver, gateway, connection
):
    gateway.completes_refunds_immediately = True
    missed = await driver.start()
    refunded, refunded_id = await driver.create_paid()
    reversed_payment, reversed_id = await driver.create_paid()
    nonexistent = await driver.start()
    admin = await driver.api.as_role("admin")
    await admin.report_payment(nonexistent, gatewayPaymentId="never_made")
    gateway.pay(gateway.open_order(500))
    await driver.deliver()
    gateway.pay(gateway.open_order(600))
    gateway.pay(missed["gatewayOrderId"])
    gateway.create_dashboard_refund(refunded_id, 300)
    gateway.transition(gateway.state.payments[reversed_id], PaymentStatus.FAILED)
    gateway.inject_error()

    async def count_rows():
        tables = ("events", "anomalies", "parked_reports")
        return [await connection.fetchval(f"select count(*) from {table}") for table in tables]

    first = await driver.reconcile()
    assert first.updated_order_ids == {missed["order"]["id"], refunded["order"]["id"]}
    assert {mismatch.order_id for mismatch in first.mismatches} == {
        reversed_payment["order"]["id"],
        nonexistent["order"]["id"],
    }
    assert (first.unmatched_count, first.errors) == (2, [])
    assert [(await driver.get_statuses(payment))[0] for payment in (missed, refunded)] == [
        "PAID",
        "PARTIALLY_REFUNDED",
    ]
    assert await driver.get_anomaly_kinds(nonexistent) == ["RECONCILIATION_MISMATCH"]
    assert (await driver.api.create_refund(reversed_payment, 1))["userErrors"][0][
        "code"
    ] == "AMOUNT_EXCEEDS_REFUNDABLE"
    before = await count_rows()
    second = await driver.reconcile()
    assert (second.updated_order_ids, second.mismatches, await count_rows()) == (
        set(),
        first.mismatches,
        before,
    )

    await admin.mutate(
        "paymentCorrect", paymentId=reversed_payment["id"], status="FAILED", reason="Reversed by the bank."
    )
    await driver.reconcile()
    assert await driver.get_anomaly_kinds(reversed_payment) == []


@parametrize_gateways("razorpay")
async def test_failed_list_request_is_retried_without_restarting_run(driver, gateway):
    gateway.pay(gateway.open_order(500))
    gateway.inject_error(times=3, on="/refunds")
    gateway.inject_error(times=3, on="/disputes")
    result = await driver.reconcile()

    assert (result.errors, result.entry_count, gateway.requests.count("GET /v1/payments")) == ([], 1, 1)


@parametrize_gateways("razorpay")
async def test_short_retry_after_is_honored_and_long_one_aborts_run(driver, gateway):
    gateway.inject_rate_limit(on="/refunds", retry_after=1)
    assert (await driver.reconcile()).errors == []
    gateway.requests.clear()
    gateway.inject_rate_limit(retry_after=600)
    [error] = (await driver.reconcile()).errors
    assert ("429" in error, gateway.requests) == (True, ["GET /v1/payments"])
