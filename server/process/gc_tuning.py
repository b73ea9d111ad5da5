"""Tunes the garbage collector: high thresholds, and a timer for the cycles of closed subscriptions."""

import gc
import time
lazy import asyncio

# The default thresholds pause a large subscription fan-out for almost a second, and slow down imports.
THRESHOLDS = (50_000, 20, 100)
MIN_INTERVAL_SECONDS = 10
MAX_CPU_FRACTION = 0.005
"""Collection time grows with the number of open sockets, so the interval grows with it."""


def raise_gc_thresholds() -> None:
    gc.set_threshold(*THRESHOLDS)


async def collect_garbage_periodically() -> None:
    duration_seconds = 0.0
    while True:
        await asyncio.sleep(max(MIN_INTERVAL_SECONDS, duration_seconds / MAX_CPU_FRACTION))
        started_at = time.thread_time()
        gc.collect()
        duration_seconds = time.thread_time() - started_at
