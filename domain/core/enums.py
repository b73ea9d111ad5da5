"""Statuses, kinds and outcomes. Each value is spelled identically in Python, SQL and GraphQL."""

from enum import StrEnum, auto


def format_label(value: str) -> str:
    """Convert an enum value to lower-case words."""
    return value.lower().replace("_", " ")


class UpperCaseEnum(StrEnum):
    """A string enum whose values equal its member names."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name

    @property
    def label(self) -> str:
        return format_label(self)


class OrderStatus(UpperCaseEnum):
    PENDING_PAYMENT = auto()
    PAYMENT_PENDING = auto()
    PAYMENT_FAILED = auto()
    AUTHORIZED = auto()
    PARTIALLY_PAID = auto()
    FAILED_FINAL = auto()
    EXPIRED = auto()
    CANCELLED = auto()
    PAID = auto()
    PARTIALLY_REFUNDED = auto()
    REFUNDED = auto()
    DISPUTED = auto()
    DISPUTE_LOST = auto()
    FULFILLED = auto()
    RETURNED = auto()
    CANCELLED_AFTER_PAYMENT = auto()


class PaymentStatus(UpperCaseEnum):
    CREATED = auto()
    PENDING = auto()
    AUTHORIZED = auto()
    CAPTURED = auto()
    FAILED = auto()
    VOIDED = auto()
    PARTIALLY_REFUNDED = auto()
    REFUNDED = auto()
    DISPUTED = auto()
    DISPUTE_WON = auto()
    DISPUTE_LOST = auto()


class RefundStatus(UpperCaseEnum):
    REQUESTED = auto()
    PENDING = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    WITHDRAWN = auto()


class RefundOrigin(UpperCaseEnum):
    REQUESTED = auto()
    AUTOMATIC = auto()
    GATEWAY = auto()


class DisputeStatus(UpperCaseEnum):
    OPEN = auto()
    WON = auto()
    LOST = auto()
    CLOSED = auto()


class DisputeKind(UpperCaseEnum):
    INQUIRY = auto()
    CHARGEBACK = auto()


class CaptureMode(UpperCaseEnum):
    AUTOMATIC = auto()
    MANUAL = auto()


class LatePayment(UpperCaseEnum):
    ACCEPT = auto()
    REFUND = auto()


class ImportRestriction(UpperCaseEnum):
    """How an imported order differs from a live one."""

    FULFILLMENT = auto()
    """It was imported as paid, so it may already have been shipped."""
    CAPTURE = auto()
    """It was imported as expired, so a capture pays it only if an operator accepts it."""


class EventSubject(UpperCaseEnum):
    ORDER = auto()
    PAYMENT = auto()
    REFUND = auto()
    DISPUTE = auto()


class PostingType(UpperCaseEnum):
    """The movement that a ledger posting records."""

    CAPTURE = auto()
    CAPTURE_REVISION = auto()
    CAPTURE_REVERSAL = auto()
    SALE = auto()
    SALE_REVERSAL = auto()
    CANCELLATION = auto()
    REFUND = auto()
    REFUND_REVERSAL = auto()
    DISPUTE_OPENED = auto()
    DISPUTE_WON = auto()
    DISPUTE_LOST = auto()
    DISPUTE_REVISION = auto()
    FEE = auto()
    PAYOUT = auto()
    PAYOUT_REVISION = auto()
    PAYOUT_REVERSAL = auto()
    BANK_CREDIT = auto()
    BANK_DEBIT = auto()
    OPENING_BALANCE = auto()


class Outcome(UpperCaseEnum):
    APPLIED = auto()
    DUPLICATE = auto()
    STALE = auto()
    PARKED = auto()
    REFUSED = auto()
    IGNORED = auto()


class AnomalyKind(UpperCaseEnum):
    ILLEGAL_TRANSITION = auto()
    STALE_REPORT = auto()
    CONFLICTING_REPORT = auto()
    UNKNOWN_STATUS = auto()
    UNMATCHED_REPORT = auto()
    AMOUNT_MISMATCH = auto()
    REFUND_EXCEEDS_CAPTURE = auto()
    REFUND_FAILED = auto()
    REFUND_OWED = auto()
    NEGATIVE_NET = auto()
    RECONCILIATION_MISMATCH = auto()
    WEBHOOK_FAILED = auto()
    GATEWAY_CALL_FAILED = auto()
    CHARGEBACK_OPEN = auto()
    CHARGEBACK_DEADLINE = auto()
    SETTLEMENT_MISMATCH = auto()


class ErrorCode(UpperCaseEnum):
    INVALID_INPUT = auto()
    NOT_FOUND = auto()
    ILLEGAL_TRANSITION = auto()
    IDEMPOTENCY_CONFLICT = auto()
    VERSION_CONFLICT = auto()
    AMOUNT_EXCEEDS_REFUNDABLE = auto()
    PAYMENT_IN_PROGRESS = auto()
    GATEWAY_UNKNOWN = auto()
    GATEWAY_UNSUPPORTED = auto()
    GATEWAY_REJECTED = auto()
    GATEWAY_UNAVAILABLE = auto()
    CONFLICTING_REPORT = auto()


def _parse_order_statuses(names: str) -> frozenset[OrderStatus]:
    return frozenset(map(OrderStatus, names.split()))


def _parse_payment_statuses(names: str) -> frozenset[PaymentStatus]:
    return frozenset(map(PaymentStatus, names.split()))


PAYABLE_ORDER = _parse_order_statuses("PENDING_PAYMENT PAYMENT_FAILED PARTIALLY_PAID")
TIMED_OUT_ORDER = _parse_order_statuses("FAILED_FINAL EXPIRED")
UNPAID_ORDER = PAYABLE_ORDER | TIMED_OUT_ORDER | _parse_order_statuses("PAYMENT_PENDING AUTHORIZED")
PAID_ORDER = _parse_order_statuses("PAID PARTIALLY_REFUNDED REFUNDED DISPUTED DISPUTE_LOST")
"""Statuses that are derived from the paying attempts."""
FULFILLABLE_ORDER = _parse_order_statuses("PAID PARTIALLY_REFUNDED DISPUTE_LOST")
CANCELLED_ORDER = _parse_order_statuses("CANCELLED CANCELLED_AFTER_PAYMENT")

IN_PROGRESS_PAYMENT = _parse_payment_statuses("PENDING AUTHORIZED")
OPEN_PAYMENT = IN_PROGRESS_PAYMENT | _parse_payment_statuses("CREATED")
REPORTABLE_PAYMENT = IN_PROGRESS_PAYMENT | _parse_payment_statuses("CAPTURED FAILED VOIDED")
CAPTURED_PAYMENT = _parse_payment_statuses(
    "CAPTURED PARTIALLY_REFUNDED REFUNDED DISPUTED DISPUTE_WON DISPUTE_LOST"
)

SENT_REFUND = frozenset({RefundStatus.PENDING, RefundStatus.SUCCEEDED})
ACTIVE_REFUND = SENT_REFUND | {RefundStatus.REQUESTED}
"""Statuses in which a refund reserves part of the captured amount."""
REPORTABLE_REFUND = SENT_REFUND | {RefundStatus.FAILED}

# The gateway account's entries in each group sum to the amount captured, refunded or charged back.
CAPTURE_POSTINGS = frozenset(member for member in PostingType if member.startswith("CAPTURE"))
REFUND_POSTINGS = frozenset(member for member in PostingType if member.startswith("REFUND"))
DISPUTE_POSTINGS = frozenset(member for member in PostingType if member.startswith("DISPUTE"))


class ExportType(StrEnum):
    ORDERS = "orders"
    PAID_ORDERS = "paid-orders"
    REFUNDS = "refunds"
    LEDGER = "ledger"
    PAYMENTS = "payments"
    DISPUTES = "disputes"
    SETTLEMENTS = "settlements"
    SETTLEMENT_LINES = "settlement-lines"
    JOURNAL = "journal"


class ExportFormat(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"
