"""Erases personal data from one order, its history and its webhooks. Every step can be repeated."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from paystate.db.core.pool import Database
from paystate.db.core.scope import ALL_OWNERS
from paystate.db.erasure import History, load_history, replace_bodies, store_redacted_history, stream_bodies
from paystate.db.orders.aggregates import OrderLocator, load_aggregate
from paystate.db.sandbox import SandboxStore
from paystate.domain.contacts import PersonalDataMatcher, extract_contacts
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import Outcome
from paystate.domain.core.models import SANDBOX, OrderAggregate
from paystate.domain.core.origin import Origin
from paystate.domain.core.results import CommandResult, applied
from paystate.domain.erasure import build_order_matcher, erase_customer, erase_mentions
from paystate.domain.redaction import redact_anomaly, redact_details, redact_identifiers, redact_report
from paystate.domain.reports.models import Report
from paystate.domain.search import get_new_terms
from paystate.engine.core.batch import Batch
from paystate.engine.core.jobs import Job
from paystate.engine.core.runner import JobRunner

CONCURRENCY = 4
"""How many orders are erased at once. Each uses a connection of the shared pool."""


class _EraseJob(Job[Outcome]):
    """Runs `handler`, deletes the search terms that it removed, and returns its outcome."""

    def __init__(self, order_id: str, source: str, handler: Callable[[ChangeSet], CommandResult]) -> None:
        self.locator = OrderLocator.by_order(order_id)
        self._source = source
        self._handler = handler

    def execute(self, batch: Batch, aggregate: OrderAggregate | None) -> Outcome:
        assert aggregate is not None
        previous_terms = _get_search_terms(aggregate)
        change_set = batch.begin_change(aggregate, Origin(self._source))
        result = self._handler(change_set)
        batch.add_change(change_set, result=result)
        deleted_terms = previous_terms - _get_search_terms(aggregate)
        batch.writes.deleted_search_terms += [(term, aggregate.order.id) for term in deleted_terms]
        return result.outcome


class OrderEraser:
    """Erases an order's customer, or only the mentions of another person."""

    def __init__(self, database: Database, runner: JobRunner) -> None:
        self._database, self._runner = database, runner

    async def erase_order(
        self,
        order_id: str,
        source: str,
        reason: str,
        contacts: set[str],
        precondition: Callable[[OrderAggregate], bool] = lambda _: True,
    ) -> Outcome:
        """Erase the order. The outcome is DUPLICATE if it was erased, and IGNORED if `precondition` fails."""
        aggregate = await self._load_aggregate(order_id)
        if not precondition(aggregate):
            return Outcome.IGNORED
        async for page in stream_bodies(self._database, order_id):
            contacts = contacts.union(*(extract_contacts(stored.body) for stored in page))
        matcher = build_order_matcher(aggregate.order, contacts)

        def erase(change_set: ChangeSet) -> CommandResult:
            if not precondition(change_set.aggregate):
                return CommandResult(Outcome.IGNORED)
            return erase_customer(change_set, reason, matcher)

        # History first: once the customer is erased, a repeated request could not find the order.
        await self._redact_history(aggregate, matcher)
        outcome = await self._runner.run(_EraseJob(order_id, source, erase))
        await self._redact_history(aggregate, matcher)  # Covers the changes since the first pass.
        return outcome

    async def erase_mentions(self, order_id: str, source: str, contacts: set[str]) -> None:
        """Erase the text, identifiers and bodies that hold one of `contacts`. The order keeps the rest."""
        matcher = PersonalDataMatcher(contacts)

        def erase(change_set: ChangeSet) -> CommandResult:
            erase_mentions(change_set.aggregate, matcher)
            redact_identifiers(change_set.aggregate, PersonalDataMatcher(contacts, embedded=True))
            return applied(order_id)

        await self._runner.run(_EraseJob(order_id, source, erase))
        await self._redact_history(await self._load_aggregate(order_id), matcher)
        async for page in stream_bodies(self._database, order_id):
            bodies = {stored.webhook_id: b"" for stored in page if matcher.matches(stored.body)}
            await replace_bodies(self._database, bodies)

    async def _load_aggregate(self, order_id: str) -> OrderAggregate:
        aggregate = await load_aggregate(self._database, OrderLocator.by_order(order_id), ALL_OWNERS)
        assert aggregate is not None
        return aggregate

    async def _redact_history(self, aggregate: OrderAggregate, matcher: PersonalDataMatcher) -> None:
        stored, changed = await load_history(self._database, aggregate.order.id), History({}, [])
        for version, details in stored.details_by_version.items():
            if (redacted := redact_details(details, matcher)) != details:
                changed.details_by_version[version] = redacted
        for anomaly in stored.anomalies:
            redact_anomaly(redacted_anomaly := replace(anomaly), matcher)
            if redacted_anomaly != anomaly:
                changed.anomalies.append(redacted_anomaly)
        if changed.details_by_version or changed.anomalies:
            await store_redacted_history(self._database, aggregate.order.id, changed)
        store = SandboxStore(self._database)
        for gateway_order in aggregate.gateway_orders:
            if gateway_order.gateway == SANDBOX and gateway_order.gateway_order_id:
                await store.update_reports(gateway_order.gateway_order_id, partial(_redact_reports, matcher))


def _redact_reports(matcher: PersonalDataMatcher, reports: list[Report]) -> None:
    reports[:] = [redact_report(report, matcher) for report in reports]


def _get_search_terms(aggregate: OrderAggregate) -> set[str]:
    return {term for record in aggregate.get_records() for term in get_new_terms(record, None)}
