"""Whether the database accepts writes, for /readyz and /metrics."""

import asyncio
from contextlib import aclosing

import structlog

from paystate.db.admin.probe import WriteProbe
from paystate.db.core.pool import Database
from paystate.engine.core.tasks import cancel_all

# Their sum bounds the time from a failure to the first response that reports it.
PROBE_TIMEOUT_SECONDS = 2
RESULT_TTL_SECONDS = 0.5

log = structlog.get_logger()


class DatabaseHealth:
    """Probes on demand. Concurrent requests share one probe, and its result is reused briefly."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._task: asyncio.Task[None] | None = None
        self._result: asyncio.Future[bool] | None = None
        self._failure_cause: str | None = None

    async def is_writable(self) -> bool:
        if not (self._task and self._result) or self._task.done():
            self._result = asyncio.get_running_loop().create_future()
            self._task = asyncio.create_task(self._run_probe(self._result))
        return await asyncio.shield(self._result)

    async def aclose(self) -> None:
        await cancel_all([self._task] if self._task else [])

    async def _run_probe(self, result: asyncio.Future[bool]) -> None:
        async with aclosing(WriteProbe(self._database)) as probe:
            cause = await probe.run(PROBE_TIMEOUT_SECONDS)
            self._log_change(cause)
            result.set_result(cause is None)
        await asyncio.sleep(RESULT_TTL_SECONDS)

    def _log_change(self, cause: str | None) -> None:
        if cause == self._failure_cause:
            return
        self._failure_cause = cause
        if cause:
            log.warning("database_not_writable", cause=cause)
        else:
            log.info("database_writable")
