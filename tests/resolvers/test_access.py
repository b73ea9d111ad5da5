"""Calls every root field with every role. A new field fails here until it has an entry in RULES."""

import json
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from graphql import (
    Undefined,
    get_named_type,
    get_nullable_type,
    is_enum_type,
    is_input_object_type,
    is_leaf_type,
    is_list_type,
    is_non_null_type,
    is_object_type,
)

from paystate.resolvers.api import schema
from paystate.schema.core.pagination import FEED, encode_cursor
from tests.support.api_client import expect_api_error, generate_unique, get_user_error
from tests.support.streams import subscribe_over_websocket
from tests.support.webhook_only import WebhookOnlyRazorpay

CHECKOUT = {"checkout"}
ADMIN = {"admin"}
BACKEND = ADMIN | {"backend"}
SELLING_ROLES = BACKEND | {"partner"}
ASSISTING_ROLES = SELLING_ROLES | {"support"}
READING_ROLES = ASSISTING_ROLES | {"viewer"}
STAFF = READING_ROLES - {"partner"}

RULES = {
    "Query.order": READING_ROLES,
    "Query.payment": READING_ROLES,
    "Query.refund": READING_ROLES,
    "Query.orders": READING_ROLES,
    "Query.events": READING_ROLES,
    "Query.pendingPayments": READING_ROLES,
    "Query.stuckRefunds": READING_ROLES,
    "Query.disputes": READING_ROLES,
    "Query.anomalies": READING_ROLES,
    "Query.queueSizes": READING_ROLES,
    "Query.totals": READING_ROLES,
    "Query.dailyTotals": READING_ROLES,
    "Query.gatewayStats": READING_ROLES,
    "Query.balances": READING_ROLES,
    "Query.gatewayTotals": READING_ROLES,
    "Query.trialBalance": READING_ROLES,
    "Query.accountMovements": READING_ROLES,
    "Query.closedBefore": STAFF,
    "Query.periodCloses": STAFF,
    "Mutation.periodClose": ADMIN,
    "Query.gateways": READING_ROLES,
    "Query.settlements": STAFF,
    "Query.settlement": STAFF,
    "Query.webhooks": STAFF,
    "Query.webhook": STAFF,
    "Query.unmatchedReports": STAFF,
    "Query.deliveryEndpoints": STAFF,
    "Query.deliveries": STAFF,
    "Query.checkout": CHECKOUT,
    "Mutation.orderCreate": SELLING_ROLES,
    "Mutation.orderAmend": SELLING_ROLES,
    "Mutation.orderCancel": ASSISTING_ROLES,
    "Mutation.orderFulfill": SELLING_ROLES,
    "Mutation.orderReturn": SELLING_ROLES,
    "Mutation.anomalyResolve": ASSISTING_ROLES,
    "Mutation.paymentStart": SELLING_ROLES,
    "Mutation.paymentAttach": BACKEND,
    "Mutation.paymentCapture": SELLING_ROLES,
    "Mutation.paymentVoid": SELLING_ROLES,
    "Mutation.paymentAccept": ASSISTING_ROLES,
    "Mutation.paymentCorrect": ADMIN,
    "Mutation.refundCreate": ASSISTING_ROLES,
    "Mutation.refundWithdraw": ASSISTING_ROLES,
    "Mutation.refundSend": ASSISTING_ROLES,
    "Mutation.paymentReport": SELLING_ROLES,
    "Mutation.refundReport": SELLING_ROLES,
    "Mutation.disputeReport": SELLING_ROLES,
    "Mutation.paymentCheck": ASSISTING_ROLES,
    "Mutation.checkoutPay": CHECKOUT,
    "Mutation.checkoutVerify": CHECKOUT,
    "Mutation.sandboxPay": SELLING_ROLES | CHECKOUT,
    "Mutation.sandboxAdvance": BACKEND,
    "Mutation.customerErase": ADMIN,
    "Mutation.deliveryEndpointCreate": ADMIN,
    "Mutation.deliveryEndpointUpdate": ADMIN,
    "Mutation.deliveryEndpointDelete": ADMIN,
    "Mutation.deliveryEndpointRotateSecret": ADMIN,
    "Mutation.deliveryEndpointRetry": ADMIN,
    "Mutation.deliveryEndpointReplay": ADMIN,
    "Mutation.deliveryReplay": ADMIN,
    "Subscription.checkoutUpdates": CHECKOUT,
    "Subscription.orderUpdates": READING_ROLES,
    "Subscription.events": READING_ROLES,
}

