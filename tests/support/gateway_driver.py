"""Helpers for tests that use the sandbox clock and a fake gateway."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.gateways.fakes import FAKE_GATEWAYS
from tests.support.api_client import ORDER, PAYMENT

HOUR, DAY = 3600, 86_400


async def advance_clock(api, seconds):
    response = await api.query(
        "mutation ($seconds: Int!) { sandboxAdvance(seconds: $seconds) }", seconds=seconds
    )
    return datetime.fromisoformat(response["sandboxAdvance"])


async def simulate_payment(api, payment_id, status, *, webhook=True):
    document = f"""mutation ($id: ID!, $status: PaymentStatus!, $webhook: Boolean!) {{
        sandboxPay(paymentId: $id, status: $status, sendWebhook: $webhook) {{
            outcome userErrors {{ code field message }} payment {{ {PAYMENT} order {{ {ORDER} }} }}
        }}
    }}"""
    return (await api.query(document, id=payment_id, status=status, webhook=webhook))["sandboxPay"]


async def call_checkout(browser, call):
    """Execute the checkout mutation `call`, such as `checkoutVerify`, and return its payload."""
    select = "checkout { status canPay } clientParams userErrors { code message }"
    return (await browser.query(f"mutation {{ response: {call} {{ {select} }} }}"))["response"]


async def get_statuses(api, order):
    """Return `(order status, payment statuses, refund statuses)`."""
    state = await api.get_order(order["id"], "status payments { status } refunds { status }")
    return (
        state["status"],
        [payment["status"] for payment in state["payments"]],
        [refund["status"] for refund in state["refunds"]],
    )


async def get_anomaly_kinds(api, order):
    """Return the kinds of the order's open anomalies."""
    state = await api.get_order(order["id"], "anomalies { kind open }")
    return [anomaly["kind"] for anomaly in state["anomalies"] if anomaly["open"]]


def build_account_settings(fake_gateway, **overrides):
    """Return the entry of the `gateways` setting that points to `fake_gateway`."""
    variables = fake_gateway.build_env(**{"calls_per_second": "10000"} | overrides)
    return {name.rpartition("__")[2].lower(): value for name, value in variables.items()}


class GatewayDriver:
    """Pairs an API client with the fake gateway that its server is configured to use."""

    def __init__(self, api, gateway):
        self.api = api
        self.gateway = gateway
        self.kind = gateway.kind

    async def create_order(self, amount=10_000, **input):
        customer = {"id": "asha", "phone": "9876543210"}
        return await self.api.create_order(amount, self.gateway.currency, customer=customer, **input)

    async def start(self, amount=10_000, **input):
        return await self.api.start_payment(await self.create_order(amount, **input), self.kind)

    async def create_paid(self, amount=10_000):
        """Create a captured payment and return `(payment, gateway_payment_id)`."""
        payment = await self.start(amount)
        gateway_payment_id = self.gateway.pay(payment["gatewayOrderId"])
        await self.deliver()
        return payment, gateway_payment_id

    async def create_authorized(self):
        payment = await self.start(captureMode="MANUAL")
        gateway_payment_id = self.gateway.authorize(payment["gatewayOrderId"])
        await self.deliver()
        return payment, gateway_payment_id

    async def deliver(self, webhooks=None):
        """Deliver `webhooks` (default: the gateway's outbox), then run the jobs that became due."""
        url = f"{self.api.server.url}/webhooks/{self.kind}"
        status_codes = await self.gateway.deliver(url, webhooks)
        assert status_codes, f"{self.kind} has no webhooks to deliver"
        assert set(status_codes) == {200}
        await advance_clock(self.api, 0)

    async def reconcile(self):
        """Reconcile the last 24 hours and return the result."""
        now = datetime.now(UTC)
        service = self.api.server.app.services.reconciliation
        return await service.reconcile(self.kind, now - timedelta(days=1), now + timedelta(seconds=2))

    async def get_statuses(self, payment):
        return await get_statuses(self.api, payment["order"])

    async def get_net_amount(self, payment):
        return (await self.api.get_order(payment["order"]["id"]))["amountNet"]

    async def count_events(self, payment, event_type):
        events = (await self.api.get_order(payment["order"]["id"], "events { type }"))["events"]
        return events.count({"type": event_type})

    async def get_anomaly_kinds(self, payment):
        return await get_anomaly_kinds(self.api, payment["order"])


def parametrize_gateways(*kinds):
    """Restrict a test's `gateway` fixture to `kinds`."""
    selected = [fake for fake in FAKE_GATEWAYS if fake.kind in kinds]
    return pytest.mark.parametrize("gateway", selected, ids=lambda fake: fake.kind, indirect=True)
