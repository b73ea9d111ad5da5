"""Cashfree's entities and their conversion to reports. An invalid amount raises ValueError.

Descriptive fields are typed `Any`, so that an unexpected value in one never blocks a payment.
"""

import re
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, Struct

from paystate.domain.core.enums import DisputeKind, DisputeStatus, PaymentStatus, RefundStatus
from paystate.domain.reports.models import DisputeReport, PaymentReport, RefundReport, Report
from paystate.gateways.cashfree.amounts import from_cashfree_amount
from paystate.gateways.cashfree.timestamps import parse_timestamp
from paystate.gateways.parsing import Id, NumericOrTextId, StatusText, parse_refund_id, sanitize_text

PAYMENT_STATUSES = {
    "NOT_ATTEMPTED": PaymentStatus.CREATED,
    "PENDING": PaymentStatus.PENDING,
    "FLAGGED": PaymentStatus.PENDING,
    "SUCCESS": PaymentStatus.CAPTURED,
    "FAILED": PaymentStatus.FAILED,
    "USER_DROPPED": PaymentStatus.FAILED,
    "VOID": PaymentStatus.VOIDED,
    "CANCELLED": PaymentStatus.VOIDED,
}
REFUND_STATUSES = {
    "INITIATED": RefundStatus.PENDING,
    "PENDING": RefundStatus.PENDING,
    "ONHOLD": RefundStatus.PENDING,
    "SUCCESS": RefundStatus.SUCCEEDED,
    "CANCELLED": RefundStatus.FAILED,
    "FAILED": RefundStatus.FAILED,
}
DISPUTE_STATUSES = {
    f"{kind}_{stage}": status
    for kind in ("DISPUTE", "RETRIEVAL", "CHARGEBACK", "PRE_ARBITRATION", "ARBITRATION")
    for stage, status in {
        "CREATED": DisputeStatus.OPEN,
        "DOCS_RECEIVED": DisputeStatus.OPEN,
        "UNDER_REVIEW": DisputeStatus.OPEN,
        "INSUFFICIENT_EVIDENCE": DisputeStatus.OPEN,
        "MERCHANT_WON": DisputeStatus.WON,
        "MERCHANT_LOST": DisputeStatus.LOST,
        "MERCHANT_ACCEPTED": DisputeStatus.LOST,
    }.items()
}
_OptionalId = Annotated[str, Meta(pattern=r"\A[!-~]{0,255}\Z")]
_NULL_SPELLINGS = ("NA", "null", "null,")
_PRE_AUTH_MARKER = "PRE_AUTH"
# Only cards and UPI support pre-authorization.
_CAPTURE_ONLY_METHODS = ("bank_transfer", "cardless_emi", "net_banking", "pay_later", "wallet")
_STATUS_BY_ACTION = {"CAPTURE": PaymentStatus.CAPTURED, "VOID": PaymentStatus.VOIDED}
# The reasons for an automatic refund of money that a dispute already deducts, or that was never captured.
_REVERSAL_REASON = re.compile("for dispute|incomplete payment|without order", re.IGNORECASE)


class OrderEntity(Struct):
    order_id: Id
    order_status: str
    payment_session_id: str | None = None
    order_expiry_time: Any = None


class Authorization(Struct):
    action: str | None = None
    status: str | None = None
    captured_amount: Decimal | None = None
    action_time: Any = None


