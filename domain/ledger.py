"""Ledger accounts and entries. Balances derive from an attempt's amounts, and a posting is their difference.

Balances are therefore independent of report order, and a reversal is always a new posting.
"""

from datetime import datetime
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from paystate.domain.core.enums import CANCELLED_ORDER, PostingType
from paystate.domain.core.ids import IdPrefix, format_id, strip_id_prefix
from paystate.domain.core.models import Order, Payment

SALES = "sales"
DISCOUNTS = "discounts"
SURCHARGES = "surcharges"
REFUNDS = "refunds"
OWED_TO_CUSTOMERS = "owed_to_customers"
DISPUTED = "disputed"
CHARGEBACKS = "chargebacks"
BANK = "bank"
PAYOUTS_IN_TRANSIT = "payouts_in_transit"
GATEWAY_FEES = "gateway_fees"
FEE_TAX = "fee_tax"
GATEWAY_ADJUSTMENTS = "gateway_adjustments"
UNMATCHED_SETTLEMENTS = "unmatched_settlements"
CURRENCY_CONVERSION = "currency_conversion"
OPENING_BALANCE = "opening_balance"

Balances = dict[tuple[str, str], int]
"""Amounts by account and currency. Debits are positive, and one attempt's balances sum to zero."""


def get_gateway_account(gateway: str) -> str:
    return f"gateway:{gateway}"


class LedgerEntry(Struct, kw_only=True, gc=False):
    """One line of a ledger posting."""

    order_id: str
    version: int
    payment_id: str
    owner: str
    account: str
    amount: int
    currency: str
    created_at: datetime
    effective_at: datetime
    """When the money moved."""
    type: PostingType
    sequence: int = 1
    """Numbers an attempt's postings at one version, from 1. A posting with 0 predates posting types."""
    original_effective_at: datetime | None = None
    """Set if the money moved in a period that was already closed. `effective_at` is then its end."""
    subject_id: str | None = None
    """The refund or dispute that moved, if any."""

    @property
    def occurred_at(self) -> datetime:
        return self.original_effective_at or self.effective_at

    @property
    def is_netted(self) -> bool:
        """Whether the posting may combine several movements. Its type and date are then inferred."""
        return self.sequence == 0

    @property
    def posting_id(self) -> str:
        numbers = (self.version,) if self.is_netted else (self.version, self.sequence)
        return format_id(IdPrefix.POSTING, strip_id_prefix(self.payment_id), *numbers)


class Posting(Struct, frozen=True, kw_only=True):
    """A posting that belongs to a gateway account, not to an order. Each currency sums to zero."""

    type: PostingType
    gateway: str
    effective_at: datetime
    amounts: Balances
    owner: str | None = None
    """The owner whose totals and balances include the posting. None if it is the installation's."""
    settlement_id: str | None = None
    order_id: str | None = None
    payment_id: str | None = None
    gateway_id: str | None = None
    bank_reference: str | None = None


class Reversal(Struct, frozen=True, gc=False):
    """One movement of a refund or a chargeback, as the changes of an attempt's totals."""

    type: PostingType
    effective_at: datetime
    subject_id: str
    """The id of the refund or dispute."""
    refunded: int = 0
    disputed: int = 0
    lost: int = 0


class LedgerState(Struct, frozen=True, gc=False):
    """Everything that determines one attempt's balances."""

    gateway: str
    currency: str
    captured: int = 0
    discount: int = 0
    surcharge: int = 0
    refunded: int = 0
    disputed: int = 0
    lost: int = 0
    excluded: int = 0
    is_paying: bool = False
    is_cancelled: bool = False

    @classmethod
    def from_payment(cls, order: Order, payment: Payment) -> Self:
        is_paying = order.is_paid_by(payment)
        return cls(
            payment.gateway,
            payment.currency,
            captured=payment.amount_captured,
            discount=payment.amount_discount,
            surcharge=payment.amount_surcharge,
            refunded=payment.amount_refunded,
            disputed=payment.amount_disputed,
            lost=payment.amount_lost,
            excluded=payment.amount_excluded,
            is_paying=is_paying,
            is_cancelled=is_paying and order.status in CANCELLED_ORDER,
        )

    @property
    def charge(self) -> tuple[int, int, int]:
        return self.captured, self.discount, self.surcharge

    def apply_reversal(self, reversal: Reversal) -> Self:
        return replace(
            self,
            refunded=self.refunded + reversal.refunded,
            disputed=self.disputed + reversal.disputed,
            lost=self.lost + reversal.lost,
        )

    def calculate_balances(self) -> Balances:
        """Return the nonzero balances. Reversals first return the share of the capture that is not a sale."""
        remaining = self.captured - self.refunded - self.lost
        excluded = min(self.excluded, self.captured) if self.is_paying else self.captured
        excluded_refunded = min(self.refunded, excluded)
        excluded_lost = min(self.lost, excluded - excluded_refunded)
        excluded_owed = excluded - excluded_refunded - excluded_lost
        owed = max(remaining, 0) if self.is_cancelled else excluded_owed
        # An excess above the charge cannot be refunded, so it cancels part of the discount.
        used_discount = self.discount - max(self.excluded - self.captured, 0)
        discount, surcharge = (used_discount, self.surcharge) if self.is_paying else (0, 0)
        accounts = {
            get_gateway_account(self.gateway): remaining - self.disputed,
            DISPUTED: self.disputed,
            SALES: excluded - self.captured - discount + surcharge,
            DISCOUNTS: discount,
            SURCHARGES: -surcharge,
            REFUNDS: self.refunded - excluded_refunded + owed - excluded_owed,
            CHARGEBACKS: self.lost - excluded_lost,
            OWED_TO_CUSTOMERS: -owed,
        }
        return {(account, self.currency): amount for account, amount in accounts.items() if amount}


def subtract_balances(before: Balances, after: Balances) -> Balances:
    return {key: amount for key in after | before if (amount := after.get(key, 0) - before.get(key, 0))}
