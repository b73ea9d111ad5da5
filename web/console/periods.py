"""The period that a page covers: whole days in a time zone, selected by a preset or by dates."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from starlette.responses import Response

from paystate.domain.core.time_zones import get_day_start, parse_time_zone
from paystate.resolvers.core.validation import MAX_TIMESTAMP, MIN_TIMESTAMP
from paystate.schema.core.errors import ApiError
from paystate.web.console.request_context import RequestContext, catch_invalid_input
from paystate.web.time_formatter import TimeFormatter

PRESETS = {
    "this-month": (1, 0),
    "last-month": (1, 1),
    "last-quarter": (3, 1),
    "this-year": (12, 0),
    "last-year": (12, 1),
}
"""Each preset's length in months, and how many such periods ago it is. The first is the default."""


@dataclass(frozen=True)
class ReportPeriod:
    """The days from `first_day` to `last_day`, inclusive."""

    first_day: date
    last_day: date
    time_zone: ZoneInfo
    preset: str | None = None

    @property
    def start(self) -> datetime:
        return get_day_start(self.first_day, self.time_zone)

    @property
    def end(self) -> datetime:
        return get_day_start(self.last_day + timedelta(1), self.time_zone)

    @property
    def day_count(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def label(self) -> str:
        return " to ".join(dict.fromkeys(map(format_date, (self.first_day, self.last_day))))

    @property
    def variables(self) -> dict[str, str]:
        """The GraphQL variables `from` and `before`."""
        return {"from": self.start.isoformat(), "before": self.end.isoformat()}

    @property
    def query_params(self) -> dict[str, str]:
        """The query parameters that select these dates, whichever day they are used on."""
        return {"from": str(self.first_day), "to": str(self.last_day), "zone": self.time_zone.key}

    def get_closed_status(self, closed_before: str | None) -> str:
        """Return CLOSED, PARTLY_CLOSED or NOT_CLOSED, given the API's `closedBefore`."""
        if closed_before is None or datetime.fromisoformat(closed_before) <= self.start:
            return "NOT_CLOSED"
        return "CLOSED" if datetime.fromisoformat(closed_before) >= self.end else "PARTLY_CLOSED"


def format_date(day: date) -> str:
    return f"{day:%-d %b %Y}"


@cache
def _list_time_zone_names() -> list[str]:
    return sorted(available_timezones() - {"localtime"})


def build_preset_period(preset: str, today: date, time_zone: ZoneInfo) -> ReportPeriod:
    """Return the calendar period named `preset`. A current period ends `today`."""
    month_count, periods_ago = PRESETS[preset]
    first_month = ((today.year * 12 + today.month - 1) // month_count - periods_ago) * month_count
    first_day, end_day = (
        date(month // 12, month % 12 + 1, 1) for month in (first_month, first_month + month_count)
    )
    return ReportPeriod(first_day, min(end_day - timedelta(1), today), time_zone, preset)


async def render_period_page(
    context: RequestContext,
    template: str,
    load_values: Callable[[RequestContext, ReportPeriod], Awaitable[dict[str, Any]]],
) -> Response:
    """Render a page that has the period form, with the result of `load_values` or the form's error."""
    values: dict[str, Any] = {"period": None}
    with catch_invalid_input() as error_messages:
        period = parse_period(context)
        # Read first: figures that are read after a close are final, but earlier ones may not be.
        closed_before = (await context.execute_graphql("{ closedBefore }"))["closedBefore"]
        values = await load_values(context, period) | {"period": period, "closed_before": closed_before}
    return await context.render_live_page(
        f"finance/{template}",
        400 if error_messages else 200,
        error=" ".join(error_messages),
        presets=PRESETS,
        time_zone_names=_list_time_zone_names(),
        **values,
    )


def parse_period(context: RequestContext) -> ReportPeriod:
    """Parse the query parameters `zone`, and `from` and `to` or `period`.

    The page's times are then formatted in that zone.
    """
    if zone_name := context.get_query_param("zone"):
        try:
            context.time_formatter = TimeFormatter(parse_time_zone(zone_name), context.time_formatter.now)
        except ValueError as error:
            raise ApiError("INVALID_INPUT", str(error)) from None
    time_zone, today = context.time_formatter.time_zone, context.time_formatter.today
    first_day, last_day = parse_date_range(context)
    if first_day:
        return ReportPeriod(first_day, last_day or max(first_day, today), time_zone)
    if last_day:
        return ReportPeriod(last_day.replace(day=1), last_day, time_zone)
    preset = context.get_query_param("period") or next(iter(PRESETS))
    if preset not in PRESETS:
        raise ApiError("INVALID_INPUT", f"The period {preset[:40]!r} is not one of {', '.join(PRESETS)}.")
    return build_preset_period(preset, today, time_zone)


def parse_date_range(context: RequestContext) -> tuple[date | None, date | None]:
    """Parse the optional query parameters `from` and `to`."""
    first_day, last_day = _parse_date(context, "from"), _parse_date(context, "to")
    if first_day and last_day and first_day > last_day:
        raise ApiError("INVALID_INPUT", f"The start date {first_day} is after the end date {last_day}.")
    return first_day, last_day


def build_created_filter(context: RequestContext) -> dict[str, str]:
    """Return the filter fields `createdFrom` and `createdBefore`, from the parameters `from` and `to`."""
    first_day, last_day = parse_date_range(context)
    bounds = {"createdFrom": first_day, "createdBefore": last_day and last_day + timedelta(1)}
    time_zone = context.time_formatter.time_zone
    return {name: get_day_start(day, time_zone).isoformat() for name, day in bounds.items() if day}


def _parse_date(context: RequestContext, param_name: str) -> date | None:
    if not (text := context.get_query_param(param_name)):
        return None
    subject = f'The "{param_name}" date {text[:40]!r}'
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise ApiError("INVALID_INPUT", f"{subject} is invalid. Use the format 2026-03-31.") from None
    if not MIN_TIMESTAMP.year <= day.year < MAX_TIMESTAMP.year:
        years = f"{MIN_TIMESTAMP.year} to {MAX_TIMESTAMP.year - 1}"
        raise ApiError("INVALID_INPUT", f"{subject} must be in the years {years}.")
    return day
