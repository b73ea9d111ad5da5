"""Calendar days in a time zone."""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones


@cache
def _load_zone_names() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}


def parse_time_zone(text: str) -> ZoneInfo:
    """Return the IANA time zone named by `text`, ignoring case, or raise ValueError.

    Abbreviations such as IST are rejected, because several zones share them.
    """
    name = _load_zone_names().get(text.strip().replace(" ", "_").casefold())
    if name is None:
        raise ValueError(f"{text[:60]!r} is not a time zone. Give a name such as Asia/Kolkata or UTC.")
    return ZoneInfo(name)


def get_day_start(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def list_days(start: datetime, end: datetime, zone: ZoneInfo) -> list[date]:
    first, last = (timestamp.astimezone(zone).date() for timestamp in (start, end))
    return [first + timedelta(days=offset) for offset in range((last - first).days + 1)]
