"""The differences between the ledger, a gateway's payouts and the bank."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta

from msgspec import Struct

from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.settlements.models import Settlement
from paystate.domain.settlements.reports import SettlementLineType, SettlementStatus
from paystate.domain.settlements.statements import StatementPeriod, StoredBankLine

BANK_DELAY = timedelta(days=3)
"""How long a bank may take to show a payout, and the longest run of days without a statement line."""


class SettledItem(Struct, frozen=True, kw_only=True, gc=False):
    """A capture, refund or dispute, and the sum of its lines in all payouts."""

    key: str
    type: SettlementLineType
    gateway_id: str | None
    order_id: str
    payment_id: str
    settled_amount: int
    settled_currency: str
    recorded_amount: int
    """Unsigned. Zero if nothing is recorded, or if the dispute is only an inquiry."""
    currency: str
    may_be_reversed: bool = False
    """The refund has not succeeded, or the chargeback is not lost."""


class UnsettledCapture(Struct, frozen=True, kw_only=True, gc=False):
    id: str
    order_id: str
    gateway_payment_id: str | None
    amount_captured: int
    currency: str
    captured_at: datetime


def find_sum_mismatch(settlement: Settlement) -> Message | None:
    if not settlement.difference:
        return None
    lines = build_money(settlement.net - settlement.difference, settlement.currency)
    return _build_message(MessageCode.SETTLEMENT_SUM_DIFFERS, settlement, lines=lines)


def find_line_mismatch(settlement: Settlement, item: SettledItem) -> Message | None:
    expected = item.recorded_amount if item.type is SettlementLineType.PAYMENT else -item.recorded_amount
    if item.settled_amount == expected or (item.may_be_reversed and not item.settled_amount):
        return None
    return _build_message(
        MessageCode.SETTLEMENT_LINE_DIFFERS,
        settlement,
        type=item.type,
        gateway_id=item.gateway_id or item.payment_id,
        order_id=item.order_id,
        payment_id=item.payment_id,
        settled=build_money(item.settled_amount, item.settled_currency),
        recorded=build_money(expected, item.currency),
    )


def describe_unsettled_capture(gateway: str, capture: UnsettledCapture) -> Message:
    parameters = {
        "gateway": gateway,
        "gateway_id": capture.gateway_payment_id or capture.id,
        "order_id": capture.order_id,
        "payment_id": capture.id,
        "captured": build_money(capture.amount_captured, capture.currency),
        "settled": build_money(0, capture.currency),
        "date": capture.captured_at.date().isoformat(),
    }
    return Message(MessageCode.SETTLEMENT_MISSING, parameters)


def find_bank_mismatches(
    settlements: Sequence[Settlement], lines: Iterable[StoredBankLine], periods: Iterable[StatementPeriod]
) -> Iterator[tuple[str, Message]]:
    """Yield the id of each settlement that differs from the bank, with the difference."""
    shown: dict[str, dict[str, int]] = {}
    for line in lines:
        amounts = shown.setdefault(line.settlement_id, {})
        amounts[line.currency] = amounts.get(line.currency, 0) + line.amount
    last_shown_at = {
        (settlement.gateway, settlement.currency): settlement.created_at
        for settlement in sorted(settlements, key=lambda settlement: settlement.created_at)
        if settlement.id in shown
    }
    covered = _merge_periods(periods)
    for settlement in settlements:
        if settlement.id in shown:
            message = _compare_bank_amounts(settlement, shown[settlement.id])
        else:
            shown_at = last_shown_at.get((settlement.gateway, settlement.currency), settlement.created_at)
            message = _find_missing_credit(settlement, covered, is_skipped=shown_at > settlement.created_at)
        if message:
            yield settlement.id, message


def _compare_bank_amounts(settlement: Settlement, shown: dict[str, int]) -> Message | None:
    expected = {settlement.currency: 0 if settlement.is_failed else settlement.net}
    for currency in shown | expected:
        if shown.get(currency, 0) != expected.get(currency, 0):
            code = MessageCode.BANK_KEPT_FAILED_PAYOUT if settlement.is_failed else MessageCode.BANK_DIFFERS
            return _build_message(code, settlement, shown=build_money(shown.get(currency, 0), currency))
    return None


def _find_missing_credit(
    settlement: Settlement, covered: Iterable[StatementPeriod], *, is_skipped: bool
) -> Message | None:
    """A payout is overdue after BANK_DELAY, or if it `is_skipped`: the bank shows a later one."""
    start: date = settlement.bank_date
    end = start if is_skipped else start + BANK_DELAY
    is_overdue = any(
        period.currency == settlement.currency and period.first_date <= start and end <= period.last_date
        for period in covered
    )
    if not (is_overdue and settlement.net and settlement.status is SettlementStatus.PAID):
        return None
    shown = build_money(0, settlement.currency)
    return _build_message(MessageCode.BANK_CREDIT_MISSING, settlement, shown=shown, date=start.isoformat())


def _merge_periods(periods: Iterable[StatementPeriod]) -> list[StatementPeriod]:
    merged: list[StatementPeriod] = []
    for period in sorted(periods):
        last = merged[-1] if merged else None
        if last and last.currency == period.currency and period.first_date - last.last_date <= BANK_DELAY:
            merged[-1] = last._replace(last_date=max(last.last_date, period.last_date))
        else:
            merged.append(period)
    return merged


def _build_message(code: MessageCode, settlement: Settlement, **parameters: object) -> Message:
    common = {
        "gateway": settlement.gateway,
        "settlement_id": settlement.id,
        "payout_id": settlement.gateway_settlement_id,
        "net": build_money(settlement.net, settlement.currency),
    }
    return Message(code, common | parameters)
