"""The neutral English template of every message. No template names a GraphQL field or a console control."""

from paystate.domain.messages.codes import MessageCode

NEUTRAL_TEMPLATES: dict[MessageCode, str] = {
    MessageCode.TEXT: "{text}",
    # Requests
    MessageCode.AMOUNT_OUT_OF_RANGE: "amount must be from {minimum} to {maximum} minor units, not {value}.",
    MessageCode.STATUS_NOT_REPORTABLE: "status must be one of {allowed}, not {status}.",
    MessageCode.SUBJECT_NOT_FOUND: "There is no such {subject}.",
    MessageCode.SUBJECT_ID_MALFORMED: (
        "There is no such {subject}: {id!r}. Use Paystate's own id, which begins with {prefix}."
    ),
    MessageCode.VERSION_CONFLICT: (
        "The order has changed: it is at version {version}, not the expected version {expected_version}."
    ),
    MessageCode.IDEMPOTENCY_KEY_REUSED: "This {field:field} was already used with other input.",
    MessageCode.GATEWAY_ID_IN_USE: "This {field:field} belongs to another order.",
    # Orders
    MessageCode.REFERENCE_REUSED: (
        "An order with reference {reference!r} exists, and was created with other input."
    ),
    MessageCode.DEADLINE_IN_PAST: "{field:field} is in the past: {value}.",
    MessageCode.DEADLINES_OUT_OF_ORDER: (
        "The stock reservation ends at {hold_until}, after the order expires at {expires_at}."
    ),
    MessageCode.ORDER_STATUS_INVALID: "The order is {status}, so it cannot be {action}.",
    MessageCode.ORDER_ALREADY_IN_STATUS: "The order is already {status:label}.",
    MessageCode.ORDER_AMOUNT_LOCKED: (
        "The amount cannot change while payment {payment_id} is {status:label}."
    ),
    MessageCode.ORDER_FULLY_REFUNDED: (
        "The order cannot be fulfilled: its payment is reversed, refunded or being refunded."
    ),
    MessageCode.ORDER_IMPORTED_AS_PAID: (
        "The order cannot be fulfilled: it was imported as paid, so it may already have been shipped."
    ),
    MessageCode.ORDER_HAS_UNKNOWN_REFUND: (
        "The order cannot be fulfilled: the gateway reports a refund of payment {payment_id} "
        "that is not recorded yet."
    ),
    MessageCode.ORDER_HAS_OPEN_ANOMALY: (
        "The order cannot be fulfilled while its anomaly {anomaly_id} ({kind:label}) is open."
    ),
    MessageCode.ORDER_HAS_PARKED_REVERSAL: (
        "The order cannot be fulfilled: a reported refund or dispute is not matched to its payment yet."
    ),
    MessageCode.ORDER_CAPTURE_UNCONFIRMED: (
        "The order cannot be fulfilled until {gateway} confirms that payment {payment_id} is captured, "
        "and not only authorized. Paystate is checking."
    ),
    MessageCode.ORDER_CAPTURE_UNVERIFIABLE: (
        "The order cannot be fulfilled: payment {payment_id} may be only authorized. Configure API keys "
        "for {gateway}, or have an operator verify and accept the payment."
    ),
    MessageCode.ORDER_REJECTS_LATE_PAYMENT: (
        "The order's stock reservation has expired, and it does not accept late payments."
    ),
    MessageCode.ANOMALY_HAS_UNALLOCATED_FUNDS: (
        "These funds must first pay the order or be refunded. The anomaly then resolves automatically."
    ),
    # Payments
    MessageCode.PAYMENT_IN_PROGRESS: (
        "A payment for this order is in progress. Paying again could charge the customer twice."
    ),
    MessageCode.TOO_MANY_ATTEMPTS: "An order has at most {limit:,} attempts.",
    MessageCode.TOO_MANY_PAYMENT_STARTS: "Too many payments are being started. Try again shortly.",
    MessageCode.PAYMENT_STATUS_INVALID: "The payment is {status}, so it cannot be {action}.",
    MessageCode.AUTHORIZATION_CANNOT_PAY: "This authorization can no longer pay the order.",
    MessageCode.CAPTURE_IN_PROGRESS: "A capture for this order is in progress.",
    MessageCode.AMOUNT_EXCEEDS_AUTHORIZED: "amount {amount} exceeds the authorized amount {authorized}.",
    MessageCode.AMOUNT_EXCEEDS_DUE: "amount {amount} exceeds the amount due {due}.",
    MessageCode.PAYMENT_NOT_ACCEPTABLE: (
        "Only a capture with a mismatched amount that the order still requires can be accepted."
    ),
    MessageCode.ACCEPTANCE_REQUIRES_OPERATOR: (
        "Payment {payment_id} must be verified, so only a support or admin key can accept it."
    ),
    MessageCode.CORRECTION_WITHOUT_AMOUNT: (
        "The payment has no amount, so it cannot be corrected to {status}. Report it with an amount."
    ),
    MessageCode.CORRECTION_AFTER_REVERSAL: (
        "The payment has a sent refund or a dispute, which proves that it was captured."
    ),
    MessageCode.SANDBOX_PAYMENT_REQUIRED: (
        "Only an attempt that was started on the sandbox gateway can be simulated. This one is on {gateway}."
    ),
    # Refunds
    MessageCode.REFUND_NOT_FOUND: "This payment has no such refund: {refund_id!r}.",
    MessageCode.REFUND_BLOCKED: (
        "Nothing can be refunded while a chargeback or a conflict is open on the payment."
    ),
    MessageCode.REFUND_REQUIRES_PAYMENT_ID: (
        "The order is paid in {currency}, which is not its currency. Refund payment {payment_id} instead."
    ),
    MessageCode.NOTHING_REFUNDABLE: (
        "Nothing is left to refund: the full amount is reversed, refunded or being refunded."
    ),
    MessageCode.AMOUNT_EXCEEDS_REFUNDABLE: "amount {amount} exceeds the refundable amount {refundable}.",
    MessageCode.REFUND_PARTLY_FAILED: (
        "Refunds of {proceeding} proceed, so request only the remaining {failed} again. "
        "The refund of payment {payment_id} failed. {reason}"
    ),
    MessageCode.TOO_MANY_REFUNDS: "An order has at most {limit:,} refunds.",
    MessageCode.REFUND_STATUS_INVALID: "The refund is {status}, so it cannot be {action}.",
    MessageCode.AUTOMATIC_REFUND_REQUIRED: (
        "An automatic refund cannot be withdrawn: the funds are owed to the customer."
    ),
    # Anomalies that are derived from an order's state
    MessageCode.CAPTURE_AMOUNT_MISMATCH: (
        "{captured} was captured for an order of {expected}. Accept it, or refund it."
    ),
    MessageCode.CAPTURE_OF_IMPORTED_ORDER: (
        "{captured} was captured, but this order of {expected} was imported as unpaid. "
        "Accept the payment or refund it."
    ),
    MessageCode.CAPTURE_EXCEEDS_ORDER: (
        "{captured} was captured for an order of {expected}. Accept it, or refund the excess."
    ),
    MessageCode.CAPTURE_EXCEEDS_REFUNDS: (
        "The order is refunded, but the gateway has raised its capture to {captured}. Refund {remaining}."
    ),
    MessageCode.CAPTURE_ID_REUSED: (
        "Payment {id} was already reported on order {order_id}. Accept it if it pays both orders, "
        "and otherwise correct it to failed."
    ),
    MessageCode.CHARGEBACK_OPEN: "A chargeback of {amount} was opened. Respond to it at the gateway.",
    MessageCode.CHARGEBACK_DEADLINE: "The response to a chargeback of {amount} is due by {respond_by}.",
    MessageCode.PARTS_OVERDUE: (
        "The order is past its deadline with {due} still due. Accept the parts, or cancel or refund them."
    ),
    MessageCode.REFUND_DETAILS_MISSING: (
        "The gateway reports {reported} as refunded, but refunds of {recorded} are recorded. "
        "The order cannot be fulfilled until the refund is reported, or this anomaly is resolved."
    ),
    MessageCode.NEGATIVE_NET: "Refunds and chargebacks exceed the captured amount by {excess}.",
    MessageCode.REFUND_FAILED: "A refund of {amount} failed, and the customer has not received the funds.",
    MessageCode.REFUND_OWED_BLOCKED: (
        "A refund of {amount} is owed. It is blocked while a chargeback or a conflict is open on the payment."
    ),
    MessageCode.REFUND_OWED_EXTERNAL: (
        "A refund of {amount} is owed. The payment was collected outside Paystate: "
        "refund it there, then report the refund."
    ),
    MessageCode.REFUND_OWED_READ_ONLY: (
        "A refund of {amount} is owed. Paystate cannot send refunds through {gateway}: refund it there."
    ),
    MessageCode.REFUND_OWED_AMBIGUOUS: (
        "A refund of {amount} is owed. {gateway} could apply it to another payment of the same "
        "gateway order: refund it there."
    ),
    MessageCode.REFUND_OWED_IMPORTED: (
        "A refund of {amount} is owed. The order was imported, so it may have been settled in another way: "
        "verify it, then approve the refund."
    ),
    MessageCode.REFUND_OWED_WITHOUT_ID: (
        "A refund of {amount} is owed. The payment was imported without its {gateway} order id: "
        "reconcile its period, or refund it there."
    ),
    MessageCode.REFUND_REQUIRES_GATEWAY_ORDER_ID: (
        "Payment {payment_id} was imported without its {gateway} order id. "
        "Reconcile its period to find the id, or refund it there."
    ),
    MessageCode.REFUND_OWED_UNVERIFIED: (
        "A refund of {amount} is owed. No gateway has confirmed the capture that pays the order: "
        "verify it, then approve the refund."
    ),
    # Reports
    MessageCode.TOO_MANY_REPORTED_RECORDS: (
        "An order has at most {limit:,} refunds, disputes and parked reports."
    ),
    MessageCode.REPORT_DATE_IMPLAUSIBLE: "{field:field} must be in {year} or later, not {value}.",
    MessageCode.REPORT_STALE: "{report} when it was already {status:label}.",
    MessageCode.REPORT_STATUS_UNKNOWN: "{report}, a status that Paystate does not recognize.",
    MessageCode.REPORT_UNMATCHED: "{report} by {gateway}, and matches no attempt.",
    MessageCode.REPORT_WITHOUT_CAPTURE: "{report}, but no capture of that payment is recorded.",
    MessageCode.REPORT_EXCEEDS_CAPTURE: "{report}, which with the other refunds exceeds the captured amount.",
    MessageCode.CONFLICT_ZERO_AMOUNT: "{report}, but it has no amount above zero.",
    MessageCode.CONFLICT_INVALID_AMOUNT: "{report}, but that amount is not valid.",
    MessageCode.CONFLICT_CORRECTED: "{report}, but an admin has corrected it to {status:label}.",
    MessageCode.CONFLICT_CAPTURE: "{report}, but {captured} is recorded as captured.",
    MessageCode.CONFLICT_ADJUSTMENTS: (
        "{report}, but its recorded discount is {discount} and its recorded surcharge is {surcharge}."
    ),
    MessageCode.CONFLICT_BELOW_REFUNDS: "{report}, but refunds of {refunded} have already been sent.",
    MessageCode.CONFLICT_CURRENCY: "{report}, but the payment is in {currency}.",
    MessageCode.CONFLICT_REFUND_NOT_SENT: "{report}, but it identifies no refund that was sent.",
    MessageCode.CONFLICT_REFUND_AMOUNT: "{report}, but its recorded amount is {recorded}.",
    MessageCode.CONFLICT_ID_REUSED: (
        "The {subject} {id} was already reported on order {order_id}. Verify that it covers both orders."
    ),
    MessageCode.CAPTURE_ONLY_AUTHORIZED: (
        "The payment was reported as successful, but it is only authorized, and the funds are released "
        "unless it is captured. If this stays open, capture it at the gateway, or void it there and "
        "correct the payment."
    ),
    # Reconciliation
    MessageCode.MISMATCH_NO_CAPTURE: "{report} by {gateway}, but the record has no matching capture.",
    MessageCode.MISMATCH_STATUS: "{report} by {gateway}, but the record has it as {status:label}.",
    MessageCode.MISMATCH_RECORD: "{report} by {gateway}, but the record has {recorded} as {status:label}.",
    MessageCode.MISMATCH_REFUND_NOT_LISTED: (
        "{amount} was imported as refunded, but {gateway} does not list it."
    ),
    MessageCode.MISMATCH_IMPORT_CORRECTED: (
        "The imported row lacked a {type} of {amount} that {gateway} lists. It is now recorded."
    ),
    MessageCode.MISMATCH_IMPORT_UNVERIFIABLE: (
        "The lists of {gateway} do not confirm the imported payment {id}, which has no gateway order id."
    ),
    MessageCode.MISMATCH_NOT_LISTED: (
        "The record has {captured} as captured by {payment_id}, a payment that {gateway} does not list."
    ),
    MessageCode.MISMATCH_UNREADABLE: (
        "{gateway} lists an entry for this payment that could not be applied. {reason}"
    ),
    # Settlements
    MessageCode.SETTLEMENT_SUM_DIFFERS: (
        "Payout {payout_id} of {gateway} is {net}, but its lines add up to {lines}."
    ),
    MessageCode.SETTLEMENT_LINE_DIFFERS: (
        "With payout {payout_id}, {gateway} has settled {settled} for {type:label} {gateway_id}, "
        "but {recorded} is recorded."
    ),
    MessageCode.SETTLEMENT_MISSING: (
        "Payment {gateway_id} captured {captured} on {date}, but {gateway} has settled {settled} for it."
    ),
    MessageCode.BANK_CREDIT_MISSING: (
        "Payout {payout_id} of {gateway} is {net}, due on {date}, but the bank shows {shown}. "
        "If the statement has the credit, import it again."
    ),
    MessageCode.BANK_DIFFERS: "Payout {payout_id} of {gateway} is {net}, but the bank shows {shown}.",
    MessageCode.BANK_KEPT_FAILED_PAYOUT: (
        "Payout {payout_id} of {gateway}, for {net}, has failed, but the bank still shows {shown}."
    ),
    # Gateway calls
    MessageCode.GATEWAY_READ_ONLY: (
        "Paystate cannot create payments through {gateway}: create the payment there, and attach it."
    ),
    MessageCode.GATEWAY_UNSUPPORTED: "Paystate cannot {action} through {gateway}.",
    MessageCode.GATEWAY_RETRY_SAFE: "{reason} It is safe to try again.",
    MessageCode.GATEWAY_POLL_PENDING: "{gateway} has not responded yet. Paystate keeps polling.",
    MessageCode.GATEWAY_FAILED_REFUND: "The gateway failed the refund.",
    MessageCode.OPERATION_SUPERSEDED: (
        "The gateway reports that the payment is {status}, so the {operation} was not made."
    ),
    MessageCode.OPERATION_REJECTED: "The {operation} was not made. {reason}",
    MessageCode.OPERATIONS_FAILING: (
        "A capture, void or refund is pending, and Paystate keeps retrying. {reason}"
    ),
    MessageCode.POLL_REJECTED: "The payment cannot be checked. {reason}",
    MessageCode.CLOSE_REJECTED: "The gateway order could not be closed, and may still be paid. {reason}",
    MessageCode.REFUND_STUCK: (
        "The outcome of a refund of {amount} is unknown. {reason} Do not refund it manually. Once the "
        "gateway confirms that it will not be paid out, resolve this anomaly, and Paystate sends it again."
    ),
    # Webhooks
    MessageCode.WEBHOOK_FAILED: "A webhook from {gateway} could not be applied. It will be retried.",
    MessageCode.WEBHOOK_MODE_MISMATCH: (
        "A {webhook_mode}-mode webhook reached {gateway}, a {account_mode} account, and was not applied."
    ),
    # Erasure
    MessageCode.ERASURE_REASON_HAS_PERSONAL_DATA: (
        "reason is stored permanently, so it must not contain the customer's name, "
        "email address or phone number."
    ),
    MessageCode.ERASURE_NO_MATCH: (
        "Nothing is stored under this {field:field}. It may be mistyped, or already erased."
    ),
    MessageCode.ERASURE_OWNER_AMBIGUOUS: "{owners} each have a customer with this id. Specify the owner.",
    MessageCode.ERASURE_PHONE_AMBIGUOUS: (
        "phone matches several different numbers. Give it in full, with + and its country code."
    ),
}
