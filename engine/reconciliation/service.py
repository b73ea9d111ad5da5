"""Reconciles each gateway account on a schedule or on demand."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

import structlog

from paystate.db.core.pool import Database
from paystate.db.reconciliation import (
    get_reconciled_until,
    reschedule_reconciliation,
    schedule_reconciliations,
)
from paystate.domain.core.policy import Policy
from paystate.engine.core.clock import Clock, get_real_time
from paystate.engine.core.runner import JobRunner
from paystate.engine.gateway_orders.sync import GatewaySynchronizer
from paystate.engine.rate_limits import set_call_priority
from paystate.engine.reconciliation.run import ReconciliationResult, ReconciliationRun
from paystate.engine.settlements.service import SettlementService

_RETRY_DELAY = timedelta(hours=1)

log = structlog.get_logger()


class ReconciliationService:
    """Starts reconciliation runs and maintains their schedule."""

    def __init__(
        self,
        database: Database,
        clock: Clock,
        policy: Policy,
        runner: JobRunner,
        synchronizers: Mapping[str, GatewaySynchronizer],
        settlements: SettlementService,
    ) -> None:
        self._database, self._clock, self._policy = database, clock, policy
        self._runner, self._synchronizers, self.settlements = runner, synchronizers, settlements

    async def reconcile(
        self,
        gateway: str,
        since: datetime,
        before: datetime,
        on_progress: Callable[[ReconciliationResult], object] = lambda _: None,
    ) -> ReconciliationResult:
        run = ReconciliationRun(self._database, self._runner, self._synchronizers[gateway], on_progress)
        with set_call_priority(is_background=True):
            result = await run.execute(since, before)
        # Payouts come second, so that their lines find the payments that the run has just applied.
        if result.are_lists_complete:
            result.settlements = await self.settlements.reconcile(gateway, since, before)
            result.errors += result.settlements.errors
        return result

    async def schedule_runs(self) -> None:
        due_at = self._clock.now() + self._policy.reconcile_every
        await schedule_reconciliations(self._database, [*self._synchronizers], due_at)

    async def run_if_due(self, gateway: str) -> None:
        """Reconcile `gateway` if it is due. The period extends back to the last complete run."""
        started_at, policy = self._clock.now(), self._policy
        reconciled_until = await get_reconciled_until(self._database, gateway, started_at)
        if reconciled_until is None:
            return
        before = get_real_time()  # Gateways do not use the sandbox clock.
        result = await self.reconcile(gateway, min(reconciled_until, before - policy.reconcile_over), before)
        if result.errors:
            due_at = self._clock.now() + min(_RETRY_DELAY, policy.reconcile_every)
            log.warning("reconciliation_incomplete", gateway=gateway, cause=result.errors[0])
        else:
            due_at, reconciled_until = started_at + policy.reconcile_every, before
            log.info(
                "reconciled",
                gateway=gateway,
                read=result.entry_count,
                updated=len(result.updated_order_ids),
                mismatches=len(result.mismatches),
                payouts=result.settlements.payout_count,
            )
        await reschedule_reconciliation(self._database, gateway, due_at, reconciled_until)
