"""Registers the domain's enums as GraphQL enums. Import them from here, so that they have descriptions."""

from enum import Enum

import strawberry

from paystate.domain.core.enums import (
    AnomalyKind,
    CaptureMode,
    DisputeKind,
    DisputeStatus,
    ErrorCode,
    EventSubject,
    LatePayment,
    OrderStatus,
    Outcome,
    PaymentStatus,
    PostingType,
    RefundOrigin,
    RefundStatus,
)

__all__ = [
    "AnomalyKind",
    "CaptureMode",
    "DisputeKind",
    "DisputeStatus",
    "ErrorCode",
    "EventSubject",
    "LatePayment",
    "OrderStatus",
    "Outcome",
    "PaymentStatus",
    "PostingType",
    "RefundOrigin",
    "RefundStatus",
    "register_enum",
]


def register_enum(enum: type[Enum], description: str, **value_descriptions: str) -> None:
    strawberry.enum(enum, description=description)
    for value in vars(enum)["__strawberry_definition__"].values:
        value.description = value_descriptions.get(value.name)


register_enum(
    OrderStatus,
    "The status of an order. Business logic needs to read only this status.",
    PENDING_PAYMENT="Awaiting payment by the customer.",
    PAYMENT_PENDING="A payment is in progress, or a capture with a mismatched amount requires review.",
    PARTIALLY_PAID="Requested parts have been captured, and amountDue remains to be paid.",
    PAYMENT_FAILED="All payment attempts have failed. The customer can retry.",
    AUTHORIZED="The payment is authorized but not yet captured.",
    FAILED_FINAL="A pending payment attempt timed out. A late payment is still possible.",
    EXPIRED="The order was not paid before expiresAt. A late payment is still possible.",
    CANCELLED="Canceled while unpaid. Any later payment is refunded.",
    PAID="Paid in full and ready for fulfillment.",
    PARTIALLY_REFUNDED="Paid, and partially refunded.",
    REFUNDED="Fully refunded.",
    DISPUTED="The payment has an open chargeback.",
    DISPUTE_LOST="A chargeback on the payment was lost.",
    FULFILLED="Shipped or delivered. Later refunds and disputes are reflected in the payment's status.",
    RETURNED="Returned after fulfillment.",
    CANCELLED_AFTER_PAYMENT="Canceled after payment. The payment is refunded.",
)
register_enum(
    PaymentStatus,
    "The status of a payment attempt.",
    CREATED="Created, but not yet submitted by the customer.",
    PENDING="Submitted, with no result yet.",
    AUTHORIZED="The funds are authorized but not captured.",
    CAPTURED="The funds were captured.",
    FAILED="Declined or timed out. A late capture is still possible.",
    VOIDED="Canceled, and any authorization released.",
    PARTIALLY_REFUNDED="Part of the captured amount was refunded.",
    REFUNDED="The entire captured amount was refunded.",
    DISPUTED="A chargeback is open.",
    DISPUTE_WON="A chargeback was won.",
    DISPUTE_LOST="A chargeback was lost.",
)
register_enum(
    RefundStatus,
    "The status of a refund.",
    REQUESTED="The amount is reserved, and the gateway has not yet confirmed receipt.",
    PENDING="The gateway is processing the refund.",
    SUCCEEDED="The funds were sent to the customer. The bank can still return them.",
    FAILED="The customer did not receive the funds.",
    WITHDRAWN="Canceled before it was sent to the gateway.",
)
register_enum(
    RefundOrigin,
    "The initiator of a refund.",
    REQUESTED="An API caller, with refundCreate.",
    AUTOMATIC="Paystate, for captured funds that do not pay an order.",
    GATEWAY="Created directly at the gateway, and then reported to Paystate.",
)
register_enum(
    DisputeStatus,
    "The status of a dispute. A decided dispute can be reopened.",
    OPEN="Not yet decided.",
    WON="Decided in favor of the merchant.",
    LOST="Decided in favor of the customer.",
    CLOSED="Closed without a decision.",
)
register_enum(
    DisputeKind,
    "The type of a dispute, which determines whether funds are withdrawn.",
    INQUIRY="The bank's request for information. No funds are withdrawn, but it can become a chargeback.",
    CHARGEBACK="The bank withdraws the funds unless the merchant wins the dispute.",
)
register_enum(
    CaptureMode,
    "When an authorized payment is captured.",
    AUTOMATIC="Immediately after authorization.",
    MANUAL="When paymentCapture is called.",
)
register_enum(
    LatePayment,
    "The policy for a payment captured after holdUntil, after expiresAt or after an attempt timed out.",
    ACCEPT="The payment pays the order.",
    REFUND="The payment is refunded.",
)
register_enum(
    EventSubject,
    "The type of object that an event describes.",
    ORDER="The order.",
    PAYMENT="One of the order's payment attempts.",
    REFUND="One of the order's refunds.",
    DISPUTE="One of the order's disputes.",
)
register_enum(
    PostingType,
    "The movement that a ledger posting records.",
    CAPTURE="The customer was charged.",
    CAPTURE_REVISION="The gateway revised the amounts of a capture.",
    CAPTURE_REVERSAL="A capture was corrected to a status without funds.",
    SALE="Captured funds that were owed to the customer now pay the order.",
    SALE_REVERSAL="Captured funds no longer pay the order.",
    CANCELLATION="A paid order was canceled, so its funds are owed to the customer.",
    REFUND="A refund succeeded.",
    REFUND_REVERSAL="The bank returned a succeeded refund.",
    DISPUTE_OPENED="A chargeback withdrew funds.",
    DISPUTE_WON="A chargeback was won or closed, and its funds were returned.",
    DISPUTE_LOST="A chargeback was lost.",
    DISPUTE_REVISION="The gateway revised a chargeback.",
    FEE="The gateway deducted its fees from a payout.",
    PAYOUT="The gateway paid out.",
    PAYOUT_REVISION="A payout changed, or one of its lines was matched later.",
    PAYOUT_REVERSAL="A payout failed or was reversed.",
    BANK_CREDIT="The bank statement shows a payout.",
    BANK_DEBIT="The bank took a payout back.",
    OPENING_BALANCE="Funds that were settled before matching started.",
)
register_enum(
    Outcome,
    "The result of processing a command, report or webhook.",
    APPLIED="The change was applied.",
    DUPLICATE="The change had already been applied. Nothing changed.",
    STALE="It describes an earlier state. Nothing changed.",
    PARKED="It cannot be applied yet. It is stored and retried.",
    REFUSED="It is invalid, or conflicts with the stored state.",
    IGNORED="The webhook has an event type or mode that Paystate does not process.",
)
register_enum(
    AnomalyKind,
    "The type of an anomaly.",
    ILLEGAL_TRANSITION="A command requested a status transition that is not allowed.",
    STALE_REPORT="A report of an earlier state arrived out of order.",
    CONFLICTING_REPORT="A report conflicts with the stored state.",
    UNKNOWN_STATUS="A gateway reported a status that Paystate does not recognize.",
    UNMATCHED_REPORT="A report matches no payment attempt or capture.",
    AMOUNT_MISMATCH="The amount or currency of a capture differs from that of its order.",
    REFUND_EXCEEDS_CAPTURE="The total of reported refunds exceeds the captured amount.",
    REFUND_FAILED="A refund failed, and the customer did not receive the funds.",
    REFUND_OWED="A refund is reserved, but Paystate cannot send it automatically.",
    NEGATIVE_NET="Refunds and chargebacks exceed the captured amount.",
    RECONCILIATION_MISMATCH="The gateway's records differ from Paystate's.",
    WEBHOOK_FAILED="A webhook with a valid signature was stored, but could not be processed.",
    GATEWAY_CALL_FAILED="A required gateway request was rejected, or has failed repeatedly.",
    CHARGEBACK_OPEN="A chargeback awaits a response at the gateway.",
    CHARGEBACK_DEADLINE="The deadline for responding to a chargeback is less than two days away.",
    SETTLEMENT_MISMATCH="A payout differs from its lines, from the recorded payments or from the bank.",
)
register_enum(
    ErrorCode,
    "The reason that a mutation was refused.",
    INVALID_INPUT="A value is missing, malformed or out of range.",
    NOT_FOUND="No object with this ID is visible to the caller.",
    ILLEGAL_TRANSITION="The current status does not allow the operation.",
    IDEMPOTENCY_CONFLICT="The reference, idempotency key or ID was already used with different input.",
    VERSION_CONFLICT="The order's version differs from expectedVersion.",
    AMOUNT_EXCEEDS_REFUNDABLE="The amount exceeds the amountRefundable of the selected payments.",
    PAYMENT_IN_PROGRESS="A payment in progress blocks the operation.",
    GATEWAY_UNKNOWN="No gateway account has this name.",
    GATEWAY_UNSUPPORTED="The operation is not supported for this gateway.",
    GATEWAY_REJECTED="The gateway rejected the request.",
    GATEWAY_UNAVAILABLE="The gateway's response was missing or indeterminate. The request is safe to retry.",
    CONFLICTING_REPORT="The report conflicts with the stored state. An anomaly was opened.",
)
