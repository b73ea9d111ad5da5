"""Deliveries from server subprocesses, including recovery after SIGKILL."""

import asyncio
import os
import signal

import pytest

from tests.engine.deliveries.conftest import DeliveryClient
from tests.support.waiting import wait_until_async


@pytest.fixture
def start_sandbox(start_server):
    env = {"PAYSTATE_DELIVERY_NETWORKS": "127.0.0.1"}
    return lambda: asyncio.to_thread(start_server, "--sandbox", env=env)


async def advance_clock(admin, seconds):
    await admin.query(f"mutation {{ sandboxAdvance(seconds: {seconds}) }}")


async def test_every_event_is_delivered_despite_receiver_outage_and_server_kill(
    start_sandbox, open_api, receiver
):
    server = await start_sandbox()
    api = await open_api(server)
    delivery_client = DeliveryClient(await api.as_role("admin"))
    endpoint = await delivery_client.register_receiver(
        receiver, url=receiver.url.replace("//", "//ann:hunter2@")
    )

    await receiver.stop()
    for _ in range(3):
        await api.pay()
    failing = await wait_until_async(lambda: delivery_client.list_deliveries("failing: true"))
    assert failing[0]["lastError"] == "The connection could not be established."

    receiver.unblocked.clear()
    await receiver.start()
    await api.pay()
    await advance_clock(delivery_client.admin, 60)
    [interrupted, *_] = await receiver.wait_for(1)
    await asyncio.to_thread(server.kill)
    await asyncio.to_thread(server.start)
    assert interrupted.status is None

    receiver.unblocked.set()
    await api.pay()
    await advance_clock(delivery_client.admin, 120)
    events = {event["id"]: event["version"] for event in await delivery_client.list_events()}
    await wait_until_async(lambda: receiver.accepted.keys() == events.keys(), "every event")
    assert len(events) == 20
    for message in receiver.messages:
        assert message.verify(endpoint["secret"])["data"]["version"] == events[message.id]
    assert "deliveries_failed" in server.log
    assert "hunter2" not in server.log
    assert endpoint["secret"] not in server.log


async def test_two_processes_deliver_each_event_once_and_fail_over(start_sandbox, open_api, start_receiver):
    servers = [await start_sandbox(), await start_sandbox()]
    clients = [await open_api(server) for server in servers]
    delivery_client = DeliveryClient(await clients[1].as_role("admin"))
    receivers = [await start_receiver() for _ in range(3)]
    for receiver in receivers:
        await delivery_client.register_receiver(receiver)

    async def wait_until_delivered(count):
        await wait_until_async(lambda: all(len(receiver.accepted) == count for receiver in receivers))
        return [event["id"] for event in await delivery_client.list_events()]

    await asyncio.gather(*[api.pay() for api in clients for _ in range(10)])
    ids = await wait_until_delivered(80)
    assert [receiver.accepted for receiver in receivers] == [dict.fromkeys(ids, 1)] * 3

    for receiver in receivers:
        receiver.unblocked.clear()
    await clients[0].create_order()
    await asyncio.gather(*[receiver.wait_for(81) for receiver in receivers])
    await asyncio.to_thread(servers[0].kill)
    await clients[1].create_order()
    for receiver in receivers:
        receiver.unblocked.set()
    await advance_clock(delivery_client.admin, 60)
    ids = await wait_until_delivered(82)
    assert [set(receiver.accepted) for receiver in receivers] == [set(ids)] * 3


@pytest.mark.parametrize("is_writing", [True, False], ids=["storing outcomes", "holding lease"])
async def test_frozen_process_stops_no_deliveries(start_sandbox, open_api, receiver, connection, is_writing):
    frozen = await start_sandbox()
    api = await open_api(frozen)
    await DeliveryClient(await api.as_role("admin")).register_receiver(receiver, eventTypes=["order.created"])
    receiver.unblocked.clear()
    await api.create_order()
    await receiver.wait_for(1)

    async def is_write_blocked():
        return await connection.fetchval(
            "select bool_or(pg_backend_pid() = any(pg_blocking_pids(pid))) from pg_locks"
        )

    try:
        async with connection.transaction():
            await connection.execute("select from deliveries for update")
            if is_writing:
                receiver.unblocked.set()
                await wait_until_async(is_write_blocked)
            os.killpg(frozen.process.pid, signal.SIGSTOP)
        receiver.unblocked.set()
        other = (await open_api(await start_sandbox())).with_token(api.token)
        order = await other.create_order()
        if not is_writing:
            await advance_clock(await other.as_role("admin"), 30)

        await wait_until_async(
            lambda: order["id"] in [message.data["orderId"] for message in receiver.messages]
        )
    finally:
        os.killpg(frozen.process.pid, signal.SIGCONT)
    assert len({message.id for message in receiver.messages}) == 2
