"""Responses with which an endpoint controls its deliveries: 410 and Retry-After."""

from datetime import UTC, datetime, timedelta

import pytest

from paystate.db.deliveries.queries import get_backlog, get_oldest_due_time
from paystate.domain.deliveries import DeliveryAttempt, get_next_delivery_state
from paystate.engine.deliveries.dispatcher import LEASE_DURATION
from paystate.engine.deliveries.sender import ATTEMPT_TIMEOUT_SECONDS
from tests.engine.deliveries.test_dispatcher import ORDER_CREATED_ONLY, wait_for_attempts
from tests.support.waiting import wait_until_async

ENDPOINT_STATE = "{ deliveryEndpoints { enabled disabledReason } }"


async def test_gone_endpoint_is_disabled_and_loses_no_event(api, delivery_client, receiver):
    endpoint = await delivery_client.register_receiver(receiver, **ORDER_CREATED_ONLY)
    receiver.status = 410
    await api.create_order()
    await wait_for_attempts(delivery_client, 1)
    assert (await api.query(ENDPOINT_STATE))["deliveryEndpoints"] == [
        {"enabled": False, "disabledReason": "The endpoint returned HTTP 410."}
    ]
    assert (await get_backlog(api.server.app.services.database)).failing_endpoints == 1
    await api.create_order()
    delivery_client.advance_clock(days=4)

    receiver.status = 500
    await delivery_client.mutate_endpoint("Update", endpoint, enabled=True)
    assert [delivery["status"] for delivery in await wait_for_attempts(delivery_client, 3)] == 2 * ["PENDING"]
    receiver.status = 200
    delivery_client.advance_clock(minutes=1)
    await wait_until_async(lambda: len(receiver.accepted) == 2)
    assert [message.status for message in receiver.messages].count(410) == 1
    assert (await api.query(ENDPOINT_STATE))["deliveryEndpoints"] == [
        {"enabled": True, "disabledReason": None}
    ]


def test_gone_response_does_not_fail_delivery_after_retry_period():
    now = datetime(2027, 1, 9, tzinfo=UTC)
    attempt = DeliveryAttempt(at=now, http_status=410, error="gone", milliseconds=1)
    assert get_next_delivery_state(attempt, 20, now - timedelta(days=4)) == ("PENDING", now)


@pytest.mark.parametrize(
    ("header", "expected_delay"),
    [("50", timedelta(seconds=50)), ("9" * 30, timedelta(hours=1)), ("soon", timedelta(seconds=5))],
)
async def test_retry_after_delays_next_attempt(api, delivery_client, receiver, header, expected_delay):
    await delivery_client.register_receiver(receiver, **ORDER_CREATED_ONLY)
    receiver.status, receiver.response_headers = 429, {"Retry-After": header}
    await api.create_order()
    await wait_for_attempts(delivery_client, 1)
    data = await api.query("{ deliveries { nodes { nextAttemptAt attempts { at } } } }")
    [delivery] = data["deliveries"]["nodes"]
    attempted_at = datetime.fromisoformat(delivery["attempts"][0]["at"])
    assert datetime.fromisoformat(delivery["nextAttemptAt"]) - attempted_at == expected_delay

    receiver.status = 200
    delivery_client.advance_clock(seconds=expected_delay.total_seconds())
    await wait_until_async(lambda: receiver.accepted)


async def test_unanswered_delivery_is_reported_as_due(api, delivery_client, receiver):
    database = api.server.app.services.database
    await delivery_client.register_receiver(receiver)
    receiver.unblocked.clear()
    await api.create_order()
    assert await get_oldest_due_time(database)
    await receiver.wait_for(1)
    assert await get_oldest_due_time(database)
    receiver.unblocked.set()
    await wait_for_attempts(delivery_client, 1)
    assert await get_oldest_due_time(database) is None


def test_endpoint_has_15_seconds_to_respond_within_lease():
    assert ATTEMPT_TIMEOUT_SECONDS == 15 <= LEASE_DURATION.total_seconds() / 2
