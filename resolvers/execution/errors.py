"""Assigns a code to every GraphQL error, and masks the details of unexpected exceptions."""

from collections.abc import Callable, Iterable

import structlog
from graphql import GraphQLError

from paystate.schema.core.errors import ApiError

type ErrorTranslator = Callable[[Exception], ApiError | None]

MAX_REQUEST_ERRORS = 20
_MAX_MESSAGE_LENGTH = 400

log = structlog.get_logger()


class InvalidRequestError(Exception):
    """The request cannot be executed. Every item of `errors` already has a code."""

    def __init__(self, errors: Iterable[GraphQLError]) -> None:
        self.errors = list(errors)


def add_error_code(code: str, error: GraphQLError, prefix: str = "") -> GraphQLError:
    """Copy a graphql-core error with `code`, and truncate its message, which can quote unbounded input."""
    message = prefix + error.message
    if len(message) > _MAX_MESSAGE_LENGTH:
        message = message[:_MAX_MESSAGE_LENGTH] + "..."
    return _replace_cause(error, ApiError(code, message))


def to_api_error(exception: Exception, translate: ErrorTranslator) -> ApiError:
    """Convert `exception` to a client-safe error. An unexpected exception is logged and masked."""
    if isinstance(exception, ApiError):
        return exception
    if translated := translate(exception):
        return translated
    log.error("graphql_internal_error", exc_info=exception)
    return ApiError("INTERNAL", "Internal server error.")


def mask_errors(errors: Iterable[GraphQLError], translate: ErrorTranslator) -> list[GraphQLError]:
    """Convert the errors raised during execution to client-safe errors."""
    masked_errors = []
    # An exception that is raised for every item of a list is logged once.
    api_errors: dict[tuple[type, int], ApiError] = {}
    for error in errors:
        cause = error.original_error or error
        if isinstance(cause, ApiError):
            masked_errors.append(error)
        elif isinstance(cause, GraphQLError) and cause.nodes:
            # Only an argument error has AST nodes before the executor adds its location.
            masked_errors.append(add_error_code("INVALID_INPUT", error))
        else:
            key = (type(cause), id(error.nodes[0]) if error.nodes else 0)
            if key not in api_errors:
                api_errors[key] = to_api_error(cause, translate)
            masked_errors.append(_replace_cause(error, api_errors[key]))
    return masked_errors


def _replace_cause(error: GraphQLError, cause: ApiError) -> GraphQLError:
    replacement = GraphQLError(cause.message, path=error.path, original_error=cause)
    replacement.locations = error.locations
    return replacement
