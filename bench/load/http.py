"""Closed-loop HTTP clients: each sends its next request when it receives a response."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from time import perf_counter
from typing import Any, NamedTuple

from httptools import HttpResponseParser

from bench.load.calls import Call, TargetError

CLIENT_COUNT = 32
TIMEOUT_SECONDS = 600


class Response(NamedTuple):
    status: int
    body: bytes
    sent_at: float
    received_at: float

    @property
    def latency(self) -> float:
        return self.received_at - self.sent_at


class _Client(asyncio.Protocol):
    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self.on_body = self._chunks.append
        self._parser = HttpResponseParser(self)
        self._completion: asyncio.Future[None] | None = None

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def connection_lost(self, error: Exception | None) -> None:
        if self._completion and not self._completion.done():
            self._completion.set_exception(TargetError("The server closed a connection."))

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def drain_queue(self, queue: Iterator[tuple[int, Call]], responses: list[Any]) -> asyncio.Future[None]:
        self._queue, self._responses = queue, responses
        self._completion = asyncio.get_running_loop().create_future()
        self._send_next_call()
        return self._completion

    def on_message_complete(self) -> None:
        status, body = self._parser.get_status_code(), b"".join(self._chunks)
        self._responses[self._index] = Response(status, body, self._sent_at, perf_counter())
        self._chunks.clear()
        self._send_next_call()

    def _send_next_call(self) -> None:
        self._index, call = next(self._queue, (0, None))
        if call is None:
            self._completion.set_result(None)
        else:
            self._sent_at = perf_counter()
            self.transport.write(call.request)


class ClientPool:
    """Keep-alive connections that share one queue of calls."""

    def __init__(self) -> None:
        self.clients: list[_Client] = []

    async def send_calls(self, calls: list[Call]) -> list[Response]:
        responses: list[Any] = [None] * len(calls)
        queue = enumerate(calls)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await asyncio.gather(*(client.drain_queue(queue, responses) for client in self.clients))
        return responses


@asynccontextmanager
async def connect_clients(port: int, client_count: int) -> AsyncIterator[ClientPool]:
    pool = ClientPool()
    try:
        for _ in range(client_count):
            _, client = await asyncio.get_running_loop().create_connection(_Client, "127.0.0.1", port)
            pool.clients.append(client)
        yield pool
    finally:
        for client in pool.clients:
            client.transport.close()


def validate_responses(calls: list[Call], responses: list[Response]) -> list[Any]:
    pairs = zip(calls, responses, strict=True)
    return [call.validate_response(response.status, response.body) for call, response in pairs]


async def execute_calls(port: int, calls: list[Call], client_count: int = 2 * CLIENT_COUNT) -> list[Any]:
    """Send `calls` without timing them, and return their validated, decoded responses."""
    async with connect_clients(port, min(client_count, len(calls))) as pool:
        return validate_responses(calls, await pool.send_calls(calls))
