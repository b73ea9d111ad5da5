"""Stored settlements and their lines."""

import datetime as dt
from datetime import datetime
from enum import auto

from msgspec import Struct

from paystate.domain.core.enums import UpperCaseEnum
from paystate.domain.settlements.reports import (
    FAILED_SETTLEMENT,
    SettlementLineReport,
    SettlementReport,
    SettlementStatus,
)

_PAID_OR_REVERSED = frozenset({SettlementStatus.PAID, SettlementStatus.REVERSED})


class LineMatch(UpperCaseEnum):
    MATCHED = auto()
    """The line settles a recorded capture, refund or dispute."""
    UNMATCHED = auto()
    CARRIED = auto()
    """The line pays out money of a failed payout again."""
    OTHER = auto()
    """A fee or an adjustment, which has nothing to match."""


class Settlement(Struct, kw_only=True):
    """One payout. `fee` and `fee_tax` are the sums of its lines, plus `payout_fee` and `payout_fee_tax`."""

    id: str
    gateway: str
    gateway_settlement_id: str
    status: SettlementStatus
    currency: str
    gross: int = 0
    fee: int = 0
    fee_tax: int = 0
    net: int
    payout_fee: int = 0
    payout_fee_tax: int = 0
    difference: int = 0
    """`net`, minus what the lines add up to."""
    has_lines: bool = False
    line_count: int = 0
    unmatched_line_count: int = 0
    bank_reference: str | None = None
    created_at: datetime
    settled_at: datetime | None = None
    failed_at: datetime | None = None
    bank_credited_at: datetime | None = None
    fetched_at: datetime
    """When the fetch of the stored report began."""

    @property
    def is_failed(self) -> bool:
        return self.status in FAILED_SETTLEMENT

    @property
    def bank_date(self) -> dt.date:
        """The date on which the bank is expected to show the payout."""
        return (self.settled_at or self.created_at).astimezone(dt.UTC).date()


class SettlementSummary(Settlement, kw_only=True):
    open_mismatch_count: int


class PaymentSettlement(Struct, frozen=True):
    """The fee on a payment's capture, and the latest payout that contains the capture."""

    payment_id: str
    fee: int
    fee_tax: int
    currency: str
    settlement: SettlementSummary


class SettlementLine(SettlementLineReport, frozen=True, kw_only=True, gc=False):
    """A line with the result of matching it."""

    match: LineMatch
    order_id: str | None = None
    payment_id: str | None = None
    refund_id: str | None = None
    """The id of the matched refund."""
    dispute_id: str | None = None


class LineTotal(Struct, frozen=True, kw_only=True):
    """The sums of a settlement's lines that agree in the first four fields."""

    match: LineMatch
    is_fee: bool = False
    currency: str
    cleared_currency: str | None = None
    line_count: int = 1
    gross: int
    fee: int = 0
    fee_tax: int = 0
    net: int
    cleared_amount: int = 0


def build_settlement(
    id: str, gateway: str, report: SettlementReport, stored: Settlement | None, fetched_at: datetime
) -> Settlement:
    """Return the settlement that `report` describes. The caller calculates its totals."""
    status, failed_at = report.status, None
    if status is SettlementStatus.FAILED and stored and stored.status in _PAID_OR_REVERSED:
        status = SettlementStatus.REVERSED
    if report.status in FAILED_SETTLEMENT:
        failed_at = (stored and stored.failed_at) or max(report.failed_at or fetched_at, report.created_at)
    return Settlement(
        id=id,
        gateway=gateway,
        gateway_settlement_id=report.gateway_settlement_id,
        status=status,
        currency=report.currency,
        net=report.net,
        payout_fee=report.fee,
        payout_fee_tax=report.fee_tax,
        has_lines=report.are_lines_available and report.status is SettlementStatus.PAID,
        bank_reference=report.bank_reference or (stored.bank_reference if stored else None),
        created_at=stored.created_at if stored else report.created_at,  # Postings are dated by it.
        settled_at=report.settled_at or (stored.settled_at if stored else None),
        failed_at=failed_at,
        bank_credited_at=stored.bank_credited_at if stored else None,
        fetched_at=fetched_at,
    )


def apply_line_totals(settlement: Settlement, totals: list[LineTotal]) -> None:
    """Set the sums and counts of `settlement`. A line in another currency is counted, but not summed."""
    summed = [total for total in totals if total.currency == settlement.currency]
    expected_sum = settlement.net + settlement.payout_fee + settlement.payout_fee_tax
    settlement.has_lines = has_lines = settlement.has_lines or bool(totals)
    settlement.gross = sum(total.gross for total in summed) if has_lines else expected_sum
    settlement.fee = settlement.payout_fee + sum(total.fee for total in summed)
    settlement.fee_tax = settlement.payout_fee_tax + sum(total.fee_tax for total in summed)
    settlement.difference = expected_sum - sum(total.net for total in summed) if has_lines else 0
    settlement.line_count = sum(total.line_count for total in totals)
    settlement.unmatched_line_count = sum(
        total.line_count for total in totals if total.match is LineMatch.UNMATCHED
    )
