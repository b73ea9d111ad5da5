"""The Amount, DateTime and JSON scalars."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NewType

import strawberry
from graphql import GraphQLError
from strawberry.scalars import JSON
from strawberry.types.scalar import ScalarDefinition

from paystate.domain.core.money import MAX_AMOUNT

__all__ = ["JSON", "SCALARS", "Amount"]

Amount = NewType("Amount", int)

_MAX_DATETIME_LENGTH = 64
_EXAMPLE = "such as 2026-01-31T18:30:00+05:30 or 2026-01-31T13:00:00Z"
_NAMED_UTC = re.compile(r" ?(UTC|GMT)$")
_SPACE_OR_NAME_BEFORE_OFFSET = re.compile(r" ?(UTC|GMT)?(?=[+-][\d:]+$|Z$)")


def parse_amount(value: object) -> int:
    """Parse an Amount. Negative values pass, so that the mutation can reject them with a user error."""
    if type(value) is float and value.is_integer():
        value = int(value)
    if type(value) is not int:
        raise GraphQLError("Amount must be an unquoted integer in minor units, such as 1050 for 10.50.")
    if abs(value) > MAX_AMOUNT:
        raise GraphQLError(f"Amount must not exceed {MAX_AMOUNT}.")
    return value


def parse_datetime(value: object) -> datetime:
    """Parse an ISO 8601 or RFC 5322 timestamp that has a UTC offset, and convert it to UTC."""
    text = " ".join(value.upper().split()) if isinstance(value, str) else ""
    try:
        timestamp = _parse_timestamp(text)
        if timestamp.tzinfo is None:
            raise GraphQLError(f"A DateTime without a UTC offset is ambiguous. Use a value {_EXAMPLE}.")
        return timestamp.astimezone(UTC)
    except ValueError, OverflowError:
        raise GraphQLError(f"DateTime must be an ISO 8601 date, time and offset, {_EXAMPLE}.") from None


def _parse_timestamp(text: str) -> datetime:
    if len(text) > _MAX_DATETIME_LENGTH:
        raise ValueError
    text = _NAMED_UTC.sub(" +0000", text)
    if text[:4].isdigit():
        return datetime.fromisoformat(_SPACE_OR_NAME_BEFORE_OFFSET.sub("", text).replace("/", "-"))
    # Only a numeric offset is trusted: the parser reads an abbreviation such as CST as a US time zone.
    timestamp = parsedate_to_datetime(text)
    return timestamp if text[-5:-4] in ("+", "-") else timestamp.replace(tzinfo=None)


def _identity(value: object) -> object:
    return value


SCALARS: dict[object, ScalarDefinition] = {
    Amount: strawberry.scalar(
        name="Amount",
        description="An integer in the currency's ISO 4217 minor unit (paise, cents), up to 2^53-1.",
        serialize=int,
        parse_value=parse_amount,
    ),
    datetime: strawberry.scalar(
        name="DateTime",
        description="An ISO 8601 date and time with a UTC offset. Responses use UTC.",
        serialize=lambda timestamp: timestamp.astimezone(UTC).isoformat(),
        parse_value=parse_datetime,
    ),
    JSON: strawberry.scalar(
        name="JSON", description="Any JSON value.", serialize=_identity, parse_value=_identity
    ),
}
