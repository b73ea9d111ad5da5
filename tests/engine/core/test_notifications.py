import asyncio
from contextlib import asynccontextmanager, suppress

from paystate.db.core import notifications
from paystate.engine.core.notifications import NotificationBus
from tests.support.waiting import wait_until_async

LISTENER = (
    "from pg_stat_activity where application_name = 'paystate listener' and datname = current_database()"
)


@asynccontextmanager
async def collect_notifications(url):
    received = []
    bus = NotificationBus(url)
    bus.on("orders", lambda _: 1 / 0)  # A failing callback must not affect the next one.
    bus.on("orders", received.append)
    async with bus.running():
        yield received


async def test_callback_receives_arguments_of_its_topic_only(database_url, connection):
    async with collect_notifications(database_url) as received:
        for payload in ("keys", "orders a b", "orders"):
            await connection.execute("select pg_notify('paystate', $1)", payload)
        await wait_until_async(lambda: len(received) == 3)

    assert received == [None, ["a", "b"], []]


async def test_bus_starts_during_outage_and_notifies_after_every_connect(proxy, connection):
    proxy.refuse()
    async with collect_notifications(proxy.url) as received:
        proxy.restore()
        await wait_until_async(lambda: received == [None])
        proxy.cut()
        await wait_until_async(lambda: received == [None, None])
        await connection.execute(f"select pg_terminate_backend(pid) {LISTENER}")
        await wait_until_async(lambda: received == [None, None, None])
        await connection.execute("notify paystate, 'orders a'")
        await wait_until_async(lambda: ["a"] in received)


async def test_unresponsive_connection_is_replaced(proxy, monkeypatch):
    monkeypatch.setattr(notifications, "HEARTBEAT_SECONDS", 0.1)
    relay_tasks, blackholed = [], set()

    async def forward(reader, writer, relay_task):
        with suppress(ConnectionError):
            while data := await reader.read(65_536):
                if relay_task not in blackholed:
                    writer.write(data)
        writer.close()

    async def relay(reader, writer):
        relay_tasks.append(relay_task := asyncio.current_task())
        from_database, to_database = await asyncio.open_connection(*proxy.server_address)
        await asyncio.gather(
            forward(reader, to_database, relay_task), forward(from_database, writer, relay_task)
        )

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        url = proxy.url.replace(f":{proxy.server_address[1]}/", f":{server.sockets[0].getsockname()[1]}/")
        async with collect_notifications(url) as received:
            await wait_until_async(lambda: received)
            blackholed.update(relay_tasks)
            await wait_until_async(lambda: len(received) > 1)
        await asyncio.wait(relay_tasks)

    assert set(received) == {None}
