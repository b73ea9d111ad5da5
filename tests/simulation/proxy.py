"""A database proxy that can abort a connection immediately before or after a commit."""

import asyncio
from contextlib import suppress

from paystate.db.embedded.cluster import USER

COMMIT_MESSAGE = b"Q\x00\x00\x00\x0bcommit\x00"


class _Forwarder(asyncio.Protocol):
    def __init__(self, peer=None):
        self.peer = peer

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if not self.peer.transport.is_closing():
            self.peer.transport.write(data)

    def connection_lost(self, error):
        if self.peer:
            self.peer.transport.close()


class _ClientConnection(_Forwarder):
    def __init__(self, proxy):
        super().__init__()
        self._proxy, self._buffer = proxy, []

    def connection_made(self, transport):
        super().connection_made(transport)
        self._proxy.connections.add(self)
        self._connect_task = asyncio.create_task(self._connect_upstream())

    def data_received(self, data):
        if self.peer is None:
            self._buffer.append(data)
        elif data == COMMIT_MESSAGE and self._proxy.commit_faults:
            if self._proxy.commit_faults.pop():
                super().data_received(data)
            self._proxy.interrupted_commit_count += 1
            self.transport.abort()
        else:
            super().data_received(data)

    def connection_lost(self, error):
        self._proxy.connections.discard(self)
        self._connect_task.cancel()
        super().connection_lost(error)

    async def _connect_upstream(self):
        with suppress(OSError):
            loop = asyncio.get_running_loop()
            _, self.peer = await loop.create_unix_connection(
                lambda: _Forwarder(self), self._proxy.socket_path
            )
            return self.data_received(b"".join(self._buffer))
        return self.transport.abort()


class DatabaseProxy:
    """Forwards loopback TCP connections to PostgreSQL's Unix socket at `socket_path`."""

    def __init__(self, socket_path):
        self.socket_path = socket_path
        self.connections = set()
        self.commit_faults = []
        """One entry per commit to interrupt: True if the commit is forwarded before the abort."""
        self.interrupted_commit_count = 0

    async def start(self):
        loop = asyncio.get_running_loop()
        self._listener = await loop.create_server(lambda: _ClientConnection(self), "127.0.0.1", 0)
        port = self._listener.sockets[0].getsockname()[1]
        self.url = f"postgresql://{USER}@127.0.0.1:{port}/postgres?sslmode=disable"

    def abort_connections(self):
        for connection in list(self.connections):
            connection.transport.abort()

    async def aclose(self):
        self._listener.close()
        self.abort_connections()
