"""The current time according to the database. The host's wall clock may be wrong, or may jump."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from paystate.db.core.pool import Database, UnavailableError

_SYNCHRONIZE_INTERVAL_SECONDS = 10

_monotonic_offset: float | None = None
"""The database's Unix time minus `time.monotonic()`. A process uses one database, so this is global."""


def get_real_time() -> datetime:
    """Return the database's time, extrapolated with the monotonic clock. The sandbox does not advance it.

    Until the first synchronization, which precedes all work of a server, this is the host's time.
    """
    seconds = time.time() if _monotonic_offset is None else time.monotonic() + _monotonic_offset
    return datetime.fromtimestamp(seconds, UTC)


def record_database_time(database_time: datetime, requested_at: float) -> None:
    """Correct the clock with `database_time`, from a statement sent at the monotonic time `requested_at`."""
    global _monotonic_offset  # noqa: PLW0603
    min_offset = database_time.timestamp() - time.monotonic()
    max_offset = database_time.timestamp() - requested_at
    # An offset that agrees with the sample is kept, so that a slow response does not move time backward.
    if _monotonic_offset is None or not min_offset <= _monotonic_offset <= max_offset:
        _monotonic_offset = min_offset


async def synchronize_clock(database: Database) -> None:
    async with database.connection() as connection:
        requested_at = time.monotonic()
        record_database_time(await connection.fetchval("select clock_timestamp()"), requested_at)


async def synchronize_clock_forever(database: Database) -> None:
    """Correct an idle process's clock: the monotonic clock drifts, and stops while the host is suspended."""
    while True:
        await asyncio.sleep(_SYNCHRONIZE_INTERVAL_SECONDS)
        with suppress(UnavailableError):
            await synchronize_clock(database)


class Clock:
    """The real time plus `offset`, which is zero outside the sandbox."""

    def __init__(self) -> None:
        self.offset = timedelta()

    def now(self) -> datetime:
        return get_real_time() + self.offset
