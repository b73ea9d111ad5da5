"""Each documented limit, at the limit and far above it."""

import asyncio
import json
from collections import Counter

import pytest
from websockets.exceptions import ConnectionClosed

from paystate.db.orders.snapshots import MAX_INFORMATIONAL_ROWS
from paystate.server.http import protocol
from tests.support.api_client import expect_api_error, generate_unique, get_user_error
from tests.support.node import run_node
from tests.support.raw_http import build_post_request, open_raw_connection, send_raw_request
from tests.support.streams import open_socket, subscribe_over_sse

KIB, MIB = 2**10, 2**20
MINIMAL_BODY = b'{"query": "{ __typename }"}'
CREATE_MUTATION = 'mutation ($data: JSON) { orderCreate(input: {reference: "%s", amount: 1, currency: "INR", metadata: %s}) { outcome } }'  # noqa: E501
UPDATES_SUBSCRIPTION = "subscription ($id: ID!) { orderUpdates(orderId: $id) { order { %s } } }"


def build_request_with_header(size):
    return build_post_request("/graphql", MINIMAL_BODY, {"Cookie": "x" * size})


def build_chunked_request(size, trailer=0):
    chunks = b"%x\r\n%b\r\n0\r\nTrailer: %b\r\n\r\n" % (size, MINIMAL_BODY.ljust(size), b"x" * trailer)
    return build_post_request("/graphql", chunks, {"Content-Length": None, "Transfer-Encoding": "chunked"})


