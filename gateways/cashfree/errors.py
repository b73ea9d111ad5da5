"""Parses and classifies Cashfree's error responses."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from paystate.gateways.base import GatewayError, RejectedError
from paystate.gateways.parsing import decode_json


class _ErrorResponse(Struct):
    message: str | None = None
    code: Any = None


_DECODER = Decoder(_ErrorResponse)


def parse_error(body: bytes) -> str | None:
    """Return the error's message with its code, which names the field that failed validation."""
    error = decode_json(_DECODER, body)
    return f"{error.message:.300} ({error.code!s:.100})" if error.message and error.code else error.message


def classify_error(status: int, body: bytes) -> type[GatewayError] | None:
    """Classify the one HTTP 409 that is final: the order is unpaid, fully refunded or too old to refund."""
    is_final = status == 409 and decode_json(_DECODER, body).code == "refund_not_allowed"
    return RejectedError if is_final else None
