"""Root fields for refunds."""

from collections.abc import Sequence

import strawberry

from paystate.db.orders.snapshots import find_order_id
from paystate.domain.auth import Permission, Principal
from paystate.domain.reports.models import RefundReport
from paystate.engine.core.jobs import OrderResult
from paystate.engine.refunds.service import CreateRefund, get_created_refunds
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.loaders import load_order
from paystate.resolvers.core.mutations import build_user_errors, load_result, mutation
from paystate.resolvers.core.validation import (
    Id,
    InvalidInputError,
    normalize_id,
    parse_amount,
    parse_optional_reason,
    parse_optional_text,
    parse_required_text,
    parse_timestamp,
)
from paystate.schema.refunds import (
    Refund,
    RefundActionInput,
    RefundCreateInput,
    RefundPayload,
    RefundReportInput,
)


@strawberry.type
class Query:
    @strawberry.field(description="One refund.")
    async def refund(self, info: Info, id: Id) -> Refund | None:
        principal, refund_id = await info.context.require(Permission.READ), normalize_id(id)
        order_id = await find_order_id(info.context.services.database, "refund", refund_id)
        loader = await load_order(info, principal, order_id)
        return loader.build_refund(refund_id) if loader else None


@strawberry.type
class Mutation:
    @mutation(
        "Reserves a refund, which Paystate then sends to the gateway. "
        "On `external`, transfer the funds yourself and record that with refundReport."
    )
    async def refund_create(self, info: Info, input: RefundCreateInput) -> RefundPayload:
        principal = await info.context.require(Permission.ASSIST)
        payment_id, order_id = normalize_id(input.payment_id or ""), normalize_id(input.order_id or "")
        if bool(payment_id) == bool(order_id):
            raise InvalidInputError("paymentId", "Provide exactly one of paymentId and orderId.")
        command = CreateRefund(
            payment_id=payment_id or None,
            order_id=order_id or None,
            amount=input.amount,
            reason=parse_optional_reason(input.reason),
            idempotency_key=parse_required_text("idempotencyKey", input.idempotency_key),
            expected_version=input.expected_version,
        )
        result = await info.context.services.refunds.create(principal, command)
        refund_ids = [refund.id for refund in get_created_refunds(result)]
        return await _build_payload(info, principal, result, refund_ids)

    @mutation("Withdraws a requested refund that has not been sent.")
    async def refund_withdraw(self, info: Info, input: RefundActionInput) -> RefundPayload:
        principal = await info.context.require(Permission.ASSIST)
        refund_id, reason = normalize_id(input.refund_id), parse_optional_reason(input.reason)
        result = await info.context.services.refunds.withdraw(principal, refund_id, reason)
        return await _build_payload(info, principal, result)

    @mutation("Approves and sends an automatic refund that is waiting for an operator.")
    async def refund_send(self, info: Info, input: RefundActionInput) -> RefundPayload:
        principal = await info.context.require(Permission.ASSIST)
        refund_id, reason = normalize_id(input.refund_id), parse_optional_reason(input.reason)
        result = await info.context.services.refunds.approve(principal, refund_id, reason)
        return await _build_payload(info, principal, result)

    @mutation("Reports the status of a refund. A report that precedes its capture is PARKED until then.")
    async def refund_report(self, info: Info, input: RefundReportInput) -> RefundPayload:
        principal = await info.context.require(Permission.SELL)
        report = RefundReport(
            payment_id=normalize_id(input.payment_id),
            refund_id=normalize_id(input.refund_id or "") or None,
            gateway_refund_id=parse_required_text("gatewayRefundId", input.gateway_refund_id),
            status=input.status,
            amount=parse_amount(input.amount),
            occurred_at=parse_timestamp("occurredAt", input.occurred_at),
            reason=parse_optional_reason(input.reason),
            bank_reference=parse_optional_text("bankReference", input.bank_reference),
        )
        event_id = parse_required_text("eventId", input.event_id)
        result = await info.context.services.refunds.report(principal, report, event_id)
        return await _build_payload(info, principal, result)


async def _build_payload(
    info: Info, principal: Principal, result: OrderResult, refund_ids: Sequence[str | None] = ()
) -> RefundPayload:
    """Build the payload for `refund_ids`, which default to the subject of `result`."""
    loader = await load_result(info, principal, result)
    refunds = (
        list(filter(None, map(loader.build_refund, refund_ids or [result.subject_id]))) if loader else []
    )
    return RefundPayload(
        refund=refunds[0] if refunds else None,
        refunds=refunds,
        outcome=result.outcome,
        user_errors=build_user_errors(info, result),
    )