class PaymentEntity(Struct):
    cf_payment_id: NumericOrTextId
    payment_status: StatusText
    order_amount: Decimal | None = None
    order_currency: str | None = None
    payment_amount: Decimal | None = None
    payment_currency: str | None = None
    is_captured: bool | None = None
    authorization: Authorization | None = None
    payment_group: Any = None
    payment_message: Any = None
    error_details: Any = None
    bank_reference: Any = None
    payment_time: Any = None
    payment_completion_time: Any = None

    @property
    def action(self) -> str | None:
        """The action requested on the authorization: CAPTURE, VOID or None."""
        return self.authorization.action if self.authorization else None

    @property
    def status(self) -> PaymentStatus | None:
        """The payment status, or None if unknown. Cashfree also reports an authorization as SUCCESS."""
        if self.payment_status != "SUCCESS":
            return PAYMENT_STATUSES.get(self.payment_status)
        if self.authorization and self.action in _STATUS_BY_ACTION:
            is_complete = self.authorization.status == "SUCCESS"
            return _STATUS_BY_ACTION[self.action] if is_complete else PaymentStatus.AUTHORIZED
        is_pre_auth = str(self.payment_message).startswith(_PRE_AUTH_MARKER)
        is_uncaptured = is_pre_auth if self.is_captured is None else not self.is_captured
        return PaymentStatus.AUTHORIZED if is_uncaptured else PaymentStatus.CAPTURED

    def to_reports(self, order_id: str | None, event_time: object = None) -> list[Report]:
        status, currency = self.status, self.order_currency or self.payment_currency or ""
        order_amount = self._get_order_amount(currency)
        if status is PaymentStatus.CREATED or not order_amount:
            return []
        amount = charged_amount = self._get_charged_amount(currency)
        authorization = self.authorization
        if status is PaymentStatus.CAPTURED and authorization and authorization.captured_amount:
            amount = min(amount, self._to_order_currency(authorization.captured_amount, currency))
        details = self.error_details if isinstance(self.error_details, dict) else {}
        reason = parse_text(details.get("error_description")) or parse_text(self.payment_message)
        report = PaymentReport(
            gateway_order_id=order_id,
            gateway_payment_id=str(self.cf_payment_id),
            status=status or PaymentStatus.PENDING,
            unknown_status=None if status else sanitize_text(self.payment_status),
            amount=amount,
            amount_discount=max(order_amount - charged_amount, 0) if self.payment_amount else None,
            amount_surcharge=max(amount - order_amount, 0) if self.payment_amount else None,
            currency=currency,
            occurred_at=self.get_occurred_at(event_time),
            reason=reason if status is PaymentStatus.FAILED else None,
            method=parse_text(self.payment_group),
            bank_reference=parse_text(self.bank_reference),
            is_capture_unconfirmed=status is PaymentStatus.CAPTURED
            and self.is_captured is None
            and not self.action,
        )
        return [report]

    def infer_is_captured(self) -> None:
        """Set a missing `is_captured` if the message or the payment method rules out a pre-authorization."""
        message = self.payment_message if isinstance(self.payment_message, str) else ""
        if self.is_captured is not None or _PRE_AUTH_MARKER in message:
            return
        if message.strip() not in ("", "NA", "null") or self.payment_group in _CAPTURE_ONLY_METHODS:
            self.is_captured = True

    def get_occurred_at(self, event_time: object = None) -> datetime | None:
        """Return when the payment reached its status. A capture or void is later than its authorization."""
        authorization = self.authorization if self.status in _STATUS_BY_ACTION.values() else None
        action_time = authorization.action_time if authorization else None
        return parse_timestamp(action_time, self.payment_completion_time, event_time, self.payment_time)

    def _get_charged_amount(self, currency: str) -> int:
        """Return what the customer paid or authorized in the order's `currency`, after any offer or fee."""
        if not self.payment_amount:
            return self._get_order_amount(currency)
        return self._to_order_currency(self.payment_amount, currency)

    def _to_order_currency(self, amount: Decimal, currency: str) -> int:
        """Convert `amount` to minor units. After a currency conversion, `payment_amount` is the order's."""
        if self.payment_currency not in (None, currency) and amount == self.payment_amount:
            return self._get_order_amount(currency)
        return from_cashfree_amount(amount, currency)

    def _get_order_amount(self, currency: str) -> int:
        if self.order_amount is None:
            raise ValueError(f"Payment {self.cf_payment_id} has no order_amount.")
        return from_cashfree_amount(self.order_amount, currency)


