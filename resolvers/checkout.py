"""Root fields for the customer's browser, authorized by a checkout token."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import strawberry

from paystate.domain.auth import Permission, Principal
from paystate.engine.core.jobs import OrderResult
from paystate.engine.payments import ClientParams
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.loaders import OrderLoader, load_order
from paystate.resolvers.core.mutations import build_user_errors
from paystate.resolvers.core.validation import parse_gateway_name
from paystate.schema.checkout import Checkout, CheckoutPayload
from paystate.schema.core.errors import ApiError
from paystate.schema.core.scalars import JSON


@strawberry.type
class Query:
    @strawberry.field(description="The checkout of the token's order.")
    async def checkout(self, info: Info) -> Checkout:
        return await _load_checkout(info, await info.context.require(Permission.CHECKOUT))


@strawberry.type
class Mutation:
    @strawberry.mutation(
        description="Creates a payment attempt for the checkout's amountDue, or returns the open one. "
        "`force` allows another attempt while a payment is pending."
    )
    async def checkout_pay(self, info: Info, gateway: str, force: bool = False) -> CheckoutPayload:
        principal = await info.context.require(Permission.CHECKOUT)
        result, client_params = await info.context.services.payments.start(
            principal, principal.name, parse_gateway_name(gateway), force=force
        )
        return await _build_payload(info, principal, result, client_params)

    @strawberry.mutation(
        description="Polls the gateway after the customer returns. The browser's claim is not trusted."
    )
    async def checkout_verify(self, info: Info) -> CheckoutPayload:
        principal = await info.context.require(Permission.CHECKOUT)
        result = await info.context.services.payments.verify_checkout(principal.name)
        return await _build_payload(info, principal, result)


@strawberry.type
class Subscription:
    @strawberry.subscription(
        description="The current checkout, then its state after each change. Rapid changes may be coalesced."
    )
    async def checkout_updates(self, info: Info) -> AsyncGenerator[Checkout]:
        services, principal = info.context.services, await info.context.require(Permission.CHECKOUT)
        with info.context.open_subscriber(principal) as subscriber:
            async with aclosing(
                services.subscriptions.orders.subscribe(subscriber, principal.name)
            ) as updates:
                loader, sent_state = None, None
                async for update in updates:
                    loader = OrderLoader(info.context, principal, update.aggregate) if update else loader
                    if loader is None:
                        continue
                    # canPay also changes when a deadline passes, which may precede the next version.
                    order, now = loader.aggregate.order, services.clock.now()
                    deadlines = order.hold_until, order.expires_at
                    subscriber.schedule_wakeup([deadline for deadline in deadlines if deadline > now])
                    if (state := (order.version, order.status, loader.can_pay())) != sent_state:
                        sent_state = state
                        yield await _build_checkout(info, loader)


async def _build_checkout(info: Info, loader: OrderLoader) -> Checkout:
    order, access = loader.aggregate.order, await info.context.services.gateway_access.load()
    return Checkout(row=order, view=loader, gateways=access.list_for_checkout(order))


async def _load_checkout(info: Info, principal: Principal) -> Checkout:
    if loader := await load_order(info, principal, principal.name):
        return await _build_checkout(info, loader)
    raise ApiError("UNAUTHENTICATED", "The order of this checkout token does not exist.")


async def _build_payload(
    info: Info, principal: Principal, result: OrderResult, client_params: ClientParams = None
) -> CheckoutPayload:
    return CheckoutPayload(
        checkout=await _load_checkout(info, principal),
        client_params=JSON(client_params),
        user_errors=build_user_errors(info, result),
    )
