"""Two servers process orders while the gateway injects faults, and must converge on its state."""

import asyncio
import random

import pytest

from paystate.domain.core.enums import RefundStatus
from tests.support.gateway_driver import DAY, advance_clock

ORDER_COUNT, AMOUNT = 6, 10_000


@pytest.mark.parametrize("webhooks", ["unreliable", "off"])
async def test_captures_are_detected_and_refunds_sent_once_despite_faults(open_driver, gateway, webhooks):
    rng, gateway_state = random.Random(7), gateway.state
    drivers = [await open_driver() for _ in range(2)]
    api, delivered_webhooks = drivers[0].api, []

    async def inject_faults_and_advance_clock():
        gateway.drop_response(3)
        gateway.drop_response(1, on="GET")
        gateway.inject_rate_limit(2, retry_after=None)
        gateway.inject_error(2)
        gateway.inject_error(1, on="POST", status=503)
        pending_webhooks = [
            webhook for webhook in gateway.drain_webhooks() for _ in range(rng.choice((0, 1, 2)))
        ]
        rng.shuffle(pending_webhooks)
        if webhooks == "unreliable":
            shares = zip(drivers, (pending_webhooks[::2], pending_webhooks[1::2]), strict=True)
            await asyncio.gather(*(driver.deliver(share) for driver, share in shares if share))
            delivered_webhooks.extend(pending_webhooks)
        await advance_clock(api, 300)

    payments = await asyncio.gather(*(drivers[index % 2].start(AMOUNT) for index in range(ORDER_COUNT)))
    gateway_payment_ids = []
    for index, payment in enumerate(payments):
        gateway_order_id = payment["gatewayOrderId"]
        if index % 2:
            gateway.decline_payment(gateway_order_id)
        # Cashfree's webhook reports an authorization as a capture, so only a poll can tell them apart.
        is_authorization = index % 3 == 0 and (gateway.kind, webhooks) != ("cashfree", "unreliable")
        gateway_payment_ids.append(
            gateway.authorize(gateway_order_id) if is_authorization else gateway.pay(gateway_order_id)
        )
    for _ in range(3):
        await inject_faults_and_advance_clock()
    gateway.clear_faults()
    await advance_clock(api, 600)
    assert [(await drivers[0].get_statuses(payment))[0] for payment in payments] == ["PAID"] * ORDER_COUNT

    primary_payments = [
        (await api.get_order(payment["order"]["id"], "paidBy { id }"))["paidBy"] for payment in payments
    ]
    await inject_faults_and_advance_clock()
    refund_requests = [(primary, amount) for primary in primary_payments[:3] for amount in (1000, 2500)]
    await asyncio.gather(
        *(
            driver.api.create_refund(primary, amount, idempotencyKey=f"{primary['id']} {amount}")
            for primary, amount in refund_requests
            for driver in drivers
        )
    )
    gateway.create_dashboard_refund(gateway_payment_ids[3], 700)
    gateway.resolve_dispute(gateway.open_dispute(gateway_payment_ids[4]), "LOST")
    for _ in range(3):
        await inject_faults_and_advance_clock()
    gateway.clear_faults()
    await advance_clock(api, 3600)
    for refund in gateway_state.refunds.values():
        if refund.status is RefundStatus.PENDING:
            gateway.settle_refund(refund.id)
    await advance_clock(api, DAY)

    assert sorted(refund.amount for refund in gateway_state.refunds.values()) == [
        700,
        *[1000] * 3,
        *[2500] * 3,
    ]
    final_orders = [
        await api.get_order(payment["order"]["id"], "status amountNet anomalies { open }")
        for payment in payments
    ]
    assert [(order["status"], order["amountNet"]) for order in final_orders] == [
        *[("PARTIALLY_REFUNDED", 6500)] * 3,
        ("PARTIALLY_REFUNDED", 9300),
        ("DISPUTE_LOST", 0),
        ("PAID", AMOUNT),
    ]
    assert not [anomaly for order in final_orders for anomaly in order["anomalies"] if anomaly["open"]]
    assert bool(delivered_webhooks) == (webhooks == "unreliable")
    assert gateway_state.captured == ORDER_COUNT * AMOUNT
