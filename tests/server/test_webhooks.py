import json

import pytest

from paystate.engine.webhooks.jobs import IngestWebhookJob
from paystate.server.webhooks import MAX_BODY_BYTES
from tests.gateways.fakes.razorpay import FakeRazorpay
from tests.support.gateway_driver import advance_clock, build_account_settings
from tests.support.waiting import wait_until_async


@pytest.fixture
async def gateway():
    async with FakeRazorpay() as gateway:
        yield gateway


@pytest.fixture
async def api(open_api, gateway, proxy):
    account = build_account_settings(gateway, key_id=None, key_secret=None)
    return await open_api(database_url=proxy.url, sandbox=True, gateways={"razorpay": account})


def create_capture_webhook(gateway):
    """Pay a new gateway order, and return its id and its capture webhook."""
    gateway_order_id = gateway.open_order(1000)
    gateway.pay(gateway_order_id)
    return gateway_order_id, next(
        webhook for webhook in gateway.drain_webhooks() if b'"payment.captured"' in webhook.body
    )


async def post_webhook(api, webhook, name="razorpay"):
    return await api.http.post(
        f"{api.server.url}/webhooks/{name}", content=webhook.body, headers=webhook.headers
    )


async def attach_to_new_order(api, gateway_order_id):
    order = await api.create_order()
    await api.mutate(
        "paymentAttach", orderId=order["id"], gateway="razorpay", gatewayOrderId=gateway_order_id
    )
    return order["id"]


async def test_body_is_stored_verbatim_and_duplicate_is_not_applied(api, gateway):
    gateway_order_id, webhook = create_capture_webhook(gateway)
    order_id = await attach_to_new_order(api, gateway_order_id)

    responses = [await post_webhook(api, webhook), await post_webhook(api, webhook, "Razorpay/")]

    assert [response.json()["outcome"] for response in responses] == ["APPLIED", "DUPLICATE"]
    assert await api.get_order(order_id, "status webhooks { outcome body }") == {
        "status": "PAID",
        "webhooks": [
            {"outcome": outcome, "body": webhook.body.decode()} for outcome in ("APPLIED", "DUPLICATE")
        ],
    }


async def test_rejected_webhooks_are_not_stored(api, gateway, connection):
    _, webhook = create_capture_webhook(gateway)
    responses = [
        await post_webhook(api, gateway.sign(webhook.body, "another secret")),
        await post_webhook(api, webhook._replace(body=webhook.body + b" ")),
        await post_webhook(api, webhook._replace(headers={})),
        await post_webhook(api, webhook, "stripe"),
        await api.http.get(f"{api.server.url}/webhooks/razorpay"),
        await post_webhook(api, gateway.sign(webhook.body.ljust(MAX_BODY_BYTES + 1))),
    ]

    assert [response.status_code for response in responses] == [401, 401, 401, 404, 405, 413]
    assert await connection.fetchval("select count(*) from webhooks") == 0
    assert (await post_webhook(api, gateway.sign(webhook.body.ljust(MAX_BODY_BYTES)))).status_code == 200


async def test_early_webhook_is_applied_when_attempt_is_attached(api, gateway):
    gateway_order_id, webhook = create_capture_webhook(gateway)
    assert (await post_webhook(api, webhook)).json() == {"outcome": "PARKED"}
    await advance_clock(api, 3600)

    order = await api.get_order(
        await attach_to_new_order(api, gateway_order_id), "status webhooks { outcome } events { type source }"
    )

    assert (order["status"], order["webhooks"]) == ("PAID", [{"outcome": "APPLIED"}])
    assert {"type": "order.paid", "source": "webhook"} in order["events"]


async def test_unparsable_signed_body_is_stored_with_one_anomaly(api, gateway, connection):
    response = await post_webhook(api, gateway.sign(b"\xff\x00 not JSON"))
    await advance_clock(api, 60)

    assert response.status_code == 200
    assert await connection.fetchval("select body from webhooks") == b"\xff\x00 not JSON"
    assert [tuple(row) for row in await connection.fetch("select kind, open from anomalies")] == [
        ("WEBHOOK_FAILED", True)
    ]


async def test_webhook_for_locked_order_is_stored_and_applied_later(api, gateway, connection, monkeypatch):
    monkeypatch.setattr(IngestWebhookJob, "lock_timeout_seconds", 0.05)
    gateway_order_id, webhook = create_capture_webhook(gateway)
    order_id = await attach_to_new_order(api, gateway_order_id)

    async with connection.transaction():
        await connection.execute("select from orders for update")
        assert (await post_webhook(api, webhook)).json() == {"outcome": "PARKED"}
    await advance_clock(api, 5)

    order = await api.get_order(order_id, "status webhooks { outcome } anomalies { kind }")
    assert order == {"status": "PAID", "webhooks": [{"outcome": "APPLIED"}], "anomalies": []}


async def test_database_outage_returns_503_until_recovery(api, gateway, proxy):
    gateway_order_id, webhook = create_capture_webhook(gateway)
    await attach_to_new_order(api, gateway_order_id)
    proxy.refuse()
    proxy.cut()

    outage_responses = [
        await post_webhook(api, webhook),
        *[await api.http.get(api.server.url + path) for path in ("/readyz", "/healthz")],
    ]
    proxy.restore()

    assert [response.status_code for response in outage_responses] == [503, 503, 200]
    assert outage_responses[0].headers["retry-after"] == "1"
    assert (await post_webhook(api, webhook)).json() == {"outcome": "APPLIED"}

    async def is_ready():
        return (await api.http.get(f"{api.server.url}/readyz")).status_code == 200

    await wait_until_async(is_ready)


async def test_duplicate_early_webhooks_are_all_linked_to_order(api, gateway, connection):
    gateway_order_id = gateway.open_order(1000)
    gateway.pay(gateway_order_id)
    _, captured, _ = gateway.drain_webhooks()
    same_report = gateway.sign(json.dumps(json.loads(captured.body) | {"attempt": 2}).encode())
    for webhook in (captured, same_report, captured):
        await post_webhook(api, webhook)
    assert await connection.fetchval("select count(*) from parked_reports") == 1

    order_id = await attach_to_new_order(api, gateway_order_id)

    order = await api.get_order(order_id, "webhooks { outcome }")
    assert [webhook["outcome"] for webhook in order["webhooks"]] == ["APPLIED", "DUPLICATE", "DUPLICATE"]
    assert await connection.fetchval("select count(*) from duplicate_webhooks") == 0
