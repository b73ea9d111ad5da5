"""Subscriptions to orders. Reads are shared by an order's subscribers and batched across orders."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterable
from contextvars import Context
from functools import partial
from itertools import batched, chain, islice
from typing import NamedTuple

from paystate.db.core.pool import Database
from paystate.db.core.scope import ALL_OWNERS
from paystate.db.events import find_changed_orders, load_events_between
from paystate.db.orders.snapshots import Include, ResultTooLargeError, load_snapshots
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.models import OrderAggregate
from paystate.domain.events import Event
from paystate.engine.core.retry import retry_until_available
from paystate.engine.subscriptions.subscriber import Subscriber

ORDERS_PER_READ = 200
ORDERS_PER_POLL = 2_000


class Update(NamedTuple):
    """One version of an order, with the consecutive events that led to it."""

    aggregate: OrderAggregate
    """A `Snapshot` if the subscription includes related records."""
    events: list[Event]
    has_diverged: bool = False
    """Whether the database has lost an event that the subscriber received. The version may have decreased."""


class OrderNotFoundError(Exception):
    """The subscribed order does not exist, or the caller may not read it."""


class _Subscription:
    """One subscriber's progress on one order. It buffers at most one update."""

    __slots__ = (
        "after_version",
        "has_diverged",
        "include",
        "include_events",
        "latest_version",
        "pending",
        "subscriber",
        "tokens",
    )

    def __init__(
        self, subscriber: Subscriber, include: Include, include_events: bool, after_version: int | None
    ) -> None:
        self.subscriber = subscriber
        self.include = include
        self.include_events = include_events
        self.after_version = after_version
        """Events after this version are unsent. None while the subscriber requires no events."""
        self.latest_version = 0
        """The latest version passed to `set_update`. 0 until the first read."""
        self.pending: Update | Exception | None = None
        self.tokens: dict[int, int] = {}
        """The event token, by version, of the last update that was read and of each one published since."""
        self.has_diverged = False

    def verify_history(self, update: Update, tokens: dict[int, int]) -> None:
        """Compare `tokens`, a copy of `self.tokens` from before `update` was read, with the stored events."""
        stored = {event.version: event.token for event in update.events}
        if not tokens.items() <= stored.items():
            self.has_diverged, self.latest_version, self.tokens = True, 0, {}
        self.tokens = {version: token for version, token in self.tokens.items() if version not in tokens}

    def set_update(self, update: Update) -> None:
        """Buffer `update` if it is the latest version, replacing any pending update."""
        version = update.aggregate.order.version
        if update.events:
            self.tokens[version] = update.events[-1].token
        if version > self.latest_version:
            if self.include_events and self.after_version is None:
                self.after_version = version
            self.latest_version, self.pending = version, update
            self.subscriber.wake()

    def set_error(self, error: Exception) -> None:
        self.pending = error
        self.subscriber.wake()

    def pop_update(self) -> Update | None:
        update, self.pending = self.pending, None
        if isinstance(update, Exception):
            raise update
        if update is None or self.after_version is None:
            return update
        after_version, self.after_version = self.after_version, self.latest_version
        events = [event for event in update.events if event.version > after_version]
        return Update(update.aggregate, events, self.has_diverged)


type _SubscriptionsByOrder = dict[str, set[_Subscription]]


