"""Root fields for orders."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

import strawberry

from paystate.db.core.scope import get_scope
from paystate.db.orders.queries import OrderQuery, list_orders
from paystate.db.orders.snapshots import find_orders_by_reference
from paystate.db.owners import match_owner
from paystate.domain.auth import Permission, Principal
from paystate.domain.core.ids import IdPrefix, is_generated_id
from paystate.domain.orders.creation import OrderTerms
from paystate.engine.core.jobs import OrderResult
from paystate.engine.orders import TransitionOrder
from paystate.engine.subscriptions.orders import OrderNotFoundError
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.loaders import OrderLoader, get_includes, load_order, load_orders
from paystate.resolvers.core.mutations import build_user_errors, load_result, mutation
from paystate.resolvers.core.pagination import After, First, LostVersionError, Paginator, parse_order_position
from paystate.resolvers.core.validation import (
    InvalidInputError,
    normalize_id,
    parse_amount,
    parse_currency,
    parse_gateway_name,
    parse_metadata,
    parse_optional_reason,
    parse_optional_text,
    parse_required_text,
    parse_search,
    parse_timestamp,
    parse_web_url,
    validate_period,
)
from paystate.schema.core.pagination import Connection
from paystate.schema.events import Event
from paystate.schema.orders import (
    Order,
    OrderActionInput,
    OrderAmendInput,
    OrderCreateInput,
    OrderCreatePayload,
    OrderFilter,
    OrderPayload,
    OrderUpdate,
)

_MAX_OWNERS_IN_ERROR = 10
# These names are encoded in issued cursors.
_CURSOR_KINDS = {"id": "found orders", "created_at": "orders", "paid_at": "paid orders"}


@strawberry.type
class Query:
    @strawberry.field(description="One order, by id or by reference.")
    async def order(
        self,
        info: Info,
        id: Annotated[strawberry.ID | None, strawberry.argument(description="The Paystate id.")] = None,
        reference: Annotated[
            str | None,
            strawberry.argument(description="The owner's order number. Your own order takes precedence."),
        ] = None,
        owner: Annotated[
            str | None, strawberry.argument(description="Selects the owner if several use the reference.")
        ] = None,
    ) -> Order | None:
        principal = await info.context.require(Permission.READ)
        order_id: str | None = normalize_id(id or "")
        reference = parse_optional_text("reference", reference)
        if bool(order_id) == bool(reference):
            raise InvalidInputError("id", "Provide either `id` or `reference`.")
        if reference:
            order_id = await _find_order_id(info, principal, reference, parse_optional_text("owner", owner))
        loader = await load_order(info, principal, order_id)
        return loader.build_order() if loader else None

    @strawberry.field(
        description="Orders, newest first. With a payment time filter, most recently paid first."
    )
    async def orders(
        self,
        info: Info,
        filter: Annotated[OrderFilter | None, strawberry.argument(description="Filter criteria.")] = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[Order]:
        principal = await info.context.require(Permission.READ)
        query = _parse_filter(principal, filter) if filter else OrderQuery(scope=get_scope(principal))
        paginator = Paginator(_CURSOR_KINDS[query.sort_column], first, after, timed=query.sort_column != "id")
        page = await list_orders(info.context.services.database, query, paginator.request)
        loaders = await load_orders(info, principal, page.ids)
        return paginator.build_connection(page, [loaders[order_id].build_order() for order_id in page.ids])


@strawberry.type
class Mutation:
    @mutation("Creates an order, owned by the name of the caller's key.")
    async def order_create(self, info: Info, input: OrderCreateInput) -> OrderCreatePayload:
        principal = await info.context.require(Permission.SELL)
        result = await info.context.services.orders.create(principal, _parse_create_input(principal, input))
        return OrderCreatePayload(**vars(await _build_payload(info, principal, result)))

    @mutation("Changes the amount, provided that no payment is pending, authorized or captured.")
    async def order_amend(self, info: Info, input: OrderAmendInput) -> OrderPayload:
        principal = await info.context.require(Permission.SELL)
        result = await info.context.services.orders.amend(
            principal, normalize_id(input.order_id), input.amount, input.expected_version
        )
        return await _build_payload(info, principal, result)

    @mutation("Cancels an unfulfilled order. Payments captured for it, now or later, are refunded.")
    async def order_cancel(self, info: Info, input: OrderActionInput) -> OrderPayload:
        principal = await info.context.require(Permission.ASSIST)
        result = await info.context.services.orders.cancel(principal, _parse_action_input(input))
        return await _build_payload(info, principal, result)

    @mutation(
        "Claims a paid order for shipping. Send an idempotencyKey, and ship unless the outcome is REFUSED: "
        "a retry with the same key is DUPLICATE, and any other key is REFUSED."
    )
    async def order_fulfill(self, info: Info, input: OrderActionInput) -> OrderPayload:
        principal = await info.context.require(Permission.SELL)
        result = await info.context.services.orders.fulfill(principal, _parse_action_input(input))
        return await _build_payload(info, principal, result)

    @mutation("Marks a fulfilled order as returned. Request any refund separately.")
    async def order_return(self, info: Info, input: OrderActionInput) -> OrderPayload:
        principal = await info.context.require(Permission.SELL)
        result = await info.context.services.orders.mark_returned(principal, _parse_action_input(input))
        return await _build_payload(info, principal, result)


@strawberry.type
class Subscription:
    @strawberry.subscription(
        description="The current order with its events after afterVersion (none if omitted), then each "
        "change with its events. After a disconnect, resubscribe with the ID of the last event received "
        "as afterEventId. Unlike afterVersion, it always detects that a database restore lost the event."
    )
    async def order_updates(
        self,
        info: Info,
        order_id: strawberry.ID,
        after_version: int | None = None,
        after_event_id: strawberry.ID | None = None,
    ) -> AsyncGenerator[OrderUpdate]:
        principal = await info.context.require(Permission.READ)
        normalized_id, scope = normalize_id(order_id), get_scope(principal)
        cipher = info.context.services.cursor_cipher
        after_version, after_token = parse_order_position(normalized_id, after_version, after_event_id)
        with info.context.open_subscriber(principal) as subscriber:
            # Subscribed orders are loaded in batches, so an id that PostgreSQL rejects would fail them all.
            if not is_generated_id(normalized_id, IdPrefix.ORDER):
                raise OrderNotFoundError
            updates = info.context.services.subscriptions.orders.subscribe(
                subscriber,
                normalized_id,
                get_includes(info, principal),
                include_events=True,
                after=after_version,
                after_token=after_token,
            )
            async with aclosing(updates):
                async for update in updates:
                    if update is None:
                        continue
                    order = update.aggregate.order
                    if not scope.includes(order.owner):
                        raise OrderNotFoundError
                    if update.has_diverged or (after_version or 0) > order.version:
                        raise LostVersionError(order.version)
                    yield OrderUpdate(
                        order=OrderLoader(info.context, principal, update.aggregate).build_order(),
                        events=[Event(row=event, cipher=cipher) for event in update.events],
                    )


async def _find_order_id(info: Info, principal: Principal, reference: str, owner: str | None) -> str | None:
    database = info.context.services.database
    ids_by_owner = await find_orders_by_reference(database, reference, get_scope(principal))
    if owner:
        return ids_by_owner.get(match_owner(owner, ids_by_owner) or owner)
    if len(ids_by_owner) > 1 and principal.name not in ids_by_owner:
        names = ", ".join(sorted(ids_by_owner)[:_MAX_OWNERS_IN_ERROR])
        message = f"{len(ids_by_owner)} owners use this reference. Set `owner` to one of: {names}."
        raise InvalidInputError("owner", message)
    return ids_by_owner.get(principal.name) or next(iter(ids_by_owner.values()), None)


def _parse_filter(principal: Principal, filter: OrderFilter) -> OrderQuery:
    validate_period("createdFrom", filter.created_from, "createdBefore", filter.created_before)
    validate_period("paidFrom", filter.paid_from, "paidBefore", filter.paid_before)
    return OrderQuery(
        scope=get_scope(principal),
        statuses=filter.statuses,
        refund_statuses=filter.refund_statuses,
        search_query=parse_search(filter.search),
        created_from=filter.created_from,
        created_before=filter.created_before,
        paid_from=filter.paid_from,
        paid_before=filter.paid_before,
    )


def _parse_create_input(principal: Principal, input: OrderCreateInput) -> OrderTerms:
    customer = input.customer
    return OrderTerms(
        owner=principal.name,
        customer_id=parse_optional_text("customer.id", customer.id if customer else None),
        customer_name=parse_optional_text("customer.name", customer.name if customer else None),
        customer_email=parse_optional_text("customer.email", customer.email if customer else None),
        customer_phone=parse_optional_text("customer.phone", customer.phone if customer else None),
        reference=parse_required_text("reference", input.reference),
        description=parse_optional_text("description", input.description),
        amount=parse_amount(input.amount, min_amount=0),
        currency=parse_currency(input.currency),
        gateways=_parse_gateways(input.gateways),
        metadata=parse_metadata(input.metadata),
        return_url=parse_web_url("returnUrl", input.return_url),
        capture_mode=input.capture_mode,
        late_payment=input.late_payment,
        hold_until=parse_timestamp("holdUntil", input.hold_until),
        expires_at=parse_timestamp("expiresAt", input.expires_at),
    )


def _parse_gateways(names: list[str] | None) -> tuple[str, ...] | None:
    if names == []:
        raise InvalidInputError(
            "gateways", "gateways cannot be empty. Omit it to allow all of your accounts."
        )
    return None if names is None else tuple(dict.fromkeys(map(parse_gateway_name, names)))


def _parse_action_input(input: OrderActionInput) -> TransitionOrder:
    return TransitionOrder(
        order_id=normalize_id(input.order_id),
        reason=parse_optional_reason(input.reason),
        idempotency_key=parse_optional_text("idempotencyKey", input.idempotency_key),
        expected_version=input.expected_version,
    )


async def _build_payload(info: Info, principal: Principal, result: OrderResult) -> OrderPayload:
    loader = await load_result(info, principal, result)
    order = loader.build_order() if loader else None
    return OrderPayload(order=order, outcome=result.outcome, user_errors=build_user_errors(info, result))
