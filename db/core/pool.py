"""The connection pool of a server process. Transient failures are raised as UnavailableError."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import asyncpg
import msgspec
from asyncpg import exceptions as errors
from asyncpg.pool import PoolConnectionProxy

from paystate.db.core.usage import current_usage

Connection = asyncpg.Connection | PoolConnectionProxy

POOL_SIZE = 8
CALLER_POOL_SIZE = 6
"""The connections that one caller can hold. The rest stay available to other callers and to /readyz."""
MAX_WAITING = 1_000
CONNECT_TIMEOUT_SECONDS = 5
STATEMENT_TIMEOUT_SECONDS = 30
CONNECTION_ERRORS = (
    OSError,  # Includes TimeoutError.
    errors.InterfaceError,
    errors.InternalClientError,
    errors.PostgresConnectionError,
    errors.OperatorInterventionError,
    errors.InsufficientResourcesError,
    errors.PostgresSystemError,
    errors.ReadOnlySQLTransactionError,
    errors.IdleInTransactionSessionTimeoutError,
)


class UnavailableError(Exception):
    """A transient failure after which the request can be retried. The message is safe to show to clients."""

    def __init__(self, message: str = "The database cannot be reached. Try again shortly.") -> None:
        super().__init__(message)


class OverloadedError(UnavailableError):
    """A wait queue is full."""

    def __init__(self) -> None:
        super().__init__("The server is overloaded. Try again shortly.")


class Database:
    """A FIFO connection pool. `json` parameters are encoded with msgspec, and `json` results are bytes."""

    def __init__(self, url: str, *, pooled: bool = False) -> None:
        """Set `pooled` if `url` points to a connection pooler, which cannot keep prepared statements."""
        self._options: dict[str, Any] = {
            "dsn": url,
            "timeout": CONNECT_TIMEOUT_SECONDS,
            "command_timeout": STATEMENT_TIMEOUT_SECONDS,
            "statement_cache_size": 0 if pooled else 500,
            "max_cached_statement_lifetime": 0,
            "server_settings": {"application_name": "paystate", "TimeZone": "UTC"},
        }
        self._pool = asyncpg.create_pool(
            min_size=0,
            max_size=POOL_SIZE,
            max_queries=2**62,
            init=_register_codecs,
            reset=_skip_reset,
            **self._options,
        )
        self._waiting_count = 0
        # asyncpg's pool is not FIFO: a new caller can acquire a connection ahead of the waiting ones.
        self._semaphore = asyncio.Semaphore(POOL_SIZE)

    async def open(self) -> None:
        await self._pool

    def close(self) -> None:
        self._pool.terminate()

    async def connect(self) -> asyncpg.Connection:
        """Open a connection outside the pool. The caller must close it."""
        try:
            connection: asyncpg.Connection = await asyncpg.connect(**self._options)
            await _register_codecs(connection)
        except (*CONNECTION_ERRORS, asyncpg.PostgresError) as error:
            raise UnavailableError from error
        return connection

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[PoolConnectionProxy]:
        """Hold a pooled connection for the block, and charge the time to the current operation."""
        usage = current_usage.get()
        caller_semaphore = usage.get_semaphore(self, CALLER_POOL_SIZE) if usage else None
        try:
            connection = await self._acquire(caller_semaphore)
            acquired_at = time.monotonic()
            try:
                yield connection
            finally:
                if usage:
                    usage.connection_seconds += time.monotonic() - acquired_at
                await self._release(connection, caller_semaphore)
        except CONNECTION_ERRORS as error:
            raise UnavailableError from error

    async def fetch(self, sql: str, *arguments: Any) -> list[asyncpg.Record]:
        async with self.connection() as connection:
            return await connection.fetch(sql, *arguments)

    async def fetch_value(self, sql: str, *arguments: Any) -> Any:
        async with self.connection() as connection:
            return await connection.fetchval(sql, *arguments)

    async def _acquire(self, caller_semaphore: asyncio.Semaphore | None) -> PoolConnectionProxy:
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
                if caller_semaphore:
                    await caller_semaphore.acquire()
                try:
                    return await self._acquire_in_order()
                except BaseException:
                    if caller_semaphore:
                        caller_semaphore.release()
                    raise
        except asyncpg.PostgresError as error:
            raise UnavailableError from error

    async def _acquire_in_order(self) -> PoolConnectionProxy:
        if self._waiting_count >= MAX_WAITING:
            raise OverloadedError
        self._waiting_count += 1
        try:
            await self._semaphore.acquire()
        finally:
            self._waiting_count -= 1
        try:
            return await self._pool.acquire()
        except BaseException:
            self._semaphore.release()
            raise

    async def _release(
        self, connection: PoolConnectionProxy, caller_semaphore: asyncio.Semaphore | None
    ) -> None:
        try:
            await self._pool.release(connection, timeout=CONNECT_TIMEOUT_SECONDS)
        finally:
            self._semaphore.release()
            if caller_semaphore:
                caller_semaphore.release()


async def _register_codecs(connection: Connection) -> None:
    await connection.set_type_codec(
        "json", schema="pg_catalog", format="binary", encoder=msgspec.json.encode, decoder=bytes
    )


async def _skip_reset(connection: object) -> None:
    """Replace asyncpg's reset, a wasted round trip because no statement changes session state."""
