"""Periods, and their decomposition into the buckets of the rollups."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

ROLLUP_WIDTHS_MINUTES = (15, 120, 1_440, 11_520, 92_160)
"""Each width divides the next. Every current UTC offset is a multiple of the first."""
_ORIGIN = datetime.min.replace(tzinfo=UTC)


class Period(NamedTuple):
    """A time range that includes `start` and excludes `end`."""

    start: datetime
    end: datetime


ALL_TIME = Period(_ORIGIN, datetime.max.replace(tzinfo=UTC))


class Segment(NamedTuple):
    """Consecutive buckets of one width. With the width 0, a range that no bucket covers."""

    width_minutes: int
    start: datetime
    end: datetime


def split_into_segments(period: Period) -> Iterator[Segment]:
    """Yield disjoint segments that cover `period` exactly, with the widest buckets that fit."""
    start, end = period.start - _ORIGIN, period.end - _ORIGIN
    width_minutes = 0
    for next_minutes in ROLLUP_WIDTHS_MINUTES:
        width = timedelta(minutes=next_minutes)
        inner_start, inner_end = start + -start % width, end - end % width
        if inner_start >= inner_end:
            break
        yield from _build_segment(width_minutes, start, inner_start)
        yield from _build_segment(width_minutes, inner_end, end)
        width_minutes, start, end = next_minutes, inner_start, inner_end
    yield from _build_segment(width_minutes, start, end)


def _build_segment(width_minutes: int, start: timedelta, end: timedelta) -> Iterator[Segment]:
    if start < end:
        yield Segment(width_minutes, _ORIGIN + start, _ORIGIN + end)


class PeriodClose(NamedTuple):
    before: datetime
    reason: str
    closed_by: str
    created_at: datetime
