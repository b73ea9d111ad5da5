import asyncio
import gc
import json
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

import pytest
import strawberry
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from paystate.resolvers.execution.schema import Api
from paystate.server.graphql.requests import MAX_BODY_BYTES
from paystate.server.graphql.websocket import MAX_OPERATIONS_PER_SOCKET
from tests.server.graphql.conftest import ALLOWED_ORIGIN
from tests.support import sample_schema
from tests.support.node import run_node
from tests.support.waiting import wait_until_async

IDLE_SUBSCRIPTION = 'subscription { updates(then: "wait") { id } }'


def open_websocket(server, **options):
    return connect(server.websocket_url, subprotocols=["graphql-transport-ws"], proxy=None, **options)


async def send_message(socket, message_type, **fields):
    await socket.send(json.dumps({"type": message_type, **fields}))


async def receive_message(socket):
    frame = await asyncio.wait_for(socket.recv(), 20)
    assert isinstance(frame, str)
    return json.loads(frame)


async def subscribe(socket, query, id="1"):
    await send_message(socket, "subscribe", id=id, payload={"query": query})
    return await receive_message(socket)


async def wait_for_close_code(socket):
    await asyncio.wait_for(socket.wait_closed(), 20)
    return socket.close_code


@asynccontextmanager
async def open_authenticated_websocket(server, key="authorization", **options):
    async with open_websocket(server, **options) as socket:
        await send_message(socket, "connection_init", payload={key: "Bearer good"})
        assert await receive_message(socket) == {"type": "connection_ack"}
        yield socket


def get_error_code(message):
    assert message["type"] == "error"
    return message["payload"][0]["extensions"]["code"]


@pytest.mark.parametrize("key", ["authorization", "Authorization"])
async def test_connection_init_token_applies_to_all_operations(server, key):
    async with open_authenticated_websocket(server, key) as socket:
        assert (await subscribe(socket, "{ caller }"))["payload"] == {"data": {"caller": "Bearer good"}}
        assert await receive_message(socket) == {"id": "1", "type": "complete"}
        message = await subscribe(socket, "subscription { updates { id } }")
        assert message == {"id": "1", "type": "next", "payload": {"data": {"updates": {"id": "0"}}}}
        assert await receive_message(socket) == {"id": "1", "type": "complete"}


async def test_authentication_failure_close_code_indicates_retryability(server):
    for token, code in {
        None: 4403,
        5: 4403,
        "Bearer bad": 4403,
        "outage": 1013,
        "throttled": 1013,
        "bug": 1011,
    }.items():
        async with open_websocket(server) as socket:
            await send_message(socket, "connection_init", payload={"authorization": token})
            assert await wait_for_close_code(socket) == code
            assert "SELECT" not in socket.close_reason


async def test_subscribe_before_authentication_closes_socket(server):
    async with open_websocket(server) as socket:
        await send_message(socket, "subscribe", id="1", payload={"query": IDLE_SUBSCRIPTION})
        assert await wait_for_close_code(socket) == 4401
    assert server.open_streams == []


async def test_authentication_timeout_closes_socket(start_sample_server):
    server = await start_sample_server(auth_timeout_seconds=0.3)
    async with open_websocket(server) as idle_socket, open_websocket(server) as slow_socket:
        await send_message(slow_socket, "connection_init", payload={"authorization": "slow"})
        assert (await wait_for_close_code(idle_socket), await wait_for_close_code(slow_socket)) == (
            4408,
            1013,
        )


async def test_subscriptions_per_socket_are_limited(server):
    async with open_authenticated_websocket(server) as socket:
        for index in range(MAX_OPERATIONS_PER_SOCKET):
            assert (await subscribe(socket, IDLE_SUBSCRIPTION, str(index)))["type"] == "next"
        assert get_error_code(await subscribe(socket, IDLE_SUBSCRIPTION, "extra")) == "TOO_MANY_SUBSCRIPTIONS"
        await send_message(socket, "complete", id="0")
        assert (await subscribe(socket, IDLE_SUBSCRIPTION, "extra"))["type"] == "next"
        assert len(server.open_streams) == MAX_OPERATIONS_PER_SOCKET


async def test_invalid_subscription_returns_error_and_keeps_socket_open(server):
    async with open_authenticated_websocket(server) as socket:
        for query, code in {
            "subscription {": "GRAPHQL_PARSE_FAILED",
            "subscription { nothing }": "GRAPHQL_VALIDATION_FAILED",
            'subscription { updates(count: 0, then: "forbidden") { id } }': "FORBIDDEN",
        }.items():
            assert get_error_code(await subscribe(socket, query)) == code
        assert (await subscribe(socket, IDLE_SUBSCRIPTION))["type"] == "next"


