"""Polls a condition until it is truthy, and returns that value."""

import asyncio
import time
from inspect import isawaitable

TIMEOUT_SECONDS = 60


def wait_until(condition, description="the condition"):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {description}"
        time.sleep(0.02)
    return result


async def wait_until_async(condition, description="the condition"):
    """Like `wait_until`, without blocking the event loop. `condition` may return an awaitable."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        result = condition()
        if result := await result if isawaitable(result) else result:
            return result
        assert time.monotonic() < deadline, f"timed out waiting for {description}"
        await asyncio.sleep(0.01)
