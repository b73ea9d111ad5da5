"""A PostgreSQL backend for broadcaster that reconnects.

broadcaster's own backend stops delivering when its connection drops, and fails on concurrent subscribes.
"""

import asyncio
from contextlib import suppress
from typing import Any

import asyncpg
import structlog
from broadcaster import BroadcastBackend, Event
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from paystate.db.core.pool import CONNECT_TIMEOUT_SECONDS, CONNECTION_ERRORS

CHANNEL = "paystate"
"""A payload is a topic and its arguments, separated by spaces: `orders ID ID` for orders with new events."""
CONNECTED = ""
"""The message that is published after each connect, because notifications sent before it are lost."""
HEARTBEAT_SECONDS = 5.0
_MIN_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 0.02, 1.0
_LISTENER_ERRORS = (*CONNECTION_ERRORS, asyncpg.PostgresError, ValueError)

log = structlog.get_logger()


class PostgresBackend(BroadcastBackend):
    """Keeps one LISTEN on CHANNEL open until `disconnect`."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._events: asyncio.Queue[Event] = asyncio.Queue()
        self._first_attempt_done = asyncio.Event()

    async def connect(self) -> None:
        """Start listening. Returns after the first connection attempt, even if it failed."""
        self._task = asyncio.create_task(self._listen_forever())
        await self._first_attempt_done.wait()

    async def disconnect(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def subscribe(self, channel: str) -> None:
        """Do nothing: CHANNEL is always subscribed."""

    async def unsubscribe(self, channel: str) -> None:
        """Do nothing: CHANNEL is always subscribed."""

    async def publish(self, channel: str, message: Any) -> None:
        raise NotImplementedError("Send a notification with pg_notify in the transaction that it describes.")

    async def next_published(self) -> Event:
        return await self._events.get()

    async def _listen_forever(self) -> None:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_LISTENER_ERRORS),
            wait=wait_exponential(multiplier=_MIN_BACKOFF_SECONDS, max=_MAX_BACKOFF_SECONDS),
            before_sleep=self._handle_failed_attempt,
        )
        while True:
            connection: asyncpg.Connection = await retrying(self._open_listener)
            try:
                if self._first_attempt_done.is_set():
                    log.info("listener_reconnected")
                self._events.put_nowait(Event(CHANNEL, CONNECTED))
                self._first_attempt_done.set()
                await _wait_until_closed(connection)
            except _LISTENER_ERRORS as error:
                log.warning("listener_unavailable", cause=type(error).__name__)
            finally:
                connection.terminate()
            await asyncio.sleep(_MIN_BACKOFF_SECONDS)

    async def _open_listener(self) -> asyncpg.Connection:
        connection = await asyncpg.connect(
            self._url,
            timeout=CONNECT_TIMEOUT_SECONDS,
            command_timeout=HEARTBEAT_SECONDS,
            server_settings={"application_name": "paystate listener"},
        )
        try:
            await connection.add_listener(CHANNEL, self._handle_notification)
        except BaseException:
            connection.terminate()
            raise
        return connection

    def _handle_failed_attempt(self, state: RetryCallState) -> None:
        if state.attempt_number == 1 and state.outcome:
            log.warning("listener_unavailable", cause=type(state.outcome.exception()).__name__)
        self._first_attempt_done.set()

    def _handle_notification(self, _connection: object, _pid: int, channel: str, payload: object) -> None:
        self._events.put_nowait(Event(channel, str(payload)))


async def _wait_until_closed(connection: asyncpg.Connection) -> None:
    closed = asyncio.Event()
    connection.add_termination_listener(lambda _connection: closed.set())
    while not connection.is_closed():
        with suppress(TimeoutError):
            async with asyncio.timeout(HEARTBEAT_SECONDS):
                await closed.wait()
                return
        await connection.execute("select")  # Detects a half-open connection.
