"""Parses payouts and their lines one by one, so that a malformed entry does not hide the others."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable

import structlog

from paystate.domain.settlements.reports import SettlementLineReport, SettlementReport
from paystate.gateways.base import MalformedResponseError
from paystate.gateways.list_entries import convert_parse_errors

log = structlog.get_logger()


async def parse_settlements[T](
    display_name: str, items: AsyncIterable[T], parse: Callable[[T], Iterable[SettlementReport]]
) -> AsyncIterator[SettlementReport]:
    """Yield the payouts of all readable `items`, then raise MalformedResponseError if one was unreadable."""
    first_error = None
    async for item in items:
        try:
            with convert_parse_errors(display_name):
                reports = list(parse(item))
        except MalformedResponseError as error:
            first_error = first_error or error
            continue
        for report in reports:
            yield report
    if first_error:
        raise first_error


def parse_lines[T](
    gateway_settlement_id: str, items: Iterable[T], parse: Callable[[T], SettlementLineReport]
) -> list[SettlementLineReport]:
    """Return the readable lines of `items`. An omitted line shows as its payout's difference."""
    lines = []
    for item in items:
        try:
            lines.append(parse(item))
        except ValueError as error:
            log.warning("settlement_line_unreadable", subject=gateway_settlement_id, cause=f"{error!s:.300}")
    return lines
