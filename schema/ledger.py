"""The types for ledger entries and their sums."""

from datetime import datetime

import strawberry

from paystate.domain import ledger
from paystate.schema.core.enums import PostingType
from paystate.schema.core.fields import described, stored
from paystate.schema.core.scalars import Amount


@strawberry.type(description="One entry of a ledger posting. The entries of a posting sum to zero.")
class LedgerEntry:
    row: strawberry.Private[ledger.LedgerEntry]

    posting_id: strawberry.ID = stored("The ID shared by all entries of the posting.")
    type: PostingType = stored("The movement that the posting records.")
    account: str = stored(
        "gateway:NAME, sales, discounts, surcharges, refunds, owed_to_customers, disputed or chargebacks."
    )
    amount: Amount = stored("Positive for a debit, negative for a credit.")
    currency: str = stored("The ISO 4217 currency code.")
    created_at: datetime = stored("When the entry was posted.")
    effective_at: datetime = stored("When the funds moved. Totals use this time.")
    original_effective_at: datetime | None = stored(
        "When the funds moved, if that period was already closed. effectiveAt is then the period's end."
    )


@strawberry.type(description="The sum of all ledger entries of one account in one currency.")
class Balance:
    account: str = described(
        "An account of LedgerEntry.account, or one of settlements: payouts_in_transit, bank, gateway_fees, "
        "fee_tax, gateway_adjustments, unmatched_settlements, currency_conversion or opening_balance."
    )
    currency: str = described("The ISO 4217 currency code.")
    amount: Amount = described("Positive for a debit, negative for a credit.")


@strawberry.type(description="The sum of one account's entries of one type over a period.")
class AccountMovement:
    gateway: str = described("The gateway account name.")
    currency: str = described("The ISO 4217 currency code.")
    account: str = described("The account name, as in Balance.account.")
    type: PostingType = described("The type of the postings.")
    amount: Amount = described("Positive for a debit, negative for a credit.")
