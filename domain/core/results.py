"""Results of commands and reports. A refusal is a value, so that its anomaly is committed too."""

from msgspec import Struct

from paystate.domain.core.enums import ErrorCode, Outcome
from paystate.domain.core.money import MAX_AMOUNT
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message

_OUTCOMES_BY_SEVERITY = (Outcome.REFUSED, Outcome.PARKED, Outcome.APPLIED, Outcome.STALE, Outcome.DUPLICATE)


class Refusal(Struct, frozen=True, gc=False):
    """The reason for refusing a command. `field` is the snake_case name of the input at fault."""

    code: ErrorCode
    message: Message
    field: str | None = None


class CommandResult(Struct, frozen=True, gc=False):
    """The outcome of a command or a report, and the id of the record that it concerns."""

    outcome: Outcome
    subject_id: str | None = None
    refusal: Refusal | None = None


def applied(subject_id: str) -> CommandResult:
    return CommandResult(Outcome.APPLIED, subject_id)


def duplicate(subject_id: str | None) -> CommandResult:
    return CommandResult(Outcome.DUPLICATE, subject_id)


def refused(
    code: ErrorCode, message: Message, field: str | None = None, subject_id: str | None = None
) -> CommandResult:
    return CommandResult(Outcome.REFUSED, subject_id, Refusal(code, message, field))


def validate_amount(amount: int, minimum: int = 1) -> CommandResult | None:
    """Return a refusal if `amount` is not between `minimum` and MAX_AMOUNT."""
    if minimum <= amount <= MAX_AMOUNT:
        return None
    message = Message(
        MessageCode.AMOUNT_OUT_OF_RANGE, {"value": amount, "minimum": minimum, "maximum": MAX_AMOUNT}
    )
    return refused(ErrorCode.INVALID_INPUT, message, "amount")


def select_most_severe(results: list[CommandResult]) -> CommandResult:
    """Return the result that represents a batch of reports."""
    return min(
        results, key=lambda result: _OUTCOMES_BY_SEVERITY.index(result.outcome), default=duplicate(None)
    )
