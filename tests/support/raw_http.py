"""A raw HTTP client, for malformed requests that client libraries cannot send."""

import asyncio
import re
from contextlib import asynccontextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support.streams import TIMEOUT_SECONDS


class RawResponse(NamedTuple):
    status: int
    head: str
    body: str


class RawConnection:
    def __init__(self, reader, writer):
        self.reader, self.write = reader, writer.write

    async def read_response(self):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            head = (await self.reader.readuntil(b"\r\n\r\n")).decode().lower()
            body = await self.reader.readexactly(int(re.search(r"content-length: (\d+)", head)[1]))
        return RawResponse(int(head.split()[1]), head, body.decode())

    async def is_closed_by_server(self):
        return await asyncio.wait_for(self.reader.read(), TIMEOUT_SECONDS) == b""


@asynccontextmanager
async def open_raw_connection(server):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(server.url).port)
    try:
        yield RawConnection(reader, writer)
    finally:
        writer.transport.abort()


async def send_raw_request(server, request):
    async with open_raw_connection(server) as connection:
        connection.write(request)
        return await connection.read_response()


def build_post_request(path, body, headers=()):
    headers = {
        "Host": "paystate",
        "Content-Type": "application/json",
        "Content-Length": len(body),
        **dict(headers),
    }
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items() if value)]
    return "\r\n".join([*lines, "", ""]).encode() + body
