"""Extends uvicorn's protocols with a header size limit, a request timeout and buffer limits.

uvicorn has none of these, and ASGI middleware runs too late to enforce them. This module uses uvicorn's
private attributes, so pyproject.toml caps its version.
"""

import asyncio
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from uvicorn.server import ServerState

from paystate.db.core.pool import OverloadedError
from paystate.schema.core.errors import ApiError
from paystate.server import webhooks

MAX_HEAD_BYTES = 64 * 1024
REQUEST_TIMEOUT_SECONDS = 30.0
SMALL_BODY_BYTES = 64 * 1024
"""A body up to this size is never shed, so that large requests cannot starve small ones."""
MAX_BUFFERED_BODY_BYTES = 32 * 1024 * 1024
WEBHOOK_RESERVED_BYTES = 32 * 1024 * 1024
MAX_BUFFERED_RESPONSE_BYTES = 128 * 1024 * 1024

_CLOSE_TIMEOUT_SECONDS = 2.0
# A message that waits to be written also retains the objects that it was encoded from.
_WAITING_MESSAGE_SIZE_FACTOR = 4
_HEAD_TOO_LARGE_ERROR = ApiError(
    "REQUEST_TOO_LARGE",
    f"The URL and headers must be under {MAX_HEAD_BYTES // 1024} KiB.",
    http_status=431,
)
_REQUEST_TIMEOUT_ERROR = ApiError("BAD_REQUEST", "Timed out receiving the request.", http_status=408)
_OVERLOADED_ERROR = ApiError("UNAVAILABLE", str(OverloadedError()), http_status=503, retry_after=1)


class _BufferUsage:
    """The bytes that one server buffers across all of its connections."""

    def __init__(self) -> None:
        self.body_bytes = 0
        """The total size of the large bodies of in-flight requests."""
        self._response_sizes: dict[asyncio.Transport, int] = {}
        self._response_bytes = 0

    def track_response(self, transport: asyncio.Transport, waiting_bytes: int = 0) -> None:
        """Count the write buffer of `transport`. Over the limit, abort the longest-stalled connections."""
        self.untrack_response(transport)
        self._response_sizes[transport] = size = transport.get_write_buffer_size() + waiting_bytes
        self._response_bytes += size
        while (
            self._response_bytes > MAX_BUFFERED_RESPONSE_BYTES
            and (oldest := next(iter(self._response_sizes))) is not transport
        ):
            self.untrack_response(oldest)
            oldest.abort()

    def untrack_response(self, transport: asyncio.Transport) -> None:
        self._response_bytes -= self._response_sizes.pop(transport, 0)


_buffer_usage_by_server: WeakKeyDictionary[ServerState, _BufferUsage] = WeakKeyDictionary()


