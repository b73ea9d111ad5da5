"""The API's overrides of the domain's neutral messages: those that name mutations and input fields."""

from strawberry.utils.str_converters import to_camel_case

from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import MessageTemplates

API_TEMPLATES = MessageTemplates(
    overrides={
        MessageCode.DEADLINES_OUT_OF_ORDER: "holdUntil is after expiresAt: {hold_until} > {expires_at}.",
        MessageCode.REFUND_OWED_EXTERNAL: (
            "A refund of {amount} is owed. The payment was collected outside Paystate: "
            "refund it there, then call refundReport."
        ),
        MessageCode.REFUND_OWED_UNVERIFIED: (
            "A refund of {amount} is owed. No gateway has confirmed the capture that pays the order: "
            "verify it, then call refundSend."
        ),
    },
    format_field=to_camel_case,
)
