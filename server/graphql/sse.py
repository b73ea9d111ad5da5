"""The distinct-connections mode of the graphql-sse protocol."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from starlette.types import Receive, Send
from strawberry.types.execution import ExecutionResult

from paystate.server.graphql.connections import Connection, ConnectionRegistry, send_final_message
from paystate.server.graphql.responses import encode_result

# Proxies close idle connections.
HEARTBEAT_INTERVAL_SECONDS = 15.0

_HEADERS = (
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store, no-transform"),
    (b"x-accel-buffering", b"no"),
)


async def send_events(
    results: AsyncGenerator[ExecutionResult], connections: ConnectionRegistry, receive: Receive, send: Send
) -> None:
    """Stream `results`. An interrupted stream omits `complete`, which makes the client reconnect."""
    await send({"type": "http.response.start", "status": 200, "headers": list(_HEADERS)})
    async with Connection(connections, send) as connection, aclosing(results):
        monitor_task = asyncio.create_task(_monitor_client(connection, receive))
        try:
            async for result in results:
                await _send_chunk(connection, b"event: next\ndata: %b\n\n" % encode_result(result))
            await _send_chunk(connection, b"event: complete\ndata:\n\n")
        finally:
            monitor_task.cancel()
    await send_final_message(send, {"type": "http.response.body"})


async def _monitor_client(connection: Connection, receive: Receive) -> None:
    """Send heartbeats until the client disconnects, then interrupt `connection`."""
    while True:
        try:
            async with asyncio.timeout(HEARTBEAT_INTERVAL_SECONDS):
                message = await receive()
        except TimeoutError:
            await _send_chunk(connection, b":\n\n")
        else:
            if message["type"] == "http.disconnect":
                connection.interrupt()
                return


async def _send_chunk(connection: Connection, chunk: bytes) -> None:
    await connection.send({"type": "http.response.body", "body": chunk, "more_body": True})
