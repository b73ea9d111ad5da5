"""Drives an adapter directly, with the records that the engine would pass to it."""

import secrets
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from paystate.domain.core.enums import CaptureMode, RefundOrigin
from paystate.domain.core.models import GatewayOrder, Order, OrderAggregate, Payment, Refund
from paystate.domain.reports.models import DisputeReport, PaymentReport, RefundReport
from paystate.gateways.base import call_once

AMOUNT = 149_950


def generate_id(prefix):
    return f"{prefix}_{secrets.token_hex(16)}"


async def skip_rate_limit(endpoint):
    pass


class OrderFixture:
    """An order with one payment attempt."""

    def __init__(self, driver, amount=AMOUNT, currency=None, **order):
        self.fake_gateway, self.gateway = driver.fake_gateway, driver.gateway
        now, payment_id = datetime.now(UTC), generate_id("pay")
        common = {"amount": amount, "currency": currency or driver.fake_gateway.currency, "created_at": now}
        defaults = {"owner": "shop", "reference": "A-1", "fingerprint": "", "customer_phone": "9000000000"}
        self.order = Order(
            id=generate_id("ord"), hold_until=now, expires_at=now, **common, **defaults | order
        )
        ids = {"id": payment_id, "order_id": self.order.id, "gateway": driver.fake_gateway.kind}
        self.payment = Payment(first_attempt_id=payment_id, **ids, **common)
        self.gateway_order = GatewayOrder(**ids)
        self.aggregate = OrderAggregate(self.order, [self.payment], [self.gateway_order])

    async def create(self):
        self.create_response = await self.gateway.create(self.order, self.payment)
        self.id = self.payment.gateway_order_id = self.gateway_order.gateway_order_id = (
            self.create_response.id
        )
        return self

    def fetch(self):
        return self.gateway.fetch(self.gateway_order, self.aggregate)

    def add_refund(self, amount):
        refund = Refund(
            id=generate_id("ref"),
            order_id=self.order.id,
            payment_id=self.payment.id,
            origin=RefundOrigin.REQUESTED,
            amount=amount,
            created_at=datetime.now(UTC),
        )
        self.aggregate.refunds.append(refund)
        return refund


class AdapterDriver:
    """An adapter connected to a fake gateway, with helpers that set up orders."""

    def __init__(self, fake_gateway, **account):
        self.fake_gateway, self.acquire_count = fake_gateway, 0
        self.endpoints = []
        self.gateway = fake_gateway.adapter(fake_gateway.account(**account), self._acquire_rate_limit)

    async def _acquire_rate_limit(self, endpoint):
        self.endpoints.append(endpoint)
        self.acquire_count += 1

    async def create_order(self, **order):
        return await OrderFixture(self, **order).create()

    async def create_paid_order(self, **order):
        fixture = await self.create_order(**order)
        fixture.payment.gateway_payment_id = self.fake_gateway.pay(fixture.id)
        fixture.payment.amount_captured = fixture.payment.amount
        self.fake_gateway.drain_webhooks()
        return fixture

    async def create_authorized_order(self):
        fixture = await self.create_order(capture_mode=CaptureMode.MANUAL)
        fixture.payment.gateway_payment_id = self.fake_gateway.authorize(fixture.id)
        fixture.payment.amount_authorized = fixture.payment.capture_requested = fixture.payment.amount
        return fixture

    def receive_webhooks(self):
        """Verify and parse the fake's queued webhooks, and return their reports."""
        webhooks = self.fake_gateway.drain_webhooks()
        assert all(self.gateway.verify_signature(*webhook) for webhook in webhooks)
        return [report for webhook in webhooks for report in self.gateway.parse_webhook(*webhook).reports]

    async def list_transactions(self, days=1, retry=call_once):
        now = datetime.now(UTC)
        entries = self.gateway.list_transactions(now - timedelta(days), now + timedelta(minutes=1), retry)
        return [entry async for entry in entries if entry]

    async def list_settlements(self, days=1):
        now = datetime.now(UTC)
        listing = self.gateway.list_settlements(now - timedelta(days), now + timedelta(minutes=1), call_once)
        return [settlement async for settlement in listing]

    async def fetch_settlement(self, id):
        return await self.gateway.fetch_settlement(id, call_once)

    async def list_lines(self, id):
        pages = self.gateway.list_settlement_lines(await self.fetch_settlement(id), call_once)
        return [line async for page in pages for line in page]


@asynccontextmanager
async def open_driver(fake_gateway, **account):
    driver = AdapterDriver(fake_gateway, **account)
    try:
        yield driver
    finally:
        await driver.gateway.aclose()


def index_payments(reports):
    """Return the last report of each payment, by gateway payment id."""
    return {report.gateway_payment_id: report for report in reports if isinstance(report, PaymentReport)}


def index_refunds(reports):
    return {report.gateway_refund_id: report for report in reports if isinstance(report, RefundReport)}


def index_disputes(reports):
    return {report.gateway_dispute_id: report for report in reports if isinstance(report, DisputeReport)}
