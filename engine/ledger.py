"""Closes accounting periods, and rolls up the ledger in the background."""

import asyncio
import time
from contextlib import suppress
from datetime import datetime

import asyncpg
import structlog

from paystate.db.core.pool import Database, UnavailableError
from paystate.db.ledger.periods import store_period_close
from paystate.db.ledger.rollups import roll_up
from paystate.domain.periods import PeriodClose

ROLLUP_INTERVAL_SECONDS = 5
CLOSE_TIMEOUT_SECONDS = 20
_CLOSE_RETRY_SECONDS = 0.5

log = structlog.get_logger()


async def close_period(database: Database, close: PeriodClose) -> datetime | None:
    """Store `close` once the running ledger writes have ended, and return the previous closed time."""
    deadline = time.monotonic() + CLOSE_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(asyncpg.LockNotAvailableError):
            return await store_period_close(database, close)
        await asyncio.sleep(_CLOSE_RETRY_SECONDS)
    raise UnavailableError(
        "A long write to the ledger is in progress. Nothing was closed; try again shortly."
    )


async def roll_up_forever(database: Database) -> None:
    while True:
        await asyncio.sleep(ROLLUP_INTERVAL_SECONDS)
        try:
            with suppress(UnavailableError):
                await roll_up(database)
        except Exception:
            log.exception("rollup_failed")
