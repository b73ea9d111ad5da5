"""The anomaly service."""

from paystate.db.anomalies import resolve_anomaly_without_order
from paystate.db.core.pool import Database
from paystate.db.orders.aggregates import OrderLocator
from paystate.domain.auth import Principal
from paystate.domain.core.enums import Outcome
from paystate.domain.core.models import Anomaly
from paystate.domain.orders.commands import resolve_anomaly
from paystate.engine.core.clock import Clock
from paystate.engine.core.commands import build_command
from paystate.engine.core.jobs import OrderResult
from paystate.engine.core.runner import JobRunner


class AnomalyService:
    """Resolves anomalies, whether or not they belong to an order."""

    def __init__(self, database: Database, clock: Clock, runner: JobRunner) -> None:
        self._database, self._clock, self._runner = database, clock, runner

    async def resolve(
        self, principal: Principal, anomaly_id: str, reason: str
    ) -> tuple[OrderResult, Anomaly | None]:
        """Return the result, and the anomaly itself if it has no order. Partners cannot access those."""
        job = build_command(
            principal,
            OrderLocator.by_anomaly(anomaly_id),
            lambda change_set: resolve_anomaly(change_set, anomaly_id, reason),
        )
        result = await self._runner.run(job)
        if result.aggregate or principal.owner is not None:
            return result, None
        anomaly, was_resolved = await resolve_anomaly_without_order(
            self._database, anomaly_id, self._clock.now(), principal.source, reason
        )
        if anomaly is None:
            return result, None
        return OrderResult(Outcome.APPLIED if was_resolved else Outcome.DUPLICATE, anomaly_id), anomaly
