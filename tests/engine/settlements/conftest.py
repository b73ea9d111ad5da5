from datetime import UTC, datetime, timedelta
from itertools import batched

import pytest
from msgspec.structs import replace

from paystate.domain.settlements.reports import (
    SettlementLineReport,
    SettlementLineType,
    SettlementReport,
    SettlementStatus,
)
from tests.support.engine_driver import audit_database
from tests.support.gateway_driver import simulate_payment


def build_line(key, gross, fee=0, type=SettlementLineType.PAYMENT, **fields):
    fields = {"gateway_type": type.lower(), "currency": "INR", "net": gross - fee} | fields
    return SettlementLineReport(key=key, type=type, gross=gross, fee=fee, **fields)


class PayoutDriver:
    """Replaces the payouts of the sandbox gateway with those that a test states."""

    def __init__(self, api):
        self.api = api
        self.services = api.server.app.services
        self.services.settlements.gateways["sandbox"] = self
        self.reports, self.lines = {}, {}

    async def list_settlements(self, since, before, retry):
        for report in self.reports.values():
            yield report

    async def fetch_settlement(self, id, retry):
        return self.reports[id]

    async def list_settlement_lines(self, report, retry):
        for page in batched(self.lines[report.gateway_settlement_id], 2, strict=False):
            yield list(page)

    def add_payout(self, id, lines, **fields):
        defaults = {
            "net": sum(line.net for line in lines),
            "status": SettlementStatus.PAID,
            "currency": "INR",
        }
        self.lines[id] = lines
        self.reports[id] = SettlementReport(
            gateway_settlement_id=id, created_at=self.services.clock.now(), **defaults | fields
        )

    def update_payout(self, id, **fields):
        self.reports[id] = replace(self.reports[id], **fields)

    async def capture(self, amount=10_000, fee=200, api=None):
        """Capture a payment, and return it with the line that would settle it."""
        api = api or self.api
        started = await api.start_payment(await api.create_order(amount), "sandbox")
        payment = (await simulate_payment(api, started["id"], "CAPTURED"))["payment"]
        document = "query ($id: ID!) { payment(id: $id) { gatewayPaymentId } }"
        key = (await api.query(document, id=payment["id"]))["payment"]["gatewayPaymentId"]
        return payment, build_line(key, amount, fee, gateway_payment_id=key)

    async def reconcile(self):
        """Return the messages of the open mismatches."""
        now = datetime.now(UTC)
        result = await self.services.settlements.reconcile("sandbox", now - timedelta(days=1), now)
        assert result.errors == []
        return result.mismatches

    async def get_balances(self):
        balances = (await self.api.query("{ balances { account amount } }"))["balances"]
        return {
            row["account"]: row["amount"] for row in balances if row["amount"] and row["account"] != "sales"
        }


@pytest.fixture
async def payouts(open_api, database_url):
    driver = PayoutDriver(await open_api(sandbox=True))
    await driver.services.settlements.set_start("sandbox", datetime.now(UTC) - timedelta(days=1))
    yield driver
    assert await audit_database(database_url) == []
