"""Subscription clients for WebSocket and server-sent events."""

import asyncio
import itertools
import json
from collections import defaultdict
from contextlib import asynccontextmanager, suppress

import httpx
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

TIMEOUT_SECONDS = 30


class Stream:
    def __init__(self):
        self.results = asyncio.Queue()
        """GraphQL results, followed by None when the subscription completes."""

    async def read_result(self):
        return await asyncio.wait_for(self.results.get(), TIMEOUT_SECONDS)

    async def next(self):
        """Return the value of the only root field in the next result."""
        result = await self.read_result()
        assert result and "errors" not in result, result
        [value] = result["data"].values()
        return value

    async def next_where(self, condition):
        while not condition(value := await self.next()):
            pass
        return value

    async def get_error_code(self):
        """Assert that the next result is an error that ends the stream, and return its code."""
        result = await self.read_result()
        assert result and not result.get("data"), result
        assert await self.read_result() is None
        return result["errors"][0]["extensions"]["code"]


class Socket:
    def __init__(self, connection):
        self.connection = connection
        self._streams = defaultdict(Stream)
        self._ids = map(str, itertools.count())

    async def subscribe(self, query, **variables):
        subscription_id = next(self._ids)
        payload = {"query": query, "variables": variables}
        await self.connection.send(
            json.dumps({"type": "subscribe", "id": subscription_id, "payload": payload})
        )
        return self._streams[subscription_id]

    async def dispatch_frames(self):
        with suppress(ConnectionClosed):
            async for frame in self.connection:
                message = json.loads(frame)
                results = self._streams[message["id"]].results
                if message["type"] == "error":
                    results.put_nowait({"errors": message["payload"]})
                results.put_nowait(message["payload"] if message["type"] == "next" else None)


@asynccontextmanager
async def open_socket(server, token):
    # With a bounded queue, unread messages would block the closing handshake.
    async with connect(
        server.websocket_url, subprotocols=["graphql-transport-ws"], max_queue=None, proxy=None
    ) as connection:
        await connection.send(json.dumps({"type": "connection_init", "payload": {"authorization": token}}))
        assert json.loads(await connection.recv()) == {"type": "connection_ack"}
        socket = Socket(connection)
        dispatch_task = asyncio.create_task(socket.dispatch_frames())
        try:
            yield socket
        finally:
            dispatch_task.cancel()


@asynccontextmanager
async def subscribe_over_websocket(server, token, query, **variables):
    async with open_socket(server, token) as socket:
        yield await socket.subscribe(query, **variables)


@asynccontextmanager
async def subscribe_over_sse(server, token, query, **variables):
    stream = Stream()
    headers = {"Accept": "text/event-stream", "Authorization": f"Bearer {token}"}
    body = {"query": query, "variables": variables}

    async def read_events(response):
        async for line in response.aiter_lines():
            if line.startswith("data:"):
                stream.results.put_nowait(json.loads(line.removeprefix("data:") or "null"))

    async with (
        httpx.AsyncClient(trust_env=False, timeout=None, verify=False) as client,
        client.stream("POST", server.graphql_url, json=body, headers=headers) as response,
    ):
        stream.reader_task = asyncio.create_task(read_events(response))
        try:
            yield stream
        finally:
            stream.reader_task.cancel()
            await asyncio.wait([stream.reader_task])
