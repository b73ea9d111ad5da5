"""The balances that a settlement implies. A posting is their difference from those already posted."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from paystate.domain.core.enums import PostingType
from paystate.domain.ledger import (
    BANK,
    CURRENCY_CONVERSION,
    FEE_TAX,
    GATEWAY_ADJUSTMENTS,
    GATEWAY_FEES,
    OPENING_BALANCE,
    PAYOUTS_IN_TRANSIT,
    UNMATCHED_SETTLEMENTS,
    Balances,
    Posting,
    get_gateway_account,
    subtract_balances,
)
from paystate.domain.settlements.models import LineMatch, LineTotal, Settlement
from paystate.domain.settlements.reports import SettlementStatus

PAYOUT_POSTINGS = frozenset({PostingType.FEE, PostingType.PAYOUT, PostingType.PAYOUT_REVISION})
"""The types of the postings that sum to `calculate_payout_balances`."""

type _Entry = tuple[str, str, int]
"""An account, a currency and an amount. Debits are positive."""


class UnpostedFee(Struct, frozen=True, kw_only=True, gc=False):
    """The fees on a settlement's lines for one owner, minus those already posted."""

    owner: str
    currency: str
    fee: int
    fee_tax: int


def build_posting(
    settlement: Settlement, type: PostingType, effective_at: datetime, amounts: Balances
) -> Posting:
    return Posting(
        type=type,
        gateway=settlement.gateway,
        effective_at=effective_at,
        amounts=amounts,
        settlement_id=settlement.id,
        gateway_id=settlement.gateway_settlement_id,
        bank_reference=settlement.bank_reference,
    )


def build_fee_posting(settlement: Settlement, fee: UnpostedFee) -> Posting:
    """Return an owner's share of the payout balances, which is posted apart to count in its totals."""
    amounts = {
        (GATEWAY_FEES, fee.currency): fee.fee,
        (FEE_TAX, fee.currency): fee.fee_tax,
        (get_gateway_account(settlement.gateway), fee.currency): -fee.fee - fee.fee_tax,
    }
    return replace(
        build_posting(settlement, PostingType.FEE, settlement.created_at, amounts), owner=fee.owner
    )


def calculate_payout_balances(settlement: Settlement, totals: Iterable[LineTotal]) -> Balances:
    """Return the balances of paying out, whether or not the payout failed later."""
    if settlement.status is SettlementStatus.PENDING and not settlement.has_lines:
        return {}
    gateway_account, currency = get_gateway_account(settlement.gateway), settlement.currency
    entries = [
        (PAYOUTS_IN_TRANSIT, currency, settlement.net),
        (GATEWAY_FEES, currency, settlement.payout_fee),
        (FEE_TAX, currency, settlement.payout_fee_tax),
        *(entry for total in totals for entry in _build_line_entries(gateway_account, total)),
    ]
    # The remainder is what no line explains. A payout without lines is simply drawn from the balance.
    remainder_account = UNMATCHED_SETTLEMENTS if settlement.has_lines else gateway_account
    return _sum_entries(
        [*entries, *((remainder_account, currency, -amount) for _, currency, amount in entries)]
    )


def calculate_reversal_balances(settlement: Settlement) -> Balances:
    """Return the balances of a failure, which returns only the net: the fees stand."""
    amount = settlement.net if settlement.is_failed else 0
    return _transfer(get_gateway_account(settlement.gateway), PAYOUTS_IN_TRANSIT, settlement.currency, amount)


def calculate_bank_balances(amounts: Iterable[tuple[str, int]]) -> Balances:
    """Return the balances of bank lines, each given as its currency and amount."""
    return add_balances(*(_transfer(BANK, PAYOUTS_IN_TRANSIT, *amount) for amount in amounts))


def calculate_opening_balances(gateway: str, amounts: Iterable[tuple[str, int]]) -> Balances:
    """Return the balances that clear `amounts`, which were settled before matching starts."""
    account = get_gateway_account(gateway)
    return add_balances(*(_transfer(OPENING_BALANCE, account, *amount) for amount in amounts))


def subtract_dated_balances(
    posted: dict[datetime, Balances], time: datetime, expected: Balances
) -> dict[datetime, Balances]:
    """Return the differences by time that leave `expected` posted at `time`, and nothing at any other."""
    return {
        at: subtract_balances(posted.get(at, {}), expected if at == time else {}) for at in {*posted, time}
    }


def add_balances(*addends: Balances) -> Balances:
    return _sum_entries((*key, amount) for balances in addends for key, amount in balances.items())


def _build_line_entries(gateway_account: str, total: LineTotal) -> Iterator[_Entry]:
    """Yield the entries of lines, which sum to minus their net. Unmatched lines have none."""
    currency = total.currency
    if total.match is LineMatch.UNMATCHED:
        return
    if total.match is LineMatch.CARRIED:
        yield gateway_account, currency, -total.net
        return
    yield GATEWAY_FEES, currency, total.fee
    yield FEE_TAX, currency, total.fee_tax
    # Nonzero if the gateway bills the fee separately, or takes it from prepaid credit.
    yield GATEWAY_ADJUSTMENTS, currency, total.gross - total.fee - total.fee_tax - total.net
    if total.cleared_currency is None:
        yield GATEWAY_FEES if total.is_fee else GATEWAY_ADJUSTMENTS, currency, -total.gross
        return
    yield gateway_account, total.cleared_currency, -total.cleared_amount
    yield CURRENCY_CONVERSION, total.cleared_currency, total.cleared_amount
    yield CURRENCY_CONVERSION, currency, -total.gross


def _transfer(debit_account: str, credit_account: str, currency: str, amount: int) -> Balances:
    return _sum_entries([(debit_account, currency, amount), (credit_account, currency, -amount)])


def _sum_entries(entries: Iterable[_Entry]) -> Balances:
    sums: Counter[tuple[str, str]] = Counter()
    for account, currency, amount in entries:
        sums[account, currency] += amount
    return {key: amount for key, amount in sums.items() if amount}
