"""Serializes the fake's entries in Cashfree's formats."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from iso4217 import Currency

from paystate.domain.core.enums import DisputeStatus, PaymentStatus, RefundStatus
from tests.gateways.fakes.state import FakeDispute, FakeOrder, FakePayment, FakeRefund

PAYMENT_STATUSES = {
    PaymentStatus.PENDING: "PENDING",
    PaymentStatus.AUTHORIZED: "SUCCESS",
    PaymentStatus.CAPTURED: "SUCCESS",
    PaymentStatus.FAILED: "FAILED",
    PaymentStatus.VOIDED: "VOID",
}
REFUND_STATUSES = {
    RefundStatus.PENDING: "PENDING",
    RefundStatus.SUCCEEDED: "SUCCESS",
    RefundStatus.FAILED: "CANCELLED",
}
DISPUTE_STAGES = {
    DisputeStatus.OPEN: "CREATED",
    DisputeStatus.WON: "MERCHANT_WON",
    DisputeStatus.LOST: "MERCHANT_LOST",
}
KOLKATA = ZoneInfo("Asia/Kolkata")
MIN_LIFETIME, MAX_LIFETIME = timedelta(minutes=15), timedelta(days=30)


@dataclass(kw_only=True)
class AutomaticRefund(FakeRefund):
    reason: str | None


def serialize_entry(entry, order_status):
    order = get_parent_order(entry)
    order_fields = {
        "order_id": order.id,
        "order_amount": _to_major_units(order.amount, order),
        "order_currency": order.currency,
    }
    amount, created_at = _to_major_units(entry.amount, order), format_timestamp(entry.created_at)
    if isinstance(entry, FakeOrder):
        return order_fields | {
            "order_status": order_status,
            "order_expiry_time": format_timestamp(get_expiry(order)),
            "payment_session_id": f"session_{order.id}",
        }
    if isinstance(entry, FakePayment):
        action = {PaymentStatus.CAPTURED: "CAPTURE", PaymentStatus.VOIDED: "VOID"}.get(entry.status)
        authorization = {
            "action": action,
            "status": "SUCCESS",
            "captured_amount": _to_major_units(entry.captured, order),
        }
        failed = entry.status is PaymentStatus.FAILED
        return order_fields | {
            "cf_payment_id": entry.id,
            "payment_status": entry.status_override or PAYMENT_STATUSES[entry.status],
            "payment_amount": amount,
            "payment_currency": order.currency,
            "payment_group": "upi",
            "payment_time": created_at,
            "bank_reference": "412345678901",
            "is_captured": entry.status is PaymentStatus.CAPTURED,
            "authorization": authorization if entry.was_authorized and action else None,
            "error_details": {"error_description": "The bank declined it."} if failed else None,
        }
    if isinstance(entry, FakeRefund):
        return {
            "order_id": order.id,
            "cf_payment_id": entry.payment.id,
            "cf_refund_id": entry.id,
            "refund_id": entry.reference,
            "refund_type": "PAYMENT_AUTO_REFUND"
            if isinstance(entry, AutomaticRefund)
            else "MERCHANT_INITIATED",
            "refund_amount": amount,
            "refund_currency": order.currency,
            "refund_status": entry.status_override or REFUND_STATUSES[entry.status],
            "created_at": created_at,
        }
    kind = "RETRIEVAL" if entry.inquiry else "CHARGEBACK"
    return {
        "dispute_id": int(entry.id),
        "dispute_type": kind,
        "dispute_status": entry.status_override or f"{kind}_{DISPUTE_STAGES[entry.status]}",
        "dispute_amount": amount,
        "reason_description": "Goods not received",
        "created_at": created_at,
        "respond_by": format_timestamp(entry.created_at + timedelta(days=1)),
        "order_details": order_fields | {"cf_payment_id": entry.payment.id},
    }


def build_recon_row(entry, is_grouped):
    order, is_payment = get_parent_order(entry), isinstance(entry, FakePayment)
    event_types = {FakePayment: "PAYMENT", FakeDispute: "CHARGEBACK"}
    groups = {
        "event_details": {
            "event_type": event_types.get(type(entry), "REFUND"),
            "event_status": PAYMENT_STATUSES[entry.status] if is_payment else "SUCCESS",
            "event_time": format_timestamp(entry.created_at),
            "event_amount": _to_major_units(entry.amount, order),
            "event_currency": order.currency,
        },
        "order_details": {"order_id": order.id, "order_amount": _to_major_units(order.amount, order)},
        "payment_details": {"cf_payment_id": entry.id if is_payment else entry.payment.id},
    }
    return groups if is_grouped else {k: v for group in groups.values() for k, v in group.items()}


def get_parent_order(entry):
    return entry if isinstance(entry, FakeOrder) else getattr(entry, "payment", entry).order


def get_expiry(order):
    return order.expires_at or order.created_at + MAX_LIFETIME


def _to_major_units(amount, order):
    return Decimal(amount) / 10 ** Currency(order.currency).exponent


def format_timestamp(timestamp):
    return timestamp.astimezone(KOLKATA).isoformat(timespec="seconds")
