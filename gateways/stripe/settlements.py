"""Reads Stripe's payouts, and the balance transactions that are their lines."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from functools import partial
from math import ceil

from msgspec import Struct, convert
from msgspec.structs import replace

from paystate.domain.settlements.reports import (
    SettlementLineReport,
    SettlementLineType,
    SettlementReport,
    SettlementStatus,
)
from paystate.gateways.base import RetryPolicy
from paystate.gateways.list_entries import convert_parse_errors, get_field
from paystate.gateways.parsing import sanitize_text
from paystate.gateways.settlements import parse_lines, parse_settlements
from paystate.gateways.stripe.amounts import from_stripe_amount
from paystate.gateways.stripe.entities import (
    DISPLAY_NAME,
    Currency,
    Entity,
    ExchangeRate,
    Id,
    Payout,
    parse_optional,
    parse_text,
    parse_time,
    validate_mode,
)
from paystate.gateways.stripe.intent_ids import build_path
lazy from paystate.gateways.stripe.client import StripeClient

_STATUSES = {
    "paid": SettlementStatus.PAID,
    "failed": SettlementStatus.FAILED,
    "canceled": SettlementStatus.FAILED,
}
_LINE_TYPES = {
    **dict.fromkeys(("charge", "payment"), SettlementLineType.PAYMENT),
    **dict.fromkeys(("payment_failure_refund", "payment_reversal"), SettlementLineType.PAYMENT),
    **dict.fromkeys(("refund", "payment_refund", "refund_failure"), SettlementLineType.REFUND),
    **dict.fromkeys(("stripe_fee", "stripe_fx_fee", "tax_fee"), SettlementLineType.FEE),
}
_PAYOUT_TYPES = ("payout", "payout_cancel", "payout_failure")


class _FeeDetail(Struct):
    type: str
    amount: int


class _Transaction(Entity, kw_only=True):
    type: str
    amount: int
    fee: int
    net: int
    currency: Currency
    fee_details: list[_FeeDetail] | None = None
    reporting_category: object = None
    exchange_rate: object = None
    source: object = None
    created: object = None

    def convert_amount(self, amount: int) -> int:
        return _convert_amount(amount, self.currency)

    def split_fee(self) -> tuple[int, int]:
        """Return `(fee, tax)`. Stripe's `fee` includes the tax."""
        tax = self.convert_amount(sum(item.amount for item in self.fee_details or () if item.type == "tax"))
        return self.convert_amount(self.fee) - tax, tax


def list_settlements(
    api: StripeClient, since: datetime, before: datetime, retry: RetryPolicy, *, live: bool
) -> AsyncIterator[SettlementReport]:
    period = {"gte": int(since.timestamp()), "lt": ceil(before.timestamp())}
    items = api.paginate(object, "payouts", retry, created=period, expand=["data.balance_transaction"])
    return parse_settlements(DISPLAY_NAME, items, lambda item: [parse_payout(item, live=live)])


async def fetch_settlement(api: StripeClient, id: str, retry: RetryPolicy, *, live: bool) -> SettlementReport:
    item = await retry(partial(api.get, object, build_path("payouts", id), expand=["balance_transaction"]))
    with convert_parse_errors(DISPLAY_NAME):
        return parse_payout(item, live=live)


async def list_lines(
    api: StripeClient, id: str, retry: RetryPolicy
) -> AsyncIterator[list[SettlementLineReport]]:
    async for page in api.list_pages("balance_transactions", retry, payout=id, expand=["data.source"]):
        yield parse_lines(id, (item for item in page if not _is_own_transaction(item, id)), parse_line)


def parse_payout(item: object, *, live: bool) -> SettlementReport:
    payout = convert(item, Payout)
    validate_mode(payout, live=live)
    transaction: _Transaction | None = parse_optional(_Transaction, payout.balance_transaction)
    if transaction is None and payout.method == "instant":
        raise ValueError(
            f"Instant payout {payout.id} has no readable balance_transaction, which has its fee."
        )
    fee, tax = transaction.split_fee() if transaction else (0, 0)
    status = _STATUSES.get(payout.status, SettlementStatus.PENDING)
    created_at, arrives_at = datetime.fromtimestamp(payout.created, UTC), parse_time(payout.arrival_date)
    return SettlementReport(
        gateway_settlement_id=payout.id,
        status=status,
        currency=payout.currency.upper(),
        net=_convert_amount(payout.amount, payout.currency),
        fee=fee,
        fee_tax=tax,
        bank_reference=parse_text(payout.trace_id, "value"),
        created_at=created_at,
        # The arrival is a date, whose midnight can precede the payout.
        settled_at=max(arrives_at, created_at)
        if arrives_at and status is not SettlementStatus.FAILED
        else None,
        are_lines_available=payout.reconciliation_status == "completed",
    )


