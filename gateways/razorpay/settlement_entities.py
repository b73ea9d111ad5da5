"""Converts Razorpay's settlements and their lines to reports. Its fees include their tax."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct, convert

from paystate.domain.settlements.reports import (
    SettlementLineReport,
    SettlementLineType,
    SettlementReport,
    SettlementStatus,
)
from paystate.gateways.base import RejectedError
from paystate.gateways.parsing import Id, StatusText, sanitize_text
from paystate.gateways.razorpay.entities import Amount, Currency, parse_time
from paystate.gateways.razorpay.pagination import Collection

CURRENCY = "INR"
"""A settlement does not state its currency. An Indian account settles in this one."""
INSTANT_ID_SEPARATOR = ":"
"""Joins the ids of an instant settlement and one of its payouts, because only the first can be fetched."""

_UnixTime = Annotated[int, Meta(gt=0, lt=2**37)]
_STATUSES = {
    "processed": SettlementStatus.PAID,
    "failed": SettlementStatus.FAILED,
    "reversed": SettlementStatus.FAILED,
}
_LINE_TYPES = {"payment": SettlementLineType.PAYMENT, "refund": SettlementLineType.REFUND}


class _Settlement(Struct):
    id: Id
    amount: Amount
    status: StatusText
    created_at: _UnixTime
    fees: Amount | None = None
    tax: Amount | None = None
    utr: str | int | None = None
    processed_at: object = None
    reversed_at: object = None

    @property
    def bank_reference(self) -> str | None:
        return sanitize_text(str(self.utr or ""))


class _InstantSettlement(Struct):
    id: Id
    currency: Currency = CURRENCY
    ondemand_payouts: Collection[_Settlement] | None = None


class _Line(Struct):
    entity_id: Id
    type: StatusText
    amount: Amount
    credit: Amount
    debit: Amount
    fee: Amount | None = None
    tax: Amount | None = None
    currency: Currency | None = None
    order_id: Id | None = None
    payment_id: Id | None = None
    dispute_id: Id | None = None
    created_at: object = None


def parse_settlement(item: object) -> SettlementReport:
    """Parse a scheduled settlement. Its `fees` are 0 or the sum of its lines' fees, never its own."""
    settlement = convert(item, _Settlement)
    status = _STATUSES.get(settlement.status, SettlementStatus.PENDING)
    created_at = datetime.fromtimestamp(settlement.created_at, UTC)
    return SettlementReport(
        gateway_settlement_id=settlement.id,
        status=status,
        currency=CURRENCY,
        net=settlement.amount,
        bank_reference=settlement.bank_reference,
        created_at=created_at,
        settled_at=created_at if status is SettlementStatus.PAID else None,
        are_lines_available=status is not SettlementStatus.PENDING,
    )


def parse_instant_settlement(item: object) -> list[SettlementReport]:
    """Parse the payouts of an instant settlement. Each draws an amount from the balance, and has no lines."""
    settlement, reports = convert(item, _InstantSettlement), []
    for payout in settlement.ondemand_payouts.items if settlement.ondemand_payouts else ():
        status = _STATUSES.get(payout.status, SettlementStatus.PENDING)
        # A reversal returns the whole requested amount to the balance, including the fee.
        fees, tax = (0, 0) if status is SettlementStatus.FAILED else (payout.fees or 0, payout.tax or 0)
        settled_at = parse_time(payout.processed_at)
        report = SettlementReport(
            gateway_settlement_id=f"{settlement.id}{INSTANT_ID_SEPARATOR}{payout.id}",
            status=SettlementStatus.REVERSED if status is SettlementStatus.FAILED and settled_at else status,
            currency=settlement.currency,
            net=payout.amount - (payout.fees or 0),
            fee=fees - tax,
            fee_tax=tax,
            bank_reference=payout.bank_reference,
            created_at=datetime.fromtimestamp(payout.created_at, UTC),
            settled_at=settled_at,
            failed_at=parse_time(payout.reversed_at),
            are_lines_available=False,
        )
        reports.append(report)
    return reports


def parse_line(item: object) -> SettlementLineReport:
    line = convert(item, _Line)
    line_type = _LINE_TYPES.get(line.type, SettlementLineType.ADJUSTMENT)
    if line.type == "adjustment" and line.dispute_id:
        line_type = SettlementLineType.DISPUTE
    net, fee, tax = line.credit - line.debit, line.fee or 0, line.tax or 0
    is_payment = line_type is SettlementLineType.PAYMENT
    # Credits can pay a whole refund, and a fee can exceed its payment, so the net's sign is not enough.
    gross = line.amount if is_payment else -line.amount
    if net and gross - fee != net:
        gross = line.amount if net > 0 else -line.amount
    is_converted = line.currency not in (None, CURRENCY)
    if is_converted and net and net in (gross, gross - fee):
        raise RejectedError(
            f"Razorpay settled {line.entity_id} in {line.currency}. Only {CURRENCY} is supported."
        )
    return SettlementLineReport(
        key=f"{line.entity_id}:{'debit' if gross < 0 else 'credit'}",
        type=line_type,
        gateway_type=sanitize_text(line.type) or "",
        gross=net + fee if is_converted else gross,
        fee=fee - tax,
        fee_tax=tax,
        net=net,
        currency=CURRENCY,
        original_amount=line.amount if is_converted else None,
        original_currency=line.currency if is_converted else None,
        gateway_order_id=line.order_id,
        gateway_payment_id=line.entity_id if is_payment else line.payment_id,
        gateway_refund_id=line.entity_id if line_type is SettlementLineType.REFUND else None,
        gateway_dispute_id=line.dispute_id if line_type is SettlementLineType.DISPUTE else None,
        is_reversal=line_type is not SettlementLineType.ADJUSTMENT and (gross < 0) == is_payment,
        occurred_at=parse_time(line.created_at),
    )
