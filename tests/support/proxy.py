"""A TCP proxy to the test PostgreSQL server, for injecting network faults."""

import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit


class DatabaseProxy(socketserver.ThreadingTCPServer):
    """Runs in its own threads, so it keeps forwarding while a test's event loop is blocked."""

    request_queue_size = 128

    def __init__(self, database_url):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        target = urlsplit(database_url)
        query = parse_qs(target.query)
        self._socket_path = f"{query['host'][0]}/.s.PGSQL.{query['port'][0]}"
        self._clients = set()
        self._refusing = False
        port = self.server_address[1]
        self.url = f"postgresql://{target.username}@127.0.0.1:{port}{target.path}?sslmode=disable"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def cut(self):
        """Close every open connection. New connections are still accepted."""
        for client in list(self._clients):
            _disconnect(client)

    def refuse(self):
        """Close every open connection and reject new ones until `restore` is called."""
        self._refusing = True
        self.cut()

    def restore(self):
        self._refusing = False

    def finish_request(self, request, client_address):
        self._clients.add(request)
        try:
            if not self._refusing:
                self._relay(request)
        finally:
            self._clients.discard(request)

    def server_close(self):
        self.refuse()
        self.shutdown()
        super().server_close()

    def _relay(self, client):
        with socket.socket(socket.AF_UNIX) as database, suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            database.connect(self._socket_path)
            response_thread = threading.Thread(target=_forward, args=(database, client))
            response_thread.start()
            _forward(client, database)
            response_thread.join()


def _forward(source, destination):
    with suppress(OSError):
        while data := source.recv(65_536):
            destination.sendall(data)
    _disconnect(source)
    _disconnect(destination)


def _disconnect(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
