"""The state of a fake gateway, in domain statuses and minor units."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from paystate.domain.core.enums import DisputeStatus, PaymentStatus, RefundStatus


@dataclass(kw_only=True)
class Entry:
    id: str
    amount: int
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    request_body: dict = field(default_factory=dict)
    """The body of the request that created this entry."""
    status_override: str | None = None
    """If set, serialized instead of the real status."""


@dataclass(kw_only=True)
class FakeOrder(Entry):
    """A gateway order or a PaymentIntent."""

    currency: str
    manual: bool = False
    closed: bool = False
    expires_at: datetime | None = None


@dataclass(kw_only=True)
class FakePayment(Entry):
    order: FakeOrder
    status: PaymentStatus = PaymentStatus.CREATED
    captured: int = 0
    was_authorized: bool = False
    discount: int = 0
    surcharge: int = 0
    """`amount` is what the customer is charged: the order's amount - `discount` + `surcharge`."""


@dataclass(kw_only=True)
class FakeRefund(Entry):
    payment: FakePayment
    status: RefundStatus = RefundStatus.PENDING
    reference: str | None = None
    """The merchant's own id for it."""


@dataclass(kw_only=True)
class FakeDispute(Entry):
    payment: FakePayment
    status: DisputeStatus = DisputeStatus.OPEN
    inquiry: bool = False


@dataclass
class GatewayState:
    """The fake's entries by gateway id, oldest first."""

    orders: dict[str, FakeOrder] = field(default_factory=dict)
    payments: dict[str, FakePayment] = field(default_factory=dict)
    refunds: dict[str, FakeRefund] = field(default_factory=dict)
    disputes: dict[str, FakeDispute] = field(default_factory=dict)

    @property
    def captured(self):
        return sum(payment.captured for payment in self.payments.values())

    @property
    def refunded(self):
        """The total refunded amount, including pending refunds."""
        return sum(
            refund.amount for refund in self.refunds.values() if refund.status is not RefundStatus.FAILED
        )

    def get_attempts(self, order):
        return [payment for payment in self.payments.values() if payment.order is order]

    def get_refunds(self, payment):
        return [refund for refund in self.refunds.values() if refund.payment is payment]

    def get_refunded_amount(self, payment):
        return sum(
            refund.amount for refund in self.get_refunds(payment) if refund.status is not RefundStatus.FAILED
        )
