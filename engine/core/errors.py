"""Errors that services raise to their callers, and safe logging of unexpected ones."""

from traceback import walk_tb

from paystate.domain.core.enums import ErrorCode
from paystate.domain.core.results import Refusal
from paystate.domain.messages.models import Message


class RefusedError(Exception):
    """A command was refused and nothing was stored. Mutations return it as a user error."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.message)
        self.refusal = refusal

    @classmethod
    def from_text(cls, field: str, text: str, code: ErrorCode = ErrorCode.INVALID_INPUT) -> RefusedError:
        return cls(Refusal(code, Message.from_text(text), field))


class ForbiddenError(Exception):
    """The principal may not act on this subject. The message is safe to return to the caller."""


def get_error_log_fields(error: BaseException) -> dict[str, object]:
    """Return the class and stack frames of `error`. Its message may quote secrets, so it is omitted."""
    frames = [
        f"{frame.f_code.co_filename}:{line_number} in {frame.f_code.co_qualname}"
        for frame, line_number in walk_tb(error.__traceback__)
    ]
    return {"cause": type(error).__name__, "frames": frames}