def parse_line(item: object) -> SettlementLineReport:
    transaction = convert(item, _Transaction)
    fee, tax = transaction.split_fee()
    line = SettlementLineReport(
        key=transaction.id,
        type=_get_line_type(transaction),
        gateway_type=sanitize_text(transaction.type) or "",
        gross=transaction.convert_amount(transaction.amount),
        fee=fee,
        fee_tax=tax,
        net=transaction.convert_amount(transaction.net),
        currency=transaction.currency.upper(),
        occurred_at=parse_time(transaction.created),
    )
    if transaction.type in _PAYOUT_TYPES:
        # The other payout has already reported its fee.
        return replace(line, gross=line.net, fee=0, fee_tax=0, carries_failed_payout=True)
    if transaction.type == "tax_fee":
        return replace(line, gross=0, fee_tax=tax - line.gross)
    if line.type is SettlementLineType.FEE:
        return replace(line, gross=0, fee=fee - line.gross)
    return line if line.type is SettlementLineType.ADJUSTMENT else _add_source(line, transaction)


def _get_line_type(transaction: _Transaction) -> SettlementLineType:
    is_dispute = get_field(transaction.source, "object") == "dispute"
    if is_dispute or transaction.reporting_category in ("dispute", "dispute_reversal"):
        return SettlementLineType.DISPUTE if transaction.amount else SettlementLineType.FEE
    # Older API versions credit the whole authorization, then refund the uncaptured remainder.
    if transaction.reporting_category == "partial_capture_reversal":
        return SettlementLineType.PAYMENT
    return _LINE_TYPES.get(transaction.type, SettlementLineType.ADJUSTMENT)


def _add_source(line: SettlementLineReport, transaction: _Transaction) -> SettlementLineReport:
    """Add the ids and the original amount of the charge, refund or dispute. The source can be null."""
    source, is_payment = transaction.source, line.type is SettlementLineType.PAYMENT
    source_id = _parse_id(source)
    currency = (parse_optional(Currency, source, "currency") or line.currency).upper()
    original_amount = None if currency == line.currency else _get_original_amount(transaction, currency)
    return replace(
        line,
        original_amount=original_amount,
        original_currency=None if original_amount is None else currency,
        gateway_order_id=_parse_id(get_field(source, "payment_intent")),
        gateway_payment_id=_parse_id(get_field(source, "charge")) or (source_id if is_payment else None),
        gateway_refund_id=source_id if line.type is SettlementLineType.REFUND else None,
        gateway_dispute_id=source_id if line.type is SettlementLineType.DISPUTE else None,
        is_reversal=(line.gross < 0) == is_payment,
    )


def _get_original_amount(transaction: _Transaction, currency: str) -> int | None:
    """Return the amount before conversion: the source's, unless the exchange rate shows a part of it."""
    amounts = (parse_optional(int, transaction.source, name) for name in ("amount_captured", "amount"))
    rate: float | None = parse_optional(ExchangeRate, transaction.exchange_rate)
    for amount in filter(None, amounts):
        # Stripe rounds the rate to six digits.
        if rate is None or abs(amount * rate - abs(transaction.amount)) <= 1 + amount * rate * 1e-4:
            return _convert_amount(amount, currency)
    return _convert_amount(round(abs(transaction.amount) / rate), currency) if rate else None


def _is_own_transaction(item: object, payout_id: str) -> bool:
    type_name, source_id = get_field(item, "type"), _parse_id(get_field(item, "source"))
    return type_name == "payout" if source_id is None else source_id == payout_id


def _parse_id(reference: object) -> str | None:
    """Return the id of `reference`, which is an id or an expanded object."""
    object_id: str | None = parse_optional(Id, get_field(reference, "id") or reference)
    return object_id


def _convert_amount(amount: int, currency: str) -> int:
    """Convert a signed amount. A fee or a conversion can be a fraction of the ISO 4217 minor unit."""
    if amount == 0:
        return 0
    return from_stripe_amount(abs(amount), currency.upper(), is_rounded=True) * (1 if amount > 0 else -1)
