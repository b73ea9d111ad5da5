"""Endpoint management through the API. Every URL points to a receiver that the test starts."""

import json

from paystate.db.deliveries import endpoints
from tests.engine.deliveries.conftest import DeliveryClient
from tests.support.api_client import expect_api_error, get_user_error
from tests.support.waiting import wait_until_async


async def test_invalid_input_is_rejected_and_not_stored(delivery_client, receiver):
    for input_fields, expected in [
        ({"eventTypes": ["order.payed"]}, ("INVALID_INPUT", "eventTypes")),
        ({"eventTypes": []}, ("INVALID_INPUT", "eventTypes")),
        ({"partner": "nobody"}, ("NOT_FOUND", "partner")),
        ({"partner": " "}, ("INVALID_INPUT", "partner")),
        ({"url": "hook"}, ("INVALID_INPUT", "url")),
    ]:
        assert (
            get_user_error(await delivery_client.create_endpoint(**{"url": receiver.url} | input_fields))
            == expected
        )
    assert await delivery_client.list_endpoints() == []

    endpoint = await delivery_client.register_receiver(receiver)
    for action, input_fields, field in [
        ("Update", {"enabled": False, "eventTypes": ["paid"]}, "eventTypes"),
        ("RotateSecret", {"overlapHours": -1}, "overlapHours"),
        ("Replay", {}, "since"),
        ("Replay", {"since": "8000-01-01T00:00:00Z"}, "since"),
    ]:
        assert get_user_error(await delivery_client.mutate_endpoint(action, endpoint, **input_fields)) == (
            "INVALID_INPUT",
            field,
        )
    assert (
        await expect_api_error(delivery_client.mutate_endpoint("Replay", endpoint, after="nonsense"))
    ).code == "INVALID_INPUT"
    for text in ("dlv_1", "dlv_" + "9" * 30, "x"):
        assert get_user_error(await delivery_client.admin.mutate("deliveryReplay", deliveryId=text)) == (
            "NOT_FOUND",
            "deliveryId",
        )
    assert [stored | {"secret": endpoint["secret"]} for stored in await delivery_client.list_endpoints()] == [
        endpoint
    ]


async def test_endpoint_and_secret_counts_are_limited(delivery_client, receiver, monkeypatch):
    monkeypatch.setattr(endpoints, "MAX_ENDPOINTS", 1)
    endpoint = await delivery_client.register_receiver(receiver)
    assert get_user_error(await delivery_client.create_endpoint(url=receiver.url)) == ("INVALID_INPUT", "url")
    outcomes = [
        (await delivery_client.mutate_endpoint("RotateSecret", endpoint))["outcome"] for _ in range(5)
    ]
    assert outcomes == ["APPLIED"] * 4 + ["REFUSED"]
    assert (await delivery_client.mutate_endpoint("RotateSecret", endpoint, overlapHours=0))[
        "outcome"
    ] == "APPLIED"


async def test_loopback_is_rejected_by_default_as_address_and_hostname(open_api, receiver):
    api = await open_api()
    delivery_client = DeliveryClient(await api.as_role("admin"))
    assert get_user_error(await delivery_client.create_endpoint(url=receiver.url)) == ("INVALID_INPUT", "url")
    await delivery_client.register_receiver(receiver, url=f"https://localhost:{receiver.port}/")
    await api.create_order()
    [delivery] = await wait_until_async(lambda: delivery_client.list_deliveries("failing: true"))
    assert "not public" in delivery["lastError"]


async def test_updated_url_receives_backlog_and_deleted_endpoint_is_not_found(
    api, delivery_client, start_receiver
):
    old_receiver, new_receiver = await start_receiver(), await start_receiver()
    old_receiver.status = 404
    endpoint = await delivery_client.register_receiver(old_receiver, description="Warehouse")
    await api.create_order()
    await wait_until_async(lambda: delivery_client.list_deliveries("failing: true"))
    changed = (
        await delivery_client.mutate_endpoint(
            "Update", endpoint, url=new_receiver.url, eventTypes=["order.paid"]
        )
    )["endpoint"]
    assert (changed["url"], changed["description"], changed["pending"]) == (new_receiver.url, "Warehouse", 1)
    delivery_client.advance_clock(seconds=5)
    await api.pay()
    assert {message.data["type"] for message in await new_receiver.wait_for(2)} == {
        "order.created",
        "order.paid",
    }

    assert (await delivery_client.mutate_endpoint("Delete", endpoint))["outcome"] == "APPLIED"
    assert (await delivery_client.list_endpoints(), await delivery_client.list_deliveries()) == ([], [])
    for action in ("Update", "Delete", "RotateSecret", "Retry"):
        assert get_user_error(await delivery_client.mutate_endpoint(action, endpoint)) == (
            "NOT_FOUND",
            "endpointId",
        )


async def test_support_key_sees_failures_but_no_secrets(api, delivery_client, receiver):
    receiver.status = 500
    origin = f"http://127.0.0.1:{receiver.port}"
    endpoint = await delivery_client.register_receiver(
        receiver, url=origin.replace("//", "//ann:hunter2@") + "/hidden?hidden"
    )
    assert endpoint["url"] == f"{origin}/hidden?hidden"
    await api.create_order()
    support = DeliveryClient(await api.as_role("support"))
    failing = await wait_until_async(lambda: support.list_deliveries("failing: true"))
    [listed_endpoint] = await support.list_endpoints()
    assert (listed_endpoint["origin"], listed_endpoint["url"], listed_endpoint["lastError"]) == (
        origin,
        None,
        "The endpoint returned HTTP 500.",
    )
    for secret in ("hunter2", "hidden", endpoint["secret"]):
        assert secret not in json.dumps([listed_endpoint, failing])
    partner = DeliveryClient(await api.as_role("partner"))
    for call in (
        partner.list_endpoints(),
        partner.list_deliveries(),
        support.mutate_endpoint("RotateSecret", endpoint),
    ):
        assert (await expect_api_error(call)).code == "FORBIDDEN"


async def test_deliveries_are_paginated_and_filtered(api, delivery_client, receiver):
    first, _ = (
        await delivery_client.register_receiver(receiver),
        await delivery_client.register_receiver(receiver),
    )
    orders = [(await api.create_order())["id"] for _ in range(3)]
    await receiver.wait_for(6)
    assert [
        delivery["orderId"] for delivery in await delivery_client.list_deliveries(f'orderId: "{orders[1]}"')
    ] == [orders[1]] * 2
    text = """query ($id: ID, $after: String) {
        deliveries(endpointId: $id, first: 2, after: $after) {
            nodes { orderId } pageInfo { hasNextPage endCursor }
        }
    }"""
    first_page = (await delivery_client.admin.query(text, id=first["id"]))["deliveries"]
    second_page = (
        await delivery_client.admin.query(text, id=first["id"], after=first_page["pageInfo"]["endCursor"])
    )["deliveries"]
    assert [delivery["orderId"] for delivery in first_page["nodes"] + second_page["nodes"]] == orders[::-1]
    assert (first_page["pageInfo"]["hasNextPage"], second_page["pageInfo"]["hasNextPage"]) == (True, False)
