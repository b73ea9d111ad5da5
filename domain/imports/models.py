"""An order of a legacy system, and the result of importing it. Amounts are in minor units."""

from datetime import datetime
from enum import auto

from msgspec import Struct, field
from msgspec.structs import astuple

from paystate.domain.core.enums import UNPAID_ORDER, OrderStatus, UpperCaseEnum
from paystate.domain.core.ids import compute_fingerprint
from paystate.domain.core.models import EXTERNAL


class LegacyAttempt(Struct, frozen=True, kw_only=True, gc=False):
    """One row of a legacy table. The order of the fields is part of stored fingerprints."""

    status: OrderStatus
    created_at: datetime
    gateway: str = EXTERNAL
    gateway_order_id: str | None = None
    gateway_payment_id: str | None = None
    bank_reference: str | None = None
    method: str | None = None
    captured_amount: int | None = None
    """None means the order's amount if `status` is a paid one, and 0 otherwise."""
    discount_amount: int = 0
    surcharge_amount: int = 0
    paid_at: datetime | None = None
    fulfilled_at: datetime | None = None
    refunded_amount: int | None = None
    """None means the captured amount if `status` is REFUNDED, and 0 otherwise."""
    refunded_at: datetime | None = None

    @property
    def is_paid(self) -> bool:
        return self.status not in UNPAID_ORDER and self.status is not OrderStatus.CANCELLED

    @property
    def has_ids(self) -> bool:
        return bool(self.gateway_order_id or self.gateway_payment_id or self.bank_reference)


class LegacyOrder(Struct, frozen=True, kw_only=True, gc=False):
    """The rows that share a reference. The order of the fields is part of stored fingerprints."""

    reference: str
    amount: int
    currency: str
    attempts: tuple[LegacyAttempt, ...]
    description: str | None = None
    customer_id: str | None = None
    customer_name: str | None = None
    customer_email: str | None = None
    customer_phone: str | None = None

    @property
    def created_at(self) -> datetime:
        return min(attempt.created_at for attempt in self.attempts)

    @property
    def fingerprint(self) -> str:
        """The hash of the values. It does not depend on the order of the rows, or on their time zone."""
        rows = [
            [value.timestamp() if isinstance(value, datetime) else value for value in astuple(attempt)]
            for attempt in self.get_sorted_attempts()
        ]
        return compute_fingerprint([value for value in astuple(self) if value is not self.attempts], rows)

    def get_sorted_attempts(self) -> list[LegacyAttempt]:
        return sorted(
            self.attempts,
            key=lambda row: (row.created_at, row.is_paid, row.gateway, row.gateway_payment_id or ""),
        )

    def get_captured_amount(self, attempt: LegacyAttempt) -> int:
        if attempt.captured_amount is not None:
            return attempt.captured_amount
        return self.amount - attempt.discount_amount + attempt.surcharge_amount if attempt.is_paid else 0

    def get_refunded_amount(self, attempt: LegacyAttempt) -> int:
        if attempt.refunded_amount is not None:
            return attempt.refunded_amount
        return self.get_captured_amount(attempt) if attempt.status is OrderStatus.REFUNDED else 0


class ImportOutcome(UpperCaseEnum):
    IMPORTED = auto()
    UNCHANGED = auto()
    """An earlier import stored the same data."""
    CHANGED = auto()
    """An earlier import stored other data under this reference."""
    REJECTED = auto()


class ImportResult(Struct, frozen=True, gc=False):
    """The outcome for one legacy order."""

    order: LegacyOrder
    outcome: ImportOutcome
    reason: str | None = None
    """Set if the outcome is CHANGED or REJECTED."""
    status: OrderStatus | None = None
    """Set if the outcome is IMPORTED, like the fields below."""
    paid_at: datetime | None = None
    captures: list[tuple[datetime, int]] = field(default_factory=list)
    refunds: list[tuple[datetime, int]] = field(default_factory=list)
    open_anomaly_count: int = 0
