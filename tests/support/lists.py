"""Helpers that paginate through list fields and send Razorpay webhooks with custom bodies."""

import hashlib
import hmac
import json

from tests.support.api_client import generate_unique

WEBHOOK_SECRET = "a-webhook-secret"
WEBHOOK_ONLY_SETTINGS = {"gateways": {"razorpay": {"kind": "razorpay", "webhook_secret": WEBHOOK_SECRET}}}
"""Settings for an account that receives webhooks and has no API credentials."""


async def read_all(api, field, arguments="", select="id", first=2):
    nodes, after = [], None
    document = f"""query ($after: String) {{
        {field}({arguments} first: {first}, after: $after) {{
            nodes {{ {select} }} pageInfo {{ hasNextPage endCursor }}
        }}
    }}"""
    while True:
        page = (await api.query(document, after=after))[field]
        nodes += page["nodes"]
        after = page["pageInfo"]["endCursor"]
        if not page["pageInfo"]["hasNextPage"]:
            return nodes


async def read_ids(api, field, arguments="", first=2):
    return get_ids(*await read_all(api, field, arguments, first=first))


def get_ids(*nodes):
    return [node["id"] for node in nodes]


def search_orders(api, text):
    return read_ids(api, "orders", f"filter: {{ search: {json.dumps(text)} }}")


async def attach_payment(api, gateway_order_id, **input):
    order = await api.create_order(**input)
    await api.mutate(
        "paymentAttach", orderId=order["id"], gateway="razorpay", gatewayOrderId=gateway_order_id
    )
    return order


async def send_webhook(api, gateway_order_id, event="payment.captured", event_id=None, **entity):
    entity = {
        "id": gateway_order_id.replace("order", "pay"),
        "order_id": gateway_order_id,
        "status": event.partition(".")[2],
        "captured": event == "payment.captured",
        "amount": 1000,
        "currency": "INR",
        "created_at": 1_700_000_000,
    } | entity
    body = json.dumps({"event": event, "payload": {"payment": {"entity": entity}}}).encode()
    headers = {
        "X-Razorpay-Signature": hmac.new(WEBHOOK_SECRET.encode(), body, hashlib.sha256).hexdigest(),
        "X-Razorpay-Event-Id": event_id or generate_unique("delivery"),
    }
    response = await api.http.post(f"{api.server.url}/webhooks/razorpay", content=body, headers=headers)
    assert response.status_code == 200
