"""Edge-case values in every argument of every root field, as variables and as literals."""

import json
from typing import NamedTuple

import aiohttp
import pytest
from graphql import get_nullable_type, is_enum_type, is_input_object_type, is_list_type

from paystate.schema.core.pagination import encode_cursor
from tests.resolvers.test_access import FIELDS, build_arguments, build_selection, create_populated_order
from tests.support.receiver import Receiver


class RawToken(NamedTuple):
    """Text that is inserted verbatim into both JSON and GraphQL."""

    text: str


LONG_TEXT = "".join(chr(0x20000 + n * 7919 % 40_000) for n in range(255))
TEXTS = ["", "\0", "\ud800", "\ufdfa" * 255, LONG_TEXT, "%_\\'{}$1\u202e\uffff", "\u0130\u0663" * 127]
NUMBERS = [0, -1, -(2**31), 2**31 - 1, 2**53 - 1, 1 - 2**53, *map(RawToken, ["NaN", "1e999", "9" * 5000])]
TIMESTAMPS = [
    *("0001-01-01T00:00:00Z", "0001-01-01T00:00:00+23:59", "1970-01-01T00:00:00Z"),
    *("8999-12-31T23:59:59Z", "9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59-23:59", "\0"),
]
CURSOR_POSITIONS = [
    2**63 - 1,
    ["", None],
    ["x", "0001-01-01T00:00:00Z"],
    ["x", "9999-12-31T23:59:59.999999Z"],
]
EDGE_VALUES = {
    "ID": ["", "\0", "\ud800", LONG_TEXT, RawToken("9" * 5000)],
    "String": TEXTS,
    "Int": NUMBERS,
    "Amount": NUMBERS,
    "DateTime": TIMESTAMPS,
    "Boolean": [True, False],
    "JSON": [
        *TEXTS,
        *NUMBERS,
        2**64,
        {"a": [RawToken("-1e999")]},
        {"a": RawToken("9" * 400)},
        RawToken("1e-999"),
    ],
}
CURSOR_LIST_NAMES = {
    "orders": "orders",
    "events": "events",
    "pendingPayments": "pending payments",
    "stuckRefunds": "stuck refunds",
    "unmatchedReports": "unmatched reports",
}
FAILURE_MARKERS = ("INTERNAL", "Traceback", "asyncpg", "select ", "UNAVAILABLE")


def generate_edge_values(name, graphql_type, valid_value, list_name):
    """Yield copies of `valid_value`, each with one leaf replaced by an edge-case value."""
    graphql_type = get_nullable_type(graphql_type)
    if is_input_object_type(graphql_type):
        for key, field in graphql_type.fields.items():
            field_values = generate_edge_values(key, field.type, (valid_value or {}).get(key), list_name)
            yield from ((valid_value or {}) | {key: item} for item in field_values)
    elif is_list_type(graphql_type):
        yield from ([item] for item in generate_edge_values(name, graphql_type.of_type, None, list_name))
        yield []
    elif is_enum_type(graphql_type):
        yield from (EnumValue(item) for item in graphql_type.values)
    else:
        yield from EDGE_VALUES[graphql_type.name]
        if name == "after":
            yield from (encode_cursor(list_name, position) for position in CURSOR_POSITIONS)


class EnumValue(str):
    """An enum value, which is unquoted in a GraphQL literal."""


def serialize_value(value, *, literal):
    if isinstance(value, RawToken):
        return value.text
    if isinstance(value, dict):
        pairs = (
            f"{key if literal else json.dumps(key)}: {serialize_value(item, literal=literal)}"
            for key, item in value.items()
        )
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(serialize_value(item, literal=literal) for item in value)}]"
    return value if literal and isinstance(value, EnumValue) else json.dumps(value)


def mark_enum_values(value, graphql_type):
    graphql_type = get_nullable_type(graphql_type)
    if is_input_object_type(graphql_type):
        return {key: mark_enum_values(item, graphql_type.fields[key].type) for key, item in value.items()}
    return EnumValue(value) if is_enum_type(graphql_type) else value


