"""Lays out charts. X coordinates are percentages, so that text is not scaled on small screens."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count

from babel.numbers import format_compact_decimal

TOP_Y, BOTTOM_Y = 8, 138


@dataclass
class Point:
    label: str
    value_label: str
    x: float
    y: float | None
    """None if the point has no value."""


@dataclass
class Chart:
    title: str
    note: str
    total_label: str
    points: list[Point]
    ticks: list[tuple[float, str]]
    """The y coordinate and label of each grid line."""
    zero_y: float
    is_percentage: bool
    bottom_y: int = BOTTOM_Y


def build_chart(
    title: str,
    note: str,
    labels: Sequence[str],
    values: Sequence[int | None],
    total: int | None,
    format_value: Callable[[int], str],
    *,
    is_percentage: bool = False,
    exponent: int = 0,
) -> Chart:
    """Lay out one value per label. `exponent` is the number of implied decimal places in `values`."""
    unit, nonzero_values = "%" if is_percentage else "", list(filter(None, values))
    axis_max = 100 if is_percentage else _calculate_axis_max(max(map(abs, nonzero_values), default=0))
    axis_min = -axis_max if min(nonzero_values, default=0) < 0 else 0

    def calculate_y(value: int) -> float:
        return round(BOTTOM_Y - (BOTTOM_Y - TOP_Y) * (value - axis_min) / (axis_max - axis_min), 1)

    points = []
    for index, (label, value) in enumerate(zip(labels, values, strict=True)):
        x = round((index + 0.5) * 100 / len(labels), 2)
        y = None if value is None else calculate_y(value)
        points.append(Point(label, "none" if value is None else format_value(value), x, y))
    ticks = [
        (calculate_y(value), _format_tick(value, exponent) + unit)
        for value in (axis_max, (axis_max + axis_min) // 2, axis_min)
    ]
    total_label = "None yet" if total is None else format_value(total)
    return Chart(title, note, total_label, points, ticks, calculate_y(0), is_percentage)


def _format_tick(value: int, exponent: int) -> str:
    return format_compact_decimal(Decimal(value).scaleb(-exponent), locale="en", fraction_digits=3)


def _calculate_axis_max(max_value: int) -> int:
    """Round `max_value` up to one even significant digit, so that the middle tick is an integer."""
    candidates: Iterator[int] = (factor * 10**power for power in count() for factor in (2, 4, 6, 8, 10))
    return next(candidate for candidate in candidates if candidate >= max_value)
