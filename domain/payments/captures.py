"""A captured attempt with its refunds and chargebacks, and the values derived from them."""

from paystate.domain.core.enums import (
    ACTIVE_REFUND,
    CANCELLED_ORDER,
    CAPTURED_PAYMENT,
    SENT_REFUND,
    AnomalyKind,
    DisputeKind,
    DisputeStatus,
    ImportRestriction,
    LatePayment,
    PaymentStatus,
    RefundOrigin,
    RefundStatus,
)
from paystate.domain.core.index import get_amount_sent
from paystate.domain.core.models import Dispute, Order, OrderAggregate, Payment, Refund


class Capture:
    """A view of a captured payment with its refunds and chargebacks."""

    __slots__ = ("chargebacks", "has_conflict", "order", "payment", "refunds", "shares_gateway_order")

    def __init__(self, order: Order, payment: Payment) -> None:
        self.order = order
        self.payment = payment
        self.refunds: list[Refund] = []
        self.chargebacks: list[Dispute] = []
        self.has_conflict = False
        self.shares_gateway_order: bool | None = None
        """Whether the gateway order has another capture. None until it is calculated."""

    def recalculate_amounts(self) -> None:
        """Recalculate the payment's amounts from its refunds and chargebacks."""
        payment, refunds = self.payment, self.refunds
        payment.amount_reserved = sum(refund.amount for refund in refunds if refund.status in ACTIVE_REFUND)
        payment.amount_refunded = sum(
            refund.amount for refund in refunds if refund.status is RefundStatus.SUCCEEDED
        )
        payment.amount_disputed = self._sum_chargebacks(DisputeStatus.OPEN)
        payment.amount_lost = self._sum_chargebacks(DisputeStatus.LOST)

    @property
    def status(self) -> PaymentStatus:
        outcomes = {chargeback.status for chargeback in self.chargebacks}
        if DisputeStatus.OPEN in outcomes:
            return PaymentStatus.DISPUTED
        if DisputeStatus.LOST in outcomes:
            return PaymentStatus.DISPUTE_LOST
        if refunded := self.payment.amount_refunded:
            is_full_refund = refunded == self.payment.amount_captured
            return PaymentStatus.REFUNDED if is_full_refund else PaymentStatus.PARTIALLY_REFUNDED
        return PaymentStatus.DISPUTE_WON if DisputeStatus.WON in outcomes else PaymentStatus.CAPTURED

    @property
    def is_refund_blocked(self) -> bool:
        """Whether a conflict or a chargeback is open. A refund could then pay the customer twice."""
        return self.has_conflict or self.payment.status is PaymentStatus.DISPUTED

    @property
    def amount_refundable(self) -> int:
        return 0 if self.is_refund_blocked else max(self.payment.amount_remaining, 0)

    @property
    def amount_sent(self) -> int:
        return sum(map(get_amount_sent, self.refunds))

    @property
    def amount_unclaimed(self) -> int:
        """The remaining amount, ignoring the unsent automatic refund, which has the lowest priority."""
        claimed = sum(
            refund.amount
            for refund in self.refunds
            if refund.status in ACTIVE_REFUND and not is_unsent_automatic_refund(refund)
        )
        return self.payment.amount_captured - self.payment.amount_lost - claimed

    @property
    def amount_reversed(self) -> int:
        """The total of active refunds and open or lost chargebacks, without the unsent automatic refund."""
        return self.payment.amount_captured - self.amount_unclaimed + self.payment.amount_disputed

    @property
    def charged_credit(self) -> int:
        return self.payment.calculate_credit(self.payment.amount_captured)

    @property
    def credit(self) -> int:
        """What the capture pays of the order. A requested partial capture counts as its authorization."""
        payment = self.payment
        if payment.currency != self.order.currency or payment.id_used_by or self.contradicts_import:
            return 0
        is_requested_amount = payment.amount_captured == payment.capture_requested
        return (
            payment.calculate_credit(payment.amount_authorized)
            if is_requested_amount
            else self.charged_credit
        )

    @property
    def contradicts_import(self) -> bool:
        """Whether the order was imported as expired, and no operator has accepted this capture."""
        return self.order.import_restriction is ImportRestriction.CAPTURE and not self.payment.accepted

    @property
    def covers_order(self) -> bool:
        return self.payment.accepted or self.credit >= self.order.amount

    @property
    def is_sufficient(self) -> bool:
        """Whether the charge itself covers the order, without an acceptance or a partial capture."""
        return self.payment.currency == self.order.currency and self.charged_credit >= self.order.amount

    @property
    def part_credit(self) -> int:
        """What a capture that does not cover the order adds to its other parts."""
        if not self.order.are_parts_summed or self.covers_order or self.is_too_late:
            return 0
        amount_reversed = self.amount_reversed
        return max(self.credit - amount_reversed, 0) if amount_reversed < self.payment.amount_captured else 0

    @property
    def is_too_late(self) -> bool:
        return self.payment.late and self.order.late_payment is LatePayment.REFUND

    @property
    def may_pay(self) -> bool:
        return (
            self.covers_order
            and not self.is_too_late
            and (not self.amount_reversed or (self.payment.accepted and not self.is_fully_reversed))
        )

    @property
    def is_fully_reversed(self) -> bool:
        """Whether chargebacks and gateway-initiated refunds cover the captured amount."""
        payment = self.payment
        refunded = sum(
            refund.amount
            for refund in self.refunds
            if refund.origin is RefundOrigin.GATEWAY and refund.status in SENT_REFUND
        )
        return refunded + payment.amount_disputed + payment.amount_lost >= payment.amount_captured

    @property
    def pays_order(self) -> bool:
        return self.order.is_paid_by(self.payment) and self.order.status not in CANCELLED_ORDER

    @property
    def is_held(self) -> bool:
        """Whether the capture is kept until further money covers the order, or an operator decides."""
        return (
            self.order.requires_payment
            and not (self.covers_order or self.is_too_late)
            and self.amount_unclaimed > 0
        )

    @property
    def requires_review(self) -> bool:
        """Whether the capture is held, and is not a part that was requested."""
        return self.is_held and not (self.payment.is_part and self.credit == self.payment.amount)

    @property
    def amount_refunded_unknown(self) -> int:
        """How much of the gateway's refunded total no recorded refund explains. A failed one may."""
        payment = self.payment
        if not payment.amount_refunded_reported:
            return 0
        amount_recorded = sum(
            refund.amount
            for refund in self.refunds
            if refund.gateway_refund_id or refund.status in SENT_REFUND
        )
        return max(min(payment.amount_refunded_reported, payment.amount_captured) - amount_recorded, 0)

    def _sum_chargebacks(self, status: DisputeStatus) -> int:
        return sum(chargeback.amount for chargeback in self.chargebacks if chargeback.status is status)


