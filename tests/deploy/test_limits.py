"""The limits that nginx applies to each client address."""

import asyncio
import json
from collections import Counter

import httpx
from websockets.asyncio.client import connect

from tests.support.streams import TIMEOUT_SECONDS

BURST = 200
MAX_REQUESTS = 5_000


async def test_keyless_flood_is_refused_but_keys_and_webhooks_are_not(start_server, start_nginx, make_key):
    node = start_server()
    nginx = start_nginx(node, node)
    authorization = {"Authorization": await make_key("backend")}
    request = b"GET /healthz HTTP/1.1\r\nHost: paystate\r\n\r\n"
    statuses = Counter()
    while not statuses[429] and statuses.total() < MAX_REQUESTS:
        reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(nginx.url).port, ssl=nginx.tls)
        writer.write(request * BURST * 2 + request.replace(b"Host", b"Connection: close\r\nHost"))
        responses = (await asyncio.wait_for(reader.read(), TIMEOUT_SECONDS)).split(b"HTTP/1.1 ")[1:]
        writer.transport.abort()
        statuses.update(int(response[:3]) for response in responses)

    assert set(statuses) == {200, 429}
    assert statuses[200] >= BURST
    head, _, body = next(response for response in responses if response[:3] == b"429").partition(b"\r\n\r\n")
    assert b"Retry-After: 1" in head
    assert json.loads(body)["errors"][0]["extensions"]["code"] == "RATE_LIMITED"
    async with httpx.AsyncClient(verify=nginx.tls, trust_env=False, base_url=nginx.url) as http:
        for _ in range(30):
            assert (await http.get("/healthz", headers=authorization)).status_code == 200
            assert (await http.post("/webhooks/unknown")).status_code == 404


async def test_connections_of_one_address_are_limited(start_server, start_nginx):
    node = start_server()
    nginx = start_nginx(node, node, {"paystate_connections 1000": "paystate_connections 1"})
    options = {"subprotocols": ["graphql-transport-ws"], "ssl": nginx.tls, "proxy": None}
    async with (
        connect(nginx.websocket_url, **options),
        httpx.AsyncClient(verify=nginx.tls, trust_env=False) as http,
    ):
        assert (await http.get(f"{nginx.url}/healthz")).status_code == 429
