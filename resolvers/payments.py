"""Root fields for payment attempts."""

import strawberry

from paystate.db.orders.snapshots import find_order_id
from paystate.domain.auth import Permission, Principal
from paystate.domain.core.enums import PaymentStatus
from paystate.domain.core.money import MAX_AMOUNT
from paystate.domain.reports.models import PaymentReport
from paystate.engine.core.jobs import OrderResult
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.loaders import load_order
from paystate.resolvers.core.mutations import build_user_errors, load_result, mutation
from paystate.resolvers.core.validation import (
    Id,
    InvalidInputError,
    normalize_id,
    parse_amount,
    parse_currency,
    parse_gateway_name,
    parse_optional_reason,
    parse_optional_text,
    parse_required_reason,
    parse_required_text,
    parse_timestamp,
)
from paystate.schema.core.scalars import JSON
from paystate.schema.payments import (
    Payment,
    PaymentActionInput,
    PaymentAttachInput,
    PaymentCaptureInput,
    PaymentCorrectInput,
    PaymentPayload,
    PaymentReportInput,
    PaymentStartInput,
    PaymentStartPayload,
)

_FUNDED_STATUSES = (PaymentStatus.AUTHORIZED, PaymentStatus.CAPTURED)


@strawberry.type
class Query:
    @strawberry.field(description="One payment attempt.")
    async def payment(self, info: Info, id: Id) -> Payment | None:
        principal, payment_id = await info.context.require(Permission.READ), normalize_id(id)
        order_id = await find_order_id(info.context.services.database, "payment", payment_id)
        loader = await load_order(info, principal, order_id)
        return loader.build_payment(payment_id) if loader else None

    @strawberry.field(
        description="The names of the gateway accounts that this key may use for its own orders."
    )
    async def gateways(self, info: Info) -> list[str]:
        principal = await info.context.require(Permission.READ)
        return sorted((await info.context.services.gateway_access.load()).list_for_key(principal))


@strawberry.type
class Mutation:
    @mutation("Creates a payment attempt, and the gateway order or intent for it.")
    async def payment_start(self, info: Info, input: PaymentStartInput) -> PaymentStartPayload:
        principal = await info.context.require(Permission.SELL)
        result, client_params = await info.context.services.payments.start(
            principal,
            normalize_id(input.order_id),
            parse_gateway_name(input.gateway),
            amount=None if input.amount is None else parse_amount(input.amount),
            idempotency_key=parse_optional_text("idempotencyKey", input.idempotency_key),
            force=input.force,
        )
        payload = await build_payment_payload(info, principal, result)
        return PaymentStartPayload(**vars(payload), client_params=JSON(client_params))

    @mutation(
        "Creates a payment attempt for a gateway order or intent that the caller created, "
        "and applies the webhooks already received for it."
    )
    async def payment_attach(self, info: Info, input: PaymentAttachInput) -> PaymentPayload:
        principal = await info.context.require(Permission.ATTACH)
        result = await info.context.services.payments.attach(
            principal,
            normalize_id(input.order_id),
            parse_gateway_name(input.gateway),
            parse_required_text("gatewayOrderId", input.gateway_order_id),
        )
        return await build_payment_payload(info, principal, result)

    @mutation("Captures an authorization. On `external`, records the request, and a report completes it.")
    async def payment_capture(self, info: Info, input: PaymentCaptureInput) -> PaymentPayload:
        principal = await info.context.require(Permission.SELL)
        payment_id = normalize_id(input.payment_id)
        result = await info.context.services.payments.capture(principal, payment_id, input.amount)
        return await build_payment_payload(info, principal, result, payment_id)

    @mutation("Voids an authorization. On `external`, records the request, and a report completes it.")
    async def payment_void(self, info: Info, input: PaymentActionInput) -> PaymentPayload:
        principal = await info.context.require(Permission.SELL)
        payment_id, reason = normalize_id(input.payment_id), parse_optional_reason(input.reason)
        result = await info.context.services.payments.void(principal, payment_id, reason)
        return await build_payment_payload(info, principal, result, payment_id)

    @mutation("Polls the gateway for the payment's status now.")
    async def payment_check(self, info: Info, input: PaymentActionInput) -> PaymentPayload:
        principal = await info.context.require(Permission.ASSIST)
        payment_id, reason = normalize_id(input.payment_id), parse_optional_reason(input.reason)
        result = await info.context.services.payments.poll(principal, payment_id, reason)
        return await build_payment_payload(info, principal, result, payment_id)

    @mutation("Accepts a capture with a mismatched amount or currency as payment for its order.")
    async def payment_accept(self, info: Info, input: PaymentActionInput) -> PaymentPayload:
        principal = await info.context.require(Permission.ASSIST)
        payment_id, reason = normalize_id(input.payment_id), parse_optional_reason(input.reason)
        result = await info.context.services.payments.accept(principal, payment_id, reason)
        return await build_payment_payload(info, principal, result, payment_id)

    @mutation("Overrides the recorded status, such as after a bank reverses a capture. Calls no gateway.")
    async def payment_correct(self, info: Info, input: PaymentCorrectInput) -> PaymentPayload:
        principal = await info.context.require(Permission.ADMINISTER)
        payment_id, reason = normalize_id(input.payment_id), parse_required_reason(input.reason)
        result = await info.context.services.payments.correct(principal, payment_id, input.status, reason)
        return await build_payment_payload(info, principal, result, payment_id)

    @mutation("Reports the status of a payment attempt. Reports may be repeated and may arrive in any order.")
    async def payment_report(self, info: Info, input: PaymentReportInput) -> PaymentPayload:
        principal = await info.context.require(Permission.SELL)
        report, event_id = _parse_report_input(input), parse_required_text("eventId", input.event_id)
        result = await info.context.services.payments.report(principal, report, event_id)
        return await build_payment_payload(info, principal, result, report.payment_id)