FIELDS = {
    f"{root}.{name}": field
    for root in ("Query", "Mutation", "Subscription")
    for name, field in schema._schema.type_map[root].fields.items()
}
# An amount that is unlikely to occur in any id, timestamp or count.
AMOUNT = 731_904_286


def is_required(argument):
    defaults = (argument.default_value is not Undefined, argument.default is not None)
    return is_non_null_type(argument.type) and not any(defaults)


def build_value(name, graphql_type, fixtures):
    """Return a valid value for an argument: `fixtures[name]` if present, otherwise a generated one."""
    graphql_type = get_nullable_type(graphql_type)
    if name in fixtures:
        return fixtures[name]
    if is_list_type(graphql_type):
        return []
    if is_input_object_type(graphql_type):
        return build_arguments(graphql_type.fields, fixtures)
    if is_enum_type(graphql_type):
        return "FAILED" if "FAILED" in graphql_type.values else next(iter(graphql_type.values))
    return {"Int": 1, "Amount": 1, "Boolean": False}.get(graphql_type.name, generate_unique(name))


def build_arguments(declared, fixtures):
    included = {
        name: argument
        for name, argument in declared.items()
        if is_required(argument) or name in ("id", "reason", "paymentId")
    }
    return {name: build_value(name, argument.type, fixtures) for name, argument in included.items()}


def build_selection(graphql_type, depth):
    graphql_type = get_named_type(graphql_type)
    if is_leaf_type(graphql_type):
        return ""
    fields = [
        f"{name} {build_selection(field.type, depth - 1)}"
        for name, field in graphql_type.fields.items()
        if (depth or is_leaf_type(get_named_type(field.type))) and name != "body"
    ]
    return f"{{ {' '.join(fields) or '__typename'} }}"


async def call_root_field(client, coordinate, fixtures):
    """Call the root field `coordinate`, selecting all fields three levels deep, and return the response."""
    (root, name), field = coordinate.split("."), FIELDS[coordinate]
    values = build_arguments(field.args, fixtures | {"id": fixtures.get(f"{name}Id", fixtures["orderId"])})
    if coordinate == "Subscription.events":
        values["after"] = encode_cursor(FEED, 0)
    if coordinate == "Mutation.sandboxPay":
        values["paymentId"] = fixtures["playedId"]
    declared = ", ".join(f"${argument}: {field.args[argument].type}" for argument in values)
    passed = ", ".join(f"{argument}: ${argument}" for argument in values)
    document = f"{root.lower()} {declared and f'({declared})'} {{ {name} {passed and f'({passed})'} "
    document += f"{build_selection(field.type, depth=2)} }}"
    if root != "Subscription":
        return (await client.post(document, **values)).json()
    if client.token is None:  # The WebSocket handshake requires a token, so use SSE.
        headers = {"Accept": "text/event-stream"}
        body = {"query": document, "variables": values}
        response = await client.http.post(client.server.graphql_url, json=body, headers=headers)
        return json.loads(response.text.partition("data:")[2].splitlines()[0])
    async with subscribe_over_websocket(client.server, client.token, document, **values) as stream:
        return await stream.read_result()


def get_error_code(response):
    return response["errors"][0]["extensions"]["code"] if "errors" in response else None


async def create_populated_order(partner):
    """Create an order with every kind of child record. Return it and the argument values that target it."""
    order = await partner.create_order(AMOUNT, customer={"email": "asha@example.com"})
    sandbox_payment = await partner.start_payment(order, "sandbox")
    payment = await partner.pay(order)
    refund = (await partner.create_refund(payment, 100))["refund"]
    inquiry = {"gatewayDisputeId": "d", "status": "OPEN", "kind": "INQUIRY", "amount": AMOUNT, "eventId": "d"}
    await partner.mutate("disputeReport", paymentId=payment["id"], **inquiry)
    await partner.report_payment(await partner.start_payment(order, force=True), "PENDING")
    [anomaly] = (await partner.get_order(order["id"], "anomalies { id }"))["anomalies"]
    now = datetime.now(UTC)
    return order, {
        "orderId": order["id"],
        "paymentId": payment["id"],
        "playedId": sandbox_payment["id"],
        "refundId": refund["id"],
        "anomalyId": anomaly["id"],
        "timeZone": "UTC",
        "gateway": "external",
        "currency": "INR",
        "from": (now - timedelta(days=1)).isoformat(),
        "before": (now + timedelta(days=1)).isoformat(),
    }


