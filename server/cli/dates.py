"""Parses the dates and timestamps of command-line options."""

import re
from contextlib import suppress
from datetime import datetime, tzinfo

_DATE_FORMATS = ("%Y %m %d", "%Y %m", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def parse_date_argument(argument: str, time_zone: tzinfo) -> datetime:
    """Parse a timestamp, or a date as its midnight. Raises ValueError if it is invalid or ambiguous."""
    text = argument.strip()
    with suppress(ValueError):
        timestamp = datetime.fromisoformat(text.upper())
        return _validate_year(timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=time_zone))
    normalized = re.sub(r"[\s,./-]+", " ", text)
    candidates = set()
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            candidates.add(
                _validate_year(datetime.strptime(normalized, date_format).replace(tzinfo=time_zone))
            )
    if len(candidates) == 1:
        return candidates.pop()
    if candidates:
        alternatives = " or ".join(f"{candidate:%Y-%m-%d}" for candidate in sorted(candidates))
        raise ValueError(f"{text!r} may be {alternatives}. Use the format YYYY-MM-DD.")
    raise ValueError(f"{text!r} is not a date. Use a format such as 2027-01-31 or 2027-01-31T18:30.")


def _validate_year(timestamp: datetime) -> datetime:
    if not 1900 <= timestamp.year < 9999:
        raise ValueError(timestamp.year)
    return timestamp