class Captures(dict[str, Capture]):
    """An order's captures by payment id, oldest first."""

    __slots__ = ("paying",)
    paying: list[Capture]
    """The captures that pay the order, with the completing one last."""


def get_captures(aggregate: OrderAggregate) -> Captures:
    order = aggregate.order
    captures = Captures(
        (payment.id, Capture(order, payment))
        for payment in aggregate.payments
        if payment.status in CAPTURED_PAYMENT
    )
    captures.paying = [capture for capture in captures.values() if capture.payment.pays_as_part]
    if completing := captures.get(order.paid_by or ""):
        captures.paying.append(completing)
    for refund in aggregate.refunds:
        if refund.payment_id in captures:
            captures[refund.payment_id].refunds.append(refund)
    for dispute in aggregate.disputes:
        if dispute.kind is DisputeKind.CHARGEBACK:
            captures[dispute.payment_id].chargebacks.append(dispute)
    for anomaly in aggregate.anomalies:
        is_conflict = anomaly.open and anomaly.kind is AnomalyKind.CONFLICTING_REPORT
        if is_conflict and (capture := captures.get(anomaly.payment_id or "")):
            capture.has_conflict = True
    return captures


def is_unsent_automatic_refund(refund: Refund) -> bool:
    return refund.origin is RefundOrigin.AUTOMATIC and refund.status is RefundStatus.REQUESTED
