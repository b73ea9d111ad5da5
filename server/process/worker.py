"""Runs the application under uvicorn in one process."""

import gc
import math
import resource
import socket
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import uvicorn
import uvloop

from paystate.db.core.errors import OperatorError
from paystate.server.app import App
from paystate.server.http.protocol import BoundedProtocol, BoundedWebSocketProtocol
from paystate.server.http.request_ids import RequestIdMiddleware
from paystate.server.settings.models import Settings

MAX_WEBSOCKET_MESSAGE_BYTES = 256 * 1024
SHUTDOWN_TIMEOUT_SECONDS = 20
# Above the typical 60 s of a proxy, so that it never reuses a connection that the server is closing.
KEEP_ALIVE_SECONDS = 75


class Worker(uvicorn.Server):
    """A uvicorn server that reports readiness and drains its connections at shutdown."""

    def __init__(self, settings: Settings, on_ready: Callable[[], object]) -> None:
        self.app = App(settings)
        self._on_ready = on_ready
        super().__init__(
            uvicorn.Config(
                RequestIdMiddleware(self.app),
                interface="asgi3",
                lifespan="on",
                http=BoundedProtocol,
                ws=BoundedWebSocketProtocol,
                ws_per_message_deflate=False,
                ws_max_size=MAX_WEBSOCKET_MESSAGE_BYTES,
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
                timeout_lame_duck=math.ceil(settings.drain.total_seconds()) if settings.drain else 0,
                log_config=None,
                access_log=False,
                server_header=False,
            )
        )

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            await super().startup(sockets)
        except SystemExit:
            raise OperatorError("The server failed to start; see the log above.") from None
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for open connections, and subscriptions never complete on their own.
        self.app.begin_shutdown()
        # A proxy can safely retry a refused connection on another node, but not a request that it has
        # sent. So stop accepting first, and serve the open connections until the drain period ends.
        for server in self.servers:
            server.close()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        # uvicorn would re-raise the signal after shutdown, but a requested shutdown must exit with 0.
        self._captured_signals.clear()


def run_worker(settings: Settings, listener: socket.socket, on_ready: Callable[[], object]) -> None:
    """Serve until SIGTERM or SIGINT."""
    # Each subscribed checkout holds a socket, and the default soft limit is about 1,000 descriptors.
    _soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))

    def handle_ready() -> None:
        gc.freeze()
        on_ready()

    async def serve() -> None:
        await Worker(settings, handle_ready).serve([listener])

    uvloop.run(serve())