class RefundEntity(Struct):
    cf_refund_id: NumericOrTextId
    refund_amount: Decimal
    refund_currency: str
    refund_status: StatusText | None = None
    order_id: _OptionalId | None = None
    cf_payment_id: _OptionalId | int | None = None
    refund_id: Any = None
    refund_type: Any = None
    refund_arn: Any = None
    refund_reason: Any = None
    status_description: Any = None
    created_at: Any = None
    processed_at: Any = None

    def to_reports(self, event_time: object = None, *, is_automatic: bool = False) -> list[RefundReport]:
        is_automatic = is_automatic or "AUTO" in str(self.refund_type)
        if is_automatic and (not self.order_id or _REVERSAL_REASON.search(str(self.refund_reason))):
            return []
        if not (self.order_id or self.cf_payment_id):
            raise ValueError(f"Refund {self.cf_refund_id} has neither order_id nor cf_payment_id.")
        status = REFUND_STATUSES.get(self.refund_status or "PENDING")
        is_failed = status is RefundStatus.FAILED
        # A refund that the bank returns may keep the `processed_at` of its earlier success.
        failed_at = event_time if is_failed else None
        report = RefundReport(
            gateway_order_id=self.order_id or None,
            gateway_payment_id=str(self.cf_payment_id) if self.cf_payment_id else None,
            gateway_refund_id=str(self.cf_refund_id),
            refund_id=parse_refund_id(parse_text(self.refund_id)),
            status=status or RefundStatus.PENDING,
            unknown_status=None if status else sanitize_text(self.refund_status),
            requires_poll=self.refund_status is None,
            amount=from_cashfree_amount(self.refund_amount, self.refund_currency),
            currency=self.refund_currency,
            occurred_at=parse_timestamp(failed_at, self.processed_at, event_time, self.created_at),
            reason=parse_text(self.status_description if is_failed else self.refund_reason),
            bank_reference=parse_text(self.refund_arn),
            may_be_reversal=is_automatic,
        )
        return [report] if report.amount else []


class DisputedOrder(Struct):
    order_id: Id
    cf_payment_id: NumericOrTextId
    order_currency: str | None = None


class DisputeEntity(Struct):
    dispute_id: NumericOrTextId
    dispute_status: StatusText
    dispute_amount: Decimal
    dispute_amount_currency: str | None = None
    dispute_type: Any = None
    reason_description: Any = None
    respond_by: Any = None
    created_at: Any = None
    updated_at: Any = None
    resolved_at: Any = None
    order_details: DisputedOrder | None = None

    def to_reports(self, event_time: object = None) -> list[DisputeReport]:
        if (order := self.order_details) is None:
            raise ValueError(f"Dispute {self.dispute_id} has no order_details.")
        status = DISPUTE_STATUSES.get(self.dispute_status)
        if self.dispute_status.endswith("_INSUFFICIENT_EVIDENCE") and parse_timestamp(self.resolved_at):
            status = DisputeStatus.LOST
        resolved_at = None if status is DisputeStatus.OPEN else self.resolved_at
        is_inquiry = str(self.dispute_status if status else self.dispute_type).startswith("RETRIEVAL")
        currency = self.dispute_amount_currency or order.order_currency or ""
        report = DisputeReport(
            gateway_order_id=order.order_id,
            gateway_payment_id=str(order.cf_payment_id),
            gateway_dispute_id=str(self.dispute_id),
            status=status or DisputeStatus.OPEN,
            unknown_status=None if status else sanitize_text(self.dispute_status),
            kind=DisputeKind.INQUIRY if is_inquiry else DisputeKind.CHARGEBACK,
            amount=from_cashfree_amount(self.dispute_amount, currency),
            currency=currency,
            occurred_at=parse_timestamp(self.updated_at, resolved_at, event_time, self.created_at),
            reason=parse_text(self.reason_description),
            respond_by=parse_timestamp(self.respond_by),
        )
        return [report] if report.amount else []


def parse_text(value: object) -> str | None:
    """Return a string or integer as storable text. Other values and Cashfree's spellings of null are None."""
    return sanitize_text(str(value)) if type(value) in (str, int) and value not in _NULL_SPELLINGS else None
