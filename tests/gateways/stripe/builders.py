"""Builds Stripe objects in the pinned API version, and the domain records that go with them."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from paystate.domain.core.enums import CaptureMode, RefundOrigin
from paystate.domain.core.models import GatewayOrder, Order, OrderAggregate, Payment, Refund
from paystate.gateways.base import Account
from paystate.gateways.stripe.adapter import Stripe
from tests.gateways.adapter_driver import skip_rate_limit

CHARGE_CREATED_AT, EVENT_CREATED_AT = 1_790_000_000, 1_790_000_500
CURRENT_VERSION, LEGACY_VERSION = "2026-12-16.endive", "2020-08-27"


def build_adapter(acquire_rate_limit=skip_rate_limit, **account):
    return Stripe(Account(**{"name": "stripe", "live": False} | account), acquire_rate_limit)


def build_intent(status, **fields):
    defaults = {
        "id": "pi_1",
        "amount": 1000,
        "currency": "usd",
        "amount_received": 0,
        "latest_charge": "ch_1",
    }
    return defaults | {"status": status} | fields


def build_charge(status="succeeded", **fields):
    defaults = {
        "id": "ch_1",
        "payment_intent": "pi_1",
        "amount": 1000,
        "currency": "usd",
        "created": CHARGE_CREATED_AT,
    }
    return defaults | {"status": status, "captured": True, "amount_captured": 1000} | fields


def build_refund(status="succeeded", **fields):
    defaults = {"id": "re_1", "charge": "ch_1", "payment_intent": "pi_1", "amount": 400, "currency": "usd"}
    return defaults | {"status": status} | fields


def build_dispute(status, **fields):
    return build_refund(status, id="du_1") | fields


def build_event(type, entity, version=CURRENT_VERSION, **fields):
    envelope = {
        "id": "evt_1",
        "type": type,
        "created": EVENT_CREATED_AT,
        "livemode": False,
        "api_version": version,
    }
    return envelope | {"data": {"object": entity}} | fields


def parse_document(document):
    return build_adapter().parse_webhook(json.dumps(document).encode(), {})


class IntentFixture:
    """An order with one attempt, as the engine would pass it to the adapter."""

    def __init__(self, amount=1000, currency="USD", manual=False, age=timedelta()):
        now = datetime.now(UTC) - age
        common = {"amount": amount, "currency": currency, "created_at": now}
        self.order = Order(
            id=f"ord_{uuid4().hex}",
            owner="shop",
            reference="1001",
            fingerprint="",
            capture_mode=CaptureMode.MANUAL if manual else CaptureMode.AUTOMATIC,
            hold_until=now,
            expires_at=now,
            **common,
        )
        payment_id = f"pay_{uuid4().hex}"
        ids = {"id": payment_id, "order_id": self.order.id, "gateway": "stripe"}
        self.payment = Payment(first_attempt_id=payment_id, **ids, **common)
        self.gateway_order = GatewayOrder(**ids)

    async def start(self, gateway):
        create_response = await gateway.create(self.order, self.payment)
        self.id = self.payment.gateway_order_id = self.gateway_order.gateway_order_id = create_response.id
        return create_response

    async def fetch(self, gateway):
        return await gateway.fetch(
            self.gateway_order, OrderAggregate(self.order, [self.payment], [self.gateway_order])
        )

    def build_refund(self, amount):
        return Refund(
            id=f"ref_{uuid4().hex}",
            order_id=self.order.id,
            payment_id=self.payment.id,
            origin=RefundOrigin.REQUESTED,
            amount=amount,
            created_at=self.order.created_at,
        )


def summarize_reports(reports):
    """Summarize each report as a string such as "payment CAPTURED 1000"."""
    return [
        f"{report.__struct_config__.tag} {report.status} {report.amount or ''}".strip() for report in reports
    ]
