"""Parses list entries one by one, so that a malformed entry does not abort the listing."""

from collections.abc import Awaitable, Iterator
from contextlib import contextmanager

from paystate.domain.reports.models import Report
from paystate.gateways.base import MalformedResponseError, RejectedError, UnreadableEntry
from paystate.gateways.parsing import sanitize_text


@contextmanager
def convert_parse_errors(display_name: str) -> Iterator[None]:
    """Convert a ValueError raised in the block to MalformedResponseError."""
    try:
        yield
    except ValueError as error:
        raise MalformedResponseError(
            sanitize_text(f"{display_name} returned a malformed response. {error}") or ""
        ) from None


async def parse_entry(
    display_name: str, reports: Awaitable[list[Report]], order_id: object, payment_id: object
) -> list[Report] | UnreadableEntry:
    """Await `reports`, or return an UnreadableEntry if the entry is malformed or rejected.

    `order_id` and `payment_id` are the entry's unvalidated field values.
    """
    try:
        with convert_parse_errors(display_name):
            return await reports
    except (MalformedResponseError, RejectedError) as error:
        return UnreadableEntry(_extract_id(order_id), _extract_id(payment_id), str(error))


def get_field(item: object, name: str) -> object:
    return item.get(name) if isinstance(item, dict) else None


def _extract_id(value: object) -> str | None:
    """Return the id from an id string or an expanded object."""
    value = get_field(value, "id") or value
    return sanitize_text(value) if isinstance(value, str) else None
