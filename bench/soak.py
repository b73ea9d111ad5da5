"""`python -m bench.soak`: checks that memory stays flat while subscribers disconnect abruptly."""

import argparse
import asyncio
import random
import socket
import statistics
import struct
import sys
import tempfile
import time
from collections import Counter
from itertools import product
from pathlib import Path

import httpx
import msgspec
import psutil

from bench.load.calls import build_http_request, expect_equal
from bench.load.subscribers import Subscriber, Subscription
from bench.postgres import run_cluster
from tests.support.api_client import ApiClient
from tests.support.postgres import make_key
from tests.support.servers import ServerProcess

SESSION_CONCURRENCY = 20
SAMPLE_COUNT = 20
MAX_GROWTH_MIB = 3
"""Measured from the second quarter of the run to the last. The first quarter is a warm-up."""

_CHECKOUT_UPDATES = "subscription { checkoutUpdates { status canPay } }"
_ORDER_UPDATES = "subscription ($id: ID!) { orderUpdates(orderId: $id) { order { status events { type } } } }"
_EVENTS = "subscription { events { type orderId } }"


async def _connect_websocket(port: int, subscription: Subscription) -> asyncio.Transport:
    transport, subscriber = await asyncio.get_running_loop().create_connection(Subscriber, "127.0.0.1", port)
    await subscriber.subscribe(subscription)
    return transport


async def _connect_sse(port: int, subscription: Subscription) -> asyncio.Transport:
    reader, loop = asyncio.StreamReader(), asyncio.get_running_loop()
    transport, _ = await loop.create_connection(
        lambda: asyncio.StreamReaderProtocol(reader), "127.0.0.1", port
    )
    headers = {"Authorization": f"Bearer {subscription.token}", "Accept": "text/event-stream"}
    body = msgspec.json.encode({"query": subscription.query, "variables": subscription.variables})
    transport.write(build_http_request("/graphql", headers, body))
    await reader.readuntil(b'data: {"data":{')
    return transport


def _abort_connection(transport: asyncio.Transport, *, reset: bool) -> None:
    if reset:
        linger = struct.pack("ii", 1, 0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    transport.abort()


async def _run_session(api: ApiClient, rng: random.Random, counts: Counter[str]) -> None:
    order = await api.create_order()
    subscriptions = [
        Subscription(order["checkoutToken"], _CHECKOUT_UPDATES, {}),
        Subscription(api.token, _ORDER_UPDATES, {"id": order["id"]}),
    ]
    subscriptions += [Subscription(api.token, _EVENTS, {})] * (rng.random() < 0.1)
    streams = list(product((_connect_websocket, _connect_sse), subscriptions))
    connections = asyncio.gather(
        *(connect(api.server.port, subscription) for connect, subscription in streams)
    )
    await asyncio.sleep(rng.uniform(0.2, 2))
    payment_task = asyncio.create_task(api.pay(order))
    transports = await connections
    await asyncio.sleep(rng.choice([0, 0.01, 1]))
    for (connect, _), transport in zip(streams, transports, strict=True):
        _abort_connection(transport, reset=rng.random() < 0.5)
        counts["WebSocket" if connect is _connect_websocket else "SSE"] += 1
    expect_equal((await payment_task)["order"]["status"], "PAID", "order status")
    counts["orders"] += 1


async def run_soak(server: ServerProcess, database_url: str, seconds: float) -> float:
    """Run sessions for `seconds`, and return the growth of resident memory in MiB."""
    process, counts, sizes_mib = psutil.Process(server.process.pid), Counter[str](), []
    started_at = time.monotonic()

    async def run_sessions(api: ApiClient, rng: random.Random) -> None:
        while time.monotonic() < started_at + seconds:
            await _run_session(api, rng, counts)

    async with httpx.AsyncClient(timeout=60, trust_env=False) as http, asyncio.TaskGroup() as group:
        api = ApiClient(http, server, database_url, await make_key(database_url, "backend"))
        tasks = [
            group.create_task(run_sessions(api, random.Random(seed))) for seed in range(SESSION_CONCURRENCY)
        ]
        for sample_number in range(1, SAMPLE_COUNT + 1):
            await asyncio.sleep(started_at + seconds * sample_number / SAMPLE_COUNT - time.monotonic())
            sizes_mib.append(process.memory_info().rss / 2**20)
            elapsed = time.monotonic() - started_at
            print(
                f"{elapsed:4.0f} s {sizes_mib[-1]:6.1f} MiB {process.num_fds():4} descriptors {dict(counts)}",
                flush=True,
            )
        # A session that is subscribing to the feed needs another event.
        while not all(task.done() for task in tasks):
            await api.create_order()
            await asyncio.sleep(0.5)
    quarter = SAMPLE_COUNT // 4
    return statistics.median(sizes_mib[-quarter:]) - statistics.median(sizes_mib[quarter : 2 * quarter])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    seconds = parser.parse_args().seconds
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        run_cluster(directory := Path(temporary_directory)) as cluster,
        cluster.database("template0") as url,
    ):
        server = ServerProcess(
            directory, directory / "server.log", env={"PAYSTATE_DATABASE_URL": url}
        ).start()
        try:
            growth = asyncio.run(run_soak(server, url, seconds))
        finally:
            server.stop()
        errors = [line for line in server.log.splitlines() if '"level": "error"' in line]
    print(f"Memory grew by {growth:.1f} MiB. The server logged {len(errors)} errors.", *errors[:5], sep="\n")
    sys.exit(growth > MAX_GROWTH_MIB or bool(errors))


if __name__ == "__main__":
    main()
