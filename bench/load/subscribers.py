"""graphql-transport-ws clients with one subscription each. Frames are timestamped, and decoded later."""

import asyncio
import os
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import perf_counter
from typing import Any, NamedTuple

import msgspec

from bench.load.calls import TargetError, build_http_request, expect_equal
from bench.load.http import CLIENT_COUNT, TIMEOUT_SECONDS

_TEXT, _CLOSE, _PING, _PONG = 1, 8, 9, 10
_UPGRADE_HEADERS = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": b64encode(os.urandom(16)).decode(),
    "Sec-WebSocket-Protocol": "graphql-transport-ws",
}


class Subscription(NamedTuple):
    token: str
    query: str
    variables: dict


class Frame(NamedTuple):
    text: bytes
    received_at: float

    def decode_root_field(self) -> Any:
        message = msgspec.json.decode(self.text)
        if message["type"] != "next" or message["payload"].get("errors"):
            raise TargetError(f"A subscriber received the unexpected frame {self.text[:500]!r}")
        [value] = message["payload"]["data"].values()
        return value


class Subscriber(asyncio.Protocol):
    """A minimal WebSocket client that appends each text frame to `frames`."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self.close_reason: str | None = None
        self._buffer = b""
        self._is_upgraded = False
        self._waiter: asyncio.Future[None] | None = None

    async def subscribe(self, subscription: Subscription) -> None:
        """Subscribe, then wait for the initial state and discard it."""
        self.transport.write(build_http_request("/graphql", _UPGRADE_HEADERS))
        expect_equal((await self._pop_frame()).text[:12], b"HTTP/1.1 101", "upgrade response")
        self._send_message(type="connection_init", payload={"authorization": f"Bearer {subscription.token}"})
        expect_equal(
            msgspec.json.decode((await self._pop_frame()).text)["type"],
            "connection_ack",
            "handshake response",
        )
        payload = {"query": subscription.query, "variables": subscription.variables}
        self._send_message(type="subscribe", id="1", payload=payload)
        (await self._pop_frame()).decode_root_field()

    async def wait_for_frames(self, count: int) -> None:
        while len(self.frames) < count:
            if self.close_reason:
                raise TargetError(f"A subscriber's connection closed: {self.close_reason}")
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def connection_lost(self, error: Exception | None) -> None:
        self.close_reason = self.close_reason or repr(error)
        self._wake_waiter()

    def data_received(self, data: bytes) -> None:
        now, data = perf_counter(), self._buffer + data
        if not self._is_upgraded and b"\r\n\r\n" in data:
            headers, _, data = data.partition(b"\r\n\r\n")
            self.frames.append(Frame(headers, now))
            self._is_upgraded = True
        while self._is_upgraded and len(data) >= 2:
            start, length = 2, data[1]
            if length >= 126:
                start = 4 if length == 126 else 10
                length = int.from_bytes(data[2:start])
            if len(data) < start + length:
                break
            opcode, payload, data = data[0] & 15, data[start : start + length], data[start + length :]
            if opcode == _TEXT:
                self.frames.append(Frame(payload, now))
            elif opcode == _PING:
                self._write_frame(_PONG, payload)
            elif opcode == _CLOSE:
                self.close_reason = f"{int.from_bytes(payload[:2])} {payload[2:].decode()}"
        self._buffer = data
        self._wake_waiter()

    async def _pop_frame(self) -> Frame:
        await self.wait_for_frames(1)
        return self.frames.pop(0)

    def _wake_waiter(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _send_message(self, **message: object) -> None:
        self._write_frame(_TEXT, msgspec.json.encode(message))

    def _write_frame(self, opcode: int, payload: bytes) -> None:
        size = len(payload)
        length = bytes([128 | size]) if size < 126 else bytes([128 | 126]) + size.to_bytes(2)
        # An all-zero mask leaves the payload unchanged.
        self.transport.write(bytes([128 | opcode]) + length + bytes(4) + payload)


@asynccontextmanager
async def connect_subscribers(
    port: int, subscriptions: list[Subscription]
) -> AsyncIterator[list[Subscriber]]:
    subscribers: list[Any] = [None] * len(subscriptions)
    queue = enumerate(subscriptions)

    async def drain_queue() -> None:
        for index, subscription in queue:
            _, subscriber = await asyncio.get_running_loop().create_connection(Subscriber, "127.0.0.1", port)
            subscribers[index] = subscriber
            await subscriber.subscribe(subscription)

    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            async with asyncio.TaskGroup() as group:
                for _ in range(CLIENT_COUNT):
                    group.create_task(drain_queue())
            yield subscribers
        expect_equal(
            {subscriber.close_reason for subscriber in subscribers} - {None}, set(), "premature close reasons"
        )
    finally:
        for subscriber in filter(None, subscribers):
            subscriber.transport.close()
