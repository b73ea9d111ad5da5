"""A minimal HTTP client that drops responses at random, and retries until it succeeds."""

import asyncio
import time
from collections import defaultdict
from contextlib import nullcontext

import msgspec
from httptools import HttpResponseParser

from tests.simulation.tasks import TIMEOUT_SECONDS, LivenessError

RESPONSE_LOSS_RATE = 0.01
MAX_REQUESTS_PER_KEY = 16
"""In flight to one server, as with a connection pool. A key with a backlog of hundreds is throttled."""
RETRYABLE_STATUS = 503
"""429 is not retried: only the greedy partner, which does not use this client, may receive it."""


class UnexpectedResponseError(Exception):
    """A response that no injected fault explains."""


class GraphQLError(UnexpectedResponseError):
    """A result with top-level `errors`."""

    def __init__(self, query, errors):
        super().__init__(f"{query[:70]}... returned {errors}")
        self.code = errors[0].get("extensions", {}).get("code")


class _Connection(asyncio.Protocol):
    def __init__(self):
        self._chunks = []
        self.on_body = self._chunks.append
        self._parser = HttpResponseParser(self)
        self._response = None

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self._parser.feed_data(data)

    def on_message_complete(self):
        self._set_response((self._parser.get_status_code(), b"".join(self._chunks)))
        self._chunks.clear()

    def connection_lost(self, error):
        self._set_response(None)

    def send_request(self, request):
        self._response = asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return self._response

    def _set_response(self, response):
        if self._response and not self._response.done():
            self._response.set_result(response)


class RetryingClient:
    """Sends each attempt to a random server that is neither down nor frozen, as a load balancer would."""

    def __init__(self, servers, rng, counts):
        self._servers, self._rng, self._counts = servers, rng, counts
        self._semaphores = defaultdict(lambda: asyncio.Semaphore(MAX_REQUESTS_PER_KEY))

    def choose_server(self):
        running_servers = [server for server in self._servers if server.port and not server.is_frozen]
        return self._rng.choice(running_servers) if running_servers else None

    async def post(self, path, headers, body, *, retry=True):
        """Return the body of the successful response, and the attempt count."""
        header_lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        request = (
            f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\n{header_lines}content-length: {len(body)}\r\n\r\n"
        )
        deadline, attempt_count = time.monotonic() + TIMEOUT_SECONDS, 0
        while time.monotonic() < deadline:
            attempt_count += 1
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    response = await self._send_attempt(request.encode() + body, headers.get("authorization"))
            except TimeoutError:
                break
            status, response_body = response or (None, None)
            if status not in (None, 200, RETRYABLE_STATUS):
                raise UnexpectedResponseError(f"{path} returned {status}: {response_body[:300]}")
            if not retry or (status == 200 and not _has_retryable_error(response_body)):
                return response_body, attempt_count
            self._counts["requests retried"] += 1
            await asyncio.sleep(self._rng.uniform(0, min(0.02 * 2**attempt_count, 1)))
        raise LivenessError(f"{path} did not succeed in {attempt_count} attempts")

    async def execute_graphql(self, key, query, variables, *, retry=True):
        """Return the value of the only root field, and the attempt count."""
        headers = {"content-type": "application/json", "authorization": f"Bearer {key}"}
        body = msgspec.json.encode({"query": query, "variables": variables})
        response_body, attempt_count = await self.post("/graphql", headers, body, retry=retry)
        if not retry:
            return None, attempt_count
        result = msgspec.json.decode(response_body)
        if "errors" in result:
            raise GraphQLError(query, result["errors"])
        [value] = result["data"].values()
        return value, attempt_count

    async def _send_attempt(self, request, authorization):
        if not (server := self.choose_server()):
            return None
        async with self._semaphores[server, authorization] if authorization else nullcontext():
            return await self._send_to_server(server, request)

    async def _send_to_server(self, server, request):
        connection = server.port and await _acquire_connection(server)
        if connection is None:
            return None
        response = connection.send_request(request)
        if self._rng.random() < RESPONSE_LOSS_RATE:
            self._counts["responses lost"] += 1
            await asyncio.wait([response], timeout=self._rng.uniform(0, 0.05))
            return connection.transport.abort()
        try:
            return await response
        finally:
            if response.cancelled():
                connection.transport.abort()
            else:
                server.idle_connections.append(connection)


async def _acquire_connection(server):
    while server.idle_connections:
        if not (connection := server.idle_connections.pop()).transport.is_closing():
            return connection
    try:
        return (await asyncio.get_running_loop().create_connection(_Connection, "127.0.0.1", server.port))[1]
    except OSError:
        return None


def _has_retryable_error(response_body):
    return b'"code":"UNAVAILABLE"' in response_body
