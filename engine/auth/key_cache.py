"""Caches recently used API keys, so that authenticating a request usually needs no query."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextvars import Context
from datetime import datetime

from paystate.db.auth import find_keys
from paystate.db.core.pool import Connection, Database, OverloadedError
from paystate.db.grants import load_grants
from paystate.domain.auth import Principal, Role
from paystate.domain.grants import GatewayGrants
from paystate.engine.core.clock import get_real_time

MAX_KEYS = 10_000
MAX_PENDING_LOOKUPS = 5_000
TTL_SECONDS = 10.0
"""The maximum time for which a revoked key stays valid if the notification is lost."""
UNKNOWN_KEY_DELAY_SECONDS = 0.05

type _LoadedEntries[K, V] = dict[K, tuple[V, datetime | None]]
"""Maps each key to its value and expiry time."""


class KeyCache:
    """Principals by API key digest, and the gateway grants of all owners."""

    def __init__(self, database: Database) -> None:
        self.principals = _BatchingCache(database, _load_principals)
        self._grants = _BatchingCache(database, _load_grants)

    async def get_grants(self) -> GatewayGrants:
        grants = await self._grants.get(None)
        assert grants is not None
        return grants

    def clear_grants(self, _payload: list[str] | None = None) -> None:
        self._grants.clear()

    def clear(self, _payload: list[str] | None = None) -> None:
        self.principals.clear()
        self._grants.clear()

    async def close(self) -> None:
        await self.principals.close()
        await self._grants.close()


async def _load_principals(connection: Connection, digests: list[bytes]) -> _LoadedEntries[bytes, Principal]:
    return {
        digest: (
            Principal(key.name, key.role, key.gateways if key.role is Role.PARTNER else None),
            key.expires_at,
        )
        for digest, key in (await find_keys(connection, digests)).items()
    }


async def _load_grants(connection: Connection, _keys: list[None]) -> _LoadedEntries[None, GatewayGrants]:
    return {None: (await load_grants(connection), None)}


class _BatchingCache[K, V]:
    """A TTL cache that batches misses into one query at a time, and throttles queries for unknown keys."""

    def __init__(
        self, database: Database, load: Callable[[Connection, list[K]], Awaitable[_LoadedEntries[K, V]]]
    ) -> None:
        self._database = database
        self._load = load
        self._entries: dict[K, tuple[V, float]] = {}
        self._pending_lookups: dict[K, list[asyncio.Future[V | None]]] = {}
        self._generation = 0
        self._worker: asyncio.Task[None] | None = None

    async def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        if entry and time.monotonic() < entry[1]:
            return entry[0]
        if not entry and len(self._pending_lookups) >= MAX_PENDING_LOOKUPS:
            raise OverloadedError
        lookup: asyncio.Future[V | None] = asyncio.get_running_loop().create_future()
        self._pending_lookups.setdefault(key, []).append(lookup)
        self._worker = self._worker or asyncio.create_task(self._process_lookups(), context=Context())
        return await lookup

    def clear(self) -> None:
        self._generation += 1
        self._entries.clear()

    async def close(self) -> None:
        if worker := self._worker:
            worker.cancel()
            await asyncio.wait([worker])

    async def _process_lookups(self) -> None:
        try:
            while self._pending_lookups:
                batch, self._pending_lookups = self._pending_lookups, {}
                if not await self._resolve_batch(batch):
                    await asyncio.sleep(UNKNOWN_KEY_DELAY_SECONDS)
        finally:
            self._worker = None

    async def _resolve_batch(self, batch: dict[K, list[asyncio.Future[V | None]]]) -> bool:
        """Complete the futures in `batch`, and return whether every key was found."""
        values: dict[K, V] = {}
        load_error = None
        try:
            values = await self._refresh_entries(list(batch))
        except Exception as error:
            load_error = error
        for key, lookups in batch.items():
            for lookup in lookups:
                if lookup.cancelled():
                    continue
                if load_error:
                    lookup.set_exception(load_error)
                else:
                    lookup.set_result(values.get(key))
        return len(values) == len(batch)

    async def _refresh_entries(self, keys: list[K]) -> dict[K, V]:
        generation = None
        # If the cache is cleared during the query, the result can predate a revocation, so query again.
        while generation != self._generation:
            generation = self._generation
            async with self._database.connection() as connection:
                entries = await self._load(connection, keys)
        return {key: self._store_entry(key, *entry) for key, entry in entries.items()}

    def _store_entry(self, key: K, value: V, expires_at: datetime | None) -> V:
        ttl_seconds = TTL_SECONDS
        if expires_at:
            ttl_seconds = min(ttl_seconds, (expires_at - get_real_time()).total_seconds())
        self._entries.pop(key, None)
        if len(self._entries) >= MAX_KEYS:
            del self._entries[next(iter(self._entries))]
        self._entries[key] = (value, time.monotonic() + ttl_seconds)
        return value
