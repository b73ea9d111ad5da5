"""A month of sales at every fake gateway, and the commands with which a finance user closes it."""

import asyncio
import csv
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from tests.docs.blocks import ROOT, get_operations
from tests.support.gateway_driver import GatewayDriver
from tests.support.servers import run_paystate

MANUAL = ROOT / "docs" / "accounting.md"
TIME_ZONE = ZoneInfo("Asia/Kolkata")
FOREIGN_CURRENCY, FOREIGN_AMOUNT = "EUR", 4_001
OTHER_SHOP_AMOUNT, ADJUSTMENT, REFUND, UNSETTLED_REFUND = 7_000, -250, 20_001, 5_000


class Sale(NamedTuple):
    payment: dict
    gateway_id: str
    amount: int


class StatementLine(NamedTuple):
    time: datetime
    payout: object
    amount: int
    description: str


class Account(GatewayDriver):
    """One gateway account, with its sales and payouts by name."""

    def __init__(self, api, gateway, index):
        super().__init__(api, gateway)
        self.sales, self.payouts, self.refund_ids, self.statement_lines = {}, {}, {}, []
        self._index = index

    async def start_sale(self, name, amount, currency=None):
        order = await self.api.create_order(
            amount,
            currency or self.gateway.currency,
            reference=f"{self.kind}-{name}",
            customer={"id": "asha", "phone": "9876543210"},
        )
        return await self.api.start_payment(order, self.kind)

    async def sell(self, name, amount, currency=None):
        # Each account has its own amounts, so that a payout's amount identifies it.
        amount += 0 if currency else 137 * self._index
        payment = await self.start_sale(name, amount, currency)
        self.sales[name] = Sale(payment, self.gateway.pay(payment["gatewayOrderId"]), amount)
        await self.deliver()

    async def refund(self, name, amount):
        self.refund_ids[name] = self.gateway.create_dashboard_refund(self.sales[name].gateway_id, amount)
        self.gateway.settle_refund(self.refund_ids[name])
        await self.deliver()

    def pay_out(self, name, *, has_reference=True):
        """Pay out what is unsettled. The bank credits it on the next day, and its webhook is lost."""
        payout = self.payouts[name] = self.gateway.settle()
        description = f"NEFT/{payout.bank_reference}/{self.kind}" if has_reference else "Transfer"
        credited_at = payout.created_at + timedelta(days=1)
        self.statement_lines.append(StatementLine(credited_at, payout, payout.amount, description))
        return self.gateway.drain_webhooks()

    async def simulate(self, month):
        """Yield the time of each step, and then run it."""
        gateway = self.gateway
        yield month.start + timedelta(minutes=10)  # In UTC, this is still the previous month.
        await self.sell("refunded", 100_000)
        await self.sell("disputed", 50_000)
        gateway.pay_other_shop(OTHER_SHOP_AMOUNT)
        yield month.get_noon(3)
        self.pay_out("first", has_reference=False)
        yield month.get_noon(5)
        await self.sell("domestic", 80_000)
        await self.sell("foreign", FOREIGN_AMOUNT, FOREIGN_CURRENCY)
        await self.refund("refunded", REFUND)
        yield month.get_noon(7)
        self.pay_out("converted")
        await self.sell("large", 120_000)
        dispute_id = gateway.open_dispute(self.sales["disputed"].gateway_id)
        await self.deliver()
        yield month.get_noon(10)
        gateway.resolve_dispute(dispute_id, "LOST")
        await self.deliver()
        gateway.add_adjustment(ADJUSTMENT)
        yield month.get_noon(12)
        self.pay_out("chargeback")
        await self.sell("resent", 30_000)
        yield month.get_noon(16)
        await self.deliver(self.pay_out("reversed"))
        yield month.get_noon(18)
        await self._reverse_payout(self.payouts["reversed"])
        await self.sell("small", 45_000)
        yield month.get_noon(21)
        self.pay_out("resent")
        await self.sell("in_transit", 60_000)
        yield month.end - timedelta(hours=12)
        self.pay_out("in_transit")
        yield month.end - timedelta(minutes=10)
        await self.sell("unsettled", 25_000)
        await self.refund("in_transit", UNSETTLED_REFUND)
        self.unpaid_payment = await self.start_sale("late", 9_000)
        yield month.end + timedelta(minutes=10)  # In UTC, this is still in the month.
        await self.sell("next_month", 11_000)
        yield month.end + timedelta(days=2)
        self.pay_out("next_month")

    async def _reverse_payout(self, payout):
        self.gateway.fail_payout(payout)
        description = f"RETURN {payout.bank_reference}"
        self.statement_lines.append(
            StatementLine(self.gateway.get_time(), payout, -payout.amount, description)
        )
        if self.gateway.outbox:  # Razorpay has no webhook for it.
            await self.deliver()


