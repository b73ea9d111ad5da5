"""What a gateway states about a payout. Amounts are signed minor units, positive toward the merchant."""

from datetime import datetime
from enum import auto

from msgspec import Struct

from paystate.domain.core.enums import UpperCaseEnum


class SettlementStatus(UpperCaseEnum):
    PENDING = auto()
    PAID = auto()
    FAILED = auto()
    REVERSED = auto()


class SettlementLineType(UpperCaseEnum):
    PAYMENT = auto()
    REFUND = auto()
    DISPUTE = auto()
    FEE = auto()
    ADJUSTMENT = auto()


FAILED_SETTLEMENT = frozenset({SettlementStatus.FAILED, SettlementStatus.REVERSED})


class SettlementReport(Struct, frozen=True, kw_only=True):
    """One payout. If it adds up, `net` is the sum of its lines' `net`, minus `fee` and `fee_tax`."""

    gateway_settlement_id: str
    status: SettlementStatus
    currency: str
    net: int
    """The amount sent to the bank, as the gateway states it."""
    fee: int = 0
    """The payout's own fee without tax, which is on none of its lines."""
    fee_tax: int = 0
    bank_reference: str | None = None
    created_at: datetime
    settled_at: datetime | None = None
    """When the payout reached the bank, or is expected to."""
    failed_at: datetime | None = None
    """When it failed or was reversed, if the gateway states that."""
    are_lines_available: bool = True


class SettlementLineReport(Struct, frozen=True, kw_only=True, gc=False):
    """One line of a payout. The gateway's ids are those that payment, refund and dispute reports carry."""

    key: str
    """Unique within the payout, and equal in every fetch and in a payout that repeats the line."""
    type: SettlementLineType
    """ADJUSTMENT for an unknown type."""
    gateway_type: str
    gross: int
    """Negative for a refund or a chargeback, and positive for its reversal."""
    fee: int = 0
    """Without tax. Positive if charged."""
    fee_tax: int = 0
    net: int
    """The line's share of the payout: `gross - fee - fee_tax`, unless the fee is billed separately."""
    currency: str
    original_amount: int | None = None
    """`gross` before a currency conversion. Its sign is ignored."""
    original_currency: str | None = None
    gateway_order_id: str | None = None
    gateway_payment_id: str | None = None
    gateway_refund_id: str | None = None
    gateway_dispute_id: str | None = None
    refund_id: str | None = None
    """Paystate's reference of the refund, as in RefundReport."""
    is_reversal: bool = False
    """The line undoes a payment, a refund or a chargeback."""
    carries_failed_payout: bool = False
    """The line is an ADJUSTMENT that pays out the `net` of a failed or reversed payout again."""
    occurred_at: datetime | None = None
