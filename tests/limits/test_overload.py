"""Load shedding, and graceful shutdown under load."""

import asyncio
import json
import signal
from contextlib import AsyncExitStack, suppress

import httpx
import pytest

from tests.support.raw_http import build_post_request, open_raw_connection, send_raw_request
from tests.support.streams import open_socket, subscribe_over_sse
from tests.support.waiting import wait_until_async

KIB = 2**10
MINIMAL_BODY = b'{"query": "{ __typename }"}'


async def create_order_with_webhook(api, razorpay):
    """Return a new order and the signed webhook that pays it."""
    order = await api.create_order()
    razorpay.pay((await razorpay.attach(api, order))["gatewayOrderId"])
    return order, razorpay.drain_webhooks()[-1]


async def test_blocked_reads_are_shed_while_other_callers_succeed(api, razorpay, connection):
    order, webhook = await create_order_with_webhook(api, razorpay)
    query = "{ deliveries { nodes { attempts { at } } } }"
    other = await api.as_role("viewer")
    async with AsyncExitStack() as stack:
        sockets = [await stack.enter_async_context(open_socket(api.server, api.token)) for _ in range(2)]
        async with connection.transaction():
            await connection.execute("lock table deliveries")  # Blocks these reads, but not webhooks.
            streams = [await socket.subscribe(query) for socket in sockets for _ in range(100)]
            assert (await other.get_order(order["id"]))["id"] == order["id"]
            assert (await api.http.get(f"{api.server.url}/readyz")).status_code == 200
            refusal = await api.post(query)
            assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "1")
            assert list(refusal.json()) == ["errors"]
            response = await send_raw_request(api.server, build_post_request("/webhooks/razorpay", *webhook))
            assert (response.status, json.loads(response.body)) == (200, {"outcome": "APPLIED"})
        results = [await stream.results.get() for stream in streams]
    codes = {result["errors"][0]["extensions"]["code"] for result in results if "errors" in result}
    assert codes - {"RATE_LIMITED"} == {"UNAVAILABLE"}
    assert (await api.get_order(order["id"]))["status"] == "PAID"


async def test_large_bodies_are_shed_while_small_bodies_and_webhooks_succeed(api, razorpay):
    _, webhook = await create_order_with_webhook(api, razorpay)
    large_request = build_post_request("/graphql", MINIMAL_BODY.ljust(256 * KIB))
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(open_raw_connection(api.server)) for _ in range(400)]
        for client in clients:
            client.write(large_request[:-1])
        responses = [asyncio.create_task(client.read_response()) for client in clients]
        await asyncio.wait(responses, return_when=asyncio.FIRST_COMPLETED)
        assert (
            await send_raw_request(api.server, build_post_request("/graphql", MINIMAL_BODY))
        ).status == 200
        padded = razorpay.sign(webhook.body.ljust(512 * KIB))
        assert (
            await send_raw_request(api.server, build_post_request("/webhooks/razorpay", *padded))
        ).status == 200
        for client, response in zip(clients, responses, strict=True):
            if not response.done():
                client.write(large_request[-1:])
        responses = await asyncio.gather(*responses)
    assert {response.status for response in responses} == {200, 503}
    assert all("retry-after: 1" in response.head for response in responses if response.status == 503)
    assert (await send_raw_request(api.server, large_request)).status == 200


async def test_slowest_client_is_disconnected_over_response_buffer_limit(open_api, monkeypatch):
    monkeypatch.setattr("paystate.server.http.protocol.MAX_BUFFERED_RESPONSE_BYTES", KIB)
    api = await open_api(sandbox=True)
    order = await api.create_order(metadata="x" * 60 * KIB)
    for _ in range(4):
        await api.start_payment(order, force=True)
    aliases = " ".join(f"m{n}: metadata" for n in range(80))
    fields = f'order(id: "{order["id"]}") {{ payments {{ order {{ {aliases} }} }} }}'
    body = json.dumps({"query": f"{{ {fields} }}"}).encode()
    async with open_raw_connection(api.server) as first, open_raw_connection(api.server) as second:
        for client in (first, second):
            client.write(build_post_request("/graphql", body, {"Authorization": api.token}))
            await client.reader.readexactly(1)
        assert (await second.read_response()).status == 200
        with pytest.raises((asyncio.IncompleteReadError, ConnectionResetError)):
            await first.read_response()


async def test_websocket_with_too_many_unread_results_is_disconnected(open_api, monkeypatch):
    monkeypatch.setattr("paystate.server.http.protocol.MAX_BUFFERED_RESPONSE_BYTES", 1024 * KIB)
    api = await open_api(sandbox=True)
    order = await api.create_order(metadata="x" * 60 * KIB)
    aliases = " ".join(f"m{n}: metadata" for n in range(20))
    query = f'{{ order(id: "{order["id"]}") {{ {aliases} }} }}'
    connections = api.server.app._graphql._connections.active
    async with open_socket(api.server, api.token) as socket:
        socket.connection.transport.pause_reading()
        assert len(connections) == 1
        for _ in range(40):
            await socket.subscribe(query)
        await wait_until_async(lambda: not connections)
        socket.connection.transport.resume_reading()
        await socket.connection.wait_closed()
        assert socket.connection.close_code == 1006
    assert (await api.get_order(order["id"]))["id"] == order["id"]


# Must run last, because it stops the module's server.
async def test_sigterm_commits_acknowledged_writes_and_disconnects_subscribers(api, connection):
    server, acknowledged_ids = api.server, []
    feed = "subscription { events { type } }"

    async def create_orders():
        with suppress(httpx.TransportError):
            while True:
                acknowledged_ids.append((await api.create_order(metadata="sigterm"))["id"])

    async with (
        open_socket(server, api.token) as socket,
        subscribe_over_sse(server, api.token, feed) as sse_stream,
        open_raw_connection(server) as stalled,
    ):
        stalled.write(build_post_request("/graphql", MINIMAL_BODY)[:-1])
        stream = await socket.subscribe(feed)
        writers = asyncio.gather(*(create_orders() for _ in range(20)))
        for _ in range(50):
            await stream.next()
        assert await asyncio.to_thread(server.stop, signal.SIGTERM) == 0
        await writers
        await socket.connection.wait_closed()
        assert socket.connection.close_code == 1012
        await sse_stream.reader_task
        assert None not in [sse_stream.results.get_nowait() for _ in range(sse_stream.results.qsize())]
        assert (await stalled.read_response()).status == 408
    stored = await connection.fetch("""select id from orders where metadata::text = '"sigterm"'""")
    assert sorted(row["id"] for row in stored) == sorted(acknowledged_ids)
