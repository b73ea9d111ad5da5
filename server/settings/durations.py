"""Parses durations such as `90s`, `1h 30m`, `1.5 hours` and `14 Days`."""

import re
from datetime import timedelta
from itertools import pairwise

from pytimeparse.timeparse import timeparse

MIN_DURATION = timedelta(seconds=1)
MAX_DURATION = timedelta(days=3650)

_ALIASES = {"hourly": "1h", "daily": "1d", "weekly": "1w"}


def parse_duration(text: str) -> timedelta:
    """Parse one duration. A ValueError's message is written to follow the parameter's name."""
    seconds = _parse_seconds(text)
    if seconds is None:
        raise ValueError(
            "must be a number with a unit (w, d, h, m or s, largest first), such as 90s, 1h 30m or 14 days"
        )
    if not MIN_DURATION.total_seconds() <= seconds <= MAX_DURATION.total_seconds():
        raise ValueError("must be between 1 second and 10 years")
    return timedelta(seconds=seconds)


def parse_durations(text: str) -> tuple[timedelta, ...]:
    """Parse a comma-separated list of durations.

    Spaces may replace the commas, unless two adjacent items also form one duration, as `1h 30m` does.
    """
    items = [item for item in re.split("[,;]", re.sub(r"""[][()"']""", " ", text)) if item.strip()]
    if len(items) <= 1:
        items = re.split(r"(?<=[a-zA-Z])\s+(?=[\d.])", "".join(items).strip())
        for first, second in pairwise(items):
            if _parse_seconds(f"{first} {second}") is not None:
                raise ValueError(
                    f"is ambiguous: '{first} {second}' can be one interval or two. "
                    "Separate intervals with commas, or write one interval without a space, as in 1h30m"
                )
    return tuple(map(parse_duration, items))


def _parse_seconds(text: str) -> float | None:
    # pytimeparse also accepts `1:30`, which has no unit, and `1h/30m`, which looks like a list.
    if ":" in text or "/" in text:
        return None
    normalized = " ".join(word for word in text.lower().split() if word != "and")
    return timeparse(_ALIASES.get(normalized, normalized))
