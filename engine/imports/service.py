"""The import service. It replays one page of orders while the database stores the previous one."""

import asyncio
from collections.abc import AsyncGenerator, Collection, Iterable, Iterator
from contextlib import AsyncExitStack, closing
from datetime import datetime, timedelta
from itertools import count

import asyncpg
from msgspec import Struct

from paystate.db.core.pool import Database
from paystate.db.imports.lookups import StoredOrder, StoredState, UniqueKey, load_stored_state
from paystate.db.ledger.periods import get_closed_before
from paystate.db.ledger.rollups import roll_up
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.models import EXTERNAL, Order
from paystate.domain.core.policy import Policy
from paystate.domain.imports.contradictions import find_contradiction
from paystate.domain.imports.models import ImportOutcome, ImportResult, LegacyOrder
from paystate.domain.imports.replay import ReplayContext, ReplayError, disable_gateway_calls, replay_order
from paystate.engine.core.clock import Clock
from paystate.engine.core.ids import generate_dated_id
from paystate.engine.core.runner import JobRunner, OrderLockedError
from paystate.engine.core.tasks import cancel_all, run_in_background
from paystate.engine.imports.conflicts import (
    DryRunIndex,
    compare_stored_order,
    describe_key_conflict,
    get_unique_keys,
)
from paystate.engine.imports.jobs import ImportOrdersJob
from paystate.engine.ledger import roll_up_forever

PAGE_SIZE = 250
"""The orders of one transaction. It must end well within the time that `periodClose` waits for it."""
_MAX_WRITE_ATTEMPTS = 10
_ORDERS_PER_YIELD = 10


class ImportOptions(Struct, frozen=True, kw_only=True):
    owner: str
    unfulfilled_since: datetime | None = None
    """Paid orders that were created at or after this time can be fulfilled."""
    dry_run: bool = False


class _Page(Struct):
    orders: list[LegacyOrder]
    closed_before: datetime | None
    results: list[ImportResult] = []
    histories: list[ChangeSet] = []
    deferred_ids: list[str] = []


class ImportService:
    """Imports legacy orders. `gateway_kinds` are the account names that may be configured later."""

    def __init__(
        self,
        database: Database,
        clock: Clock,
        policy: Policy,
        runner: JobRunner,
        gateway_kinds: Collection[str],
    ) -> None:
        self._database, self._clock, self._policy, self._runner = database, clock, policy, runner
        self._gateways = dict.fromkeys([EXTERNAL, *policy.gateways, *gateway_kinds])

    async def import_orders(
        self, orders: Iterable[LegacyOrder], options: ImportOptions
    ) -> AsyncGenerator[ImportResult]:
        """Yield the result of each of `orders` in their order, once it is committed."""
        iterator = iter(orders)
        write: asyncio.Task[list[ImportResult]] | None = None
        async with AsyncExitStack() as stack:
            index = stack.enter_context(closing(DryRunIndex()))
            stack.push_async_callback(lambda: cancel_all(filter(None, [write])))
            if not options.dry_run:
                await stack.enter_async_context(run_in_background(roll_up_forever(self._database)))
            while True:
                page = await self._prepare_page(await _read_page(iterator), options, index)
                results = await write if write else []
                write = asyncio.create_task(self._write_page(page, options, index)) if page.orders else None
                for result in results:
                    yield result
                if write is None:
                    break
        if not options.dry_run:
            await roll_up(self._database)

    async def _write_page(
        self, page: _Page, options: ImportOptions, index: DryRunIndex
    ) -> list[ImportResult]:
        """Store `page`. If another transaction took one of its keys or closed a period, prepare it again."""
        for attempt_number in count(1):
            if options.dry_run or not page.histories:
                break
            if attempt_number > _MAX_WRITE_ATTEMPTS:
                raise OrderLockedError
            try:
                if await self._runner.run(ImportOrdersJob(page.histories, page.deferred_ids)):
                    break
            except asyncpg.UniqueViolationError, OrderLockedError:
                pass
            except asyncpg.CheckViolationError:
                if await get_closed_before(self._database) == page.closed_before:
                    raise
            page = await self._prepare_page(page.orders, options, index)
        return page.results

    async def _prepare_page(
        self, orders: list[LegacyOrder], options: ImportOptions, index: DryRunIndex
    ) -> _Page:
        """Check `orders` against the database and each other, and replay the new ones."""
        context = ReplayContext(
            owner=options.owner,
            now=self._clock.now(),
            unfulfilled_since=options.unfulfilled_since,
            policy=self._policy,
            offline_policy=disable_gateway_calls(self._policy),
            generate_id=generate_dated_id,
        )
        reasons = [find_contradiction(order, context.now) or self._check_gateways(order) for order in orders]
        keys = [
            {} if reason else dict(get_unique_keys(order, options.owner))
            for order, reason in zip(orders, reasons, strict=True)
        ]
        # PostgreSQL cannot compare a text with a NUL character.
        references = [order.reference for order in orders if "\0" not in order.reference]
        all_keys = [key for order_keys in keys for key in order_keys]
        state = await load_stored_state(self._database, options.owner, references, all_keys)
        holders = dict(zip(all_keys, state.key_holders, strict=True))
        if options.dry_run:
            holders = {key: holder or index.find_holder(key) for key, holder in holders.items()}
        builder = _PageBuilder(_Page(orders, state.closed_before), context, state, holders)
        for number, (order, reason, order_keys) in enumerate(zip(orders, reasons, keys, strict=True)):
            builder.add_order(order, reason, order_keys)
            if number % _ORDERS_PER_YIELD == 0:
                await asyncio.sleep(0)  # Lets the previous page's transaction proceed.
        if options.dry_run:
            index.add_holders({key: holder for key, holder in holders.items() if holder})
        return builder.page

    def _check_gateways(self, order: LegacyOrder) -> str | None:
        for attempt in order.attempts:
            if attempt.gateway not in self._gateways:
                names = ", ".join(self._gateways)
                return f"gateway {attempt.gateway!r} is unknown. Configure it, or use one of: {names}."
        return None


