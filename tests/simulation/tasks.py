"""Polling and task management."""

import asyncio
import time
from inspect import isawaitable

TIMEOUT_SECONDS = 120


class LivenessError(Exception):
    """A required event did not occur before its timeout."""


async def wait_until(condition, description, interval_seconds=0.02, timeout_seconds=TIMEOUT_SECONDS):
    """Return the first true value of `condition()`, which may be async."""
    deadline = time.monotonic() + timeout_seconds
    while True:
        result = condition()
        if result := await result if isawaitable(result) else result:
            return result
        if time.monotonic() > deadline:
            raise LivenessError(f"timed out after {timeout_seconds:.0f} s waiting for {description}")
        await asyncio.sleep(interval_seconds)


class TaskPool:
    """Tasks that are awaited or canceled together. `on_error` receives their exceptions."""

    def __init__(self, on_error):
        self.tasks = set()
        self._on_error = on_error

    def start_task(self, coroutine):
        task = asyncio.create_task(coroutine)
        self.tasks.add(task)
        task.add_done_callback(self._remove_task)
        return task

    async def join(self):
        while self.tasks:
            await asyncio.wait(self.tasks)

    async def aclose(self):
        while self.tasks:
            for task in self.tasks:
                task.cancel()
            await asyncio.wait(self.tasks, timeout=1)

    def _remove_task(self, task):
        self.tasks.discard(task)
        if not task.cancelled() and task.exception():
            self._on_error(task.exception())
