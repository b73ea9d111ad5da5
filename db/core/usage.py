"""Measures the server time that the current operation uses, so that its caller can be charged."""

import asyncio
import types
from collections.abc import Coroutine, Generator, Hashable
from contextvars import ContextVar
from time import perf_counter, thread_time
from typing import Any

_SAMPLE_INTERVAL_SECONDS = 0.001


class _CpuTimer:
    """Times synchronous code. The CPU clock is a system call, so short intervals use the wall clock."""

    def __init__(self) -> None:
        self._sampled_at = self._cpu_seconds = 0.0

    def start(self) -> float:
        now = perf_counter()
        if now - self._sampled_at > _SAMPLE_INTERVAL_SECONDS:
            self._sampled_at, self._cpu_seconds = now, thread_time()
        return now

    def get_elapsed_seconds(self, started_at: float) -> float:
        elapsed = perf_counter() - started_at
        if elapsed < _SAMPLE_INTERVAL_SECONDS:
            return elapsed
        # The process may have been preempted, which is not the caller's cost.
        return min(elapsed, thread_time() - self._cpu_seconds)


_cpu_timer = _CpuTimer()


class Usage:
    """The resources that one operation has used."""

    __slots__ = ("_semaphores", "commit_wait_seconds", "connection_seconds", "cpu_seconds", "has_suspended")

    def __init__(self, semaphores: dict[Hashable, asyncio.Semaphore] | None = None) -> None:
        self.cpu_seconds = self.connection_seconds = self.commit_wait_seconds = 0.0
        self.has_suspended = False
        self._semaphores = {} if semaphores is None else semaphores

    def get_semaphore(self, resource: Hashable, size: int) -> asyncio.Semaphore:
        """Return the semaphore for `resource` that all operations of this operation's caller share."""
        if resource not in self._semaphores:
            self._semaphores[resource] = asyncio.Semaphore(size)
        return self._semaphores[resource]

    def release_slots(self) -> None:
        """Stop counting this operation as in flight, because it now only waits for a gateway."""

    def record_gateway_call(self, interval_seconds: float) -> None:
        """Record a call that uses `interval_seconds` of a gateway's rate limit. By default it is free."""

    @types.coroutine
    def measure_cpu[T](self, coroutine: Coroutine[Any, Any, T]) -> Generator[Any, Any, T]:
        """Await `coroutine`, and add the CPU time of its steps, but not of other tasks, to `cpu_seconds`."""
        error: BaseException | None = None
        while True:
            started_at = _cpu_timer.start()
            try:
                future = coroutine.send(None) if error is None else coroutine.throw(error)
            except StopIteration as stop:
                result: T = stop.value
                return result
            finally:
                self.cpu_seconds += _cpu_timer.get_elapsed_seconds(started_at)
                error = None
            self.has_suspended = True
            try:
                yield future
            except BaseException as thrown:
                error = thrown


current_usage: ContextVar[Usage | None] = ContextVar("current_usage", default=None)
"""None in webhooks, health checks and background work, which are never throttled."""