async def build_payment_payload(
    info: Info, principal: Principal, result: OrderResult, payment_id: str | None = None
) -> PaymentPayload:
    """Build the payload for the result's subject, or for `payment_id` if the subject is not a payment."""
    loader = await load_result(info, principal, result)
    payment = (
        (loader.build_payment(result.subject_id) or loader.build_payment(payment_id)) if loader else None
    )
    return PaymentPayload(
        payment=payment, outcome=result.outcome, user_errors=build_user_errors(info, result)
    )


def _validate_adjustments(input: PaymentReportInput) -> None:
    """Validate the discount and the surcharge, which explain `amount` and so require it."""
    adjustments = (
        ("amountDiscount", input.amount_discount, MAX_AMOUNT - (input.amount or 0)),
        ("amountSurcharge", input.amount_surcharge, input.amount or 0),
    )
    for field, value, maximum in adjustments:
        if value and input.amount is None:
            message = f"amount, which the customer was charged, is required because {field} is {value}."
            raise InvalidInputError("amount", message)
        if value and not 0 <= value <= maximum:
            raise InvalidInputError(field, f"{field} must be between 0 and {maximum}, not {value}.")


def _parse_report_input(input: PaymentReportInput) -> PaymentReport:
    if input.amount is not None:
        parse_amount(input.amount, min_amount=int(input.status in _FUNDED_STATUSES))
    _validate_adjustments(input)
    currency = parse_optional_text("currency", input.currency)
    return PaymentReport(
        payment_id=normalize_id(input.payment_id),
        status=input.status,
        amount=input.amount,
        amount_discount=input.amount_discount,
        amount_surcharge=input.amount_surcharge,
        currency=currency and parse_currency(currency),
        gateway_payment_id=parse_optional_text("gatewayPaymentId", input.gateway_payment_id),
        occurred_at=parse_timestamp("occurredAt", input.occurred_at),
        reason=parse_optional_reason(input.reason),
        method=parse_optional_text("method", input.method),
        bank_reference=parse_optional_text("bankReference", input.bank_reference),
    )
