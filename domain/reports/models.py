"""Normalized reports from gateways and callers. Amounts are in ISO 4217 minor units.

The JSON field names are stored in parked reports and in idempotency fingerprints, and must not change.
"""

from datetime import datetime

from msgspec import Struct, field

from paystate.domain.core.enums import DisputeKind, DisputeStatus, PaymentStatus, RefundStatus
from paystate.domain.messages.models import ReportSummary, build_money


class _Report(Struct, kw_only=True, frozen=True, omit_defaults=True, gc=False):
    gateway_order_id: str | None = None
    gateway_payment_id: str | None = None
    payment_id: str | None = None
    """Paystate's id of the attempt, if the reporter supplied it."""
    currency: str | None = None
    occurred_at: datetime | None = None
    reason: str | None = None
    unknown_status: str | None = None
    """The gateway's raw status, if it is not recognized. `status` is then PENDING or OPEN."""
    requires_poll: bool = False
    """The webhook shows a change without its details."""


class PaymentReport(_Report, kw_only=True, frozen=True, tag="payment"):
    status: PaymentStatus
    amount: int | None = None
    """What the customer was charged, or authorized for. None means the attempt's amount."""
    amount_discount: int | None = None
    amount_surcharge: int | None = None
    """None if this report does not state it, and 0 if it states that there is none."""
    amount_refunded: int | None = None
    """The gateway's own total of the payment's refunds."""
    method: str | None = None
    bank_reference: str | None = None
    is_delayed_method: bool = field(default=False, name="slow")
    """The method is a bank debit, which may stay pending for days."""
    is_capture_unconfirmed: bool = field(default=False, name="may_be_hold")
    """The gateway reports an authorization identically to this capture."""


class RefundReport(_Report, kw_only=True, frozen=True, tag="refund"):
    status: RefundStatus
    amount: int
    gateway_refund_id: str | None = None
    refund_id: str | None = None
    """Paystate's id or reference of the refund, if Paystate initiated it."""
    bank_reference: str | None = None
    may_be_release: bool = False
    """The gateway reports the release of an uncaptured remainder identically to this refund."""
    may_be_reversal: bool = False
    """The gateway reports a failed payment's returned debit, or a chargeback, identically to this refund."""


class DisputeReport(_Report, kw_only=True, frozen=True, tag="dispute"):
    gateway_dispute_id: str
    status: DisputeStatus
    kind: DisputeKind
    amount: int
    respond_by: datetime | None = None


Report = PaymentReport | RefundReport | DisputeReport


def summarize_report(report: Report, default_currency: str | None) -> ReportSummary:
    """Build the `report` parameter of a message."""
    if isinstance(report, PaymentReport):
        subject, gateway_id = "PAYMENT", report.gateway_payment_id
    elif isinstance(report, RefundReport):
        subject, gateway_id = "REFUND", report.gateway_refund_id
    else:
        subject, gateway_id = report.kind, report.gateway_dispute_id
    currency = report.currency or default_currency
    return {
        "subject": subject,
        "gateway_id": gateway_id or None,
        "money": None if report.amount is None else build_money(report.amount, currency),
        "status": None if report.unknown_status else report.status,
        "unknown_status": report.unknown_status or None,
    }
