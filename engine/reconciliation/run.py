"""Compares a period of gateway transactions with the stored orders, and applies what is missing."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import structlog
from msgspec import Struct

from paystate.db.core.pool import Database, UnavailableError
from paystate.db.orders.aggregates import OrderLocator
from paystate.db.reconciliation import stream_captures
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import PaymentStatus
from paystate.domain.core.results import CommandResult, applied
from paystate.domain.gateway_orders.sync import IndeterminateResponse, RejectedResponse
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.reconciliation import record_unreadable_entry
from paystate.domain.reports.models import PaymentReport, Report
from paystate.engine.core.jobs import Command
from paystate.engine.core.runner import JobRunner
from paystate.engine.gateway_orders.calls import call_gateway, retry_gateway_read
from paystate.engine.gateway_orders.sync import GatewaySynchronizer
from paystate.engine.reconciliation.jobs import SOURCE, ApplyListEntryJob, VerifyGatewayOrderJob
from paystate.engine.reports import get_gateway_refs
from paystate.engine.settlements.service import SettlementResult
from paystate.gateways.base import GatewayUnavailableError, RejectedError, UnreadableEntry

_BATCH_SIZE = 32
_MAX_FETCH_ATTEMPTS = 3
_FETCH_TIMEOUT_SECONDS = 120

log = structlog.get_logger()


class Mismatch(Struct, frozen=True):
    """A difference between an order and the gateway that a fetch has confirmed."""

    order_id: str
    reference: str
    message: str


@dataclass
class ReconciliationResult:
    """The progress or final result of a run."""

    entry_count: int = 0
    """The number of list entries read. Each describes one gateway order."""
    unmatched_count: int = 0
    are_lists_complete: bool = False
    updated_order_ids: set[str] = field(default_factory=set)
    mismatches: list[Mismatch] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """The failures that left the run incomplete."""
    settlements: SettlementResult = field(default_factory=SettlementResult)


class ReconciliationRun:
    """Applies the gateway's lists, then verifies each suspected mismatch with a fetch, since lists lag."""

    def __init__(
        self,
        database: Database,
        runner: JobRunner,
        synchronizer: GatewaySynchronizer,
        on_progress: Callable[[ReconciliationResult], object],
    ) -> None:
        self._database, self._runner, self._synchronizer = database, runner, synchronizer
        self._gateway_name = synchronizer.gateway.account.name
        self._on_progress = on_progress
        self._result = ReconciliationResult()
        self._listed_capture_hashes: set[int] = set()
        self._suspect_ids: set[str] = set()

    async def execute(self, since: datetime, before: datetime) -> ReconciliationResult:
        self._result.are_lists_complete = await self._apply_lists(since, before)
        if self._result.are_lists_complete:
            captures = stream_captures(self._database, self._gateway_name, since, before)
            async for first_attempt_id, gateway_payment_id in captures:
                if hash(gateway_payment_id) not in self._listed_capture_hashes:
                    self._suspect_ids.add(first_attempt_id)
        for first_attempt_id in sorted(self._suspect_ids):
            try:
                await self._verify_with_retries(first_attempt_id)
            except Exception as error:
                self._record_error(error, first_attempt_id)
            self._on_progress(self._result)
        return self._result

    async def _apply_lists(self, since: datetime, before: datetime) -> bool:
        """Apply the gateway's transaction lists, and return whether they were read completely."""
        retry_read = partial(retry_gateway_read, self._synchronizer.rate_limiter)
        entries: list[Sequence[Report]] = []
        try:
            async for entry in self._synchronizer.gateway.list_transactions(since, before, retry_read):
                if isinstance(entry, UnreadableEntry):
                    await self._record_unreadable_entry(entry)
                elif entry:
                    entries.append(entry)
                if len(entries) == _BATCH_SIZE:
                    await self._apply_entries(entries)
                    entries = []
        except (RejectedError, GatewayUnavailableError) as error:
            self._result.errors.append(str(error))
            return False
        finally:
            await self._apply_entries(entries)
        return True

    async def _apply_entries(self, entries: list[Sequence[Report]]) -> None:
        futures = [self._runner.run(ApplyListEntryJob(self._gateway_name, reports)) for reports in entries]
        entry_results = await asyncio.gather(*futures, return_exceptions=True)
        for reports, entry_result in zip(entries, entry_results, strict=True):
            self._result.entry_count += 1
            if isinstance(entry_result, BaseException):
                self._record_error(entry_result, " ".join(get_gateway_refs(reports[:1])))
            elif entry_result is None:
                self._result.unmatched_count += 1
            else:
                self._listed_capture_hashes.update(
                    hash(report.gateway_payment_id) for report in reports if _is_capture(report)
                )
                if entry_result.was_updated:
                    self._result.updated_order_ids.add(entry_result.order_id)
                self._add_mismatches(entry_result.order_id, entry_result.reference, entry_result.corrections)
                if entry_result.suspect_id:
                    self._suspect_ids.add(entry_result.suspect_id)
        self._on_progress(self._result)

    async def _record_unreadable_entry(self, entry: UnreadableEntry) -> None:
        """Open an anomaly on the entry's order, if any. A fetch that matches the order resolves it."""
        ids = self._gateway_name, entry.gateway_order_id, entry.gateway_payment_id
        subject = entry.gateway_order_id or entry.gateway_payment_id
        log.warning("entry_unreadable", gateway=self._gateway_name, subject=subject, cause=entry.reason)
        self._result.entry_count += 1

        def open_anomaly(change_set: ChangeSet) -> CommandResult:
            return applied(record_unreadable_entry(change_set, *ids, entry.reason))

        try:
            result = await self._runner.run(Command(OrderLocator.by_gateway_ids(*ids), open_anomaly, SOURCE))
        except Exception as error:
            self._record_error(error, subject or "An entry")
        else:
            if result.aggregate and result.subject_id:
                self._suspect_ids.add(result.subject_id)
            else:
                self._result.unmatched_count += 1

    async def _verify_with_retries(self, first_attempt_id: str) -> None:
        for _ in range(_MAX_FETCH_ATTEMPTS):
            if await self._verify_gateway_order(first_attempt_id):
                return
        self._result.errors.append(f"{first_attempt_id} kept changing while it was verified.")

    async def _verify_gateway_order(self, first_attempt_id: str) -> bool:
        """Fetch a gateway order and record its mismatches. Return False if the order changed meanwhile."""
        gateway, rate_limiter = self._synchronizer.gateway, self._synchronizer.rate_limiter
        aggregate = await self._synchronizer.load_order(first_attempt_id)
        order, gateway_order = (
            aggregate.order,
            aggregate.find_gateway_order(aggregate.get_payment(first_attempt_id)),
        )
        assert gateway_order is not None
        if order.imported_at and gateway_order.gateway_order_id is None:
            if payment_id := aggregate.get_payment(first_attempt_id).gateway_payment_id:
                parameters = {"gateway": self._gateway_name, "id": payment_id}
                message = Message(MessageCode.MISMATCH_IMPORT_UNVERIFIABLE, parameters)
                self._add_mismatches(order.id, order.reference, [message])
            return True
        fetch = gateway.fetch(gateway_order, aggregate)
        response = await call_gateway("fetch", fetch, gateway, rate_limiter, _FETCH_TIMEOUT_SECONDS)
        if isinstance(response, IndeterminateResponse):
            self._result.errors.append(f"{first_attempt_id} could not be verified. {response.reason}")
            return True
        reports = [] if isinstance(response, RejectedResponse) else response
        verification = await self._runner.run(VerifyGatewayOrderJob(gateway_order, order.version, reports))
        if verification.was_updated:
            self._result.updated_order_ids.add(order.id)
        messages = [*verification.corrections, *(verification.mismatches or ())]
        self._add_mismatches(order.id, order.reference, messages)
        return verification.mismatches is not None

    def _add_mismatches(self, order_id: str, reference: str, messages: list[Message]) -> None:
        self._result.mismatches += [Mismatch(order_id, reference, str(message)) for message in messages]

    def _record_error(self, error: BaseException, subject: str) -> None:
        if not isinstance(error, UnavailableError):
            log.error("reconciliation_failed", gateway=self._gateway_name, subject=subject, exc_info=error)
        self._result.errors.append(f"{subject} could not be applied ({type(error).__name__}).")


def _is_capture(report: Report) -> bool:
    return isinstance(report, PaymentReport) and report.status is PaymentStatus.CAPTURED
