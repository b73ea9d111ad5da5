import asyncio
import subprocess
from collections import defaultdict

from paystate.db.embedded.binaries import find_binaries
from tests.support.lists import get_ids, read_all, read_ids

PAGE_QUERY = """query ($after: String) {
    events(first: 7, after: $after) { nodes { id orderId version } pageInfo { endCursor } }
}"""


async def test_feed_returns_each_event_once_during_concurrent_writes(start_server, open_api, connection):
    clients = [await open_api(await asyncio.to_thread(start_server)) for _ in range(2)]

    async def write_orders(first_client, second_client):
        for _ in range(6):
            payment = await second_client.pay(await first_client.create_order())
            await asyncio.gather(
                first_client.create_refund(payment, 1), second_client.create_refund(payment, 2)
            )

    writers = asyncio.gather(*(write_orders(*pair) for pair in [clients, clients[::-1]] * 4))
    versions, after, page_count = defaultdict(list), None, 0
    while True:
        finished, page_count = writers.done(), page_count + 1
        page = (await clients[page_count % 2].query(PAGE_QUERY, after=after))["events"]
        after = page["pageInfo"]["endCursor"]
        for event in page["nodes"]:
            versions[event["orderId"]].append(event["version"])
        if finished and not page["nodes"]:
            break
    await writers
    stored = await connection.fetch("select id, version from orders")
    assert len(stored) == 48
    assert versions == {order_id: list(range(1, version + 1)) for order_id, version in stored}


async def test_partner_reads_only_own_events(api):
    partner = await api.as_role("partner")
    await api.pay()
    order = (await partner.pay())["order"]
    await api.pay()
    assert await read_ids(partner, "events") == get_ids(
        *(await api.get_order(order["id"], "events { id }"))["events"]
    )


async def test_cursors_remain_valid_after_dump_and_restore(
    api, open_api, start_app, database_url, empty_database_url
):
    older, newer = [(await api.pay())["order"] for _ in range(2)]
    events = await read_all(api, "events", select="id cursor")
    page = (await api.query("{ orders(first: 1) { pageInfo { endCursor } } }"))["orders"]["pageInfo"]
    binary_directory = find_binaries(None).directory
    dump = subprocess.run(
        [binary_directory / "pg_dump", database_url], check=True, capture_output=True
    ).stdout
    restore = [binary_directory / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", empty_database_url]
    subprocess.run(restore, input=dump, check=True, stdout=subprocess.DEVNULL)

    restored = await open_api(await start_app(empty_database_url))
    restored.token = api.token
    await restored.mutate("orderFulfill", orderId=newer["id"])
    document = """query ($events: String, $orders: String) {
        events(after: $events) { nodes { id type } } orders(after: $orders) { nodes { id } }
    }"""
    data = await restored.query(document, events=events[2]["cursor"], orders=page["endCursor"])
    *before, fulfilled = data["events"]["nodes"]
    assert (get_ids(*before), fulfilled["type"]) == (get_ids(*events[3:]), "order.fulfilled")
    assert get_ids(*data["orders"]["nodes"]) == get_ids(older)
