import asyncio
from contextlib import ExitStack

from paystate.db.core.scope import OwnerScope
from paystate.db.events import read_feed
from paystate.domain.feed import FEED_START
from paystate.domain.orders.creation import OrderTerms
from paystate.engine.core.tasks import cancel_all
from paystate.engine.orders import CreateOrderJob
from paystate.schema.core.pagination import FEED, encode_cursor
from tests.engine.subscriptions.conftest import FEED_SUBSCRIPTION
from tests.support.engine_driver import open_engine_driver
from tests.support.streams import open_socket, subscribe_over_websocket
from tests.support.waiting import wait_until_async

START_CURSOR = encode_cursor(FEED, 0)
FUTURE_CURSOR = encode_cursor(FEED, 1)


async def receive_events(stream, count):
    return [await stream.next() for _ in range(count)]


async def test_subscription_without_cursor_starts_at_feed_head(
    server, services, subscribe, key, remote_driver
):
    await remote_driver.create_order()
    async with subscribe(server, key, FEED_SUBSCRIPTION) as stream:
        await wait_until_async(lambda: services.subscriptions.subscriber_count == 1)
        order = (await remote_driver.create_order()).aggregate.order

        event = await stream.next()
    assert (event["orderId"], event["type"]) == (order.id, "order.created")


async def test_cursor_resumes_without_gaps_across_pages(server, key, remote_driver, monkeypatch):
    monkeypatch.setattr("paystate.engine.subscriptions.events.PAGE_SIZE", 3)
    order_ids = [(await remote_driver.create_order()).aggregate.order.id for _ in range(10)]
    async with open_socket(server, key) as socket:
        events = await receive_events(await socket.subscribe(FEED_SUBSCRIPTION, after=START_CURSOR), 10)

        assert [event["orderId"] for event in events] == order_ids
        assert (
            await receive_events(await socket.subscribe(FEED_SUBSCRIPTION, after=events[3]["cursor"]), 6)
            == events[4:]
        )


async def test_feed_is_filtered_by_owner_and_type(server, make_key, remote_driver):
    partner = await make_key("partner", name="shop")
    async with subscribe_over_websocket(
        server, partner, FEED_SUBSCRIPTION, after=START_CURSOR, types=[" Order.Paid", "refund.*"]
    ) as stream:
        terms = OrderTerms(owner="other", reference="free", amount=0, currency="INR")
        await remote_driver.runner.run(CreateOrderJob(terms, "api:other"))
        payment = await remote_driver.create_captured_payment()
        await remote_driver.create_refund(payment, 1)

        events = [(event["orderId"], event["type"]) for event in await receive_events(stream, 2)]
    assert events == [(payment.order_id, "order.paid"), (payment.order_id, "refund.requested")]


async def test_invalid_cursor_or_type_is_rejected(server, key):
    cases = [
        {"after": "x"},
        {"after": "\0"},
        {"types": ["a\0"]},
        {"types": []},
        {"types": ["order.payed"]},
    ]
    async with open_socket(server, key) as socket:
        for variables in cases:
            assert (
                await (await socket.subscribe(FEED_SUBSCRIPTION, **variables)).get_error_code()
                == "INVALID_INPUT"
            )
        future_stream = await socket.subscribe(FEED_SUBSCRIPTION, after=FUTURE_CURSOR)
        assert await future_stream.get_error_code() == "HISTORY_DIVERGED"


async def test_subscription_resumes_after_database_outage(server, key, proxy, remote_driver):
    await remote_driver.create_order()
    async with subscribe_over_websocket(server, key, FEED_SUBSCRIPTION, after=START_CURSOR) as stream:
        await stream.next()
        proxy.refuse()
        missed = (await remote_driver.create_order()).aggregate.order
        proxy.restore()

        assert (await stream.next())["orderId"] == missed.id


async def test_late_commit_is_not_skipped(server, key, remote_driver, database_url, connection):
    slow, fast = await remote_driver.create_attempt(), await remote_driver.create_attempt()
    await connection.execute(f"""
        create function delay_commit() returns trigger language plpgsql as
            'begin perform pg_sleep(0.3); return null; end';
        create constraint trigger delay_commit after insert on events initially deferred
            for each row when (new.order_id = '{slow.order_id}' and new.type = 'order.paid')
            execute function delay_commit()
    """)
    async with (
        open_engine_driver(database_url) as other_driver,
        subscribe_over_websocket(
            server, key, FEED_SUBSCRIPTION, after=START_CURSOR, types=["order.paid"]
        ) as stream,
    ):
        slow_commit = remote_driver.capture_payment(slow)
        while not slow_commit.done() and not await connection.fetchval(
            "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"
        ):
            await asyncio.sleep(0.005)
        await other_driver.capture_payment(fast)

        assert [event["orderId"] for event in await receive_events(stream, 2)] == [
            slow.order_id,
            fast.order_id,
        ]


async def test_subscribers_at_same_position_share_one_read(server, key, remote_driver, monkeypatch):
    positions = []

    async def record_read(database, **options):
        positions.append(options["after"])
        return await read_feed(database, **options)

    await remote_driver.create_order()
    async with open_socket(server, key) as socket:
        streams = [await socket.subscribe(FEED_SUBSCRIPTION, after=START_CURSOR) for _ in range(50)]
        for stream in streams:
            await stream.next()
        monkeypatch.setattr("paystate.engine.subscriptions.events.read_feed", record_read)
        order = (await remote_driver.create_order()).aggregate.order

        assert {(await stream.next())["orderId"] for stream in streams} == {order.id}
    assert positions == [1]


async def test_commit_causes_no_read_for_subscribers_of_other_owners_or_types(
    services, key, remote_driver, monkeypatch
):
    read_filters, manager = [], services.subscriptions
    matching_filter = (OwnerScope("shop"), ["order.created"])

    async def record_read(database, **options):
        events = await read_feed(database, **options)
        read_filters.append((options["scope"], options["types"]))
        return events

    monkeypatch.setattr("paystate.engine.subscriptions.events.read_feed", record_read)
    filters = [(OwnerScope(f"partner-{number}"), None) for number in range(500)]
    filters += [(OwnerScope("shop"), [f"refund.{number}"]) for number in range(500)]
    principal = await services.authenticator.authenticate_header(key)
    with ExitStack() as stack:
        tasks = []
        for scope, types in [*filters, matching_filter]:
            subscriber = stack.enter_context(manager.register_subscriber(key, principal))
            events = manager.feed.subscribe(subscriber, FEED_START, scope, types and frozenset(types))
            tasks.append(asyncio.ensure_future(anext(events)))
        await wait_until_async(lambda: len(read_filters) == 1_001)
        read_filters.clear()

        order = (await remote_driver.create_order()).aggregate.order

        assert (await tasks[-1]).order_id == order.id
        await wait_until_async(lambda: not manager.feed.get_tasks())
        await cancel_all(tasks)
        await events.aclose()
    assert read_filters == [matching_filter]