class Month:
    """The month before last, so that the following one has also ended."""

    def __init__(self, gateways, directory):
        self._gateways, self.directory = gateways, directory
        midnight = datetime.now(TIME_ZONE).replace(hour=0, minute=0, second=0, microsecond=0)
        self.next_end = midnight.replace(day=1)
        self.end = (self.next_end - timedelta(days=1)).replace(day=1)
        self.start = (self.end - timedelta(days=1)).replace(day=1)

    def get_noon(self, day):
        return self.start.replace(day=day, hour=12)

    async def simulate(self, api, traveller):
        self.api = api
        self.accounts = [Account(api, gateway, index) for index, gateway in enumerate(self._gateways)]
        simulations = [account.simulate(self) for account in self.accounts]
        while (times := await asyncio.gather(*(anext(steps, None) for steps in simulations)))[0]:
            traveller.move_to(times[0].timestamp())

    async def run_command(self, *arguments, exit_code=0):
        env = {"PAYSTATE_DATABASE_URL": self.api.database_url}
        for gateway in self._gateways:
            env |= gateway.build_env(calls_per_second="10000")
        result = await asyncio.to_thread(run_paystate, *arguments, cwd=self.directory, env=env)
        assert result.returncode == exit_code, result.stdout + result.stderr
        return result.stdout

    async def run_operation(self, name, **variables):
        """Execute one of the manual's GraphQL operations."""
        variables = {key: value.isoformat() for key, value in variables.items()}
        return await self.api.query(get_operations(MANUAL)[name], **variables)

    async def reconcile(self, exit_code=0):
        period = "--from", self.start.date(), "--to", (self.end + timedelta(days=9)).date()
        return await self.run_command("reconcile", *period, "--time-zone", TIME_ZONE, exit_code=exit_code)

    async def import_statement(self, withheld_payouts=(), exit_code=0):
        rows = [(self.start.date(), "Rent", "", "-900.00", currency) for currency in ("INR", "USD")]
        for account in self.accounts:
            for time, payout, amount, description in account.statement_lines:
                if payout not in withheld_payouts:
                    date = time.astimezone(TIME_ZONE).date()
                    rows.append((date, description, "", f"{amount / 100:.2f}", payout.currency))
        with (self.directory / "statement.csv").open("w", newline="") as file:
            csv.writer(file).writerows(
                [("Date", "Description", "Reference", "Amount", "Currency"), *sorted(rows)]
            )
        arguments = "statement", "import", "statement.csv", "--time-zone", TIME_ZONE
        return await self.run_command(*arguments, exit_code=exit_code)

    async def export(self, export_type, start, end, *options):
        """Write `EXPORT_TYPE.csv`, and return its rows."""
        path = self.directory / f"{export_type}.csv"
        period = "--from", start.date(), "--before", end.date(), "--time-zone", TIME_ZONE
        await self.run_command("export", export_type, *period, *options, "-o", path)
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    async def get_trial_balance(self, before):
        rows = (await self.run_operation("Balances", before=before))["trialBalance"]
        return {(row["account"], row["currency"]): row["amount"] for row in rows if row["amount"]}

    async def get_totals(self, start, end):
        totals = (await self.run_operation("Totals", **{"from": start, "before": end}))["totals"]
        return {row.pop("currency"): row for row in totals}

    async def list_anomalies(self):
        return (await self.run_operation("Mismatches"))["anomalies"]["nodes"]
