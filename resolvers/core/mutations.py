"""Declares mutations, and maps service results to their payloads."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

import strawberry
from strawberry.utils.str_converters import to_camel_case

from paystate.db.core.scope import get_scope
from paystate.db.orders.snapshots import Include, load_snapshots
from paystate.domain.auth import Principal
from paystate.domain.core.enums import ErrorCode, Outcome
from paystate.domain.core.results import Refusal
from paystate.domain.messages.models import MessageTemplates
from paystate.engine.core.errors import RefusedError
from paystate.engine.core.jobs import OrderResult
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.loaders import OrderLoader, get_includes
from paystate.resolvers.core.validation import InvalidInputError
from paystate.schema.core.mutations import UserError

type Resolver = Callable[..., Awaitable[Any]]


def mutation(description: str) -> Callable[[Resolver], Any]:
    """Declare a mutation that returns InvalidInputError and RefusedError as user errors in its payload."""

    def decorate(resolver: Resolver) -> Any:
        payload_type = resolver.__annotations__["return"]

        @wraps(resolver)
        async def resolve(root: object, info: Info, **arguments: Any) -> Any:
            try:
                return await resolver(root, info, **arguments)
            except InvalidInputError as error:
                user_error = UserError(code=ErrorCode.INVALID_INPUT, message=str(error), field=error.field)
            except RefusedError as error:
                user_error = build_user_error(error.refusal, info.context.templates)
            return payload_type(outcome=Outcome.REFUSED, user_errors=[user_error])

        return strawberry.mutation(resolve, description=description)

    return decorate


async def load_result(
    info: Info, principal: Principal, result: OrderResult, extra_includes: Include = Include.NONE
) -> OrderLoader | None:
    """Return a loader for the order in `result`. The database is queried only if history is selected."""
    aggregate, context = result.aggregate, info.context
    if aggregate is None:
        return None
    includes = get_includes(info, principal)
    if not (includes or extra_includes):
        return OrderLoader(context, principal, aggregate)
    order_id = aggregate.order.id
    snapshots = await load_snapshots(
        context.services.database, [order_id], includes | extra_includes, get_scope(principal)
    )
    return OrderLoader(context, principal, aggregate, snapshots[order_id])


def build_user_errors(info: Info, result: OrderResult) -> list[UserError]:
    return [build_user_error(result.refusal, info.context.templates)] if result.refusal else []


def build_user_error(refusal: Refusal, templates: MessageTemplates) -> UserError:
    field = refusal.field and to_camel_case(refusal.field)
    return UserError(code=refusal.code, message=refusal.message.render(templates), field=field)
