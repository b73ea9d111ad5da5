"""Helpers for background asyncio tasks."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any

_GRACE_SECONDS = 2


async def cancel_all(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancel `tasks` and wait until they have finished."""
    if tasks := list(tasks):
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


@asynccontextmanager
async def run_in_background(*coroutines: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run `coroutines` until the block exits. Unlike in a TaskGroup, a failure does not cancel the block."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        yield
    finally:
        await cancel_all(tasks)


class TaskRegistry[T](dict[str, asyncio.Task[T]]):
    """Running tasks by key. A task continues after its caller has stopped waiting for it."""

    def start(self, key: str, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = self[key] = asyncio.create_task(coroutine)
        task.add_done_callback(lambda _: self._remove_task(key, task))
        return task

    async def close(self) -> None:
        """Wait for the tasks during a grace period, then cancel the rest."""
        if tasks := list(self.values()):
            await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
            await cancel_all(tasks)

    def _remove_task(self, key: str, task: asyncio.Task[T]) -> None:
        if self.get(key) is task:
            del self[key]
        if not task.cancelled():
            # Marks the exception as retrieved. Waiters still receive it, and the scheduler retries the work.
            task.exception()
