"""Exponential backoff."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import count

_MAX_EXPONENT = 64  # Prevents a float overflow during a long outage.


def get_backoff_delay(retry_count: int, initial: float, maximum: float) -> float:
    """Return `initial` doubled `retry_count` times, capped at `maximum`."""
    return min(initial * 2.0 ** min(retry_count, _MAX_EXPONENT), maximum)


def generate_backoff_delays(initial: float, maximum: float) -> Iterator[float]:
    """Yield the delay before each successive retry, indefinitely."""
    return (get_backoff_delay(retry_count, initial, maximum) for retry_count in count())


def get_elapsed_backoff(elapsed: timedelta, minimum: timedelta, maximum: timedelta) -> timedelta:
    """Return the time `elapsed` since the first failure, clamped. This doubles delays without a counter."""
    return min(max(elapsed, minimum), maximum)
