"""Generates unguessable ids that sort by creation time."""

import secrets
from datetime import datetime

from paystate.engine.core.clock import get_real_time

_last_microsecond = 0


def generate_event_token() -> int:
    """Return a random number of 15 digits."""
    return 10**14 + secrets.randbelow(9 * 10**14)


def generate_id(prefix: str) -> str:
    """Return `prefix`, "_", a 14-digit hex timestamp (unique per process) and 18 random hex digits."""
    global _last_microsecond  # noqa: PLW0603
    _last_microsecond = max(round(get_real_time().timestamp() * 1_000_000), _last_microsecond + 1)
    return _format_id(prefix, _last_microsecond)


def generate_dated_id(prefix: str, created_at: datetime) -> str:
    """Return an id that sorts among those that were generated at `created_at`."""
    return _format_id(prefix, round(created_at.timestamp() * 1_000_000))


def _format_id(prefix: str, microsecond: int) -> str:
    return f"{prefix}_{microsecond:014x}{secrets.token_hex(9)}"
