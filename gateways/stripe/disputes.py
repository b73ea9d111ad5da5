"""Converts Stripe's disputes to reports. Their balance transactions say how much was debited."""

from collections.abc import Sequence
from datetime import datetime
from math import ceil

from paystate.domain.core.enums import DisputeKind, DisputeStatus
from paystate.domain.reports.models import DisputeReport
from paystate.gateways.stripe.amounts import from_stripe_amount
from paystate.gateways.stripe.entities import (
    BalanceTransaction,
    Charge,
    Dispute,
    ExchangeRate,
    parse_optional,
    parse_text,
    parse_time,
)
from paystate.gateways.stripe.reports import get_unknown_status

_DISPUTE_STATUSES = {
    "warning_needs_response": (DisputeKind.INQUIRY, DisputeStatus.OPEN),
    "warning_under_review": (DisputeKind.INQUIRY, DisputeStatus.OPEN),
    "warning_closed": (DisputeKind.INQUIRY, DisputeStatus.CLOSED),
    "prevented": (DisputeKind.INQUIRY, DisputeStatus.CLOSED),
    "needs_response": (DisputeKind.CHARGEBACK, DisputeStatus.OPEN),
    "under_review": (DisputeKind.CHARGEBACK, DisputeStatus.OPEN),
    "appeal_needs_response": (DisputeKind.CHARGEBACK, DisputeStatus.OPEN),
    "appeal_under_review": (DisputeKind.CHARGEBACK, DisputeStatus.OPEN),
    "charge_refunded": (DisputeKind.CHARGEBACK, DisputeStatus.CLOSED),
    "won": (DisputeKind.CHARGEBACK, DisputeStatus.WON),
    "lost": (DisputeKind.CHARGEBACK, DisputeStatus.LOST),
}


def build_dispute_report(
    dispute: Dispute, occurred_at: datetime | None = None, *, charge: Charge | None = None
) -> DisputeReport:
    """Build a report. A chargeback's amount excludes what Stripe has reinstated, unless it was won."""
    currency = dispute.currency.upper()
    amount = from_stripe_amount(dispute.amount, currency)
    transactions = _parse_transactions(dispute)
    debit = _calculate_debit(dispute, transactions, charge)
    # A chargeback cannot revert to an inquiry, so an unknown status is one only if funds were withdrawn.
    fallback = (DisputeKind.CHARGEBACK if debit else DisputeKind.INQUIRY, DisputeStatus.OPEN)
    kind, status = _DISPUTE_STATUSES.get(dispute.status, fallback)
    if dispute.status == "prevented" and debit:
        kind, status = DisputeKind.CHARGEBACK, DisputeStatus.LOST
    if status is DisputeStatus.LOST and debit == 0:
        status = DisputeStatus.CLOSED
    if debit and status in (DisputeStatus.OPEN, DisputeStatus.LOST):
        amount = from_stripe_amount(debit, currency, is_rounded=True)
    times = [parse_time(dispute.created), *(parse_time(item.created) for item in transactions)]
    return DisputeReport(
        gateway_order_id=dispute.payment_intent,
        gateway_payment_id=dispute.charge,
        gateway_dispute_id=dispute.id or dispute.charge,
        status=status,
        kind=kind,
        amount=amount,
        currency=currency,
        occurred_at=occurred_at or max(filter(None, times), default=None),
        reason=parse_text(dispute.reason),
        respond_by=parse_time(dispute.evidence_details, "due_by"),
        unknown_status=get_unknown_status(dispute.status, _DISPUTE_STATUSES),
        requires_poll=charge is None and status is DisputeStatus.LOST and is_estimated(dispute),
    )


def is_estimated(dispute: Dispute) -> bool:
    """Return whether a reinstated amount is converted, so that only the charge gives its exact value."""
    return any(item.amount > 0 and _is_converted(item, dispute) for item in _parse_transactions(dispute))


def _parse_transactions(dispute: Dispute) -> list[BalanceTransaction]:
    return parse_optional(list[BalanceTransaction], dispute.balance_transactions) or []


def _is_converted(transaction: BalanceTransaction, dispute: Dispute) -> bool:
    return (parse_text(transaction.currency) or dispute.currency).lower() != dispute.currency.lower()


def _calculate_debit(
    dispute: Dispute, transactions: Sequence[BalanceTransaction], charge: Charge | None
) -> int | None:
    """Return the net debit in Stripe's units of the dispute's currency, or None if nothing was withdrawn."""
    withdrawal = min(transactions, key=lambda item: item.amount, default=None)
    if withdrawal is None or withdrawal.amount >= 0:
        return None
    if not _is_converted(withdrawal, dispute):
        return max(-sum(item.amount for item in transactions), 0)
    # Each transaction has the exchange rate of its own day, and the withdrawal is the disputed amount.
    withdrawal_rate = parse_optional(ExchangeRate, withdrawal.exchange_rate)
    net_amount = 0.0
    for item in transactions:
        rate = parse_optional(ExchangeRate, item.exchange_rate)
        net_amount += item.amount * (withdrawal_rate / rate if withdrawal_rate and rate else 1)
    debit = round(dispute.amount * net_amount / withdrawal.amount)
    # The settled amounts are rounded, so the result can miss the exact amount by one settlement unit.
    tolerance = ceil(dispute.amount / -withdrawal.amount)
    unrefunded_amount = dispute.amount - ((charge and charge.amount_refunded) or 0)
    exact_amounts = (dispute.amount, unrefunded_amount, 0)
    return max(next((exact for exact in exact_amounts if abs(exact - debit) <= tolerance), debit), 0)
