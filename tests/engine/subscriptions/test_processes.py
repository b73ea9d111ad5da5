"""Subscriptions against server subprocesses, with third-party GraphQL clients."""

import asyncio
import hashlib
import hmac
import json
from collections import defaultdict
from contextlib import aclosing

import pytest
from gql import Client, GraphQLRequest
from gql.transport.websockets import WebsocketsTransport

from paystate.schema.core.pagination import FEED, encode_cursor
from tests.engine.subscriptions.conftest import CHECKOUT_SUBSCRIPTION, FEED_SUBSCRIPTION, ORDER_SUBSCRIPTION
from tests.gateways.published_samples import find_samples
from tests.support.node import start_node_process
from tests.support.streams import open_socket, subscribe_over_sse, subscribe_over_websocket

SECRET = "a webhook secret"
PAYMENT_ENTITY = {"id": "pay_Live1", "order_id": "order_Live1", "amount": 4_200, "currency": "INR"}
SYNTHETIC_BODY = json.dumps(
    {
        "entity": "event",
        "event": "payment.captured",
        "created_at": 1_700_000_060,
        "payload": {
            "payment": {"entity": PAYMENT_ENTITY | {"status": "captured", "captured": True, "method": "upi"}}
        },
    }
).encode()


async def open_two_clients(start_server, open_api, **second_server_options):
    return await open_api(start_server()), await open_api(start_server(**second_server_options))


async def collect_versions_with_gql(api, order_id, after, last_version):
    """Resubscribe with afterVersion after every three messages, and return all event versions."""
    versions = []
    while after < last_version:
        transport = WebsocketsTransport(
            api.server.websocket_url,
            init_payload={"authorization": f"Bearer {api.token}"},
            subprotocols=[WebsocketsTransport.GRAPHQLWS_SUBPROTOCOL],
            connect_args={"proxy": None},
        )
        request = GraphQLRequest(ORDER_SUBSCRIPTION, variable_values={"id": order_id, "after": after})
        async with Client(transport=transport) as session, aclosing(session.subscribe(request)) as messages:
            for _ in range(3):
                versions += [event["version"] for event in (await anext(messages))["orderUpdates"]["events"]]
                after = versions[-1]
                if after >= last_version:
                    break
    return versions


async def test_every_version_arrives_in_order_despite_dropped_connections(start_server, open_api, proxy):
    writer, reader = await open_two_clients(start_server, open_api, database_url=proxy.url)
    payment = await writer.pay()
    order_id, first_version, refund_count = payment["order"]["id"], payment["order"]["version"], 30
    events_per_refund = (await writer.create_refund(payment, 1))["refund"]["payment"]["order"][
        "version"
    ] - first_version
    last_version = first_version + events_per_refund * (1 + refund_count)
    await reader.get_order(order_id)

    async with (
        asyncio.timeout(60),
        start_node_process(
            "follow_order.mjs", reader.server.websocket_url, reader.token, order_id, 2, last_version
        ) as node,
        subscribe_over_sse(
            reader.server, reader.token, ORDER_SUBSCRIPTION, id=order_id, after=0
        ) as sse_stream,
    ):
        gql_task = asyncio.create_task(collect_versions_with_gql(reader, order_id, 1, last_version))
        node_output, events = await node.stdout.readline(), (await sse_stream.next())["events"]
        for number in range(refund_count):
            # Some writes occur during an outage, and some race with a reconnection.
            (proxy.cut, proxy.refuse, proxy.restore)[number % 3]()
            await writer.create_refund(payment, 1)
            await asyncio.sleep(0.02)
        proxy.cut()
        while events[-1]["version"] < last_version:
            events += (await sse_stream.next())["events"]
        node_output += await node.stdout.read()

        assert [event["version"] for event in events] == list(range(1, last_version + 1))
        assert await gql_task == list(range(2, last_version + 1))
        assert list(map(int, node_output.split())) == list(range(3, last_version + 1))
    assert '"level": "error"' not in reader.server.log


async def test_feed_delivers_events_of_two_processes_exactly_once(start_server, open_api, connection):
    clients = await open_two_clients(start_server, open_api)

    async def pay_and_refund(number):
        payment = await clients[number % 2].pay()
        await asyncio.gather(*[client.create_refund(payment, 1) for client in clients * 2])

    start = encode_cursor(FEED, 0)
    async with subscribe_over_websocket(
        clients[0].server, clients[0].token, FEED_SUBSCRIPTION, after=start
    ) as stream:
        await asyncio.gather(*map(pay_and_refund, range(24)))
        stored_events = await connection.fetch("select order_id, version from events order by position")
        events = [await stream.next() for _ in stored_events]

    assert [(event["orderId"], event["version"]) for event in events] == list(map(tuple, stored_events))
    by_order = defaultdict(list)
    for event in events:
        by_order[event["orderId"]].append(event["version"])
    assert len(by_order) == 24
    assert all(versions == list(range(1, len(versions) + 1)) for versions in by_order.values())


@pytest.mark.parametrize(
    "sample",
    [
        pytest.param(None, id="synthetic"),
        pytest.param(
            "razorpay/payment.captured-upi.json", id="published", marks=pytest.mark.published_samples
        ),
    ],
)
async def test_webhook_updates_checkout_subscription_and_persists_across_restart(
    start_server, open_api, sample
):
    body = find_samples(sample)[0].read_bytes() if sample else SYNTHETIC_BODY
    entity = json.loads(body)["payload"]["payment"]["entity"]
    server = start_server(env={"PAYSTATE_GATEWAYS__RAZORPAY__WEBHOOK_SECRET": SECRET})
    api = await open_api(server)
    order = await api.create_order(entity["amount"], entity["currency"])
    await api.mutate(
        "paymentAttach", orderId=order["id"], gateway="razorpay", gatewayOrderId=entity["order_id"]
    )
    signature = hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
    token = order["checkoutToken"]

    async with (
        open_socket(server, token) as socket,
        subscribe_over_sse(server, token, CHECKOUT_SUBSCRIPTION) as events,
    ):
        streams = [await socket.subscribe(CHECKOUT_SUBSCRIPTION), events]
        assert [(await stream.next())["status"] for stream in streams] == 2 * ["PENDING_PAYMENT"]

        response = await api.http.post(
            f"{server.url}/webhooks/razorpay", content=body, headers={"X-Razorpay-Signature": signature}
        )
        assert response.json() == {"outcome": "APPLIED"}
        assert [(await stream.next())["status"] for stream in streams] == 2 * ["PAID"]

        # Shutdown signals a reconnect: WebSocket by close code 1012, SSE by ending without `complete`.
        assert await asyncio.to_thread(server.stop) == 0
        await socket.connection.wait_closed()
        await events.reader_task
        assert socket.connection.close_code == 1012
        assert [stream.results.qsize() for stream in streams] == [0, 0]

    async with subscribe_over_websocket(server.start(), token, CHECKOUT_SUBSCRIPTION) as stream:
        assert (await stream.next())["status"] == "PAID"
    levels = {json.loads(line)["level"] for line in server.log.splitlines() if line.startswith("{")}
    assert levels == {"info"}
