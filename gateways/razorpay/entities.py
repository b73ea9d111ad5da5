"""Razorpay's entities and their conversion to reports.

A field that a report does not require has the type `object`, so that no value of it fails a webhook.
"""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from paystate.domain.core.enums import DisputeKind, DisputeStatus, PaymentStatus, RefundStatus
from paystate.domain.core.money import MAX_AMOUNT
from paystate.domain.reports.models import DisputeReport, PaymentReport, RefundReport, Report
from paystate.gateways.list_entries import get_field
from paystate.gateways.parsing import Id, StatusText, parse_refund_id, parse_unix_time, sanitize_text

DISPLAY_NAME = "Razorpay"
Amount = Annotated[int, Meta(ge=0, le=MAX_AMOUNT)]
Currency = Annotated[str, Meta(pattern=r"\A[A-Z]{3}\Z")]
_MAX_UNIX_TIME = 2**37

PAYMENT_STATUSES = {
    "created": PaymentStatus.PENDING,
    "authorized": PaymentStatus.AUTHORIZED,
    "captured": PaymentStatus.CAPTURED,
    "refunded": PaymentStatus.CAPTURED,
    "failed": PaymentStatus.FAILED,
}
REFUND_STATUSES = {
    "pending": RefundStatus.PENDING,
    "processed": RefundStatus.SUCCEEDED,
    "failed": RefundStatus.FAILED,
}
DISPUTE_STATUSES = {
    "open": DisputeStatus.OPEN,
    "under_review": DisputeStatus.OPEN,
    "won": DisputeStatus.WON,
    "lost": DisputeStatus.LOST,
    "closed": DisputeStatus.CLOSED,
}
_INQUIRY_PHASES = ("fraud", "retrieval")
_BANK_DEBIT_METHODS = ("emandate", "nach")
_BANK_REFERENCE_KEYS = ("rrn", "arn", "utr", "bank_transaction_id", "upi_transaction_id", "transaction_id")


class OrderEntity(Struct):
    id: Id
    receipt: object = None
    status: object = None
    amount: object = None
    currency: object = None
    offer_id: object = None
    partial_payment: object = None

    @property
    def was_paid_with_offer(self) -> bool:
        """Whether an offer covers any shortfall. An unpaid order's `offer_id` may be unused."""
        return self.status == "paid" and bool(_parse_text(self.offer_id))


class PaymentEntity(Struct):
    id: Id
    status: StatusText
    amount: Amount
    currency: Currency
    order_id: Id | None = None
    captured: object = None
    amount_refunded: object = None
    fee: object = None
    offers: object = None
    """Present only in a response to `expand[]=offers`."""
    method: object = None
    error_description: object = None
    acquirer_data: object = None
    created_at: object = None

    @property
    def is_uncaptured(self) -> bool:
        return self.captured is False and self.status != "captured"

    @property
    def was_captured(self) -> bool:
        return PAYMENT_STATUSES.get(self.status) is PaymentStatus.CAPTURED and not self.is_uncaptured

    @property
    def is_funded(self) -> bool:
        return self.status == "authorized" or self.was_captured

    def to_reports(
        self,
        occurred_at: datetime | None = None,
        *,
        order: OrderEntity | None = None,
        is_released: bool = False,
    ) -> list[Report]:
        """Convert the payment. Its discount and surcharge are known only with its `order`."""
        if not self.amount:
            return []  # A zero-amount payment only registers a mandate.
        status = PAYMENT_STATUSES.get(self.status)
        if is_released or (self.status == "refunded" and self.is_uncaptured):
            status = PaymentStatus.VOIDED
        discount, surcharge = self._get_discount_and_surcharge(order) if order else (None, None)
        report = PaymentReport(
            gateway_order_id=self.order_id,
            gateway_payment_id=self.id,
            status=status or PaymentStatus.PENDING,
            unknown_status=None if status else sanitize_text(self.status),
            amount=self.amount,
            amount_discount=discount,
            amount_surcharge=surcharge,
            currency=self.currency,
            occurred_at=occurred_at or parse_time(self.created_at),
            reason=_parse_text(self.error_description) if status is PaymentStatus.FAILED else None,
            method=_parse_text(self.method),
            bank_reference=_get_bank_reference(self.acquirer_data),
            is_delayed_method=self.method in _BANK_DEBIT_METHODS,
        )
        return [report]

    def _get_discount_and_surcharge(self, order: OrderEntity) -> tuple[int | None, int | None]:
        """Attribute the difference from the order's amount to an offer or a fee, if either explains it."""
        order_amount = parse_amount(order.amount)
        if not order_amount or (order.id, order.currency) != (self.order_id, self.currency):
            return None, None
        excess = self.amount - order_amount
        # With dynamic convenience fees, the customer pays only a share of `fee`.
        if 0 <= excess <= (parse_amount(self.fee) or 0):
            return 0, excess
        has_offer = order.was_paid_with_offer or get_field(self.offers, "items")
        if excess < 0 and has_offer and order.partial_payment is not True:
            return -excess, 0
        return None, None


