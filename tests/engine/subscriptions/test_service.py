from datetime import timedelta

from paystate.db.auth import revoke_keys, rotate_key
from paystate.engine.subscriptions import service
from tests.engine.subscriptions.conftest import CHECKOUT_SUBSCRIPTION, FEED_SUBSCRIPTION, ORDER_SUBSCRIPTION
from tests.support.streams import open_socket, subscribe_over_websocket
from tests.support.waiting import wait_until_async


async def test_key_revocation_ends_only_its_subscriptions(
    server, services, subscribe, key, make_key, connection, remote_driver
):
    payment, viewer_key = await remote_driver.create_attempt(), await make_key("viewer")
    async with (
        subscribe(server, viewer_key, ORDER_SUBSCRIPTION, id=payment.order_id) as order,
        subscribe(server, viewer_key, FEED_SUBSCRIPTION) as feed,
        subscribe(server, key, ORDER_SUBSCRIPTION, id=payment.order_id) as other,
    ):
        await order.next()
        await other.next()
        await wait_until_async(lambda: services.subscriptions.subscriber_count == 3)

        await revoke_keys(connection, "viewer")

        assert [await order.get_error_code(), await feed.get_error_code()] == 2 * ["UNAUTHENTICATED"]
        await remote_driver.capture_payment(payment)
        assert (await other.next())["order"]["status"] == "PAID"


async def test_key_revoked_during_outage_receives_no_further_update(
    server, key, proxy, connection, remote_driver
):
    payment = await remote_driver.create_attempt()
    async with subscribe_over_websocket(server, key, ORDER_SUBSCRIPTION, id=payment.order_id) as stream:
        await stream.next()
        proxy.refuse()
        await revoke_keys(connection, "admin")
        await remote_driver.capture_payment(payment)
        proxy.restore()

        assert await stream.get_error_code() == "UNAUTHENTICATED"


async def test_rotated_key_subscription_ends_after_grace_period(
    start_app, key, connection, remote_driver, monkeypatch
):
    monkeypatch.setattr(service, "POLL_INTERVAL_SECONDS", 0.05)
    payment = await remote_driver.create_attempt()
    async with subscribe_over_websocket(
        await start_app(), key, ORDER_SUBSCRIPTION, id=payment.order_id
    ) as stream:
        await stream.next()
        await rotate_key(connection, "admin", timedelta(seconds=0.2))

        assert await stream.get_error_code() == "UNAUTHENTICATED"


async def test_subscription_ends_when_token_expires(server, services, connection, pending_checkout):
    async with (
        subscribe_over_websocket(server, pending_checkout[1], CHECKOUT_SUBSCRIPTION) as stream,
        connection.transaction(),
    ):
        await connection.execute("select from orders for update")  # Blocks scheduled jobs.
        await stream.next()
        services.clock.offset = timedelta(days=8, minutes=1)

        assert await stream.get_error_code() == "UNAUTHENTICATED"


async def test_subscriptions_per_checkout_are_limited(server, services, pending_checkout, monkeypatch):
    monkeypatch.setattr(service, "MAX_SUBSCRIPTIONS_PER_CHECKOUT", 3)
    token = pending_checkout[1]
    async with open_socket(server, token) as socket:
        for _ in range(3):
            await (await socket.subscribe(CHECKOUT_SUBSCRIPTION)).next()
        async with subscribe_over_websocket(server, token, CHECKOUT_SUBSCRIPTION) as excess_stream:
            assert await excess_stream.get_error_code() == "TOO_MANY_SUBSCRIPTIONS"

    await wait_until_async(lambda: services.subscriptions.subscriber_count == 0)
    async with subscribe_over_websocket(server, token, CHECKOUT_SUBSCRIPTION) as new_stream:
        assert (await new_stream.next())["canPay"]
