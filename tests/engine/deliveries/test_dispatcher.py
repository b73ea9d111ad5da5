import base64
import hmac
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from standardwebhooks import WebhookVerificationError

from paystate.db.deliveries.queries import Backlog, get_backlog
from paystate.domain.deliveries import (
    UNHEALTHY_FAILURE_COUNT,
    DeliveryAttempt,
    DeliveryStatus,
    get_next_delivery_state,
)
from paystate.engine.deliveries.worker import CONCURRENCY
from paystate.engine.metrics import REGISTRY
from tests.support.waiting import wait_until_async

ORDER_CREATED_ONLY = {"eventTypes": ["order.created"]}
"""Excludes the other event types, which advancing the clock emits."""


async def wait_for_attempts(delivery_client, attempt_count):
    """Wait until `attempt_count` attempts are stored, and return the deliveries."""

    async def get_deliveries_if_attempted():
        deliveries = await delivery_client.list_deliveries()
        return (
            deliveries if sum(len(delivery["attempts"]) for delivery in deliveries) >= attempt_count else None
        )

    return await wait_until_async(get_deliveries_if_attempted, f"{attempt_count} attempts")


async def test_events_are_delivered_signed_in_order_and_match_feed(api, delivery_client, receiver):
    await api.create_order()
    endpoint = await delivery_client.register_receiver(
        receiver, url=receiver.url.replace("//", "//ann:p%40ss@") + "?t=1"
    )
    await api.pay()
    events = (await delivery_client.list_events())[1:]
    messages = await receiver.wait_for(len(events))
    for message, event in zip(messages, events, strict=True):
        body = message.verify(endpoint["secret"])
        assert (message.id, body["type"]) == (event["id"], event["type"])
        assert datetime.fromisoformat(body["timestamp"]) == datetime.fromisoformat(event["createdAt"])
        assert body["data"] | {"cursor": event["cursor"]} == event | {"createdAt": body["timestamp"]}
        assert message.target == "/hook?t=1"
        assert base64.b64decode(message.headers["authorization"].split()[1]) == b"ann:p@ss"


async def test_failed_delivery_is_retried_after_duplicate_capture_report(api, delivery_client, receiver):
    endpoint = await delivery_client.register_receiver(receiver, eventTypes=["order.paid"])
    receiver.status = 500
    payment = await api.pay()
    await wait_for_attempts(delivery_client, 1)
    assert (await api.report_payment(payment))["outcome"] == "DUPLICATE"
    [failing] = await delivery_client.list_deliveries("failing: true")
    assert (failing["status"], failing["lastError"]) == ("PENDING", "The endpoint returned HTTP 500.")

    receiver.status = 200
    delivery_client.advance_clock(seconds=5)
    [delivery] = await wait_for_attempts(delivery_client, 2)
    first, second = receiver.messages
    assert (first.id, first.body) == (second.id, second.body)
    data = second.verify(endpoint["secret"])["data"]
    assert (data["toStatus"], data["version"]) == ("PAID", payment["order"]["version"])
    assert [attempt["httpStatus"] for attempt in delivery["attempts"]] == [500, 200]
    assert await delivery_client.list_deliveries("failing: true") == []


async def test_endpoint_filters_by_event_type_and_partner(api, delivery_client, start_receiver):
    acme = await api.as_role("partner", "Acme")
    global_receiver, partner_receiver = await start_receiver(), await start_receiver()
    await delivery_client.register_receiver(global_receiver, eventTypes=["payment.captured", " REFUND.* "])
    await delivery_client.register_receiver(partner_receiver, eventTypes=["order.*"], partner=" acme ")
    await api.create_refund(await api.pay(), 100)
    order = (await acme.pay())["order"]
    feed = await delivery_client.list_events()
    expected_ids = {
        event["id"] for event in feed if event["type"] in ("payment.captured", "refund.requested")
    }
    await wait_for_attempts(delivery_client, 5)
    assert len(await delivery_client.list_deliveries()) == 5
    assert {message.id for message in global_receiver.messages} == expected_ids
    assert [(message.data["orderId"], message.data["type"]) for message in partner_receiver.messages] == [
        (order["id"], "order.created"),
        (order["id"], "order.paid"),
    ]


async def test_stalled_endpoint_does_not_delay_others(api, delivery_client, start_receiver):
    stalled, healthy = [await start_receiver() for _ in range(2)]
    stalled.unblocked.clear()
    for _ in range(10):
        await delivery_client.register_receiver(stalled)
    await delivery_client.register_receiver(healthy)
    for count in range(1, 6):
        await api.create_order()
        await healthy.wait_for(count)
    # All of the stalled attempts are still in flight.
    assert len(stalled.messages) >= 10
    assert await delivery_client.list_deliveries("failing: true") == []


