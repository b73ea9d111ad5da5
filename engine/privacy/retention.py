"""The background jobs that erase expired personal data and index earlier webhooks, one batch per run."""

import asyncio
from datetime import datetime, timedelta
from functools import partial
from itertools import batched

from paystate.db import retention
from paystate.db.core.pool import Database
from paystate.db.erasure import replace_bodies
from paystate.domain.core.enums import Outcome
from paystate.domain.core.models import SYSTEM, OrderAggregate
from paystate.domain.erasure import is_past_retention
from paystate.engine.core.clock import Clock
from paystate.engine.privacy.backfill import backfill_contacts
from paystate.engine.privacy.orders import CONCURRENCY, OrderEraser

_REASON = "The retention period has ended."
_IDLE_INTERVAL = timedelta(minutes=10)
_DEFERRAL_INTERVAL = timedelta(days=1)


class PrivacyJobs:
    """The handlers of the scheduler's privacy queue. Without a `period`, no data expires."""

    def __init__(
        self, database: Database, clock: Clock, eraser: OrderEraser, period: timedelta | None
    ) -> None:
        self._database, self._clock, self._eraser, self._period = database, clock, eraser, period
        self.names = [retention.CONTACT_BACKFILL, *([retention.RETENTION] if period else [])]

    async def run_batch(self, name: str) -> None:
        now = self._clock.now()
        if name == retention.CONTACT_BACKFILL:
            await backfill_contacts(self._database, now)
        elif self._period:
            await self._erase_expired(now, now - self._period)

    async def _erase_expired(self, now: datetime, cutoff: datetime) -> None:
        database = self._database
        next_ids = await retention.list_next_orders(database, cutoff)
        order_ids = sorted({*next_ids, *await retention.list_deferred_orders(database, now)})
        if order_ids:
            # Deferred first, so that an order that is locked or fails does not block the later ones.
            await retention.store_deferrals(database, [], order_ids, now + _DEFERRAL_INTERVAL)
            await retention.store_progress(database, retention.RETENTION, max(next_ids, default=""), now)
        for chunk in batched(order_ids, CONCURRENCY, strict=False):
            erased_flags = await asyncio.gather(*map(partial(self._erase_order, cutoff), chunk))
            erased_ids = [
                order_id for order_id, is_erased in zip(chunk, erased_flags, strict=True) if is_erased
            ]
            await retention.store_deferrals(database, erased_ids, [], now)
        webhook_ids = await retention.list_expired_webhooks(database, cutoff)
        await replace_bodies(database, dict.fromkeys(webhook_ids, b""))
        if not (order_ids or webhook_ids):
            await retention.store_progress(database, retention.RETENTION, "", now + _IDLE_INTERVAL)

    async def _erase_order(self, cutoff: datetime, order_id: str) -> bool:
        """Erase the order unless it still needs its data, and return whether it is erased."""

        def can_erase(aggregate: OrderAggregate) -> bool:
            return aggregate.order.is_erased or is_past_retention(aggregate, cutoff)

        outcome = await self._eraser.erase_order(order_id, SYSTEM, _REASON, set(), can_erase)
        return outcome is not Outcome.IGNORED