class RefundEntity(Struct):
    id: Id
    payment_id: Id
    amount: Amount
    status: StatusText | None = None
    currency: Currency | None = None
    receipt: object = None
    acquirer_data: object = None
    created_at: object = None

    def to_reports(self, order_id: str | None, occurred_at: datetime | None = None) -> list[Report]:
        status = REFUND_STATUSES.get(self.status or "pending")
        # A failure can come days after `created_at`, and has no date of its own.
        created_at = None if status is RefundStatus.FAILED else parse_time(self.created_at)
        report = RefundReport(
            gateway_order_id=order_id,
            gateway_payment_id=self.payment_id,
            gateway_refund_id=self.id,
            refund_id=parse_refund_id(_parse_text(self.receipt)),
            status=status or RefundStatus.PENDING,
            unknown_status=None if status else sanitize_text(self.status),
            amount=self.amount,
            currency=self.currency,
            occurred_at=occurred_at or created_at,
            bank_reference=_get_bank_reference(self.acquirer_data),
        )
        return [report] if self.amount else []


class DisputeEntity(Struct):
    id: Id
    payment_id: Id
    status: StatusText
    amount: Amount
    currency: Currency | None = None
    amount_deducted: object = None
    phase: object = None
    reason_code: object = None
    respond_by: object = None
    created_at: object = None

    def to_reports(self, order_id: str | None, occurred_at: datetime | None = None) -> list[Report]:
        status, deducted = DISPUTE_STATUSES.get(self.status), parse_amount(self.amount_deducted)
        is_inquiry = self.phase in _INQUIRY_PHASES and not deducted
        # An outcome can come months after `created_at`, and has no date of its own.
        created_at = parse_time(self.created_at) if status is DisputeStatus.OPEN else None
        report = DisputeReport(
            gateway_order_id=order_id,
            gateway_payment_id=self.payment_id,
            gateway_dispute_id=self.id,
            status=status or DisputeStatus.OPEN,
            unknown_status=None if status else sanitize_text(self.status),
            kind=DisputeKind.INQUIRY if is_inquiry else DisputeKind.CHARGEBACK,
            # A partially contested dispute is lost only for amount_deducted.
            amount=min(self.amount, (status is DisputeStatus.LOST and deducted) or self.amount),
            currency=self.currency,
            occurred_at=occurred_at or created_at,
            reason=_parse_text(self.reason_code),
            respond_by=parse_time(self.respond_by),
        )
        return [report] if self.amount else []


def build_reports_with_payment(
    entity: RefundEntity | DisputeEntity, payment: PaymentEntity | None, occurred_at: datetime | None = None
) -> list[Report]:
    """Convert a refund or dispute, preceded by its capture in case the capture's webhook was lost."""
    if payment is None:
        return entity.to_reports(None, occurred_at)
    if isinstance(entity, RefundEntity) and payment.is_uncaptured:
        # Razorpay reports the release of an authorization as a refund.
        released_at = occurred_at or parse_time(entity.created_at)
        return payment.to_reports(released_at, is_released=entity.status != "failed")
    return (payment.to_reports() if payment.was_captured else []) + entity.to_reports(
        payment.order_id, occurred_at
    )


def parse_amount(value: object) -> int | None:
    return value if type(value) is int and 0 <= value <= MAX_AMOUNT else None


def parse_time(value: object) -> datetime | None:
    return parse_unix_time(value) if type(value) is int and 0 <= value <= _MAX_UNIX_TIME else None


def _parse_text(value: object) -> str | None:
    return sanitize_text(value) if isinstance(value, str) else None


def _get_bank_reference(data: object) -> str | None:
    for name in _BANK_REFERENCE_KEYS:
        if (value := get_field(data, name)) and isinstance(value, str | int):
            return sanitize_text(str(value))
    return None
