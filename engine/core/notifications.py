"""Change notifications between processes. They may be lost, so the tables remain authoritative."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import structlog
from broadcaster import Broadcast

from paystate.db.core.notifications import CHANNEL, CONNECTED, PostgresBackend
from paystate.engine.core.tasks import run_in_background

type Callback = Callable[[list[str] | None], object]

log = structlog.get_logger()


class NotificationBus:
    """Dispatches PostgreSQL notifications to callbacks by topic."""

    def __init__(self, listen_url: str) -> None:
        self._broadcast = Broadcast(backend=PostgresBackend(listen_url))
        self._callbacks: defaultdict[str, list[Callback]] = defaultdict(list)

    def on(self, topic: str, callback: Callback) -> None:
        """Register `callback` to receive the arguments of each notification on `topic`.

        It receives None after each (re)connection, because notifications may have been missed.
        """
        self._callbacks[topic].append(callback)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._broadcast.subscribe(CHANNEL) as subscriber, self._broadcast:

            async def receive_messages() -> None:
                while True:
                    self._dispatch_message((await subscriber.get()).message)

            async with run_in_background(receive_messages()):
                yield

    def _dispatch_message(self, message: str) -> None:
        if message == CONNECTED:
            for topic in list(self._callbacks):
                self._run_callbacks(topic, None)
        else:
            topic, *arguments = message.split(" ")
            self._run_callbacks(topic, arguments)

    def _run_callbacks(self, topic: str, arguments: list[str] | None) -> None:
        for callback in self._callbacks.get(topic, ()):
            try:
                callback(arguments)
            except Exception:
                log.exception("notification_callback_failed", topic=topic)