class _PageBuilder:
    """Fills a page. Each order sees the references and the keys of the orders before it."""

    def __init__(
        self, page: _Page, context: ReplayContext, state: StoredState, holders: dict[UniqueKey, str | None]
    ) -> None:
        self.page = page
        self._context, self._state, self._holders = context, state, holders
        self._stored = {order.reference: order for order in state.orders}

    def add_order(self, order: LegacyOrder, contradiction: str | None, keys: dict[UniqueKey, str]) -> None:
        if stored := self._stored.get(order.reference):
            result = compare_stored_order(order, stored)
        elif reason := contradiction or self._find_conflict(order, keys):
            result = ImportResult(order, ImportOutcome.REJECTED, reason)
        else:
            try:
                result = self._add_history(order, replay_order(order, self._context))
                self._holders.update(dict.fromkeys(keys, order.reference))
            except ReplayError as error:
                result = ImportResult(order, ImportOutcome.REJECTED, str(error))
        self.page.results.append(result)

    def _find_conflict(self, order: LegacyOrder, keys: dict[UniqueKey, str]) -> str | None:
        closed_before = self._state.closed_before
        if closed_before and order.created_at < closed_before:
            created_at, end = order.created_at.isoformat(), closed_before.isoformat()
            return f"created_at {created_at} is in a closed period, which ends at {end}."
        for key, gateway_id in keys.items():
            if holder := self._holders[key]:
                return describe_key_conflict(key, gateway_id, holder)
        return None

    def _add_history(self, legacy: LegacyOrder, history: ChangeSet) -> ImportResult:
        order, aggregate = history.order, history.aggregate
        self.page.histories.append(history)
        self._stored[order.reference] = StoredOrder(order.reference, order.fingerprint, True)
        if self._is_behind_retention_job(order):
            self.page.deferred_ids.append(order.id)
        return ImportResult(
            legacy,
            ImportOutcome.IMPORTED,
            status=order.status,
            paid_at=order.paid_at,
            captures=[(p.captured_at, p.amount_captured) for p in aggregate.payments if p.captured_at],
            refunds=[(r.succeeded_at, r.amount) for r in aggregate.refunds if r.succeeded_at],
            open_anomaly_count=sum(anomaly.open for anomaly in aggregate.anomalies),
        )

    def _is_behind_retention_job(self, order: Order) -> bool:
        """Return whether the retention job has passed the id of `order`, or may before it is committed."""
        period = self._context.policy.data_retention
        is_due = period and order.created_at <= self._context.now - period + timedelta(hours=1)
        return bool(is_due) or order.id <= self._state.last_retention_id


async def _read_page(orders: Iterator[LegacyOrder]) -> list[LegacyOrder]:
    page = []
    for order in orders:
        page.append(order)
        if len(page) == PAGE_SIZE:
            break
        if len(page) % _ORDERS_PER_YIELD == 0:
            await asyncio.sleep(0)
    return page
