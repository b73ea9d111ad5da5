"""The fees and payouts of a fake gateway, in minor units. Each fake serializes them in its own format."""

import secrets
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from enum import StrEnum, auto
from itertools import count

from paystate.domain.core.enums import DisputeStatus, RefundStatus
from paystate.domain.core.money import EXPONENTS
from tests.gateways.fakes.state import Entry

DOLLAR_PRICES = {"USD": "1", "INR": "0.012", "EUR": "1.0837", "GBP": "1.27", "JPY": "0.0064", "ISK": "0.0072"}
_bank_references = count(700_000_000_001)


class LineKind(StrEnum):
    PAYMENT = auto()
    REFUND = auto()
    REFUND_REVERSAL = auto()
    CHARGEBACK = auto()
    CHARGEBACK_REVERSAL = auto()
    ADJUSTMENT = auto()
    FAILED_PAYOUT = auto()


@dataclass(kw_only=True)
class FakeLine:
    kind: LineKind
    gross: int
    """Signed, in the payout's currency."""
    created_at: datetime
    id: str = field(default_factory=lambda: secrets.token_hex(7))
    entry: Entry | None = None
    """The payment, refund, dispute or failed payout."""
    fee: int = 0
    """Without `tax`."""
    tax: int = 0
    is_fee_deducted: bool = True
    type_override: str | None = None
    """If set, serialized instead of the gateway's type for `kind`."""

    @property
    def net(self):
        return self.gross - (self.fee + self.tax if self.is_fee_deducted else 0)

    @property
    def payment(self):
        if self.kind in (LineKind.ADJUSTMENT, LineKind.FAILED_PAYOUT):
            return None
        return getattr(self.entry, "payment", self.entry)


@dataclass(kw_only=True)
class FakePayout(Entry):
    """`amount` is what reaches the bank."""

    currency: str
    lines: list[FakeLine]
    bank_reference: str
    status: str
    """PENDING, PAID, FAILED or REVERSED."""
    fee: int = 0
    tax: int = 0
    is_instant: bool = False

    def get_line(self, entry_id):
        return next(line for line in self.lines if line.entry and line.entry.id == entry_id)


