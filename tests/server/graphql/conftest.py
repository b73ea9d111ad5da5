import asyncio
import logging
import socket
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext

import httpx
import pytest
import uvicorn

from paystate.server.graphql.endpoint import GraphQLEndpoint
from tests.support import sample_schema
from tests.support.waiting import wait_until_async

ALLOWED_ORIGIN = "https://shop.example"


class SampleServer(uvicorn.Server):
    """Serves the GraphQL endpoint with the sample schema on loopback."""

    def __init__(self, api=None, **options):
        self.open_streams = []
        self.endpoint = GraphQLEndpoint(
            api or sample_schema.build_api(),
            create_context=lambda authorization: sample_schema.Context(authorization, self.open_streams),
            allowed_origins=[ALLOWED_ORIGIN],
            **options,
        )
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = self.listener.getsockname()
        self.url = "http://{}:{}/graphql".format(*self.address)
        self.websocket_url = self.url.replace("http", "ws", 1)
        super().__init__(
            uvicorn.Config(
                self.endpoint,
                interface="asgi3",
                lifespan="off",
                http="httptools",
                ws="websockets-sansio",
                ws_per_message_deflate=False,
                log_config=None,
                timeout_graceful_shutdown=5,
            )
        )

    def capture_signals(self):
        return nullcontext()

    @asynccontextmanager
    async def running(self):
        serve_task = asyncio.create_task(self.serve([self.listener]))
        await wait_until_async(lambda: self.started)
        try:
            yield self
        finally:
            self.endpoint.begin_shutdown()
            self.should_exit = True
            await serve_task


@pytest.fixture
async def start_sample_server(caplog):
    async with AsyncExitStack() as stack:
        yield lambda **options: stack.enter_async_context(SampleServer(**options).running())
    records = [*caplog.get_records("call"), *caplog.records]
    assert [
        record.getMessage() for record in records if record.exc_info and record.levelno >= logging.ERROR
    ] == []


@pytest.fixture
async def server(start_sample_server):
    return await start_sample_server()


@pytest.fixture
async def http(server):
    async with httpx.AsyncClient(trust_env=False) as client:
        yield client
