"""Fetches the payouts of gateway accounts: for a period, or one that a webhook named."""

from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import structlog

from paystate.db.core.pool import Database, UnavailableError
from paystate.db.settlements import fetches, lines, records
from paystate.db.settlements.mismatches import list_mismatched_settlements, list_open_messages
from paystate.db.settlements.transactions import lock_account
from paystate.domain.core.backoff import get_elapsed_backoff
from paystate.domain.core.policy import Policy
from paystate.domain.settlements.reports import SettlementReport
from paystate.engine.core.clock import Clock
from paystate.engine.core.errors import get_error_log_fields
from paystate.engine.gateway_orders.calls import retry_gateway_read
from paystate.engine.rate_limits import GatewayRateLimiter, set_call_priority
from paystate.engine.settlements.ingestion import ingest_settlement
from paystate.engine.settlements.recalculation import Recalculator
from paystate.gateways.base import Gateway, GatewayError, RetryPolicy

MAX_LISTED_MISMATCHES = 100
_MIN_RETRY_DELAY, _MAX_RETRY_DELAY = timedelta(minutes=1), timedelta(hours=6)
_FETCH_TIMEOUT = timedelta(days=30)

log = structlog.get_logger()


@dataclass
class SettlementResult:
    """The result of reconciling the payouts of one account."""

    payout_count: int = 0
    mismatch_count: int = 0
    """The number of the account's open mismatches, including those of earlier runs."""
    mismatches: list[str] = field(default_factory=list)
    """The messages of the first MAX_LISTED_MISMATCHES."""
    errors: list[str] = field(default_factory=list)


class SettlementService:
    """Keeps the settlements of each account that can list them."""

    def __init__(
        self,
        database: Database,
        clock: Clock,
        policy: Policy,
        gateways: Mapping[str, Gateway],
        rate_limiters: Mapping[str, GatewayRateLimiter],
    ) -> None:
        self._database, self._clock, self._policy, self._rate_limiters = (
            database,
            clock,
            policy,
            rate_limiters,
        )
        self.gateways = {
            name: gateway for name, gateway in gateways.items() if gateway.capabilities.can_list_settlements
        }

    async def reconcile(self, gateway: str, since: datetime, before: datetime) -> SettlementResult:
        """Fetch the payouts created in [since, before) and the unfinished ones, then match the account."""
        result = SettlementResult()
        if gateway not in self.gateways:
            return result
        started_at = self._clock.now()
        await lines.delete_staged_lines(self._database)
        with set_call_priority(is_background=True):
            await self._attempt(
                result, gateway, "Payouts", self._ingest_period(result, gateway, since, before)
            )
            for payout_id in await fetches.list_unfinished_payouts(self._database, gateway, started_at):
                await self._attempt(
                    result, gateway, f"Payout {payout_id}", self._ingest_by_id(gateway, payout_id)
                )
                result.payout_count += 1
        await self._rematch_settlements(gateway)
        await self._recalculate_account(gateway, is_complete=not result.errors)
        async with self._database.connection() as connection:
            listed = await list_open_messages(connection, gateway, MAX_LISTED_MISMATCHES)
        result.mismatches, result.mismatch_count = listed
        return result

    async def set_start(self, gateway: str, starts_at: datetime) -> None:
        """Start matching at `starts_at`. What was settled before it clears to the opening balance."""
        async with lock_account(self._database, gateway) as connection:
            await records.store_start(connection, gateway, starts_at)
            await Recalculator(connection, self._clock.now()).post_opening_balance(gateway)

    async def run_fetch(self, id: str) -> None:
        """Fetch the payout that a webhook named, or schedule a retry."""
        if (request := await fetches.load_due_fetch(self._database, id, self._clock.now())) is None:
            return
        try:
            with set_call_priority(is_background=True):
                await self._ingest_by_id(request.gateway, request.gateway_settlement_id)
        except GatewayError as error:
            log.warning("settlement_fetch_failed", gateway=request.gateway, cause=str(error))
            now = self._clock.now()
            if (elapsed := now - request.requested_at) < _FETCH_TIMEOUT:
                delay = get_elapsed_backoff(elapsed, _MIN_RETRY_DELAY, _MAX_RETRY_DELAY)
                await fetches.reschedule_fetch(self._database, id, now + delay)
                return
        else:
            await self._recalculate_account(request.gateway, is_complete=False)
        await fetches.delete_fetch(self._database, id)

    async def _ingest_period(
        self, result: SettlementResult, gateway: str, since: datetime, before: datetime
    ) -> None:
        fetched_at = self._clock.now()
        listed = self.gateways[gateway].list_settlements(since, before, self._get_retry_policy(gateway))
        # Oldest first, so that a failed payout is stored before the one that pays it again.
        for report in sorted([report async for report in listed], key=lambda report: report.created_at):
            subject = f"Payout {report.gateway_settlement_id}"
            await self._attempt(result, gateway, subject, self._ingest_report(gateway, report, fetched_at))
            result.payout_count += 1

    async def _ingest_by_id(self, gateway: str, gateway_settlement_id: str) -> None:
        fetched_at, retry = self._clock.now(), self._get_retry_policy(gateway)
        report = await self.gateways[gateway].fetch_settlement(gateway_settlement_id, retry)
        await self._ingest_report(gateway, report, fetched_at)

    async def _ingest_report(self, gateway: str, report: SettlementReport, fetched_at: datetime) -> None:
        adapter, retry = self.gateways[gateway], self._get_retry_policy(gateway)
        line_pages = adapter.list_settlement_lines(report, retry) if report.are_lines_available else None
        await ingest_settlement(self._database, self._clock, gateway, report, line_pages, fetched_at)

    async def _rematch_settlements(self, gateway: str) -> None:
        """Match again the settlements that a later payment, refund or payout may explain or contradict."""
        started_at = self._clock.now()
        ids = await lines.list_revised_settlements(self._database, gateway)
        async with lock_account(self._database, gateway) as connection:
            ids += await lines.list_matchable_settlements(connection, gateway)
            ids += await list_mismatched_settlements(connection, gateway, "line")
        for settlement_id in dict.fromkeys(ids):
            async with lock_account(self._database, gateway) as connection:
                settlement = await records.load_settlement(connection, settlement_id)
                await Recalculator(connection, self._clock.now()).recalculate_settlement(settlement)
        async with lock_account(self._database, gateway) as connection:
            await lines.store_compared_at(connection, gateway, started_at)

    async def _recalculate_account(self, gateway: str, *, is_complete: bool) -> None:
        """Captures are checked only if the payouts are known to be complete."""
        async with lock_account(self._database, gateway) as connection:
            recalculator = Recalculator(connection, self._clock.now())
            await recalculator.recalculate_bank(gateway)
            if is_complete:
                await recalculator.check_captures(gateway, self._policy.settlement_timeout)
            await recalculator.post_opening_balance(gateway)

    def _get_retry_policy(self, gateway: str) -> RetryPolicy:
        return partial(retry_gateway_read, self._rate_limiters[gateway])

    @staticmethod
    async def _attempt(result: SettlementResult, gateway: str, subject: str, step: Awaitable[None]) -> None:
        """Await `step` and record its failure, so that one payout does not hold up the others."""
        try:
            await step
        except (GatewayError, UnavailableError) as error:
            result.errors.append(f"{subject} could not be fetched. {error}")
        except Exception as error:
            log.error(
                "reconciliation_failed", gateway=gateway, subject=subject, **get_error_log_fields(error)
            )
            result.errors.append(f"{subject} could not be stored ({type(error).__name__}).")
