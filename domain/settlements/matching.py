"""Matches a settlement line with the capture, refund or dispute that it settles."""

from datetime import datetime

from msgspec import Struct

from paystate.domain.settlements.models import LineMatch
from paystate.domain.settlements.reports import SettlementLineType


class LineCandidate(Struct, frozen=True, kw_only=True, gc=False):
    """A line, and the records that its gateway ids identify."""

    key: str
    type: SettlementLineType
    gross: int
    currency: str
    original_amount: int | None = None
    original_currency: str | None = None
    carries_failed_payout: bool = False
    occurred_at: datetime | None = None
    has_failed_payout: bool = False
    """An earlier payout of the account has failed."""
    is_in_failed_payout: bool = False
    """An earlier payout that has failed contains the same line."""
    order_id: str | None = None
    payment_id: str | None = None
    payment_currency: str | None = None
    refund_id: str | None = None
    dispute_id: str | None = None
    recorded_amount: int | None = None
    """The unsigned amount of the capture, refund or dispute. None if none is recorded."""
    recorded_at: datetime | None = None
    changed_at: datetime | None = None
    """When the dispute last changed."""


class MatchResult(Struct, frozen=True, gc=False):
    """The columns of a line that matching sets."""

    key: str
    match: LineMatch
    order_id: str | None = None
    payment_id: str | None = None
    refund_id: str | None = None
    dispute_id: str | None = None
    cleared_amount: int | None = None
    """The line's gross in `cleared_currency`, which is the payment's."""
    cleared_currency: str | None = None
    moved_at: datetime | None = None
    """When the ledger recorded the movement. It decides whether the opening balance contained it."""


def match_line(line: LineCandidate) -> MatchResult:
    ids = line.order_id, line.payment_id, line.refund_id, line.dispute_id
    # A negative line deducts a payout without lines, which has already been drawn from the balance.
    if line.is_in_failed_payout or (
        line.carries_failed_payout and (line.has_failed_payout or line.gross < 0)
    ):
        return MatchResult(line.key, LineMatch.CARRIED, *ids)
    if line.carries_failed_payout:
        return MatchResult(line.key, LineMatch.UNMATCHED)
    if line.type in (SettlementLineType.FEE, SettlementLineType.ADJUSTMENT):
        return MatchResult(line.key, LineMatch.OTHER, *ids)
    if line.recorded_amount is None:
        return MatchResult(line.key, LineMatch.UNMATCHED, *ids)
    cleared_amount = _get_cleared_amount(line, line.recorded_amount)
    is_reversal = (line.gross < 0) == (line.type is SettlementLineType.PAYMENT)
    moved_at = (line.changed_at or line.occurred_at) if is_reversal else line.recorded_at
    return MatchResult(line.key, LineMatch.MATCHED, *ids, cleared_amount, line.payment_currency, moved_at)


def _get_cleared_amount(line: LineCandidate, recorded_amount: int) -> int:
    if line.currency == line.payment_currency or not line.gross:
        return line.gross
    # Without the amount before conversion there is nothing to compare, so the line clears its whole record.
    stated = line.original_amount if line.original_currency == line.payment_currency else None
    amount = recorded_amount if stated is None else abs(stated)
    return amount if line.gross > 0 else -amount