async def test_backlog_is_throttled_fails_after_three_days_and_can_be_retried(api, delivery_client, receiver):
    endpoint = await delivery_client.register_receiver(receiver, **ORDER_CREATED_ONLY)
    await delivery_client.mutate_endpoint("Update", endpoint, enabled=False)
    for _ in range(60):
        await api.create_order()
    assert receiver.messages == []
    receiver.status = 503
    await delivery_client.mutate_endpoint("Update", endpoint, enabled=True)
    await wait_for_attempts(delivery_client, UNHEALTHY_FAILURE_COUNT)
    services = api.server.app.services
    assert await get_backlog(services.database) == Backlog(pending=60, failing_endpoints=1)
    for hours in (1, 1, 68):
        message_count = len(receiver.messages)
        delivery_client.advance_clock(hours=hours)
        await wait_for_attempts(delivery_client, message_count + 1)
    assert len(receiver.messages) <= UNHEALTHY_FAILURE_COUNT + CONCURRENCY + 6
    assert {delivery["status"] for delivery in await delivery_client.list_deliveries()} == {"PENDING"}

    def get_abandoned_count():
        return REGISTRY.get_sample_value("paystate_deliveries_total", {"result": "given_up"})

    before = get_abandoned_count()
    delivery_client.advance_clock(hours=3)
    await wait_until_async(lambda: get_abandoned_count() == before + 60)
    assert [
        delivery["status"] for delivery in await delivery_client.list_deliveries("failing: true, first: 100")
    ] == ["FAILED"] * 60

    receiver.status = 200
    await delivery_client.mutate_endpoint("Retry", endpoint)
    await wait_until_async(lambda: len(receiver.accepted) == 60)


async def test_permanently_rejected_events_do_not_block_others(api, delivery_client, receiver):
    await delivery_client.register_receiver(receiver, eventTypes=["order.*"])
    receiver.status = lambda message: 400 if message.data["type"] == "order.created" else 200
    for count in range(1, UNHEALTHY_FAILURE_COUNT + 1):
        order = await api.create_order()
        await wait_for_attempts(delivery_client, count)
    await api.pay(order)
    delivery_client.advance_clock(minutes=1)
    await wait_until_async(lambda: receiver.accepted)
    assert [message.data["type"] for message in receiver.messages if message.status == 200] == ["order.paid"]


def test_retry_delays_increase_and_stop_after_three_days():
    timestamps, status = [datetime(2027, 1, 1, tzinfo=UTC)], DeliveryStatus.PENDING
    while status is DeliveryStatus.PENDING:
        failed = DeliveryAttempt(at=timestamps[-1], http_status=500, error="no", milliseconds=1)
        status, due_at = get_next_delivery_state(failed, len(timestamps) - 1, timestamps[0])
        timestamps.append(due_at)
    delays = [(later - earlier).total_seconds() for earlier, later in pairwise(timestamps)]
    assert delays[:9] == [5, 30, 120, 600, 1800, 3600, 10800, 21600, 21600]
    assert (status, timestamps[-2] - timestamps[0]) == (DeliveryStatus.FAILED, timedelta(days=3))


async def test_repeated_secret_rotation_keeps_overlap(api, delivery_client, receiver):
    endpoint = await delivery_client.register_receiver(receiver, **ORDER_CREATED_ONLY)
    secrets = [endpoint["secret"]]

    async def rotate_secret(hours):
        secrets.append(
            (await delivery_client.mutate_endpoint("RotateSecret", endpoint, "secret", overlapHours=hours))[
                "secret"
            ]
        )

    async def get_valid_secrets():
        message_count = len(receiver.messages)
        await api.create_order()
        await wait_for_attempts(delivery_client, message_count + 1)
        return [secret for secret in secrets if is_signature_valid(receiver.messages[-1], secret)]

    await rotate_secret(2)
    await rotate_secret(24)
    assert await get_valid_secrets() == secrets
    delivery_client.advance_clock(hours=3)
    assert await get_valid_secrets() == secrets[1:]
    await rotate_secret(0)
    assert await get_valid_secrets() == secrets[3:]


def is_signature_valid(message, secret):
    try:
        return bool(message.verify(secret))
    except WebhookVerificationError:
        return False


