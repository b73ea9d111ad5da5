"""The dispute service."""

from paystate.domain.auth import Principal
from paystate.domain.reports.models import DisputeReport
from paystate.engine.core.jobs import OrderResult
from paystate.engine.core.runner import JobRunner
from paystate.engine.reports import submit_caller_report


class DisputeService:
    """Records the disputes that API callers report."""

    def __init__(self, runner: JobRunner) -> None:
        self._runner = runner

    async def report(self, principal: Principal, report: DisputeReport, event_id: str) -> OrderResult:
        return await submit_caller_report(self._runner, principal, report, event_id)
