"""Readers of events, when the database is replaced with an earlier copy under a running server."""

import asyncio
import base64
import json
import os
import sys
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import pytest

from paystate.schema.core.pagination import FEED, encode_cursor
from tests.docs.blocks import ROOT
from tests.engine.deliveries.conftest import DeliveryClient
from tests.engine.subscriptions.conftest import CHECKOUT_SUBSCRIPTION, FEED_SUBSCRIPTION, ORDER_SUBSCRIPTION
from tests.support.api_client import expect_api_error
from tests.support.engine_driver import open_engine_driver
from tests.support.lists import read_all
from tests.support.receiver import Receiver
from tests.support.streams import open_socket, subscribe_over_websocket
from tests.support.waiting import wait_until_async

PAGE_QUERY = "query ($after: String) { events(after: $after) { nodes { id cursor } } }"
RESUME_SUBSCRIPTION = """subscription ($id: ID!, $after: ID) {
    orderUpdates(orderId: $id, afterEventId: $after) { events { version } }
}"""


class DatabaseSnapshot:
    """A file-level copy of the test's database. The server is disconnected while it is made or restored."""

    def __init__(self, postgres, database_url, proxy):
        self._postgres, self._url, self._proxy = postgres, database_url, proxy
        self._name = urlsplit(database_url).path[1:]

    def create(self):
        self._proxy.refuse()
        self._postgres.execute(f"create database {self._name}_copy template {self._name} strategy file_copy")
        self._proxy.restore()

    @asynccontextmanager
    async def restore(self):
        """Restore the copy, and yield a driver whose changes commit before the server reconnects."""
        self._proxy.refuse()
        self._postgres.execute(
            f"drop database {self._name} with (force)",
            f"alter database {self._name}_copy rename to {self._name}",
        )
        async with open_engine_driver(self._url) as driver:
            yield driver
        self._proxy.restore()


@pytest.fixture
def snapshot(postgres, database_url, proxy):
    return DatabaseSnapshot(postgres, database_url, proxy)


@pytest.fixture
async def api(open_api, start_app, proxy):
    return await open_api(await start_app(database_url=proxy.url, delivery_networks="127.0.0.1"))


async def wait_until_available(api):
    async def is_available():
        return (await api.post("{ events { nodes { id } } }")).is_success

    await wait_until_async(is_available)


@pytest.mark.parametrize("new_order_count", [0, 12])
async def test_only_cursors_of_lost_events_are_refused(api, snapshot, new_order_count):
    await api.create_order()
    snapshot.create()
    await wait_until_available(api)
    await api.create_order()
    kept, lost = await read_all(api, "events", select="id cursor")
    async with snapshot.restore() as driver:
        for _ in range(new_order_count):
            await driver.create_order()
    await wait_until_available(api)

    # The second is the cursor that release 0.1.0 would have issued for the lost event.
    for cursor in (lost["cursor"], encode_cursor(FEED, 2)):
        error = await expect_api_error(api.query(PAGE_QUERY, after=cursor))
        assert error.code == "HISTORY_DIVERGED"
    resume_cursor = error.response.json()["errors"][0]["extensions"]["resumeCursor"]
    first, *new_events = (await api.query(PAGE_QUERY, after=resume_cursor))["events"]["nodes"]
    assert (first, len(new_events)) == (kept, new_order_count)
    assert (await api.query(PAGE_QUERY, after=kept["cursor"]))["events"]["nodes"] == new_events


async def test_open_feed_subscription_ends_only_if_it_received_lost_event(api, snapshot):
    await api.pay()
    snapshot.create()
    await wait_until_available(api)
    async with open_socket(api.server, api.token) as socket:
        created, paid = [
            await socket.subscribe(FEED_SUBSCRIPTION, after=encode_cursor(FEED, 0), types=[event_type])
            for event_type in ("order.created", "order.paid")
        ]
        for _ in range(5):
            await api.create_order()
        for stream in [paid, *[created] * 6]:
            await stream.next()
        async with snapshot.restore() as driver:
            payments = [await driver.create_captured_payment() for _ in range(2)]

        assert await created.get_error_code() == "HISTORY_DIVERGED"
        assert [(await paid.next())["orderId"] for _ in payments] == [
            payment.order_id for payment in payments
        ]


