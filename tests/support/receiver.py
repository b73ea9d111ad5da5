"""A partner's webhook receiver, on a loopback port."""

import asyncio
import json
from collections import Counter
from dataclasses import dataclass

from aiohttp import web
from standardwebhooks import Webhook

from tests.support.waiting import wait_until_async


@dataclass
class Message:
    target: str
    headers: dict
    body: bytes
    status: int | None = None

    @property
    def id(self):
        return self.headers["webhook-id"]

    @property
    def data(self):
        return json.loads(self.body)["data"]

    def verify(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver:
    """Records requests and responds with `status`: a code, or a function from the message to a code."""

    def __init__(self):
        self.messages = []
        self.status = 200
        self.response_headers = {}
        self.unblocked = asyncio.Event()
        """Responses are blocked while this event is cleared."""
        self.unblocked.set()
        self.port = 0
        self._runner = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/hook"

    @property
    def accepted(self):
        """The number of 200 responses for each event id."""
        return Counter(message.id for message in self.messages if message.status == 200)

    async def start(self):
        """Start listening. A restart reuses the port."""
        self._runner = web.ServerRunner(web.Server(self._handle_request, handler_cancellation=True))
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def stop(self):
        self.unblocked.set()
        if self._runner:
            await self._runner.cleanup()
        self._runner = None

    async def wait_for(self, count):
        await wait_until_async(lambda: len(self.messages) >= count, f"{count} messages")
        return self.messages

    async def _handle_request(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        message = Message(request.path_qs, headers, await request.read())
        self.messages.append(message)
        await self.unblocked.wait()
        message.status = self.status(message) if callable(self.status) else self.status
        return web.Response(status=message.status, headers=self.response_headers)