class PayoutSimulator:
    """The payout actions of FakeGateway, whose state they use."""

    fee_basis_points = 200
    tax_basis_points = 1800
    chargeback_fee = 1500
    deducts_fees = True
    """False for fees that are postpaid, or paid from credits. Stripe always deducts them."""
    debits_open_chargebacks = True
    """False if a chargeback is debited only when it is lost."""
    repeats_failed_lines = True
    """Whether the next payout repeats the lines of a failed one, or has one line for its amount."""
    itemizes_instant_payouts = False

    def __init__(self):
        self.payouts: dict[str, FakePayout] = {}
        self._queued_lines: list[FakeLine] = []
        self._settled_items: set[tuple[LineKind, str]] = set()

    @property
    def payout_currency(self):
        return self.currency

    def get_exchange_rate(self, currency):
        """Return the minor units of `payout_currency` that one minor unit of `currency` buys."""
        if currency == self.payout_currency:
            return Decimal(1)
        rate = Decimal(DOLLAR_PRICES[currency]) / Decimal(DOLLAR_PRICES[self.payout_currency])
        return rate.scaleb(EXPONENTS[self.payout_currency] - EXPONENTS[currency])

    def pay_other_shop(self, amount, currency=None):
        """Capture a payment whose webhooks go to another system, and return its id."""
        outbox = list(self.outbox)
        payment_id = self.pay(self.open_order(amount, currency))
        self.outbox = outbox
        return payment_id

    def add_adjustment(self, amount, gateway_type=None):
        """Add a signed line to the next payout. `gateway_type` replaces the gateway's usual type."""
        self._queued_lines.append(
            FakeLine(
                kind=LineKind.ADJUSTMENT, gross=amount, created_at=self.get_time(), type_override=gateway_type
            )
        )

    def settle(self, *, status="PAID", at=None, exclude=()):
        """Pay out everything unsettled except the entry ids in `exclude`, and return the FakePayout."""
        return self._add_payout(self._take_lines(exclude), status, at)

    def settle_instantly(self, amount=None, *, fee=500, at=None):
        """Pay out `amount` of the balance for `fee` plus tax. Cashfree pays out all unsettled lines."""
        tax = self._calculate_tax(fee)
        lines = self._take_lines(()) if self.itemizes_instant_payouts else []
        gross = sum(line.net for line in lines) if self.itemizes_instant_payouts else amount
        return self._add_payout(
            lines, "PAID", at, amount=gross - fee - tax, fee=fee, tax=tax, is_instant=True
        )

    def complete_payout(self, payout):
        payout.status = "PAID"
        self.queue_payout_webhooks(payout)

    def fail_payout(self, payout):
        """Fail a pending payout, or reverse a paid one. The next `settle` carries its money again."""
        payout.status = "REVERSED" if payout.status == "PAID" else "FAILED"
        if self.repeats_failed_lines:
            self._queued_lines += map(replace, payout.lines)
        else:
            self._queued_lines.append(
                FakeLine(
                    kind=LineKind.FAILED_PAYOUT, gross=payout.amount, created_at=self.get_time(), entry=payout
                )
            )
        self.queue_payout_webhooks(payout)

    # Tampering leaves the payout's amount unchanged. `payout.lines.append(line)` undoes a removal.

    def remove_line(self, payout, entry_id):
        payout.lines.remove(line := payout.get_line(entry_id))
        return line

    def change_fee(self, payout, entry_id, difference):
        payout.get_line(entry_id).fee += difference

    def _add_payout(self, lines, status, at, **details):
        payout = FakePayout(
            id=self.generate_id(FakePayout),
            currency=self.payout_currency,
            lines=lines,
            status=status,
            bank_reference=str(next(_bank_references)),
            created_at=at or self.get_time(),
            **{"amount": sum(line.net for line in lines)} | details,
        )
        assert payout.amount >= 0, f"A gateway does not pay out the negative balance {payout.amount}."
        self.payouts[payout.id] = payout
        self.queue_payout_webhooks(payout)
        return payout

    def _take_lines(self, exclude):
        lines, self._queued_lines = self._queued_lines, []
        for kind, entry, amount in self._list_balance_changes():
            if (kind, entry.id) not in self._settled_items and entry.id not in exclude:
                self._settled_items.add((kind, entry.id))
                lines.append(self._build_line(kind, entry, amount))
        return lines

    def _list_balance_changes(self):
        for payment in self.state.payments.values():
            if payment.captured:
                yield LineKind.PAYMENT, payment, payment.captured
        for refund in self.state.refunds.values():
            if refund.status is not RefundStatus.FAILED:
                yield LineKind.REFUND, refund, -refund.amount
            elif (LineKind.REFUND, refund.id) in self._settled_items:
                yield LineKind.REFUND_REVERSAL, refund, refund.amount
        for dispute in self.state.disputes.values():
            is_lost = dispute.status is DisputeStatus.LOST
            if not dispute.inquiry and (is_lost or self.debits_open_chargebacks):
                yield LineKind.CHARGEBACK, dispute, -dispute.amount
                if dispute.status is DisputeStatus.WON:
                    yield LineKind.CHARGEBACK_REVERSAL, dispute, dispute.amount

    def _build_line(self, kind, entry, amount):
        currency = getattr(entry, "payment", entry).order.currency
        gross = round(amount * self.get_exchange_rate(currency))
        fees = {
            LineKind.PAYMENT: gross * self.fee_basis_points // 10_000,
            LineKind.CHARGEBACK: self.chargeback_fee,
        }
        fee = fees.get(kind, 0)
        return FakeLine(
            kind=kind,
            entry=entry,
            gross=gross,
            fee=fee,
            tax=self._calculate_tax(fee),
            is_fee_deducted=self.deducts_fees,
            created_at=entry.created_at,
        )

    def _calculate_tax(self, fee):
        return fee * self.tax_basis_points // 10_000
