"""A partner that exceeds its share of a server."""

import asyncio
from contextlib import suppress

import aiohttp

from tests.simulation.client import UnexpectedResponseError
from tests.simulation.tasks import wait_until

CONCURRENT_REQUEST_COUNT = 400
TOTALS_FIELD = 'totals(from: "2000-01-01T00:00:00Z", before: "2100-01-01T00:00:00Z") { currency }'
TOTALS_QUERY = "{" + " ".join(f"totals{index}: {TOTALS_FIELD}" for index in range(20)) + "}"
COMPETING_QUERY = "{ events(first: 1) { nodes { id } } }"


async def flood_until_throttled(environment):
    """Send bursts of requests to one server at a time, until a burst receives HTTP 429."""
    headers = {"authorization": f"Bearer {environment.keys['greedy']}"}

    async def send_request(url):
        with suppress(aiohttp.ClientError, ConnectionError):
            async with environment.session.post(
                url, json={"query": TOTALS_QUERY}, headers=headers
            ) as response:
                body = await response.text()
            has_unexpected_error = response.status == 200 and '"errors"' in body and "UNAVAILABLE" not in body
            if has_unexpected_error or response.status not in (200, 429, 503):
                raise UnexpectedResponseError(f"totals returned HTTP {response.status}: {body[:300]}")
            if response.status != 200 and "retry-after" not in response.headers:
                raise UnexpectedResponseError(f"totals returned HTTP {response.status} without Retry-After")
            return response.status
        return None

    async def send_burst():
        if not (server := environment.client.choose_server()):
            return 0
        url = f"http://127.0.0.1:{server.port}/graphql"
        burst = asyncio.gather(*(send_request(url) for _ in range(CONCURRENT_REQUEST_COUNT)))
        # A caller is throttled only while another competes with it, and the load may have paused.
        while not burst.done():
            await environment.client.execute_graphql(environment.keys["backend"], COMPETING_QUERY, {})
            await asyncio.wait([burst], timeout=0.1)
        return burst.result().count(429)

    throttled_count = await wait_until(send_burst, "the greedy partner to receive HTTP 429", 0.1)
    environment.counts["greedy requests throttled"] += throttled_count
