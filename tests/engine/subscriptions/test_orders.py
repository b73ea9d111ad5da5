import asyncio
from contextlib import AsyncExitStack, aclosing
from datetime import timedelta

import pytest

from paystate.db.orders.snapshots import Include
from paystate.domain.core.enums import LatePayment, PaymentStatus
from paystate.domain.orders.creation import OrderTerms
from paystate.domain.reports.models import PaymentReport
from paystate.engine.orders import CreateOrderJob
from paystate.engine.subscriptions import orders, service
from paystate.resolvers.execution import limits
from tests.engine.subscriptions.conftest import CHECKOUT_SUBSCRIPTION, ORDER_SUBSCRIPTION
from tests.support.engine_driver import SOURCE, EngineDriver
from tests.support.streams import open_socket, subscribe_over_websocket
from tests.support.waiting import wait_until_async


@pytest.fixture
def local_driver(services):
    """A driver that uses the server's own job runner."""
    engine_driver = EngineDriver(services.database)
    engine_driver.runner = services.runner
    return engine_driver


@pytest.fixture
def reads(monkeypatch):
    """The order IDs of each snapshot query."""
    batches, load_snapshots = [], orders.load_snapshots

    async def record_read(database, order_ids, *arguments):
        batches.append(list(order_ids))
        return await load_snapshots(database, order_ids, *arguments)

    monkeypatch.setattr(orders, "load_snapshots", record_read)
    return batches


def build_pending_report(payment):
    return PaymentReport(payment_id=payment.id, status=PaymentStatus.PENDING)


def get_event_versions(update):
    return [event["version"] for event in update["events"]]


async def test_checkout_subscription_receives_payment(server, subscribe, remote_driver, pending_checkout):
    payment, token = pending_checkout
    async with subscribe(server, token, CHECKOUT_SUBSCRIPTION) as stream:
        first = await stream.next()
        paid = (await remote_driver.capture_payment(payment)).aggregate.order

        assert (first["status"], first["canPay"]) == ("PENDING_PAYMENT", True)
        assert await stream.next() == {
            "status": "PAID",
            "version": paid.version,
            "canPay": False,
            "payment": {"status": "CAPTURED"},
        }


@pytest.mark.parametrize("writer", ["local", "remote"])
async def test_update_contains_order_state_at_its_version(
    server, subscribe, key, local_driver, remote_driver, writer
):
    engine_driver = local_driver if writer == "local" else remote_driver
    payment = await engine_driver.create_attempt()
    async with subscribe(server, key, ORDER_SUBSCRIPTION, id=payment.order_id) as stream:
        first = await stream.next()
        await engine_driver.submit_report(payment, build_pending_report(payment))
        second = await stream.next()
        await engine_driver.capture_payment(payment)
        third = await stream.next()

    assert first["events"] == []
    assert second["order"]["payments"] == [{"status": "PENDING", "amountCaptured": 0}]
    assert third["order"]["payments"] == [{"status": "CAPTURED", "amountCaptured": 10_000}]
    assert third["events"][-1]["type"] == "order.paid"
    assert get_event_versions(second) + get_event_versions(third) == list(
        range(first["order"]["version"] + 1, third["order"]["version"] + 1)
    )


async def test_after_version_resumes_without_gaps(server, key, remote_driver):
    payment = await remote_driver.create_attempt()
    last_version = (await remote_driver.capture_payment(payment)).aggregate.order.version

    async with open_socket(server, key) as socket:
        streams = [
            await socket.subscribe(ORDER_SUBSCRIPTION, id=payment.order_id, after=version)
            for version in range(last_version + 1)
        ]
        for after, stream in enumerate(streams):
            update = await stream.next()
            assert (update["order"]["status"], get_event_versions(update)) == (
                "PAID",
                list(range(after + 1, last_version + 1)),
            )


async def test_update_includes_selected_related_records(server, key, local_driver):
    payment = await local_driver.create_attempt()
    query = "subscription ($id: ID!) { orderUpdates(orderId: $id) { order { ledgerEntries { amount } } } }"
    async with subscribe_over_websocket(server, key, query, id=payment.order_id) as stream:
        assert (await stream.next())["order"]["ledgerEntries"] == []
        await local_driver.capture_payment(payment)

        entries = (await stream.next())["order"]["ledgerEntries"]
        assert sorted(entry["amount"] for entry in entries) == [-10_000, 10_000]