def test_every_root_field_has_access_rule():
    assert sorted(FIELDS) == sorted(RULES)


async def test_root_fields_allow_only_roles_in_their_rule(open_api):
    api = await open_api(sandbox=True)
    clients = {
        role: await api.as_role(role, gateways=["sandbox"] * (role == "partner"))
        for role in READING_ROLES | {"metrics"}
    }
    order, fixtures = await create_populated_order(clients["partner"])
    clients |= {"checkout": api.with_token(order["checkoutToken"]), "anonymous": api.with_token(None)}
    violations = {}
    for coordinate in FIELDS:
        for role, client in clients.items():
            response = await call_root_field(
                client, coordinate, fixtures | ({"gateway": "sandbox"} if role == "checkout" else {})
            )
            denial_code = "UNAUTHENTICATED" if role == "anonymous" else "FORBIDDEN"
            if get_error_code(response) != (None if role in RULES[coordinate] else denial_code):
                violations[coordinate, role] = response.get("errors", "allowed")
    assert violations == {}


async def test_partner_cannot_read_or_modify_another_partners_order(open_api):
    api = await open_api(sandbox=True)
    owner, other_partner = [await api.as_role("partner", name, ["sandbox"]) for name in ("acme", "other")]
    order, fixtures = await create_populated_order(owner)
    await other_partner.create_order()
    state = "version customer { email } anomalies { open } parkedReports { id }"
    before = await owner.get_order(order["id"], state)
    secrets = [order["id"], fixtures["paymentId"], str(AMOUNT), "asha@example.com", "acme"]

    for coordinate in [coordinate for coordinate in FIELDS if "partner" in RULES[coordinate]]:
        response = await call_root_field(other_partner, coordinate, fixtures)
        assert get_error_code(response) in (None, "NOT_FOUND"), coordinate
        assert not [secret for secret in secrets if secret in json.dumps(response)], coordinate
        if coordinate.startswith("Mutation"):
            [payload] = response["data"].values()
            assert coordinate == "Mutation.orderCreate" or get_user_error(payload)[0] == "NOT_FOUND", (
                coordinate
            )
    assert await owner.get_order(order["id"], state) == before

    # Control: the same queries return the order to its owner.
    for name in (
        "order",
        "payment",
        "refund",
        "orders",
        "events",
        "disputes",
        "anomalies",
        "totals",
        "balances",
    ):
        response = json.dumps(await call_root_field(owner, f"Query.{name}", fixtures))
        assert [secret for secret in secrets if secret in response], name


async def test_another_owners_records_do_not_change_partner_responses(open_api):
    api = await open_api(sandbox=True)
    owner, observer = [await api.as_role("partner", name, ["sandbox"]) for name in ("acme", "other")]
    _, fixtures = await create_populated_order(owner)
    id_names = [name for name in fixtures if name.endswith("Id")]
    missing_ids = {name: f"{fixtures[name][:4]}{index:032}" for index, name in enumerate(id_names)}

    async def call_with_masked_ids(coordinate, values):
        text = json.dumps(await call_root_field(observer, coordinate, values))
        return re.sub(r"_[0-9a-f]{32}", "", text)

    coordinates = [
        coordinate
        for coordinate, roles in RULES.items()
        if "partner" in roles and coordinate not in ("Mutation.orderCreate", "Subscription.events")
    ]
    expected = {name: await call_with_masked_ids(name, fixtures | missing_ids) for name in coordinates}
    await create_populated_order(owner)
    assert {name: await call_with_masked_ids(name, fixtures) for name in coordinates} == expected


def collect_objects_with_id(value):
    if isinstance(value, dict):
        if "id" in value:
            yield value
        value = list(value.values())
    for child in value if isinstance(value, list) else ():
        yield from collect_objects_with_id(child)


def test_every_output_id_is_generated_by_paystate():
    id_types = {
        name: str(graphql_type.fields["id"].type)
        for name, graphql_type in schema._schema.type_map.items()
        if is_object_type(graphql_type) and "id" in graphql_type.fields
    }
    assert "Customer" not in id_types
    assert set(id_types.values()) == {"ID!"}


