"""Parses and formats Cashfree's timestamps, which are in India Standard Time."""

from contextlib import suppress
from datetime import MAXYEAR, UTC, datetime

from paystate.gateways.parsing import IST


def parse_timestamp(*values: object) -> datetime | None:
    """Return the first of `values` that is an ISO 8601 timestamp (IST by default), or None.

    An invalid value is skipped, so that the payment still counts. The year 9999 is Cashfree's null.
    """
    for value in values:
        if isinstance(value, str):
            with suppress(ValueError, OverflowError):
                timestamp = datetime.fromisoformat(value)
                if timestamp.year < MAXYEAR:
                    return timestamp.replace(tzinfo=timestamp.tzinfo or IST).astimezone(UTC)
    return None


def format_timestamp(timestamp: datetime) -> str:
    return timestamp.astimezone(IST).isoformat(timespec="seconds")