async def test_delivery_can_be_replayed_while_in_flight(api, delivery_client, receiver):
    await delivery_client.register_receiver(receiver)
    receiver.unblocked.clear()
    await api.create_order()
    await receiver.wait_for(1)
    [delivery] = await delivery_client.list_deliveries()
    payload = await delivery_client.admin.mutate(
        "deliveryReplay", "delivery { status }", deliveryId=delivery["id"]
    )
    assert payload["delivery"] == {"status": "PENDING"}
    receiver.unblocked.set()
    await wait_for_attempts(delivery_client, 2)
    assert receiver.accepted == {delivery["eventId"]: 2}


@pytest.mark.parametrize("argument", ["after", "since"])
async def test_replay_includes_events_that_precede_endpoint_creation(
    api, delivery_client, receiver, argument
):
    for _ in range(3):
        await api.create_order()
    delivery_client.advance_clock(hours=1)
    await api.create_order()
    endpoint = await delivery_client.register_receiver(receiver, **ORDER_CREATED_ONLY)
    await api.create_order()
    await wait_for_attempts(delivery_client, 1)
    *_, last_excluded, missed, delivered = [
        event for event in await delivery_client.list_events() if event["type"] == "order.created"
    ]
    await delivery_client.mutate_endpoint(
        "Replay",
        endpoint,
        **{argument: {"after": last_excluded["cursor"], "since": missed["createdAt"]}[argument]},
    )
    await wait_for_attempts(delivery_client, 3)
    assert receiver.accepted == {missed["id"]: 1, delivered["id"]: 2}


async def test_anomalies_are_delivered_with_or_without_order(open_api, delivery_client, start_receiver):
    api = await open_api(
        delivery_networks="127.0.0.1",
        gateways={"razorpay": {"webhook_secret": "secret"}},
    )
    await api.as_role("partner", "acme")
    alert_receiver, other_receiver = await start_receiver(), await start_receiver()
    endpoint = await delivery_client.register_receiver(alert_receiver, eventTypes=["anomaly.opened"])
    await delivery_client.register_receiver(other_receiver, partner="acme")
    await delivery_client.register_receiver(other_receiver, eventTypes=["refund.*"])
    order = (await api.pay(amount=1))["order"]
    await alert_receiver.wait_for(1)
    alert_receiver.status = 500
    body = b"not JSON"
    signature = hmac.new(b"secret", body, "sha256").hexdigest()
    url = f"{api.server.url}/webhooks/razorpay"
    assert (await api.http.post(url, content=body, headers={"x-razorpay-signature": signature})).is_success
    await wait_for_attempts(delivery_client, 2)
    alert_receiver.status = 200
    await delivery_client.mutate_endpoint("Retry", endpoint)
    assert len(await wait_for_attempts(delivery_client, 3)) == 2
    mismatch, failed, retried = [
        message.verify(endpoint["secret"])["data"] for message in alert_receiver.messages
    ]
    assert (mismatch["details"]["kind"], mismatch["orderId"]) == ("AMOUNT_MISMATCH", order["id"])
    assert (failed["details"]["kind"], failed["orderId"], failed["version"]) == ("WEBHOOK_FAILED", None, None)
    assert failed == retried
    assert failed.keys() == mismatch.keys()
    assert other_receiver.messages == []


async def test_old_deliveries_and_those_of_deleted_endpoint_are_pruned(
    api, delivery_client, receiver, connection
):
    await delivery_client.register_receiver(receiver, **ORDER_CREATED_ONLY)
    await api.create_order()
    await wait_for_attempts(delivery_client, 1)
    delivery_client.advance_clock(days=20)
    deleted = await delivery_client.register_receiver(receiver, **ORDER_CREATED_ONLY)
    recent = await api.create_order()
    await wait_for_attempts(delivery_client, 3)
    await delivery_client.mutate_endpoint("Delete", deleted)
    delivery_client.advance_clock(days=11)

    async def is_pruned():
        return await connection.fetchval("select count(*) from delivery_attempts") == 1

    await wait_until_async(is_pruned)
    assert [tuple(row) for row in await connection.fetch("select order_id from deliveries")] == [
        (recent["id"],)
    ]


async def test_order_notification_does_not_wake_dispatcher_without_endpoints(api, monkeypatch):
    dispatcher = api.server.app.services.deliveries
    await wait_until_async(lambda: not dispatcher._has_endpoints)
    await api.create_order()
    await wait_until_async(lambda: not dispatcher._has_endpoints and not dispatcher._wake_event.is_set())
    wake_calls = []
    monkeypatch.setattr(dispatcher, "wake", lambda: wake_calls.append(1))
    notifications = []
    api.server.app.services.notifications.on("orders", notifications.append)
    await api.create_order()
    await wait_until_async(lambda: notifications)
    assert wake_calls == []