REQUESTS = {
    "header": (build_request_with_header, 63 * KIB, 200, 431),
    "headers": (
        lambda n: build_post_request("/graphql", MINIMAL_BODY, {f"h{i:07}": "1234" for i in range(n // 160)}),
        630 * KIB,
        200,
        431,
    ),
    "url": (lambda n: build_post_request("/graphql?" + "x" * n, MINIMAL_BODY), 63 * KIB, 200, 431),
    "trailer": (lambda n: build_chunked_request(100, n), 63 * KIB, 200, 431),
    "body": (lambda n: build_post_request("/graphql", MINIMAL_BODY.ljust(n)), 256 * KIB, 200, 413),
    "chunked body": (build_chunked_request, 256 * KIB, 200, 413),
    "webhook": (lambda n: build_post_request("/webhooks/razorpay", b" " * n), MIB, 401, 413),
    "console form": (lambda n: build_post_request("/console/sign-in", b"&" * n), 64 * KIB, 403, 413),
}


@pytest.mark.parametrize("name", REQUESTS)
async def test_request_size_is_limited(api, name):
    build_request, limit, status_at_limit, status_over_limit = REQUESTS[name]
    assert (await send_raw_request(api.server, build_request(limit))).status == status_at_limit
    assert (await send_raw_request(api.server, build_request(8 * MIB))).status == status_over_limit


async def test_header_limit_applies_per_request(api):
    async with open_raw_connection(api.server) as client:
        client.write(build_request_with_header(40 * KIB) * 5)
        assert [(await client.read_response()).status for _ in range(5)] == [200] * 5


async def test_request_timeout_does_not_apply_to_streamed_response(open_api, monkeypatch):
    monkeypatch.setattr(protocol, "REQUEST_TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr("paystate.server.process.worker.KEEP_ALIVE_SECONDS", 1)
    api = await open_api(sandbox=True, gateways={"razorpay": {"webhook_secret": "a secret"}})
    order = await api.create_order()

    async def send_partial_request(prefix):
        async with open_raw_connection(api.server) as client:
            client.write(prefix)
            return (
                await client.read_response()
            ).status if prefix else None, await client.is_closed_by_server()

    bodies = [
        build_post_request(path, MINIMAL_BODY)[:-1]
        for path in ("/graphql", "/webhooks/razorpay", "/console/sign-in")
    ]
    async with subscribe_over_sse(
        api.server, api.token, UPDATES_SUBSCRIPTION % "status" + " " * 100 * KIB, id=order["id"]
    ) as stream:
        await stream.next()
        outcomes = await asyncio.gather(*map(send_partial_request, [b"", b"\r\n", b"GET /hea", *bodies]))
        assert outcomes == [(None, True), *[(408, True)] * 5]
        await api.pay(order)
        await stream.next_where(lambda update: update["order"]["status"] == "PAID")


def repeat_template(template, count):
    return " ".join(template.format(n=n) for n in range(count))


def build_deep_query(levels):
    path = ['order(id: "none")', *["paidBy", "order"] * levels][: levels - 1]
    return "{" + "{".join(path) + "{ __typename" + "}" * levels


def build_create_mutation(literal):
    return CREATE_MUTATION.replace("($data: JSON)", "") % (generate_unique("order"), literal)


def build_nested_list(levels):
    return "[" * levels + "]" * levels


COMPLEX, INVALID = "QUERY_TOO_COMPLEX", "INVALID_INPUT"
DOCUMENTS = {
    "tokens": (lambda n: build_create_mutation(f"[{'1 ' * (n - 26)}]"), 5_000, 100_000, COMPLEX),
    "brackets": (lambda n: build_create_mutation(build_nested_list(n - 2)), 50, 100_000, COMPLEX),
    "depth": (build_deep_query, 20, 20_000, COMPLEX),
    "aliases": (
        lambda n: f'{{ order(id: "none") {{ {repeat_template("a{n}: id", n)} }} }}',
        100,
        1_500,
        COMPLEX,
    ),
    "root fields": (lambda n: f"{{ {repeat_template('a{n}: gateways', n)} }}", 20, 10_000, COMPLEX),
    "page": (lambda n: f"{{ orders(first: {n}) {{ nodes {{ id }} }} }}", 500, 2**31 - 1, INVALID),
    "feed page": (lambda n: f"{{ events(first: {n}) {{ nodes {{ id }} }} }}", 1_000, 2**31 - 1, INVALID),
}


@pytest.mark.parametrize("name", DOCUMENTS)
async def test_document_size_is_limited(api, name):
    build_document, limit, far_over_limit, code = DOCUMENTS[name]
    await api.query(build_document(limit))
    assert [
        (await expect_api_error(api.query(build_document(n)))).code for n in (limit + 1, far_over_limit)
    ] == [code, code]


async def test_json_nesting_is_limited(api):
    async def get_error_codes(levels):
        query = json.dumps(CREATE_MUTATION % (generate_unique("order"), "$data"))
        body = f'{{"query": {query}, "variables": {{"data": {build_nested_list(levels)}}}}}'.encode()
        response = await send_raw_request(
            api.server, build_post_request("/graphql", body, {"Authorization": api.token})
        )
        return [error["extensions"]["code"] for error in json.loads(response.body).get("errors", ())]

    assert [await get_error_codes(n) for n in (32, 33, 500, 100_000)] == [
        [],
        [INVALID],
        [INVALID],
        ["BAD_REQUEST"],
    ]


@pytest.mark.parametrize(
    ("field", "value", "limit"),
    [
        (
            "reference",
            lambda n: "".join(chr(0x20000 + i * 7919 % 40_000) for i in range(min(n, 15_000))),
            255,
        ),
        ("returnUrl", lambda n: "https://shop.example/".ljust(n, "x"), 2_048),
        ("metadata", lambda n: "x" * (n - 2), 64 * KIB),
    ],
)
async def test_text_length_is_limited(api, field, value, limit):
    await api.create_order(**{field: value(limit)})
    for length in (limit + 1, 250 * KIB):
        fields = {"reference": "long", "amount": 1, "currency": "INR", field: value(length)}
        assert get_user_error(await api.mutate("orderCreate", **fields)) == (INVALID, field)


async def test_websocket_message_size_is_limited(api):
    async with open_socket(api.server, api.token) as socket:
        stream = await socket.subscribe("{ __typename }".ljust(255 * KIB))
        assert await stream.next() == "Query"
        with pytest.raises(ConnectionClosed):  # noqa: PT012 - the server may close before all is sent.
            await socket.connection.send("x" * 8 * MIB)
            await socket.connection.wait_closed()
            await socket.connection.ping()
    assert await api.query("{ __typename }")


async def test_subscription_count_and_checkout_rate_are_limited(api):
    order = await api.create_order()
    async with open_socket(api.server, api.token) as socket:
        streams = [await socket.subscribe(UPDATES_SUBSCRIPTION % "id", id=order["id"]) for _ in range(500)]
        assert [(await stream.next())["order"]["id"] for stream in streams[:100]] == [order["id"]] * 100
        assert {await stream.get_error_code() for stream in streams[100:]} == {"TOO_MANY_SUBSCRIPTIONS"}
    browser, text = (
        api.with_token(order["checkoutToken"]),
        f"{{ {repeat_template('a{n}: checkout {{ status }}', 20)} }}",
    )
    responses = [await browser.post(text) for _ in range(30)]
    assert [response.status_code for response in responses[:5]] == [200] * 5
    assert (responses[-1].status_code, responses[-1].headers["retry-after"]) == (429, "1")


async def test_oversized_result_is_rejected(api):
    order = await api.create_order()
    for _ in range(20):
        await api.start_payment(order, force=True)

    def build_selection(depth):
        return "payments { order { " * depth + "id" + " } }" * depth

    assert len((await api.get_order(order["id"], build_selection(3)))["payments"]) == 20
    assert (await expect_api_error(api.get_order(order["id"], build_selection(9)))).code == "RESULT_TOO_LARGE"


async def add_webhooks(connection, order, count, size, outcome="DUPLICATE"):
    await connection.execute(
        """
        insert into webhooks (id, gateway, order_id, outcome, received_at, body)
        select 'whk_' || right($1, 22) || lower(left($4, 1)) || lpad(n::text, 9, '0'),
            'razorpay', $1, $4, now(),
            convert_to(repeat('x', $3), 'utf8')
        from generate_series(1, $2) n
        """,
        *(order["id"], count, size, outcome),
    )


async def test_informational_rows_per_order_are_limited(api, connection):
    order = (await api.pay())["order"]
    await add_webhooks(connection, order, 1, 100, "APPLIED")
    await add_webhooks(connection, order, 5_000, 4 * KIB)
    await api.report_payment(await api.start_payment(order, force=True))
    return_mutation = f'a{{n}}: orderReturn(input: {{{{orderId: "{order["id"]}"}}}}) {{{{ outcome }}}}'
    await asyncio.gather(
        *(api.query(f"mutation {{ {repeat_template(return_mutation, 10)} }}") for _ in range(15))
    )
    stored_order = await api.get_order(order["id"], "webhooks { id outcome body } anomalies { kind }")
    assert Counter(webhook["outcome"] for webhook in stored_order["webhooks"]) == {
        "APPLIED": 1,
        "DUPLICATE": MAX_INFORMATIONAL_ROWS,
    }
    assert stored_order["webhooks"][-1]["id"].endswith("5000")
    assert Counter(anomaly["kind"] for anomaly in stored_order["anomalies"]) == {
        "REFUND_OWED": 1,
        "ILLEGAL_TRANSITION": MAX_INFORMATIONAL_ROWS,
    }


async def test_repeated_checkout_pay_records_one_anomaly(api):
    order = await api.create_order()
    await api.pay(order)
    pay = 'mutation { checkoutPay(gateway: "sandbox") { userErrors { code } } }'
    for _ in range(5):
        data = await api.with_token(order["checkoutToken"]).query(pay)
        assert data["checkoutPay"]["userErrors"] == [{"code": "ILLEGAL_TRANSITION"}]
    stored_order = await api.get_order(order["id"], "anomalies { source open }")
    assert stored_order["anomalies"] == [{"source": "checkout", "open": False}]


async def test_reported_refunds_per_order_are_limited(open_api, monkeypatch):
    monkeypatch.setattr("paystate.domain.reports.commands.MAX_REPORTED_RECORDS", 2)
    api = await open_api(sandbox=True)
    payment = await api.start_payment()

    async def report_refund(id, status="PENDING"):
        fields = {"gatewayRefundId": id, "status": status, "amount": 1, "eventId": generate_unique("event")}
        return await api.mutate("refundReport", paymentId=payment["id"], **fields)

    assert [(await report_refund(refund_id))["outcome"] for refund_id in "abc"] == [
        "PARKED",
        "PARKED",
        "REFUSED",
    ]
    assert (await api.report_payment(payment))["outcome"] == "APPLIED"
    assert get_user_error(await report_refund("c")) == (INVALID, "paymentId")
    assert (await report_refund("a", "SUCCEEDED"))["outcome"] == "APPLIED"
    assert len((await api.get_order(payment["order"]["id"], "refunds { id }"))["refunds"]) == 2


async def test_infinite_number_in_metadata_is_rejected(api):
    assert (await expect_api_error(api.query(build_create_mutation("{a: [-1e999]}")))).code == INVALID


async def test_oversized_read_is_rejected_before_loading(api, connection):
    orders = [await api.create_order() for _ in range(5)]
    for order in orders:
        await add_webhooks(connection, order, 8, MIB, "STALE")
    for page in (
        "orders(first: 5) { nodes { webhooks { %s } } }",
        "webhooks(first: 40, outcomes: STALE) { nodes { %s } }",
    ):
        await api.query(f"{{ {page % 'id'} }}")
        assert "too large" in (await expect_api_error(api.query(f"{{ {page % 'body'} }}"))).message
    # These subscriptions are loaded in one batch, and each is within the limit.
    async with open_socket(api.server, api.token) as socket:
        subscription = UPDATES_SUBSCRIPTION % "id webhooks { body @skip(if: true) }"
        streams = await asyncio.gather(*(socket.subscribe(subscription, id=order["id"]) for order in orders))
        assert [(await stream.next())["order"]["id"] for stream in streams] == [
            order["id"] for order in orders
        ]


async def test_server_passes_graphql_over_http_audit(api):
    results = json.loads(await run_node("audit_http.mjs", api.server.graphql_url))
    assert any(result["name"].startswith("MUST") for result in results)
    assert [result for result in results if result["status"] != "ok"] == []