async def test_failed_subscription_sends_error_before_complete(server):
    async with open_authenticated_websocket(server) as socket:
        await subscribe(socket, 'subscription { updates(then: "outage") { id } }')
        assert (await receive_message(socket))["payload"]["errors"][0]["extensions"] == {
            "code": "UNAVAILABLE"
        }
        assert (await receive_message(socket))["type"] == "complete"


async def test_malformed_frame_closes_socket(server):
    long_type = json.dumps({"type": "é" * 500})
    for frame in ("{", "[]", b"{}", "\0", '{"type": "\\ud800"}', "[" * 100_000, "9" * 9000, long_type):
        async with open_authenticated_websocket(server) as socket:
            await socket.send(frame)
            assert await wait_for_close_code(socket) == 4400, frame[:20]


async def test_frame_over_size_limit_closes_socket(server):
    async with open_authenticated_websocket(server) as socket:
        await socket.send('{"type": "ping"}'.ljust(MAX_BODY_BYTES))
        assert await receive_message(socket) == {"type": "pong"}
        await socket.send('{"type": "ping"}'.ljust(MAX_BODY_BYTES + 1))
        assert await wait_for_close_code(socket) == 1009


async def test_aborted_connections_leak_no_tasks_or_contexts(server):
    tasks_before = asyncio.all_tasks()
    for index in range(20):
        async with open_authenticated_websocket(server) if index % 2 else open_websocket(server) as socket:
            if index % 2:
                await subscribe(socket, IDLE_SUBSCRIPTION)
            socket.transport.abort()
    await wait_until_async(lambda: asyncio.all_tasks() <= tasks_before)
    gc.collect()
    contexts = [instance for instance in gc.get_objects() if type(instance) is sample_schema.Context]
    assert [instance for instance in contexts if instance.open_streams is server.open_streams] == []
    assert server.open_streams == []


async def test_send_timeout_closes_socket_with_1013(start_sample_server):
    server = await start_sample_server(send_timeout_seconds=0.1)
    async with open_authenticated_websocket(server) as socket:
        await subscribe(socket, "subscription { updates(count: 2000, noteLength: 100000) { note } }")
        await wait_until_async(lambda: not server.open_streams)
        drain_task = asyncio.gather(drain_socket(socket), return_exceptions=True)
        assert await wait_for_close_code(socket) == 1013
        await drain_task


async def drain_socket(socket):
    async for _ in socket:
        pass


async def test_shutdown_closes_open_and_new_sockets_with_1012(server):
    async with open_authenticated_websocket(server) as socket:
        await subscribe(socket, IDLE_SUBSCRIPTION)
        server.endpoint.begin_shutdown()
        assert await wait_for_close_code(socket) == 1012
    async with open_websocket(server) as new_socket:
        assert await wait_for_close_code(new_socket) == 1012
    assert server.open_streams == []


async def test_handshake_allows_only_same_and_configured_origins(server):
    for origin in (ALLOWED_ORIGIN, server.url.removesuffix("/graphql")):
        async with open_authenticated_websocket(server, origin=origin) as socket:
            assert (await subscribe(socket, IDLE_SUBSCRIPTION))["type"] == "next"
    for origin in ("https://other.example", f"{ALLOWED_ORIGIN}.other.example", "null"):
        with pytest.raises(InvalidStatus, match="403"):
            await open_websocket(server, origin=origin)


@strawberry.type
class Change:
    version: int
    status: str = "PAID"
    type: str = "order.paid"


@strawberry.type
class OrderUpdate:
    order: Change
    events: list[Change]


@strawberry.type
class FlakySubscription:
    @strawberry.subscription
    async def order_updates(
        self, order_id: strawberry.ID, after_version: int | None = None
    ) -> AsyncGenerator[OrderUpdate]:
        change = Change(version=after_version + 1)
        yield OrderUpdate(order=change, events=[change])
        if after_version % 2:
            raise ConnectionError


async def test_graphql_ws_client_resumes_after_error_and_early_completion(start_sample_server):
    server = await start_sample_server(
        api=Api(
            query=sample_schema.Query,
            subscription=FlakySubscription,
            translate_error=sample_schema.translate_error,
        )
    )
    output = await run_node("follow_order.mjs", server.websocket_url, "good", "order", 2, 6)
    assert output.split() == ["3", "4", "5", "6"]