async def test_invalid_arguments_do_not_affect_other_subscriptions(server, key, make_key, remote_driver):
    order_id = (await remote_driver.create_order()).aggregate.order.id
    async with open_socket(server, key) as socket:
        invalid_streams = [
            await socket.subscribe(ORDER_SUBSCRIPTION, id=text, after=after)
            for text, after in [("ord_" + "0" * 32, 0), ("a b", 0), ("", 0), (order_id, -1), (order_id, 2)]
        ]
        valid_stream = await socket.subscribe(ORDER_SUBSCRIPTION, id=f" {order_id.upper()} ", after=0)

        assert [await stream.get_error_code() for stream in invalid_streams] == [
            *3 * ["NOT_FOUND"],
            "INVALID_INPUT",
            "HISTORY_DIVERGED",
        ]
        assert get_event_versions(await valid_stream.next()) == [1]
    async with subscribe_over_websocket(
        server, await make_key("partner"), ORDER_SUBSCRIPTION, id=order_id, after=2
    ) as partner_stream:
        assert await partner_stream.get_error_code() == "NOT_FOUND"


async def test_oversized_update_ends_subscription(server, key, local_driver, monkeypatch):
    payment = await local_driver.create_captured_payment()
    monkeypatch.setattr(limits, "MAX_RESULT_VALUES", 30)

    async with subscribe_over_websocket(
        server, key, ORDER_SUBSCRIPTION, id=payment.order_id, after=0
    ) as stream:
        assert await stream.get_error_code() == "RESULT_TOO_LARGE"


async def test_oversized_event_backlog_ends_subscription(server, key, local_driver, monkeypatch):
    payment = await local_driver.create_captured_payment()
    monkeypatch.setattr("paystate.db.events.MAX_EVENTS_READ", 2)

    async with subscribe_over_websocket(
        server, key, ORDER_SUBSCRIPTION, id=payment.order_id, after=0
    ) as stream:
        assert await stream.get_error_code() == "RESULT_TOO_LARGE"


async def test_partner_does_not_receive_webhook_body_read_for_admin(services, key, make_key, remote_driver):
    order_id = (await remote_driver.create_order()).aggregate.order.id
    await services.database.fetch(
        "insert into webhooks (id, gateway, order_id, outcome, received_at, body)"
        " values ('whk_1', 'razorpay', $1, 'APPLIED', now(), 'private')",
        order_id,
    )

    async def get_webhook_body(token, include):
        with services.subscriptions.register_subscriber(token, principals[token]) as subscriber:
            async with aclosing(
                services.subscriptions.orders.subscribe(subscriber, order_id, include)
            ) as updates:
                return (await anext(updates)).aggregate.webhooks[0].body

    partner = await make_key("partner", name="shop")
    principals = {token: await services.authenticator.authenticate_header(token) for token in (key, partner)}
    bodies = await asyncio.gather(
        get_webhook_body(key, Include.WEBHOOKS | Include.BODIES), get_webhook_body(partner, Include.WEBHOOKS)
    )

    assert bodies == [b"private", None]


async def test_capture_during_initial_read_is_delivered_in_order(server, key, local_driver, monkeypatch):
    payment, load_snapshots = await local_driver.create_attempt(), orders.load_snapshots

    async def capture_during_read(*arguments):
        snapshots = await load_snapshots(*arguments)
        monkeypatch.setattr(orders, "load_snapshots", load_snapshots)
        await local_driver.capture_payment(payment)
        return snapshots

    monkeypatch.setattr(orders, "load_snapshots", capture_during_read)
    async with subscribe_over_websocket(server, key, ORDER_SUBSCRIPTION, id=payment.order_id) as stream:
        assert (await stream.next())["order"]["status"] == "PENDING_PAYMENT"
        assert (await stream.next())["order"]["status"] == "PAID"


async def test_stale_read_does_not_replace_newer_update(
    server, local_driver, remote_driver, pending_checkout, monkeypatch
):
    (payment, token), load_snapshots, read_released = pending_checkout, orders.load_snapshots, asyncio.Event()

    async def capture_during_read(*arguments):
        snapshots = await load_snapshots(*arguments)
        monkeypatch.setattr(orders, "load_snapshots", load_snapshots)
        await local_driver.capture_payment(payment)
        await read_released.wait()
        return snapshots

    async with subscribe_over_websocket(server, token, CHECKOUT_SUBSCRIPTION) as stream:
        await stream.next()
        monkeypatch.setattr(orders, "load_snapshots", capture_during_read)
        await remote_driver.submit_report(payment, build_pending_report(payment))

        assert (await stream.next())["status"] == "PAID"  # Sent without a read: the reader is blocked.
        read_released.set()
        refunded = await remote_driver.create_refund(payment, 1)
        assert (await stream.next())["version"] == refunded.aggregate.order.version


async def test_subscription_catches_up_after_database_outage(
    server, key, proxy, remote_driver, pending_checkout, monkeypatch
):
    monkeypatch.setattr(service, "POLL_INTERVAL_SECONDS", 3_600)
    payment, token = pending_checkout
    async with (
        subscribe_over_websocket(server, token, CHECKOUT_SUBSCRIPTION) as checkout,
        subscribe_over_websocket(server, key, ORDER_SUBSCRIPTION, id=payment.order_id) as order,
    ):
        await checkout.next()
        first_version = (await order.next())["order"]["version"]
        proxy.refuse()
        last_version = (await remote_driver.capture_payment(payment)).aggregate.order.version
        await asyncio.sleep(0.1)
        proxy.restore()

        assert (await checkout.next())["status"] == "PAID"
        assert get_event_versions(await order.next()) == list(range(first_version + 1, last_version + 1))


