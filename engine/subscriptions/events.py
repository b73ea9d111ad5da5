"""Subscriptions to the event feed.

One scan per process finds the owners and types of the new events, and wakes only the matching subscribers.
Subscribers with the same cursor and filter then share one read.
"""

import asyncio
from collections.abc import AsyncGenerator
from contextvars import Context
from functools import partial
from itertools import product
from typing import NamedTuple

import structlog

from paystate.db.core.pool import Database
from paystate.db.core.scope import Scope, get_scope_owner
from paystate.db.events import FeedScan, find_lost_checkpoints, read_feed, scan_feed
from paystate.domain.events import Event
from paystate.domain.feed import FEED_START, Checkpoint
from paystate.engine.core.retry import retry_until_available
from paystate.engine.subscriptions.subscriber import Subscriber

PAGE_SIZE = 200
MAX_CONCURRENT_READS = 2
"""Leaves the rest of the connection pool for requests."""

log = structlog.get_logger()

type _Topic = tuple[str | None, str | None]
"""An owner and an event type. None matches any."""


class HistoryDivergedError(Exception):
    """The database has lost the last event that the subscriber received."""


class _Cursor(NamedTuple):
    received: Checkpoint
    """The last event that the subscriber received."""
    scanned: Checkpoint
    """No matching event lies between `received` and this checkpoint."""
    scope: Scope
    types: frozenset[str] | None


class _Page(NamedTuple):
    events: list[Event]
    next_cursor: _Cursor
    scan_count: int
    """The number of scans whose matching events have all been read."""


class _Subscription:
    __slots__ = ("cursor", "handled_scan_count", "matched_scan_count", "subscriber")

    def __init__(self, subscriber: Subscriber, cursor: _Cursor, scan_count: int) -> None:
        self.subscriber = subscriber
        self.cursor = cursor
        self.matched_scan_count = scan_count
        self.handled_scan_count = -1

    @property
    def is_idle(self) -> bool:
        return self.handled_scan_count >= self.matched_scan_count


class FeedSubscriptions:
    """Streams the event feed to this process's subscribers."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._subscriptions: dict[_Topic, set[_Subscription]] = {}
        self._head = FEED_START
        self._scan_count = 0
        self._is_scan_requested = False
        self._scanner: asyncio.Task[None] | None = None
        self._reads: dict[_Cursor, asyncio.Task[_Page]] = {}
        self._read_semaphore = asyncio.Semaphore(MAX_CONCURRENT_READS)

    def request_scan(self) -> None:
        if self._subscriptions:
            self._is_scan_requested = True
            self._scanner = self._scanner or asyncio.create_task(self._run_scans(), context=Context())

    async def subscribe(
        self, subscriber: Subscriber, after: Checkpoint, scope: Scope, types: frozenset[str] | None
    ) -> AsyncGenerator[Event]:
        """Yield the events of `types` (None for all) after `after`. Can raise `HistoryDivergedError`."""
        subscription = _Subscription(subscriber, _Cursor(after, after, scope, types), self._scan_count)
        topics = [(get_scope_owner(scope), event_type) for event_type in types or [None]]
        for topic in topics:
            self._subscriptions.setdefault(topic, set()).add(subscription)
        try:
            while True:
                cursor = subscription.cursor
                page = await asyncio.shield(self._reads.get(cursor) or self._start_read(cursor))
                subscription.cursor, subscription.handled_scan_count = page.next_cursor, page.scan_count
                for event in page.events:
                    await subscriber.verify_credentials()
                    yield event
                del page  # An idle subscriber must not retain the events.
                await subscriber.verify_credentials()
                while subscription.is_idle:
                    await subscriber.wait_until_woken()
                    await subscriber.verify_credentials()
        finally:
            for topic in topics:
                self._subscriptions[topic].remove(subscription)
                if not self._subscriptions[topic]:
                    del self._subscriptions[topic]

    def get_tasks(self) -> list[asyncio.Task[_Page] | asyncio.Task[None]]:
        return [*self._reads.values(), *filter(None, [self._scanner])]

    async def _run_scans(self) -> None:
        try:
            while self._is_scan_requested:
                self._is_scan_requested = False
                scan = await retry_until_available(partial(scan_feed, self._database, self._head))
                self._wake_subscribers(scan)
        except Exception:
            log.exception("feed_scan_failed")  # The next notification or poll repeats the scan.
        finally:
            self._scanner = None

    def _wake_subscribers(self, scan: FeedScan) -> None:
        previous_head, self._head = self._head, scan.head
        self._scan_count += 1
        topics = set(self._subscriptions) if scan.topics is None else _add_wildcards(scan.topics)
        for topic in topics:
            for subscription in self._subscriptions.get(topic, ()):
                if subscription.is_idle and subscription.cursor.scanned < previous_head:
                    subscription.cursor = subscription.cursor._replace(scanned=previous_head)
                subscription.matched_scan_count = self._scan_count
                subscription.subscriber.wake()

    def _start_read(self, cursor: _Cursor) -> asyncio.Task[_Page]:
        async def read_with_retries() -> _Page:
            try:
                async with self._read_semaphore:
                    return await retry_until_available(partial(self._read_page, cursor))
            finally:
                del self._reads[cursor]

        self._reads[cursor] = task = asyncio.create_task(read_with_retries(), context=Context())
        return task

    async def _read_page(self, cursor: _Cursor) -> _Page:
        head, scan_count = self._head, self._scan_count
        types = None if cursor.types is None else sorted(cursor.types)
        events = await read_feed(
            self._database, after=cursor.scanned.position, limit=PAGE_SIZE, scope=cursor.scope, types=types
        )
        lost = await find_lost_checkpoints(self._database, [cursor.received, cursor.scanned])
        if cursor.received in lost:
            raise HistoryDivergedError
        if lost:
            return _Page([], cursor._replace(scanned=cursor.received), -1)
        if events:
            last = Checkpoint(events[-1].position, events[-1].token)
            cursor = cursor._replace(received=last, scanned=last)
        if len(events) == PAGE_SIZE:
            return _Page(events, cursor, -1)
        return _Page(events, cursor._replace(scanned=max(cursor.scanned, head)), scan_count)


def _add_wildcards(topics: list[tuple[str, str]]) -> set[_Topic]:
    return {topic for owner, event_type in topics for topic in product((owner, None), (event_type, None))}