async def test_reused_order_version_has_new_event_id_and_is_detected(api, snapshot):
    order = await api.create_order()
    snapshot.create()
    await wait_until_available(api)
    await api.mutate("orderCancel", orderId=order["id"])
    kept, lost = await read_all(api, "events", select="id version")
    async with (
        open_socket(api.server, api.token) as socket,
        subscribe_over_websocket(api.server, order["checkoutToken"], CHECKOUT_SUBSCRIPTION) as checkout,
    ):
        updates = await socket.subscribe(ORDER_SUBSCRIPTION, id=order["id"])
        assert (await updates.next())["order"]["version"] == (await checkout.next())["version"] == 2
        async with snapshot.restore() as driver:
            await driver.create_attempt(order["id"])

        assert await updates.get_error_code() == "HISTORY_DIVERGED"
        assert (await checkout.next())["status"] == "PENDING_PAYMENT"
        _, new = await read_all(api, "events", select="id version")
        assert (new["version"], new["id"] == lost["id"]) == (lost["version"], False)
        from_kept, from_lost, from_invalid = [
            await socket.subscribe(RESUME_SUBSCRIPTION, id=order["id"], after=event_id)
            for event_id in (kept["id"], lost["id"], "evt_1")
        ]
        assert await from_kept.next() == {"events": [{"version": 2}]}
        assert await from_lost.get_error_code() == "HISTORY_DIVERGED"
        assert await from_invalid.get_error_code() == "INVALID_INPUT"
    async with subscribe_over_websocket(
        api.server,
        (await api.as_role("partner")).token,
        RESUME_SUBSCRIPTION,
        id=order["id"],
        after=lost["id"],
    ) as foreign:
        assert await foreign.get_error_code() == "NOT_FOUND"


async def test_endpoint_receives_new_event_with_reused_version(api, snapshot):
    order, receiver = await api.create_order(), await Receiver().start()
    try:
        await DeliveryClient(await api.as_role("admin")).register_receiver(receiver)
        snapshot.create()
        await wait_until_available(api)
        await api.mutate("orderCancel", orderId=order["id"])
        await receiver.wait_for(1)
        async with snapshot.restore() as driver:
            await driver.create_attempt(order["id"])
        lost, new = await receiver.wait_for(2)
    finally:
        await receiver.stop()
    assert (new.data["version"], new.id == lost.id) == (lost.data["version"], False)


async def test_example_resumes_and_ships_each_order_once(api, snapshot, tmp_path):
    acme = await api.as_role("partner", "acme")

    async def run_example(reference):
        await wait_until_available(api)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, ROOT / "examples" / "ship_once.py", reference, "--url", api.server.url),
            cwd=tmp_path,
            env=os.environ | {"PAYSTATE_API_KEY": acme.token, "no_proxy": "*"},
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await process.communicate()
        return process.returncode, output.decode().splitlines()

    snapshot.create()
    assert await run_example("A-1") == (0, ["Shipped A-1"])
    async with snapshot.restore():
        pass
    await wait_until_available(api)
    order = (await acme.pay())["order"]
    assert await run_example("A-1") == (0, [f"Shipped {order['reference']}"])


async def test_cursors_do_not_reveal_positions(api):
    for _ in range(2):
        await api.create_order()
    cursors = [event["cursor"] for event in await read_all(api, "events", select="cursor")]
    first, second = [
        base64.b64decode(json.loads(base64.urlsafe_b64decode(cursor + "=="))[1]) for cursor in cursors
    ]
    assert len(first) == len(second) == 32
    assert sum(left == right for left, right in zip(first, second, strict=True)) < 8
    tampered = encode_cursor(FEED, first[:16] + second[16:])
    assert (await expect_api_error(api.query(PAGE_QUERY, after=tampered))).code == "INVALID_INPUT"
