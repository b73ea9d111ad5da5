from datetime import UTC, datetime, timedelta
from itertools import pairwise
from random import Random

from paystate.domain.periods import ALL_TIME, ROLLUP_WIDTHS_MINUTES, Period, split_into_segments

START = datetime(2026, 1, 1, tzinfo=UTC)


def test_segments_cover_period_exactly_with_few_whole_buckets():
    rng = Random(0)
    for _ in range(2_000):
        start, length = (timedelta(seconds=10 ** rng.uniform(0, 7.5)) for _ in range(2))
        period = Period(START + start, START + start + length)

        segments = sorted(split_into_segments(period), key=lambda segment: segment.start)

        assert (segments[0].start, segments[-1].end) == period
        assert all(first.end == second.start for first, second in pairwise(segments))
        for width_minutes, start, end in segments:
            if width := timedelta(minutes=width_minutes):
                assert (start - ALL_TIME.start) % width == (end - start) % width == timedelta()
                assert (end - start) / width < 24
            else:
                assert end - start < 2 * timedelta(minutes=ROLLUP_WIDTHS_MINUTES[0])


def test_empty_period_has_no_segments():
    assert list(split_into_segments(Period(START, START))) == []
