import pytest

from tests.support.engine_driver import open_engine_driver
from tests.support.streams import subscribe_over_sse, subscribe_over_websocket

CHECKOUT_SUBSCRIPTION = "subscription { checkoutUpdates { status version canPay payment { status } } }"
ORDER_SUBSCRIPTION = """subscription ($id: ID!, $after: Int) {
    orderUpdates(orderId: $id, afterVersion: $after) {
        order { status version payments { status amountCaptured } }
        events { version type }
    }
}"""
FEED_SUBSCRIPTION = """subscription ($after: String, $types: [String!]) {
    events(after: $after, types: $types) { cursor orderId version type }
}"""


@pytest.fixture
async def server(start_app, proxy):
    return await start_app(database_url=proxy.url)


@pytest.fixture
def services(server):
    return server.app.services


@pytest.fixture
async def remote_driver(database_url):
    """A separate job runner, whose changes reach the server only through the database."""
    async with open_engine_driver(database_url) as engine_driver:
        yield engine_driver


@pytest.fixture
async def key(make_key):
    return await make_key()


@pytest.fixture(params=[subscribe_over_websocket, subscribe_over_sse], ids=["websocket", "sse"])
def subscribe(request):
    return request.param


@pytest.fixture
async def pending_checkout(services, remote_driver):
    """A new payment attempt and its order's checkout token."""
    order = (await remote_driver.create_order()).aggregate.order
    return await remote_driver.create_attempt(order.id), services.authenticator.issue_checkout_token(order)