class OrderSubscriptions:
    """Streams order updates to this process's subscribers."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._subscriptions: _SubscriptionsByOrder = {}
        self._pending_reads: _SubscriptionsByOrder = {}
        self._reader: asyncio.Task[None] | None = None

    async def subscribe(
        self,
        subscriber: Subscriber,
        order_id: str,
        include: Include = Include.NONE,
        *,
        include_events: bool = False,
        after: int | None = None,
        after_token: int | None = None,
    ) -> AsyncGenerator[Update | None]:
        """Yield the current order, then each later version. Yield None for a wake-up without a new version.

        `after_token` is the token of the event with the version `after`, if the subscriber knows it.
        Subscribers share reads across owners, so the caller must check that the order is in its scope.
        """
        subscription = _Subscription(subscriber, include, include_events, after)
        if after is not None and after_token is not None:
            subscription.tokens[after] = after_token
        self._subscriptions.setdefault(order_id, set()).add(subscription)
        try:
            # Always read: another subscriber's update can be older than a version this client has seen.
            self._schedule_read(order_id, [subscription])
            while True:
                await subscriber.wait_until_woken()
                await subscriber.verify_credentials()
                yield subscription.pop_update()
        finally:
            for registry in (self._subscriptions, self._pending_reads):
                if order_id in registry:
                    registry[order_id].discard(subscription)
                    if not registry[order_id]:
                        del registry[order_id]

    def refresh_orders(self, order_ids: Iterable[str]) -> None:
        """Schedule a read of each of `order_ids` that has subscribers."""
        for order_id in order_ids:
            if subscriptions := self._subscriptions.get(order_id):
                self._schedule_read(order_id, subscriptions)

    def publish_changes(self, change_sets: list[ChangeSet]) -> None:
        """Publish the changes that this process committed, without reading them back.

        A subscription that requires related records or earlier events waits for the notification instead.
        """
        updates: dict[str, Update] = {}
        for change_set in change_sets:
            order_id = change_set.order.id
            if change_set.events and order_id in self._subscriptions:
                events = updates[order_id].events if order_id in updates else []
                events += change_set.events
                updates[order_id] = Update(change_set.aggregate, events)
        for order_id, update in updates.items():
            previous_version = update.events[0].version - 1
            for subscription in self._subscriptions[order_id]:
                after_version = subscription.after_version
                has_gap = after_version is not None and after_version < previous_version
                if subscription.latest_version and not subscription.include and not has_gap:
                    subscription.set_update(update)

    async def poll_for_changes(self) -> None:
        """Refresh the orders that changed without a notification being received."""
        for order_ids in batched(list(self._subscriptions), ORDERS_PER_POLL, strict=False):
            versions = {
                (order_id, version, token)
                for order_id in order_ids
                for subscription in self._subscriptions.get(order_id, ())
                for version, token in (subscription.tokens or {0: 0}).items()
            }
            if versions:
                find_changes = partial(find_changed_orders, self._database, list(versions))
                self.refresh_orders(await retry_until_available(find_changes))

    def get_tasks(self) -> list[asyncio.Task[None]]:
        return [self._reader] if self._reader else []

    def _schedule_read(self, order_id: str, subscriptions: Iterable[_Subscription]) -> None:
        self._pending_reads.setdefault(order_id, set()).update(subscriptions)
        self._reader = self._reader or asyncio.create_task(self._process_pending_reads(), context=Context())

    async def _process_pending_reads(self) -> None:
        try:
            while self._pending_reads:
                # Group by `include`, because not every subscriber may read webhook bodies.
                groups: defaultdict[Include, _SubscriptionsByOrder] = defaultdict(lambda: defaultdict(set))
                for order_id in list(islice(self._pending_reads, ORDERS_PER_READ)):
                    for subscription in self._pending_reads.pop(order_id):
                        groups[subscription.include][order_id].add(subscription)
                for include in sorted(groups, key=lambda flags: flags.value):
                    await self._publish_batch(groups[include], include)
        finally:
            self._reader = None

    async def _publish_batch(self, batch: _SubscriptionsByOrder, include: Include) -> None:
        tokens = {subscription: subscription.tokens.copy() for subscription in chain(*batch.values())}
        try:
            updates = await retry_until_available(partial(self._load_updates, batch, include))
        except Exception as error:
            if isinstance(error, ResultTooLargeError) and len(batch) > 1:
                # Read the orders separately, so that one oversized order fails only its own subscribers.
                for order_id, subscriptions in batch.items():
                    await self._publish_batch({order_id: subscriptions}, include)
                return
            for subscriptions in batch.values():
                for subscription in subscriptions:
                    subscription.set_error(error)
            return
        for order_id, subscriptions in batch.items():
            update = updates.get(order_id)
            for subscription in subscriptions:
                if update:
                    subscription.verify_history(update, tokens[subscription])
                    subscription.set_update(update)
                else:
                    subscription.set_error(OrderNotFoundError())

    async def _load_updates(self, batch: _SubscriptionsByOrder, include: Include) -> dict[str, Update]:
        snapshots = await load_snapshots(self._database, list(batch), include, ALL_OWNERS)
        version_ranges = []
        for order_id, snapshot in snapshots.items():
            version = snapshot.order.version
            after_versions = {subscription.after_version for subscription in batch[order_id]}
            # Also load the latest event and those that `verify_history` compares.
            after_versions |= {known - 1 for subscription in batch[order_id] for known in subscription.tokens}
            after_version = min(after for after in (*after_versions, version - 1) if after is not None)
            version_ranges.append((order_id, after_version, version))
        events = await load_events_between(self._database, version_ranges)
        return {
            order_id: Update(snapshot, events.get(order_id, [])) for order_id, snapshot in snapshots.items()
        }
