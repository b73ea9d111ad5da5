"""HTTP/1.1 responses that have no body."""

import asyncio

from tests.support.raw_http import build_post_request, open_raw_connection
from tests.support.streams import TIMEOUT_SECONDS

QUERY = b'{"query": "{ __typename }"}'


async def read_chunk(connection):
    return await asyncio.wait_for(connection.reader.read(2**16), TIMEOUT_SECONDS)


async def test_head_request_keeps_connection_usable(start_app):
    async with open_raw_connection(await start_app()) as connection:
        connection.write(b"HEAD /webhooks/nobody HTTP/1.1\r\nHost: paystate\r\n\r\n")
        head = await read_chunk(connection)
        connection.write(build_post_request("/webhooks/nobody", b"{}"))

        assert head.startswith(b"HTTP/1.1 404")
        assert head.endswith(b"\r\n\r\n")
        assert (await connection.read_response()).status == 404


async def test_expect_header_receives_100_continue(start_app, make_key):
    headers = {"Expect": "100-continue", "Authorization": f"Bearer {await make_key()}"}
    async with open_raw_connection(await start_app()) as connection:
        connection.write(build_post_request("/graphql", QUERY, headers).removesuffix(QUERY))
        interim_response = await read_chunk(connection)
        connection.write(QUERY)

        assert interim_response == b"HTTP/1.1 100 Continue\r\n\r\n"
        assert (await connection.read_response()).body == '{"data":{"__typename":"Query"}}'
