"""Refund flows against the fake gateways. Scenarios within one test use separate orders."""

import asyncio

import pytest

from paystate.domain.core.enums import RefundStatus
from tests.support.api_client import get_user_error
from tests.support.gateway_driver import DAY, HOUR, advance_clock, parametrize_gateways


@parametrize_gateways("stripe")
@pytest.mark.parametrize("completed_by_gateway", [True, False])
async def test_refund_with_replayed_500_is_not_resent_without_operator(driver, gateway, completed_by_gateway):
    gateway.completes_refunds_immediately = True
    payment, gateway_payment_id = await driver.create_paid()
    gateway.inject_cached_failure()
    refund_id = (await driver.api.create_refund(payment, 300))["refund"]["id"]
    await advance_clock(driver.api, 60)
    assert await driver.get_anomaly_kinds(payment) == ["GATEWAY_CALL_FAILED"]
    gateway.expire_idempotency_keys()
    await advance_clock(driver.api, 2 * DAY)
    assert gateway.state.refunded == 0
    if completed_by_gateway:
        request_body = {"metadata": {"paystate_refund_id": refund_id}}
        gateway.add_refund(
            gateway.state.payments[gateway_payment_id],
            300,
            request_body=request_body,
            reference=refund_id[4:],
        )
    else:
        [anomaly] = (await driver.api.get_order(payment["order"]["id"], "anomalies { id }"))["anomalies"]
        admin = await driver.api.as_role("admin")
        await admin.mutate("anomalyResolve", anomalyId=anomaly["id"], reason="Stripe rolled it back.")
    await advance_clock(driver.api, HOUR + 1)
    assert (await driver.get_statuses(payment))[2] == [RefundStatus.SUCCEEDED]
    assert (gateway.state.refunded, await driver.get_anomaly_kinds(payment)) == (300, [])


async def test_refund_reservation_tracks_lost_response_return_rejection_and_chargeback(driver, gateway):
    api, gateway_state = driver.api, gateway.state
    # Two concurrent refunds exceed the balance. The response for the accepted one is lost.
    payment, gateway_payment_id = await driver.create_paid()
    gateway.drop_response()
    payloads = await asyncio.gather(api.create_refund(payment, 6000), api.create_refund(payment, 6000))
    assert sorted(payload["outcome"] for payload in payloads) == ["APPLIED", "REFUSED"]
    if gateway.kind != "cashfree":  # Cashfree sends no webhook for a pending refund.
        await driver.deliver()
    await advance_clock(api, 16)
    [refund_id] = gateway_state.refunds
    order_state = await api.get_order(payment["order"]["id"], "refunds { origin status gatewayRefundId }")
    assert order_state["refunds"] == [
        {"origin": "REQUESTED", "status": "PENDING", "gatewayRefundId": refund_id}
    ]

    # The refund succeeds without a webhook, and the bank later returns it.
    gateway.settle_refund(refund_id)
    success_webhooks = gateway.drain_webhooks()
    await advance_clock(api, 61)
    assert await driver.get_statuses(payment) == ("PARTIALLY_REFUNDED", ["PARTIALLY_REFUNDED"], ["SUCCEEDED"])
    gateway.fail_refund(refund_id)
    await driver.deliver(gateway.drain_webhooks() + success_webhooks)
    assert (await driver.get_net_amount(payment), await driver.get_anomaly_kinds(payment)) == (
        10_000,
        ["REFUND_FAILED"],
    )

    # A rejection releases the reserved amount.
    payment, gateway_payment_id = await driver.create_paid()
    gateway.inject_error(on="POST", status=400)
    refused = await api.create_refund(payment, 10_000)
    assert get_user_error(refused) == ("GATEWAY_REJECTED", None)
    assert (refused["refund"]["status"], refused["refund"]["payment"]["amountRefundable"]) == (
        "FAILED",
        10_000,
    )

    # An undelivered refund is blocked during a chargeback, and fails when the dispute is lost.
    gateway.inject_error(on="POST", status=503)
    indeterminate = await api.create_refund(payment, 10_000)
    assert (indeterminate["outcome"], indeterminate["refund"]["status"]) == ("APPLIED", "PENDING")
    dispute_id = gateway.open_dispute(gateway_payment_id)
    await driver.deliver()
    await advance_clock(api, 61)
    gateway.resolve_dispute(dispute_id, "LOST")
    await driver.deliver()
    await advance_clock(api, HOUR)
    assert await driver.get_statuses(payment) == ("DISPUTE_LOST", ["DISPUTE_LOST"], ["FAILED", "FAILED"])
    assert (len(gateway_state.refunds), await driver.get_net_amount(payment)) == (1, 0)


async def test_duplicate_capture_is_refunded_once_even_if_refunded_at_dashboard(driver, gateway):
    gateway.completes_refunds_immediately = True
    for dashboard_refund_index in (None, 1, 0):
        order = await driver.create_order()
        gateway_order_ids = [gateway.open_order(10_000) for _ in range(2)]
        for gateway_order_id in gateway_order_ids:
            await driver.api.mutate(
                "paymentAttach", orderId=order["id"], gateway=gateway.kind, gatewayOrderId=gateway_order_id
            )
        await advance_clock(driver.api, 0)
        gateway_payment_ids = [gateway.pay(gateway_order_ids[0])]
        first_webhooks = gateway.drain_webhooks()
        gateway_payment_ids.append(gateway.pay(gateway_order_ids[1]))
        captures = first_webhooks + gateway.drain_webhooks()
        if dashboard_refund_index is not None:
            gateway.create_dashboard_refund(gateway_payment_ids[dashboard_refund_index], 10_000)
        gateway.drain_webhooks()
        await driver.deliver(captures)
        payment = {"order": order}
        status, attempts, refunds = await driver.get_statuses(payment)
        assert (status, await driver.get_net_amount(payment), refunds.count("SUCCEEDED")) == (
            "PAID",
            10_000,
            1,
        )
        assert attempts == (
            ["REFUNDED", "CAPTURED"] if dashboard_refund_index == 0 else ["CAPTURED", "REFUNDED"]
        )
    assert gateway.state.refunded == 30_000
