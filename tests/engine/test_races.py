"""Sends identical concurrent requests to two server processes that share a database."""

import asyncio
from collections import Counter

import pytest

from tests.gateways.fakes.razorpay import FakeRazorpay
from tests.support.engine_driver import audit_database


@pytest.fixture
async def gateway():
    async with FakeRazorpay() as gateway:
        yield gateway


@pytest.fixture
async def clients(start_server, open_api, make_key, gateway):
    env, key = gateway.build_env(key_id=None, key_secret=None), await make_key()
    return [(await open_api(server=start_server(env=env))).with_token(key) for _ in range(2)]


async def test_concurrent_duplicate_captures_pay_order_once(clients, gateway, database_url):
    for _ in range(3):
        order, gateway_order_id = await clients[0].create_order(10_000), gateway.open_order(10_000)
        attached = await clients[0].mutate(
            "paymentAttach", orderId=order["id"], gateway="razorpay", gatewayOrderId=gateway_order_id
        )
        gateway_payment_id = gateway.pay(gateway_order_id)
        body = next(
            webhook.body for webhook in gateway.drain_webhooks() if b'"payment.captured"' in webhook.body
        )

        async def send_webhook(api, padding, body=body):
            # Padding changes the digest, so only the order's state can identify these as duplicates.
            webhook = gateway.sign(body + b" " * padding)
            url = f"{api.server.url}/webhooks/razorpay"
            return (await api.http.post(url, content=webhook.body, headers=webhook.headers)).json()

        def send_mutation(api, number, payment=attached["payment"], gateway_payment_id=gateway_payment_id):
            return api.report_payment(
                payment, gatewayPaymentId=gateway_payment_id, eventId=f"{gateway_payment_id}-{number}"
            )

        payloads = await asyncio.gather(
            *[
                (send_webhook, send_mutation)[index // 2 % 2](clients[index % 2], index % 7)
                for index in range(50)
            ]
        )

        assert Counter(payload["outcome"] for payload in payloads) == {"APPLIED": 1, "DUPLICATE": 49}
        order_state = await clients[1].get_order(
            order["id"], "status amountCaptured events { type } ledgerEntries { amount }"
        )
        event_counts = Counter(event["type"] for event in order_state["events"])
        assert (order_state["status"], order_state["amountCaptured"]) == ("PAID", 10_000)
        assert (
            event_counts["payment.captured"],
            event_counts["order.paid"],
            len(order_state["ledgerEntries"]),
        ) == (1, 1, 2)
    assert await audit_database(database_url) == []


async def test_concurrent_refunds_exceeding_balance_reserve_only_one(clients, database_url):
    for _ in range(3):
        payment = await clients[0].pay(await clients[0].create_order(10_000))

        payloads = await asyncio.gather(
            *[clients[index % 2].create_refund(payment, 6_000, reason="torn") for index in range(20)]
        )

        codes = Counter(error["code"] for payload in payloads for error in payload["userErrors"])
        assert codes == {"AMOUNT_EXCEEDS_REFUNDABLE": 19}
        order_state = await clients[1].get_order(payment["order"]["id"], "refunds { amount }")
        assert order_state["refunds"] == [{"amount": 6_000}]
    assert await audit_database(database_url) == []
