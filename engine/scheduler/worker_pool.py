"""Processes the due jobs of one queue with bounded concurrency."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from paystate.db.core.pool import UnavailableError
from paystate.db.scheduler import JobLeases, Queue
from paystate.engine.core.clock import Clock
from paystate.engine.core.tasks import TaskRegistry

log = structlog.get_logger()


class WorkerPool:
    """Leases up to `concurrency` due keys from `queue`, and calls `handler` with each."""

    def __init__(
        self,
        leases: JobLeases,
        clock: Clock,
        queue: Queue,
        handler: Callable[[str], Awaitable[object]],
        concurrency: int,
    ) -> None:
        self.queue = queue
        self._leases = leases
        self._clock = clock
        self._handler = handler
        self._concurrency = concurrency
        self._wakeup = asyncio.Event()
        self._tasks: TaskRegistry[None] = TaskRegistry()
        self._in_flight_keys: set[str] = set()
        self._finished_keys: list[str] = []

    def wake(self) -> None:
        self._wakeup.set()

    async def run(self) -> None:
        while True:
            await self._wakeup.wait()
            self._wakeup.clear()
            try:
                await self._start_due_jobs()
            except UnavailableError:
                continue  # The scheduler's next poll wakes the pool again.
            except Exception:
                log.exception("job_lease_failed", queue=self.queue.name)

    async def extend_leases(self) -> None:
        if self._in_flight_keys:
            await self._leases.extend(self.queue, self._in_flight_keys)

    async def close(self) -> None:
        """Stop the jobs in flight and release their leases. Cancel `run` first."""
        await self._tasks.close()
        with suppress(UnavailableError):
            await self._release_leases()

    async def _start_due_jobs(self) -> None:
        await self._release_leases()
        if capacity := self._concurrency - len(self._in_flight_keys):
            keys, was_contended = await self._leases.acquire(self.queue, self._clock.now(), capacity)
            for key in keys:
                if key not in self._in_flight_keys:
                    self._in_flight_keys.add(key)
                    self._tasks.start(key, self._run_job(key))
            if was_contended:
                self.wake()

    async def _release_leases(self) -> None:
        keys, self._finished_keys = self._finished_keys, []
        if keys:
            await self._leases.release(self.queue, keys)

    async def _run_job(self, key: str) -> None:
        try:
            await self._handler(key)
        except UnavailableError:
            return  # The lease is left to expire, which delays the retry.
        except asyncio.CancelledError:
            self._finished_keys.append(key)
            raise
        except Exception:
            log.exception("scheduled_job_failed", queue=self.queue.name, key=key)
            await self._leases.extend(self.queue, [key], failed=True)
        else:
            self._finished_keys.append(key)
        finally:
            self._in_flight_keys.discard(key)
            self.wake()