class BoundedProtocol(HttpToolsProtocol):
    """Enforces the limits on one connection. A request received in a single read starts no timer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._buffer_usage = _buffer_usage_by_server.setdefault(self.server_state, _BufferUsage())
        self._body_bytes = self._counted_bytes = 0
        self._remaining_head_bytes = MAX_HEAD_BYTES
        """Limits the URL, headers and trailers, which the parser would buffer without bound."""
        self._is_receiving = False
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_keep_alive_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._release_resources()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._buffer_usage.track_response(self.transport)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._buffer_usage.untrack_response(self.transport)

    def handle_websocket_upgrade(self) -> None:
        self._release_resources()
        super().handle_websocket_upgrade()

    def data_received(self, data: bytes | memoryview) -> None:
        self._is_receiving = True
        while data and self._is_parsing():
            if self._buffer_usage.body_bytes > MAX_BUFFERED_BODY_BYTES and self._must_shed(len(data)):
                self._reject_request(_OVERLOADED_ERROR)
                return
            chunk, data = data[: self._remaining_head_bytes], data[self._remaining_head_bytes :]
            self._remaining_head_bytes -= len(chunk)
            super().data_received(chunk)
            if not self._remaining_head_bytes:
                self._reject_request(_HEAD_TOO_LARGE_ERROR)
        if self._is_receiving and not self._timer and self._is_parsing():
            self._timer = self.loop.call_later(
                REQUEST_TIMEOUT_SECONDS, self._reject_request, _REQUEST_TIMEOUT_ERROR
            )

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_receiving, self._body_bytes = True, 0

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._remaining_head_bytes = MAX_HEAD_BYTES
        self._body_bytes += len(body)
        if self._body_bytes > SMALL_BODY_BYTES and not self.cycle.response_complete:
            self._counted_bytes += len(body)
            self._buffer_usage.body_bytes += len(body)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._is_receiving, self._remaining_head_bytes = False, MAX_HEAD_BYTES
        self._stop_timer()
        if self.cycle and self.cycle.response_complete:
            self._start_keep_alive_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._release_body()

    def shutdown(self) -> None:
        super().shutdown()
        if self._is_receiving and self._is_parsing():
            self._stop_timer()
            self._timer = self.loop.call_later(
                _CLOSE_TIMEOUT_SECONDS, self._reject_request, _REQUEST_TIMEOUT_ERROR
            )

    def _is_parsing(self) -> bool:
        return bool(self.parser and self in self.connections and not self.transport.is_closing())

    def _must_shed(self, incoming_bytes: int) -> bool:
        cycle = self.cycle
        if not (cycle and cycle.more_body) or cycle.response_complete:
            return False
        is_large = self._body_bytes + incoming_bytes > SMALL_BODY_BYTES
        reserved_bytes = WEBHOOK_RESERVED_BYTES if cycle.scope["path"].startswith(webhooks.PREFIX) else 0
        return is_large and self._buffer_usage.body_bytes > MAX_BUFFERED_BODY_BYTES + reserved_bytes

    def _start_keep_alive_timer(self) -> None:
        self._unset_keepalive_if_required()
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def _reject_request(self, error: ApiError) -> None:
        self._release_resources()
        if not self._is_parsing():
            return
        cycle = self.cycle
        is_response_pending = cycle and not cycle.response_complete
        # The client would attribute the error to an earlier request, which may have been applied.
        if self.pipeline or (is_response_pending and (cycle.response_started or not cycle.more_body)):
            self.transport.close()
            return
        if is_response_pending:
            cycle.disconnected = True
            cycle.message_event.set()
        self.transport.write(_encode_error_response(error))
        # Closing with unread input resets the connection, which could discard the response.
        self.parser = None  # type: ignore[assignment]
        self.transport.write_eof()
        self.flow.resume_reading()
        self._timer = self.loop.call_later(_CLOSE_TIMEOUT_SECONDS, self.transport.abort)

    def _release_resources(self) -> None:
        self._buffer_usage.untrack_response(self.transport)
        self._unset_keepalive_if_required()
        self._stop_timer()
        self._release_body()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _release_body(self) -> None:
        self._buffer_usage.body_bytes -= self._counted_bytes
        self._counted_bytes = 0


class BoundedWebSocketProtocol(WebSocketsSansIOProtocol):
    """Counts the messages that a client has not read against MAX_BUFFERED_RESPONSE_BYTES."""

    def __init__(self, *args: Any, server_state: ServerState, **kwargs: Any) -> None:
        super().__init__(*args, server_state=server_state, **kwargs)  # type: ignore[misc]
        self._buffer_usage = _buffer_usage_by_server.setdefault(server_state, _BufferUsage())
        self._waiting_bytes = 0

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._buffer_usage.untrack_response(self.transport)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._buffer_usage.track_response(self.transport, self._waiting_bytes)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._buffer_usage.untrack_response(self.transport)

    async def send(self, message: Any) -> None:
        if not self.writable.is_set():
            await self._wait_until_writable(len(message.get("text") or "") * _WAITING_MESSAGE_SIZE_FACTOR)
        await super().send(message)

    async def _wait_until_writable(self, size: int) -> None:
        self._waiting_bytes += size
        try:
            if self._waiting_bytes > MAX_BUFFERED_RESPONSE_BYTES:
                self.transport.abort()
            else:
                self._buffer_usage.track_response(self.transport, self._waiting_bytes)
            # All waiters wake together, and the first one's message may fill the buffer again.
            while not self.writable.is_set():
                await self.writable.wait()
        finally:
            self._waiting_bytes -= size


def _encode_error_response(error: ApiError) -> bytes:
    body = msgspec.json.encode({"errors": [error.formatted]})
    head = b"content-type: application/json\r\ncontent-length: %d\r\nconnection: close\r\n" % len(body)
    if error.retry_after:
        head += b"retry-after: %d\r\n" % error.retry_after
    return STATUS_LINE[error.http_status] + head + b"\r\n" + body