async def test_poll_detects_change_with_lost_notification(start_app, remote_driver, monkeypatch, reads):
    monkeypatch.setattr(service, "POLL_INTERVAL_SECONDS", 0.02)
    monkeypatch.setattr(service.SubscriptionManager, "_handle_order_notification", lambda *_: None)
    server = await start_app()
    order = (await remote_driver.create_order()).aggregate.order
    payment = await remote_driver.create_attempt(order.id)
    async with subscribe_over_websocket(
        server, server.app.services.authenticator.issue_checkout_token(order), CHECKOUT_SUBSCRIPTION
    ) as stream:
        await stream.next()
        await asyncio.sleep(0.1)
        reads.clear()
        await asyncio.sleep(0.1)
        assert reads == []

        await remote_driver.capture_payment(payment)
        assert (await stream.next())["status"] == "PAID"


async def test_subscribers_of_changed_orders_share_one_read(server, key, remote_driver, reads):
    payments = await asyncio.gather(*[remote_driver.create_attempt() for _ in range(10)])
    async with open_socket(server, key) as socket:
        streams = [
            await socket.subscribe(ORDER_SUBSCRIPTION, id=payment.order_id) for payment in payments * 10
        ]
        for stream in streams:
            await stream.next()
        reads.clear()

        await asyncio.gather(*map(remote_driver.capture_payment, payments))

        assert {(await stream.next())["order"]["status"] for stream in streams} == {"PAID"}
    assert [len(order_ids) for order_ids in reads] == [10]


async def test_slow_subscriber_receives_every_event(services, key, local_driver):
    payment = await local_driver.create_captured_payment()
    principal = await services.authenticator.authenticate_header(key)
    with services.subscriptions.register_subscriber(key, principal) as subscriber:
        updates = services.subscriptions.orders.subscribe(subscriber, payment.order_id, include_events=True)
        first_version = (await anext(updates)).aggregate.order.version
        for _ in range(20):
            last_version = (await local_driver.create_refund(payment, 1)).aggregate.order.version

        events = []
        async with asyncio.timeout(30):
            while first_version + len(events) < last_version:
                events += update.events if (update := await anext(updates)) else []
        await updates.aclose()

    assert [event.version for event in events] == list(range(first_version + 1, last_version + 1))


async def test_aborted_sockets_are_cleaned_up_and_large_metadata_does_not_block_updates(
    server, services, remote_driver
):
    terms = OrderTerms(
        owner="shop", reference="big", amount=100, currency="INR", metadata={"note": "x" * 20_000}
    )
    order = (await remote_driver.runner.run(CreateOrderJob(terms, SOURCE))).aggregate.order
    payment, token = (
        await remote_driver.create_attempt(order.id),
        services.authenticator.issue_checkout_token(order),
    )
    async with AsyncExitStack() as stack:
        sockets = [await stack.enter_async_context(open_socket(server, token)) for _ in range(100)]
        streams = [await socket.subscribe(CHECKOUT_SUBSCRIPTION) for socket in sockets]
        await wait_until_async(lambda: services.subscriptions.subscriber_count == 100)
        await streams[0].next()

        for socket in sockets[1:]:
            socket.connection.transport.abort()
        await wait_until_async(lambda: services.subscriptions.subscriber_count == 1)
        await remote_driver.capture_payment(payment)

        assert (await streams[0].next())["status"] == "PAID"
    await wait_until_async(lambda: services.subscriptions.subscriber_count == 0)
    assert (services.subscriptions.orders._subscriptions, services.subscriptions._checkout_counts) == ({}, {})


async def test_can_pay_becomes_false_when_stock_reservation_ends(server, services, remote_driver):
    terms = OrderTerms(
        owner="shop", reference="late", amount=100, currency="INR", late_payment=LatePayment.REFUND
    )
    order = (await remote_driver.runner.run(CreateOrderJob(terms, SOURCE))).aggregate.order
    async with (
        remote_driver.database.connection() as connection,
        connection.transaction(),
        subscribe_over_websocket(
            server, services.authenticator.issue_checkout_token(order), CHECKOUT_SUBSCRIPTION
        ) as stream,
    ):
        # Lock the order, so that no scheduled job can change its version.
        await connection.execute("select from orders for update")
        before = await stream.next()
        services.clock.offset = timedelta(hours=1)

        assert before["canPay"]
        assert await stream.next() == before | {"canPay": False}
