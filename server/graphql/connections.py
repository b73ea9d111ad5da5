"""Tracks long-lived connections, and ends them on a send timeout or at shutdown."""

import asyncio
from contextlib import suppress
from types import TracebackType
from typing import Self

from starlette.types import Message, Send

_FINAL_SEND_TIMEOUT_SECONDS = 1.0


async def send_final_message(send: Send, message: Message) -> None:
    """Send a closing message, ignoring a connection that is stalled or already closed."""
    with suppress(TimeoutError, OSError, RuntimeError):
        async with asyncio.timeout(_FINAL_SEND_TIMEOUT_SECONDS):
            await send(message)


class ConnectionRegistry:
    """The open WebSocket and SSE connections of one endpoint."""

    def __init__(self, send_timeout_seconds: float) -> None:
        self.send_timeout_seconds = send_timeout_seconds
        self.is_stopping = False
        self.active: set[Connection] = set()

    def begin_shutdown(self) -> None:
        self.is_stopping = True
        for connection in self.active:
            connection.interrupt()


class Connection:
    """An `async with` block that `interrupt` cancels. The cancellation does not propagate."""

    def __init__(self, registry: ConnectionRegistry, send: Send) -> None:
        self.is_stalled = False
        self._registry = registry
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._cancel_scope = asyncio.timeout(None)

    async def __aenter__(self) -> Self:
        await self._cancel_scope.__aenter__()
        self._registry.active.add(self)
        if self._registry.is_stopping:
            self.interrupt()
        return self

    async def __aexit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        self._registry.active.discard(self)
        try:
            await self._cancel_scope.__aexit__(error_type, error, traceback)
        except TimeoutError:
            return True
        return False

    def interrupt(self) -> None:
        if self in self._registry.active and not self._cancel_scope.expired():
            self._cancel_scope.reschedule(0)

    async def send(self, message: Message) -> None:
        """Send `message`, and interrupt the connection if the client does not read it in time."""
        timer = self._loop.call_later(self._registry.send_timeout_seconds, self._handle_send_timeout)
        try:
            await self._send(message)
        finally:
            timer.cancel()

    def _handle_send_timeout(self) -> None:
        self.is_stalled = True
        self.interrupt()
