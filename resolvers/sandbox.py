"""Root fields that simulate payments and advance the clock in the sandbox."""

from datetime import datetime

import strawberry

from paystate.domain.auth import Permission
from paystate.engine.sandbox import SandboxService
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.mutations import build_user_errors, mutation
from paystate.resolvers.core.validation import normalize_id
from paystate.resolvers.payments import build_payment_payload
from paystate.schema.core.enums import PaymentStatus
from paystate.schema.core.errors import ApiError
from paystate.schema.payments import PaymentPayload


@strawberry.type
class Mutation:
    @mutation(
        "With --sandbox: sets a payment's status at the sandbox gateway, and returns after the resulting "
        "background jobs have run. Without a webhook, only polling detects the change. A checkout token may "
        "simulate its own order's payments, and receives a null `payment`."
    )
    async def sandbox_pay(
        self, info: Info, payment_id: strawberry.ID, status: PaymentStatus, send_webhook: bool = True
    ) -> PaymentPayload:
        is_customer = (await info.context.authenticate()).role is None
        principal = await info.context.require(Permission.CHECKOUT if is_customer else Permission.SELL)
        normalized_id = normalize_id(payment_id)
        result = await _get_sandbox(info).simulate_payment(
            principal, normalized_id, status, send_webhook=send_webhook
        )
        if is_customer:
            return PaymentPayload(outcome=result.outcome, user_errors=build_user_errors(info, result))
        return await build_payment_payload(info, principal, result, normalized_id)

    @strawberry.mutation(
        description="With --sandbox: advances the clock for all orders, and returns the new time after the "
        "resulting background jobs have run. Requires a backend or admin key."
    )
    async def sandbox_advance(self, info: Info, seconds: int) -> datetime:
        await info.context.require(Permission.ATTACH)
        return await _get_sandbox(info).advance_clock(seconds)


def _get_sandbox(info: Info) -> SandboxService:
    if sandbox := info.context.services.sandbox:
        return sandbox
    raise ApiError("FORBIDDEN", "This field requires a server that was started with --sandbox.")
