"""The base payload type, and field descriptions that several mutations share."""

import strawberry

from paystate.schema.core.enums import ErrorCode, Outcome
from paystate.schema.core.fields import described

AMOUNT_DUE = "The amount that remains to be paid after part payments. 0 once the order is paid or canceled."
CLIENT_PARAMS = "Parameters for the gateway's browser SDK to collect the payment."
EVENT_ID = "The reporter's unique ID for this report. Resending the same report is idempotent."
EXPECTED_VERSION = "If set, the mutation fails with VERSION_CONFLICT unless the order has this version."
IDEMPOTENCY_KEY = "Repeating a request with the same key and input returns DUPLICATE and has no effect."
OCCURRED_AT = (
    "When the change occurred. It dates the ledger entries, and orders two reports whose statuses do not "
    "imply a sequence. A future time counts as now."
)
REASON = "The reason, recorded in the order's event history. Required for support keys."
USER_ERRORS = "The errors that caused the mutation to be refused. Empty on success."


@strawberry.type(description="An error that caused a mutation to be refused.")
class UserError:
    code: ErrorCode = described("The machine-readable error code.")
    message: str = described("The human-readable error message.")
    field: str | None = described("The path of the invalid input field, such as amount or customer.email.")


@strawberry.type
class Payload:
    """Base class of mutation results. A refusal still includes the object, if the caller may read it."""

    outcome: Outcome = described("The result of processing the request.")
    user_errors: list[UserError] = described(USER_ERRORS)
