"""Formats timestamps in the user's time zone."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from babel.dates import format_timedelta

from paystate.domain.core.time_zones import parse_time_zone


def parse_time_zone_or_utc(name: str) -> ZoneInfo:
    try:
        return parse_time_zone(name)
    except ValueError:
        return ZoneInfo("UTC")


@dataclass(frozen=True)
class TimeFormatter:
    """Formats the API's ISO 8601 timestamps in `time_zone`, relative to `now`."""

    time_zone: ZoneInfo
    now: datetime

    @property
    def today(self) -> date:
        return self.now.astimezone(self.time_zone).date()

    def format_short(self, timestamp: str) -> str:
        """Return "9:42" for today, and "3 Jan, 9:42" for another day."""
        local_time = self._parse_local(timestamp)
        if local_time.date() == self.today:
            return f"{local_time:%-H:%M}"
        year = "" if local_time.year == self.today.year else f" {local_time:%Y}"
        return f"{local_time:%-d %b}{year}, {local_time:%-H:%M}"

    def format_with_preposition(self, timestamp: str) -> str:
        """Return "at 9:42" for today, and "on 3 Jan, 9:42" for another day."""
        text = self.format_short(timestamp)
        return f"on {text}" if "," in text else f"at {text}"

    def format_full(self, timestamp: str) -> str:
        return f"{self._parse_local(timestamp):%a %-d %b %Y, %H:%M:%S %Z}"

    def format_interval(self, timestamp: str) -> str:
        """Return the absolute interval between `timestamp` and now, such as "3 hours"."""
        interval = max(abs(self._parse_local(timestamp) - self.now), timedelta(seconds=1))
        return format_timedelta(interval, threshold=1.5, locale="en")

    def is_past(self, timestamp: str) -> bool:
        return self._parse_local(timestamp) <= self.now

    def _parse_local(self, timestamp: str) -> datetime:
        try:
            return datetime.fromisoformat(timestamp).astimezone(self.time_zone)
        except OverflowError:  # Near `datetime.min` and `datetime.max`, the conversion can overflow.
            return datetime.fromisoformat(timestamp)
