"""The codes of error and anomaly messages."""

from enum import auto

from paystate.domain.core.enums import UpperCaseEnum


class MessageCode(UpperCaseEnum):
    """Identifies a message independently of its wording.

    Anomalies store their code and parameters, so renaming either requires a migration.
    """

    TEXT = auto()

    # Requests
    AMOUNT_OUT_OF_RANGE = auto()
    STATUS_NOT_REPORTABLE = auto()
    SUBJECT_NOT_FOUND = auto()
    SUBJECT_ID_MALFORMED = auto()
    VERSION_CONFLICT = auto()
    IDEMPOTENCY_KEY_REUSED = auto()
    GATEWAY_ID_IN_USE = auto()

    # Orders
    REFERENCE_REUSED = auto()
    DEADLINE_IN_PAST = auto()
    DEADLINES_OUT_OF_ORDER = auto()
    ORDER_STATUS_INVALID = auto()
    ORDER_ALREADY_IN_STATUS = auto()
    ORDER_AMOUNT_LOCKED = auto()
    ORDER_FULLY_REFUNDED = auto()
    ORDER_IMPORTED_AS_PAID = auto()
    ORDER_HAS_UNKNOWN_REFUND = auto()
    ORDER_HAS_OPEN_ANOMALY = auto()
    ORDER_HAS_PARKED_REVERSAL = auto()
    ORDER_CAPTURE_UNCONFIRMED = auto()
    ORDER_CAPTURE_UNVERIFIABLE = auto()
    ORDER_REJECTS_LATE_PAYMENT = auto()
    ANOMALY_HAS_UNALLOCATED_FUNDS = auto()

    # Payments
    PAYMENT_IN_PROGRESS = auto()
    TOO_MANY_ATTEMPTS = auto()
    TOO_MANY_PAYMENT_STARTS = auto()
    PAYMENT_STATUS_INVALID = auto()
    AUTHORIZATION_CANNOT_PAY = auto()
    CAPTURE_IN_PROGRESS = auto()
    AMOUNT_EXCEEDS_AUTHORIZED = auto()
    AMOUNT_EXCEEDS_DUE = auto()
    PAYMENT_NOT_ACCEPTABLE = auto()
    ACCEPTANCE_REQUIRES_OPERATOR = auto()
    CORRECTION_WITHOUT_AMOUNT = auto()
    CORRECTION_AFTER_REVERSAL = auto()
    SANDBOX_PAYMENT_REQUIRED = auto()

    # Refunds
    REFUND_NOT_FOUND = auto()
    REFUND_BLOCKED = auto()
    REFUND_REQUIRES_PAYMENT_ID = auto()
    NOTHING_REFUNDABLE = auto()
    AMOUNT_EXCEEDS_REFUNDABLE = auto()
    REFUND_PARTLY_FAILED = auto()
    TOO_MANY_REFUNDS = auto()
    REFUND_STATUS_INVALID = auto()
    AUTOMATIC_REFUND_REQUIRED = auto()

    # Anomalies that are derived from an order's state
    CAPTURE_AMOUNT_MISMATCH = auto()
    CAPTURE_EXCEEDS_ORDER = auto()
    CAPTURE_OF_IMPORTED_ORDER = auto()
    CAPTURE_EXCEEDS_REFUNDS = auto()
    CAPTURE_ID_REUSED = auto()
    CHARGEBACK_OPEN = auto()
    CHARGEBACK_DEADLINE = auto()
    PARTS_OVERDUE = auto()
    REFUND_DETAILS_MISSING = auto()
    NEGATIVE_NET = auto()
    REFUND_FAILED = auto()
    REFUND_OWED_BLOCKED = auto()
    REFUND_OWED_EXTERNAL = auto()
    REFUND_OWED_READ_ONLY = auto()
    REFUND_OWED_AMBIGUOUS = auto()
    REFUND_OWED_UNVERIFIED = auto()
    REFUND_OWED_IMPORTED = auto()
    REFUND_OWED_WITHOUT_ID = auto()
    REFUND_REQUIRES_GATEWAY_ORDER_ID = auto()

    # Reports
    TOO_MANY_REPORTED_RECORDS = auto()
    REPORT_DATE_IMPLAUSIBLE = auto()
    REPORT_STALE = auto()
    REPORT_STATUS_UNKNOWN = auto()
    REPORT_UNMATCHED = auto()
    REPORT_WITHOUT_CAPTURE = auto()
    REPORT_EXCEEDS_CAPTURE = auto()
    CONFLICT_ZERO_AMOUNT = auto()
    CONFLICT_INVALID_AMOUNT = auto()
    CONFLICT_CORRECTED = auto()
    CONFLICT_CAPTURE = auto()
    CONFLICT_ADJUSTMENTS = auto()
    CONFLICT_BELOW_REFUNDS = auto()
    CONFLICT_CURRENCY = auto()
    CONFLICT_REFUND_NOT_SENT = auto()
    CONFLICT_REFUND_AMOUNT = auto()
    CONFLICT_ID_REUSED = auto()
    CAPTURE_ONLY_AUTHORIZED = auto()

    # Reconciliation
    MISMATCH_NO_CAPTURE = auto()
    MISMATCH_STATUS = auto()
    MISMATCH_RECORD = auto()
    MISMATCH_NOT_LISTED = auto()
    MISMATCH_REFUND_NOT_LISTED = auto()
    MISMATCH_IMPORT_CORRECTED = auto()
    MISMATCH_IMPORT_UNVERIFIABLE = auto()
    MISMATCH_UNREADABLE = auto()

    # Settlements
    SETTLEMENT_SUM_DIFFERS = auto()
    SETTLEMENT_LINE_DIFFERS = auto()
    SETTLEMENT_MISSING = auto()
    BANK_CREDIT_MISSING = auto()
    BANK_DIFFERS = auto()
    BANK_KEPT_FAILED_PAYOUT = auto()

    # Gateway calls
    GATEWAY_READ_ONLY = auto()
    GATEWAY_UNSUPPORTED = auto()
    GATEWAY_RETRY_SAFE = auto()
    GATEWAY_POLL_PENDING = auto()
    GATEWAY_FAILED_REFUND = auto()
    OPERATION_SUPERSEDED = auto()
    OPERATION_REJECTED = auto()
    OPERATIONS_FAILING = auto()
    POLL_REJECTED = auto()
    CLOSE_REJECTED = auto()
    REFUND_STUCK = auto()

    # Webhooks
    WEBHOOK_FAILED = auto()
    WEBHOOK_MODE_MISMATCH = auto()

    # Erasure
    ERASURE_REASON_HAS_PERSONAL_DATA = auto()
    ERASURE_NO_MATCH = auto()
    ERASURE_OWNER_AMBIGUOUS = auto()
    ERASURE_PHONE_AMBIGUOUS = auto()
