"""The console's templates for errors and anomalies, written for support staff instead of API clients."""

from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import MessageTemplates
from paystate.web.money import format_money

REASON_REQUIRED_MESSAGE = "Enter a reason. It is recorded in the history under your name."
VERSION_CONFLICT_MESSAGE = (
    "The order changed while this form was open. Nothing was done. Review it and submit again."
)

CONSOLE_TEMPLATES = MessageTemplates(
    overrides={
        MessageCode.VERSION_CONFLICT: VERSION_CONFLICT_MESSAGE,
        MessageCode.IDEMPOTENCY_KEY_REUSED: (
            "This form was already submitted. Close it and check the order's timeline."
        ),
        MessageCode.AMOUNT_EXCEEDS_REFUNDABLE: "Only {refundable} can be refunded, not {amount}.",
        MessageCode.REFUND_REQUIRES_PAYMENT_ID: (
            "The order is paid in {currency}, which is not its currency. Use the attempt's Refund button."
        ),
        MessageCode.PARTS_OVERDUE: (
            "The order is past its deadline with {due} still due. "
            "Accept what was received as full payment, or cancel the order to refund it."
        ),
        MessageCode.REFUND_DETAILS_MISSING: (
            "The gateway reports {reported} as refunded, but refunds of {recorded} are recorded. "
            "Check the gateway's dashboard before you refund more. The order cannot be fulfilled "
            "until the merchant reports the refund, or this anomaly is resolved."
        ),
        MessageCode.REFUND_OWED_EXTERNAL: (
            "A refund of {amount} is owed. The payment was collected outside Paystate: "
            "refund it there, then have the merchant report the refund."
        ),
        MessageCode.REFUND_OWED_UNVERIFIED: (
            "A refund of {amount} is owed. No gateway has confirmed the capture that pays the order: "
            "verify it, then send the refund."
        ),
    },
    format_amount=format_money,
    format_field=lambda name: name.replace("_", " "),
)