async def test_each_id_identifies_one_object_across_owners_and_types(open_api):
    razorpay = WebhookOnlyRazorpay()
    api = await open_api(sandbox=True, **razorpay.settings)
    admin = await api.as_role("admin")
    for name in ("acme", "bolt"):
        partner = await api.as_role("partner", name, ["sandbox", "razorpay"])
        _, fixtures = await create_populated_order(partner)
        order = await partner.create_order(reference="1001", customer={"id": "1001", "name": name})
        razorpay.pay((await razorpay.attach(api, order))["gatewayOrderId"])
        await razorpay.send(api)

    objects_by_id = defaultdict(dict)
    for name in ("orders", "events", "webhooks", "anomalies", "disputes", "stuckRefunds"):
        response = await call_root_field(admin, f"Query.{name}", fixtures)
        for entity in collect_objects_with_id(response["data"]):
            for field, value in entity.items():
                if isinstance(value, str | int) and field != "checkoutToken":
                    assert objects_by_id[entity["id"]].setdefault(field, value) == value, entity
    assert {object_id[:3] for object_id in objects_by_id} == {"ord", "pay", "ref", "dsp", "ano", "evt", "whk"}
    orders = await admin.query(
        '{ orders(filter: {search: "1001"}) { nodes { customer { externalId name } } } }'
    )
    assert [order["customer"] for order in orders["orders"]["nodes"]] == [
        {"externalId": "1001", "name": name} for name in ("bolt", "acme")
    ]


async def test_checkout_tokens_and_webhook_bodies_are_restricted_by_role(open_api):
    razorpay = WebhookOnlyRazorpay()
    api = await open_api(**razorpay.settings)
    clients = {
        role: await api.as_role(role, gateways=["razorpay"] * (role == "partner")) for role in READING_ROLES
    }
    order = await clients["partner"].create_order()
    razorpay.pay((await razorpay.attach(api, order))["gatewayOrderId"])
    await razorpay.send(api)
    for role, client in clients.items():
        order_state = await client.get_order(order["id"], "checkoutToken webhooks { outcome }")
        assert (bool(order_state["checkoutToken"]), bool(order_state["webhooks"])) == (
            role in SELLING_ROLES,
            True,
        )
        bodies = client.get_order(order["id"], "webhooks { body }")
        if role in STAFF:
            assert "payment" in (await bodies)["webhooks"][0]["body"]
        else:
            assert (await expect_api_error(bodies)).code == "FORBIDDEN"


async def test_gateway_operations_require_grant_and_reports_require_admin(open_api):
    razorpay = WebhookOnlyRazorpay()
    api = await open_api(**razorpay.settings)
    admin = await api.as_role("admin")
    granted, other = (
        await api.as_role("partner", "acme", ["razorpay"]),
        await api.as_role("partner", "other"),
    )
    # The owner has the grant through a second key, but the key in `other` lacks it.
    await api.as_role("partner", "other", ["razorpay"])
    own, foreign = [await razorpay.attach(api, await partner.create_order()) for partner in (granted, other)]

    common_fields = {"paymentId": own["id"], "amount": 5, "eventId": "e"}
    for client in (api, granted):
        for name, fields in [
            ("paymentReport", {"status": "CAPTURED"}),
            ("refundReport", {"status": "SUCCEEDED", "gatewayRefundId": "r"}),
            ("disputeReport", {"status": "OPEN", "gatewayDisputeId": "d"}),
        ]:
            assert (
                await expect_api_error(client.mutate(name, **common_fields, **fields))
            ).code == "FORBIDDEN"
    assert await api.get_order(own["order"]["id"]) == own["order"]
    for payment in (own, foreign):
        assert (await admin.report_payment(payment))["payment"]["order"]["status"] == "PAID"

    assert (await granted.create_refund(own, 5))["outcome"] == "APPLIED"
    refund = (await api.create_refund(foreign, 5))["refund"]
    for request in (
        other.create_refund(foreign, 5),
        other.mutate("refundWithdraw", refundId=refund["id"]),
        other.mutate("paymentVoid", paymentId=foreign["id"]),
        other.start_payment(gateway="razorpay"),
    ):
        assert (await expect_api_error(request)).code == "FORBIDDEN"


@pytest.mark.parametrize("reason", [None, " "])
async def test_support_mutations_require_reason(open_api, reason):
    api = await open_api(sandbox=True)
    _, fixtures = await create_populated_order(api)
    support = await api.as_role("support")
    for coordinate in [
        coordinate for coordinate, roles in RULES.items() if "support" in roles and "Mutation" in coordinate
    ]:
        field = FIELDS[coordinate].args["input"].type.of_type.fields["reason"]
        response = await call_root_field(
            support, coordinate, fixtures | {"reason": "" if is_required(field) else reason}
        )
        [payload] = response["data"].values()
        assert get_user_error(payload) == ("INVALID_INPUT", "reason"), coordinate