def generate_request_bodies(coordinate, fixture_values):
    (root, name), field = coordinate.split("."), FIELDS[coordinate]
    full_selection = build_selection(field.type, depth=1)
    minimal_selection = full_selection and "{ __typename }"

    def build_valid_arguments():
        generated = build_arguments(
            field.args, fixture_values | {"id": fixture_values.get(f"{name}Id", fixture_values["orderId"])}
        )
        return {key: mark_enum_values(item, field.args[key].type) for key, item in generated.items()}

    for key, argument in field.args.items():
        list_name = CURSOR_LIST_NAMES.get(name, name)
        count = len(list(generate_edge_values(key, argument.type, build_valid_arguments().get(key), name)))
        for index in range(count):
            for literal in (False, True):
                # Regenerate the values: a reused idempotency key or reference would be rejected early.
                values = build_valid_arguments()
                edge_values = generate_edge_values(key, argument.type, values.get(key), list_name)
                values[key] = list(edge_values)[index]
                if literal:
                    argument_list = serialize_value(values, literal=True)[1:-1]
                    yield json.dumps(
                        {"query": f"{root.lower()} {{ {name}({argument_list}) {minimal_selection} }}"}
                    )
                else:
                    declarations = ", ".join(f"${item}: {field.args[item].type}" for item in values)
                    argument_list = ", ".join(f"{item}: ${item}" for item in values)
                    query = json.dumps(
                        f"{root.lower()} ({declarations}) {{ {name}({argument_list}) {full_selection} }}"
                    )
                    yield f'{{"query": {query}, "variables": {serialize_value(values, literal=False)}}}'


@pytest.fixture
async def receiver():
    receiver = await Receiver().start()
    yield receiver
    await receiver.stop()


async def test_edge_case_values_cause_no_internal_errors(api, receiver):
    admin, failures, request_count = await api.as_role("admin"), [], 0
    timeout = aiohttp.ClientTimeout(total=30)
    async with aiohttp.ClientSession(timeout=timeout, headers={"Content-Type": "application/json"}) as http:
        # Advance the clock last, because it expires every order.
        for coordinate in sorted(FIELDS, key=lambda name: "sandboxAdvance" in name):
            if not FIELDS[coordinate].args:
                continue
            order, fixture_values = await create_populated_order(admin)
            if "checkoutPay" in coordinate or "orderAmend" in coordinate or "paymentStart" in coordinate:
                order = await admin.create_order()
                fixture_values["orderId"] = order["id"]
            elif any(name in coordinate for name in ("paymentReport", "paymentCapture", "paymentVoid")):
                fixture_values["paymentId"] = (
                    await admin.report_payment(await admin.start_payment(), "AUTHORIZED")
                )["payment"]["id"]
            elif "sandboxPay" in coordinate:
                fixture_values["paymentId"] = fixture_values["playedId"]
            elif "deliveryEndpoint" in coordinate:
                fixture_values |= {"url": receiver.url, "eventTypes": ["order.returned"]}
                fields = {key: fixture_values[key] for key in ("url", "eventTypes")}
                payload = await admin.mutate("deliveryEndpointCreate", "endpoint { id }", **fields)
                fixture_values["endpointId"] = payload["endpoint"]["id"]
            headers = {"Authorization": order["checkoutToken"] if "checkout" in coordinate else admin.token}
            is_subscription = coordinate.startswith("Subscription")
            headers["Accept"] = "text/event-stream" if is_subscription else "application/json"
            for body in generate_request_bodies(coordinate, fixture_values):
                async with http.post(api.server.graphql_url, data=body, headers=headers) as response:
                    if is_subscription and response.status == 200:
                        await admin.create_order()
                        text = (await response.content.readuntil(b"\n\n")).decode()
                    else:
                        text = await response.text()
                request_count += 1
                if response.status not in (200, 400) or any(marker in text for marker in FAILURE_MARKERS):
                    failures.append((coordinate, body[-300:], text[:200]))
    assert failures == []
    assert request_count > 2_000
