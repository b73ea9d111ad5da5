"""Who is refused when one caller is greedy. `python -m bench fairness` measures the latencies."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack

import pytest
from graphql import build_client_schema, get_introspection_query

from paystate.engine.core import admission
from paystate.resolvers.execution.limits import MAX_ANONYMOUS_CHARACTERS
from tests.support.api_client import build_mutation, expect_api_error, generate_unique
from tests.support.streams import open_socket
from tests.support.waiting import TIMEOUT_SECONDS

TOTALS = '{ totals(from: "2020-01-01T00:00:00Z", before: "2100-01-01T00:00:00Z") { currency } }'
ORDER_CREATE = build_mutation("orderCreate", "")


@pytest.fixture
async def api(open_api, monkeypatch):
    """A server that refuses a contended caller's queued operations at once, however fast the machine is."""
    monkeypatch.setattr(admission, "CONTENDED_QUEUE_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(admission, "SLOT_TIMEOUT_SECONDS", TIMEOUT_SECONDS)
    monkeypatch.setattr(admission, "_TICK_SECONDS", 0.001)
    return await open_api(sandbox=True)


def build_order_input():
    return {"reference": generate_unique("order"), "amount": 1000, "currency": "INR"}


async def send_over_sockets(api, socket_count, document, build_variables=dict):
    """Send 100 concurrent operations on each socket, and count the error codes. None is a success."""
    async with AsyncExitStack() as stack:
        sockets = [
            await stack.enter_async_context(open_socket(api.server, api.token)) for _ in range(socket_count)
        ]
        streams = [await socket.subscribe(document, **build_variables()) for socket in sockets * 100]
        results = [await stream.read_result() for stream in streams]
    return Counter(
        result["errors"][0]["extensions"]["code"] if "errors" in result else None for result in results
    )


async def assert_only_greedy_caller_is_refused(api, send_burst):
    """Repeat `send_burst` until it is throttled, while another caller reads, writes and checks readiness."""
    other = await api.as_role("backend", "other")

    async def send_until_throttled():
        while not (codes := await send_burst())["RATE_LIMITED"]:
            pass
        return codes

    async with asyncio.timeout(TIMEOUT_SECONDS), asyncio.TaskGroup() as tasks:
        greedy_task = tasks.create_task(send_until_throttled())
        while not greedy_task.done():
            order = await other.create_order()
            assert (await other.get_order(order["id"]))["id"] == order["id"]
            assert (await api.http.get(f"{api.server.url}/readyz")).status_code == 200
    assert set(greedy_task.result()) <= {None, "RATE_LIMITED"}
    return greedy_task.result()


async def test_lone_busy_caller_is_never_refused(api):
    assert await send_over_sockets(api, 5, ORDER_CREATE, lambda: {"input": build_order_input()}) == {
        None: 500
    }
    assert await send_over_sockets(api, 4, TOTALS) == {None: 400}


async def test_greedy_reader_is_refused(api):
    partner = await api.as_role("partner")
    await assert_only_greedy_caller_is_refused(api, lambda: send_over_sockets(partner, 4, TOTALS))


async def test_greedy_writer_is_refused_and_refused_writes_are_not_stored(api, connection):
    partner, total_codes = await api.as_role("partner", "greedy"), Counter()

    async def create_orders():
        codes = await send_over_sockets(partner, 5, ORDER_CREATE, lambda: {"input": build_order_input()})
        total_codes.update(codes)
        return codes

    await assert_only_greedy_caller_is_refused(api, create_orders)
    assert (
        await connection.fetchval("select count(*) from orders where owner = 'greedy'") == total_codes[None]
    )


async def test_greedy_writer_of_one_order_is_refused(api):
    change = {"input": {"orderId": (await api.create_order())["id"], "amount": 1000}}
    document = build_mutation("orderAmend", "")
    await assert_only_greedy_caller_is_refused(api, lambda: send_over_sockets(api, 5, document, change.copy))


async def test_greedy_checkout_is_refused(api):
    checkout = api.with_token((await api.create_order())["checkoutToken"])
    document = "mutation { checkoutVerify { userErrors { code } } }"
    await assert_only_greedy_caller_is_refused(api, lambda: send_over_sockets(checkout, 1, document))


async def test_partner_with_many_checkouts_is_refused(api):
    partner = await api.as_role("partner")
    tokens = [(await partner.create_order())["checkoutToken"] for _ in range(60)]
    shop_checkout = api.with_token((await api.create_order())["checkoutToken"])
    document = "mutation { checkoutVerify { userErrors { code } } }"

    async with AsyncExitStack() as stack:
        sockets = [await stack.enter_async_context(open_socket(api.server, token)) for token in tokens]

        async def verify_each_checkout():
            # One operation at a time is within each checkout's own window.
            streams = [await socket.subscribe(document) for socket in sockets]
            await shop_checkout.query(document)
            errors = [(await stream.read_result()).get("errors") for stream in streams]
            return Counter(
                error[0]["extensions"]["code"] for error in errors if error and "share" in error[0]["message"]
            )

        await assert_only_greedy_caller_is_refused(api, verify_each_checkout)


@pytest.mark.parametrize(
    "document", [get_introspection_query(), "{ __typename " + "a " * 29 + "}"], ids=["valid", "invalid"]
)
async def test_repeated_keyless_documents_are_refused(api, monkeypatch, document):
    monkeypatch.setattr(admission, "FREE_DEBT_SECONDS", 0)

    async def send_document():
        response = await api.with_token(generate_unique("invalid")).post(document)
        return Counter([{200: None, 429: "RATE_LIMITED"}[response.status_code]])

    await assert_only_greedy_caller_is_refused(api, send_document)


async def test_failing_subscriptions_are_charged(api, monkeypatch):
    monkeypatch.setattr(admission, "FREE_DEBT_SECONDS", 0.05)
    partner = await api.as_role("partner")
    document = 'subscription { events(types: ["order.unknown"]) { id } }'

    async def subscribe():
        codes = await send_over_sockets(partner, 1, document)
        del codes["INVALID_INPUT"]
        return codes

    await assert_only_greedy_caller_is_refused(api, subscribe)


async def test_keyless_introspection_is_limited_to_standard_cost(api):
    anonymous = api.with_token(None)
    standard = get_introspection_query(specified_by_url=True, input_value_deprecation=True)
    assert "orderCreate" in build_client_schema(await anonymous.query(standard)).mutation_type.fields

    repeated = "{ a: __schema { description } b: __schema { description } }"
    padded = "{ __typename }".ljust(MAX_ANONYMOUS_CHARACTERS + 1)
    aliases = " ".join(f"t{index}: types {{ fields {{ name type {{ name }} }} }}" for index in range(20))
    for document, code in {
        repeated: "QUERY_TOO_COMPLEX",
        padded: "UNAUTHENTICATED",
        f"{{ __schema {{ {aliases} }} }}": "RESULT_TOO_LARGE",
    }.items():
        assert (await expect_api_error(anonymous.query(document))).code == code
    assert await api.query(repeated)
    assert await api.query(padded)


async def test_partial_query_omits_data_and_partial_mutation_is_not_429(open_api, connection):
    api = await open_api(sandbox=True, key_requests_per_second=1)
    response = await api.post(
        '{ a: order(id: "a") { id } b: order(id: "b") { id } c: order(id: "c") { id } }'
    )
    assert (response.status_code, list(response.json())) == (429, ["errors"])

    fields = " ".join(f"{name}: orderCreate(input: ${name}) {{ outcome }}" for name in "abc")
    document = (
        f"mutation ($a: OrderCreateInput!, $b: OrderCreateInput!, $c: OrderCreateInput!) {{ {fields} }}"
    )
    writer = await api.as_role("partner", "writer")
    response = await writer.post(document, **{name: build_order_input() for name in "abc"})
    assert (response.status_code, response.json()["errors"][0]["extensions"]["code"]) == (200, "RATE_LIMITED")
    assert await connection.fetchval("select count(*) from orders where owner = 'writer'") >= 1
