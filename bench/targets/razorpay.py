"""Builds signed `payment.captured` webhooks with the structure and size of Razorpay's for a card."""

import hmac
import time

import msgspec

from bench.load.calls import Call, build_http_request
from bench.targets.base import AMOUNT, CURRENCY, Order

WEBHOOK_SECRET = "benchmark-webhook-secret"
_NULL_FIELDS = ("bank", "invoice_id", "refund_status", "token_id", "vpa", "wallet")
_ERROR_FIELDS = ("error_code", "error_description", "error_reason", "error_source", "error_step")


def build_capture_webhook(order: Order, outcomes: tuple[str, ...] = ("APPLIED",)) -> Call:
    id_suffix = order.gateway_order_id.removeprefix("order_")
    body = msgspec.json.format(msgspec.json.encode(_build_event(id_suffix)), indent=2)
    headers = {
        "User-Agent": "Razorpay-Webhook/v1",
        "X-Razorpay-Event-Id": f"evt{id_suffix}",
        "X-Razorpay-Signature": hmac.digest(WEBHOOK_SECRET.encode(), body, "sha256").hex(),
    }
    return Call(
        build_http_request("/webhooks/razorpay", headers, body),
        lambda payload: payload["outcome"] in outcomes,
    )


def _build_event(id_suffix: str) -> dict:
    now = int(time.time())
    card = {
        "id": f"card_{id_suffix}",
        "entity": "card",
        "name": "Card Holder",
        "last4": "4242",
        "iin": "424242",
    }
    card |= {"network": "Visa", "type": "credit", "sub_type": "consumer", "issuer": "HDFC"}
    payment = {
        "id": f"pay_{id_suffix}",
        "entity": "payment",
        "order_id": f"order_{id_suffix}",
        "status": "captured",
        "captured": True,
        "amount": AMOUNT,
        "currency": CURRENCY,
        "amount_refunded": 0,
        "amount_transferred": 0,
        "fee": 1178,
        "tax": 180,
        "method": "card",
        "international": False,
        "card_id": card["id"],
        "card": card | {"international": False, "emi": False},
        "description": "Two notebooks and a fountain pen",
        "email": f"{id_suffix}@shop.example",
        "contact": "+919000000000",
        "notes": {"basket": id_suffix},
        "acquirer_data": {"auth_code": "305117", "rrn": id_suffix[-12:]},
        "created_at": now,
    }
    return {
        "entity": "event",
        "account_id": "acc_Benchmark00001",
        "event": "payment.captured",
        "contains": ["payment"],
        "payload": {"payment": {"entity": payment | dict.fromkeys(_NULL_FIELDS + _ERROR_FIELDS)}},
        "created_at": now,
    }
