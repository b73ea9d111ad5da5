"""Locates the order of a gateway's reports, and submits the reports of API callers."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from paystate.db.orders.aggregates import OrderLocator
from paystate.domain.auth import Permission, Principal
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import ErrorCode, Outcome
from paystate.domain.core.models import Payment
from paystate.domain.core.results import CommandResult, Refusal
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.reports.commands import find_report_subject_id, submit_report
from paystate.domain.reports.external_ids import get_reported_id
from paystate.domain.reports.models import Report
from paystate.engine.core.claims import ClaimNotLoadedError
from paystate.engine.core.commands import build_payment_command
from paystate.engine.core.errors import ForbiddenError, RefusedError
from paystate.engine.core.jobs import OrderResult, build_idempotency_record
from paystate.engine.core.runner import JobRunner


def get_gateway_refs(reports: Sequence[Report]) -> list[str]:
    return [ref for report in reports for ref in (report.gateway_order_id, report.gateway_payment_id) if ref]


def build_report_locator(gateway: str, reports: Sequence[Report]) -> OrderLocator:
    """Locate an order by the first gateway order id and the first gateway payment id in `reports`."""
    gateway_order_id = gateway_payment_id = None
    for report in reports:
        gateway_order_id = gateway_order_id or report.gateway_order_id
        gateway_payment_id = gateway_payment_id or report.gateway_payment_id
    return OrderLocator.by_gateway_ids(gateway, gateway_order_id, gateway_payment_id)


def require_reportable_status(status: str, allowed: Collection[str]) -> None:
    if status not in allowed:
        parameters = {"status": status, "allowed": ", ".join(sorted(allowed))}
        message = Message(MessageCode.STATUS_NOT_REPORTABLE, parameters)
        raise RefusedError(Refusal(ErrorCode.INVALID_INPUT, message, "status"))


async def submit_caller_report(
    runner: JobRunner, principal: Principal, report: Report, event_id: str
) -> OrderResult:
    """Apply `report`, once per `event_id`. Only an admin may report on a payment that is not `external`."""
    assert report.payment_id is not None

    def handle(change_set: ChangeSet, payment: Payment) -> CommandResult:
        if not principal.can_report_on(payment.gateway):
            raise ForbiddenError(f"Only {payment.gateway} itself or an admin may report on this payment.")
        return submit_report(change_set, payment, report)

    # Only an admin's report can add a gateway payment id that unmatched webhooks refer to.
    gateway_ref = report.gateway_payment_id if principal.has_permission(Permission.ADMINISTER) else None
    external_id = get_reported_id(report)
    command = build_payment_command(
        principal,
        report.payment_id,
        handle,
        source_event_id=event_id,
        idempotency_record=build_idempotency_record(principal.name, "eventId", event_id, report),
        gateway_refs=[gateway_ref] if gateway_ref else (),
        claim_key=external_id.build_claim_key(principal.name) if external_id else "",
    )
    try:
        result = await runner.run(command)
    except ClaimNotLoadedError as error:  # The caller is not the owner, or an earlier report had the id.
        result = await runner.run(replace(command, claim_key=error.key))
    # A report that was first parked has no subject in its idempotency record.
    if result.aggregate and result.outcome is Outcome.DUPLICATE and result.subject_id is None:
        result.subject_id = find_report_subject_id(result.aggregate, report)
    return result
