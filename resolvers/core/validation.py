"""Normalizes and validates GraphQL input values."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
import strawberry

from paystate.domain.core.money import EXPONENTS
from paystate.domain.core.results import validate_amount
from paystate.domain.events import parse_event_patterns
from paystate.domain.search import SearchQuery, parse_search_query
from paystate.engine.core.errors import RefusedError

MAX_NAME_LENGTH = 255
"""The limit for references, keys, ids, email addresses and other single-line values."""
MAX_REASON_LENGTH = 1_000
MAX_URL_LENGTH = 2_048
MAX_METADATA_BYTES = 65_536
MIN_TIMESTAMP = datetime(1970, 1, 1, tzinfo=UTC)
MAX_TIMESTAMP = datetime(9000, 1, 1, tzinfo=UTC)

Id = Annotated[strawberry.ID, strawberry.argument(description="The Paystate id.")]

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_INVALID_URL_CHARACTER = re.compile(r"[\s\\\x00-\x1f\x7f-\x9f]")


class InvalidInputError(Exception):
    """A malformed argument. Mutations return it as a user error, and queries as a top-level error."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def normalize_id(text: str) -> str:
    """Normalize a Paystate id. All of them are lowercase."""
    return text.strip()[:MAX_NAME_LENGTH].lower()


def parse_optional_text(field: str, text: str | None) -> str | None:
    """Parse a single-line value. Return None if it is blank."""
    value = _strip_text(field, text, MAX_NAME_LENGTH)
    if value and _CONTROL_CHARACTER.search(value):
        raise InvalidInputError(field, f"{field} cannot contain a line break or another control character.")
    return value


def parse_required_text(field: str, text: str) -> str:
    return _require_value(field, parse_optional_text(field, text))


def parse_optional_reason(text: str | None) -> str | None:
    return _strip_text("reason", text, MAX_REASON_LENGTH)


def parse_required_reason(text: str | None) -> str:
    return _require_value("reason", parse_optional_reason(text))


def parse_amount(amount: int, min_amount: int = 1) -> int:
    if (result := validate_amount(amount, min_amount)) and result.refusal:
        raise RefusedError(result.refusal)
    return amount


def parse_currency(text: str) -> str:
    code = text.strip().upper()
    if code not in EXPONENTS:
        message = "currency must be the ISO 4217 code of a currency, such as INR or USD."
        raise InvalidInputError("currency", message)
    return code


def parse_gateway_name(text: str) -> str:
    return text.strip().lower()


def parse_timestamp(field: str, timestamp: datetime | None) -> datetime | None:
    if timestamp and not MIN_TIMESTAMP <= timestamp < MAX_TIMESTAMP:
        years = f"{MIN_TIMESTAMP.year} to {MAX_TIMESTAMP.year - 1}"
        raise InvalidInputError(field, f"{field} must be in the years {years}, not {timestamp.isoformat()}.")
    return timestamp


def validate_period(start_field: str, start: datetime | None, end_field: str, end: datetime | None) -> None:
    parse_timestamp(start_field, start)
    parse_timestamp(end_field, end)
    if start and end and start > end:
        raise InvalidInputError(
            start_field, f"The range is reversed: `{start_field}` is after `{end_field}`."
        )


def parse_web_url(field: str, text: str | None) -> str | None:
    """Parse a redirect target, rejecting anything that a browser could read as a non-HTTP scheme."""
    value = _strip_text(field, text, MAX_URL_LENGTH)
    if value is None:
        return None
    try:
        url = urlsplit(value)
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or _INVALID_URL_CHARACTER.search(value):
        raise InvalidInputError(field, f"{field} must be an http or https URL without whitespace.")
    return url.scheme + value[len(url.scheme) :]


def parse_metadata(value: Any) -> Any:
    if value is not None and (size := len(msgspec.json.encode(value))) > MAX_METADATA_BYTES:
        message = f"metadata must be at most {MAX_METADATA_BYTES:,} bytes of JSON, not {size:,}."
        raise InvalidInputError("metadata", message)
    return value


def parse_search(search: str | None) -> SearchQuery | None:
    text = parse_optional_text("search", search and " ".join(search.split()))
    return parse_search_query(text) if text else None


def parse_event_types(field: str, patterns: list[str]) -> list[str]:
    try:
        return parse_event_patterns(patterns)
    except ValueError as error:
        raise InvalidInputError(field, str(error)) from None


def _strip_text(field: str, text: str | None, max_length: int) -> str | None:
    value = text and text.strip()
    if value and len(value) > max_length:
        message = f"{field} must be at most {max_length:,} characters long, not {len(value):,}."
        raise InvalidInputError(field, message)
    return value or None


def _require_value(field: str, value: str | None) -> str:
    if value is None:
        raise InvalidInputError(field, f"{field} cannot be blank.")
    return value
