"""Tracks a process's subscribers, limits their number, and wakes them on notifications and deadlines."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import structlog

from paystate.db.core.pool import Database
from paystate.domain.auth import Principal
from paystate.engine.auth.service import Authenticator
from paystate.engine.core.clock import Clock
from paystate.engine.core.notifications import NotificationBus
from paystate.engine.core.runner import JobRunner
from paystate.engine.core.tasks import cancel_all
from paystate.engine.subscriptions.events import FeedSubscriptions
from paystate.engine.subscriptions.orders import OrderSubscriptions
from paystate.engine.subscriptions.subscriber import Subscriber

MAX_SUBSCRIPTIONS_PER_CHECKOUT = 200
"""Counted per order, across all of its checkout tokens."""
POLL_INTERVAL_SECONDS = 10.0
"""The maximum delay in detecting a lost notification, or the end of a rotated key's grace period."""
DEADLINE_CHECK_INTERVAL_SECONDS = 0.5

log = structlog.get_logger()


class SubscriptionLimitError(Exception):
    def __init__(self) -> None:
        super().__init__(
            f"A checkout can have at most {MAX_SUBSCRIPTIONS_PER_CHECKOUT:,} open subscriptions."
        )


class SubscriptionManager:
    """Owns the order and feed subscriptions of one process."""

    def __init__(
        self,
        database: Database,
        clock: Clock,
        runner: JobRunner,
        notifications: NotificationBus,
        authenticator: Authenticator,
    ) -> None:
        self.orders = OrderSubscriptions(database)
        self.feed = FeedSubscriptions(database)
        self._clock = clock
        self._authenticator = authenticator
        self._key_subscribers: set[Subscriber] = set()
        self._token_subscribers: set[Subscriber] = set()
        self._checkout_counts: Counter[str] = Counter()
        self._poll_requested = asyncio.Event()
        runner.after_commit.append(self.orders.publish_changes)
        notifications.on("orders", self._handle_order_notification)
        notifications.on("keys", self._reauthenticate_keys)

    @property
    def subscriber_count(self) -> int:
        return len(self._key_subscribers) + len(self._token_subscribers)

    @contextmanager
    def register_subscriber(self, authorization: str | None, principal: Principal) -> Iterator[Subscriber]:
        """Register a subscriber for the duration of the block. Can raise `SubscriptionLimitError`."""
        is_checkout = principal.role is None
        if is_checkout:
            if self._checkout_counts[principal.name] >= MAX_SUBSCRIPTIONS_PER_CHECKOUT:
                raise SubscriptionLimitError
            self._checkout_counts[principal.name] += 1
        subscriber = Subscriber(self._authenticator, authorization, principal)
        subscribers = self._token_subscribers if is_checkout else self._key_subscribers
        subscribers.add(subscriber)
        try:
            yield subscriber
        finally:
            subscribers.remove(subscriber)
            if is_checkout:
                self._checkout_counts[principal.name] -= 1
                if not self._checkout_counts[principal.name]:
                    del self._checkout_counts[principal.name]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loops = [asyncio.create_task(self._run_deadline_loop()), asyncio.create_task(self._run_poll_loop())]
        try:
            yield
        finally:
            await cancel_all([*loops, *self.orders.get_tasks(), *self.feed.get_tasks()])

    def _handle_order_notification(self, order_ids: list[str] | None) -> None:
        if order_ids is None:
            self._poll_requested.set()
        else:
            self.orders.refresh_orders(order_ids)
            self.feed.request_scan()

    def _reauthenticate_keys(self, _payload: list[str] | None = None) -> None:
        for subscriber in self._key_subscribers:
            subscriber.require_authentication()

    async def _run_deadline_loop(self) -> None:
        """Wake subscribers whose deadline has passed. Timers would miss a jump of the sandbox clock."""
        while True:
            await asyncio.sleep(DEADLINE_CHECK_INTERVAL_SECONDS)
            now = self._clock.now()
            for subscriber in self._token_subscribers:
                if subscriber.wake_at and subscriber.wake_at <= now:
                    subscriber.wake()

    async def _run_poll_loop(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_INTERVAL_SECONDS):
                    await self._poll_requested.wait()
            self._poll_requested.clear()
            self._reauthenticate_keys()
            self.feed.request_scan()
            try:
                await self.orders.poll_for_changes()
            except Exception:
                log.exception("subscription_poll_failed")
