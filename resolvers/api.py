"""The GraphQL schema, assembled from the root fields of each concept."""

import strawberry
from strawberry.schema.config import StrawberryConfig

from paystate.db.core.pool import UnavailableError
from paystate.db.orders.snapshots import ResultTooLargeError
from paystate.engine.core.admission import ThrottledError
from paystate.engine.core.errors import ForbiddenError, RefusedError
from paystate.resolvers import (
    anomalies,
    checkout,
    disputes,
    erasure,
    events,
    orders,
    payments,
    periods,
    queues,
    refunds,
    sandbox,
    settlements,
    totals,
    webhooks,
)
from paystate.resolvers.core.context import Context
from paystate.resolvers.core.mutations import build_user_error
from paystate.resolvers.core.validation import InvalidInputError
from paystate.resolvers.deliveries import endpoints, queries
from paystate.resolvers.execution.schema import Api
from paystate.schema.core.errors import ApiError
from paystate.schema.core.messages import API_TEMPLATES
from paystate.schema.core.scalars import SCALARS

RETRY_SECONDS = 1

_MODULES = (
    orders,
    payments,
    refunds,
    disputes,
    anomalies,
    checkout,
    webhooks,
    events,
    queues,
    totals,
    periods,
    settlements,
    erasure,
    sandbox,
    endpoints,
    queries,
)


def _build_root_type(name: str, description: str) -> type:
    """Merge the class called `name` from every module that defines one."""
    bases = tuple(getattr(module, name) for module in _MODULES if hasattr(module, name))
    return strawberry.type(type(name, bases, {}), description=description)


def _translate_error(error: Exception) -> ApiError | None:
    match error:
        case UnavailableError():
            return ApiError("UNAVAILABLE", str(error), http_status=503, retry_after=RETRY_SECONDS)
        case ThrottledError():
            return ApiError("RATE_LIMITED", str(error), http_status=429, retry_after=error.retry_after)
        case ResultTooLargeError():
            return ApiError("RESULT_TOO_LARGE", str(error))
        case ForbiddenError():
            return ApiError("FORBIDDEN", str(error))
        case InvalidInputError():
            return ApiError("INVALID_INPUT", str(error))
        case RefusedError():
            user_error = build_user_error(error.refusal, API_TEMPLATES)
            return ApiError(user_error.code.value, user_error.message)
    return None


schema = Api(
    query=_build_root_type("Query", "Every field requires `Authorization: Bearer TOKEN`."),
    mutation=_build_root_type("Mutation", "A response means that the change is committed."),
    subscription=_build_root_type("Subscription", "Available over WebSocket and SSE."),
    config=StrawberryConfig(scalar_map=SCALARS),
    translate_error=_translate_error,
    admit_operation=Context.admit_operation,
)
