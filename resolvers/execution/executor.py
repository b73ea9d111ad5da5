"""A graphql-core executor that completes objects with projections, and falls back on field errors."""

from collections.abc import AsyncGenerator
from types import CoroutineType
from typing import Any, TypeGuard

from graphql import (
    GraphQLError,
    GraphQLLeafType,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLResolveInfo,
    GraphQLSchema,
    OperationType,
    default_field_resolver,
    default_type_resolver,
    get_argument_values,
    located_error,
)
from graphql.execution.collect_fields import FieldDetailsList
from graphql.execution.executor import CollectedErrors
from graphql.pyutils import Path
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext

from paystate.resolvers.execution.documents import Operation
from paystate.resolvers.execution.errors import InvalidRequestError, add_error_code
from paystate.resolvers.execution.limits import (
    MAX_ANONYMOUS_RESULT_VALUES,
    MAX_RESULT_VALUES,
    ResultSizeError,
    ResultSizeLimit,
)
from paystate.resolvers.execution.projection import FIELD_ERRORS
from paystate.schema.core.errors import ApiError

DataAndErrors = tuple[dict[str, Any] | None, list[GraphQLError]]

# Costs in projected values, proportional to run time, so that the limit bounds time as well as size.
_FALLBACK_VALUE_COST = 10
_ERROR_COST = 50


class ProjectingExecutor(StrawberryGraphQLCoreExecutionContext):
    """Executes one request. The root value is the `Operation`, where `get_selected_fields` reads it."""

    def __init__(
        self, schema: GraphQLSchema, operation: Operation, raw_variables: dict[str, Any], context: object
    ) -> None:
        variables = operation.variable_coercer.coerce(raw_variables)
        super().__init__(
            schema,
            operation.fragment_definitions,
            operation.fragments,
            operation,
            context,
            operation.node,
            variables,
            default_field_resolver,
            default_type_resolver,
            default_field_resolver,
            is_awaitable=_is_coroutine,
        )
        # Only an async `is_type_of` uses these. They reference the executor, so every request would
        # create a reference cycle, and collecting cycles pauses the process for tens of milliseconds.
        self.async_helpers = None  # type: ignore[assignment]
        try:
            self._plan = operation.get_plan(variables)
        except GraphQLError as error:
            raise InvalidRequestError([add_error_code("INVALID_INPUT", error)]) from None
        self._root_type = operation.root_type
        self._max_values = MAX_RESULT_VALUES
        self._size_limit = ResultSizeLimit()
        self.has_completed_mutation = False

    def apply_anonymous_limits(self) -> None:
        """Limit the operation to about the cost of the standard introspection query."""
        names = [fields[0].node.name.value for fields in self._plan.root_fields.values()]
        if names.count("__schema") > 1:
            raise ApiError("QUERY_TOO_COMPLEX", "Without an API key, a query can select __schema only once.")
        self._max_values = MAX_ANONYMOUS_RESULT_VALUES
        self._size_limit = ResultSizeLimit(self._max_values)

    async def run(self, root: object = None) -> DataAndErrors:
        """Execute the root fields serially, so that a request holds at most one database connection."""
        data = {}
        is_mutation = self.operation.operation is OperationType.MUTATION
        try:
            for key, fields in self._plan.root_fields.items():
                path = Path(None, key, self._root_type.name)
                value = self.execute_field(self._root_type, root, fields, path, None)
                data[key] = await value if _is_coroutine(value) else value
                if is_mutation and data[key] is not None and fields[0].node.name.value != "__typename":
                    self.has_completed_mutation = True
        except GraphQLError as error:
            return None, [*self.collected_errors.errors, error]
        except ResultSizeError:
            return None, [_build_size_error(self._max_values)]
        return data, self.collected_errors.errors

    def subscribe(self) -> AsyncGenerator[Any]:
        ((key, fields),) = self._plan.root_fields.items()
        nodes = [details.node for details in fields]
        field = self._root_type.fields[nodes[0].name.value]
        assert field.subscribe
        info = self.build_resolve_info(field, nodes, self._root_type, Path(None, key, self._root_type.name))
        events: AsyncGenerator[Any] = field.subscribe(
            None, info, **get_argument_values(field, nodes[0], self.variable_values)
        )
        return events

    async def execute_event(self, event: object) -> DataAndErrors:
        """Execute the subscription's selection set for one event."""
        ((key, fields),) = self._plan.root_fields.items()
        output_type = self._root_type.fields[fields[0].node.name.value].type
        if event is not None:
            try:
                return {key: self._plan.get_projection(output_type, fields)(event, ResultSizeLimit())}, []
            except ResultSizeError:
                return None, [_build_size_error(MAX_RESULT_VALUES)]
            except FIELD_ERRORS:
                pass  # `run` reports the error with its path.
        self._size_limit = ResultSizeLimit()
        self.collected_errors = CollectedErrors()
        return await self.run(event)

    def locate_error(self, exception: Exception) -> GraphQLError:
        """Wrap `exception` in an error whose path is the subscription's root field."""
        ((key, fields),) = self._plan.root_fields.items()
        return located_error(exception, [details.node for details in fields], [key])

    def complete_object_value(
        self,
        return_type: GraphQLObjectType,
        field_details_list: FieldDetailsList,
        info: GraphQLResolveInfo[Any],
        path: Path,
        result: Any,
        position_context: Any,
    ) -> Any:
        if not return_type.name.startswith("__"):
            try:
                return self._plan.get_projection(return_type, field_details_list)(result, self._size_limit)
            except FIELD_ERRORS:
                pass  # Nested fields are pure, so graphql-core raises the same error and records its path.
        subfields = self.collect_subfields(return_type, field_details_list).grouped_field_set
        self._size_limit.consume(_FALLBACK_VALUE_COST * (1 + len(subfields)))
        return self.execute_fields(return_type, result, path, subfields, position_context)

    def complete_leaf_value(self, return_type: GraphQLLeafType, result: Any) -> Any:  # type: ignore[override]
        value = super().complete_leaf_value(return_type, result)
        self._size_limit.consume_bytes(value)
        return value

    def handle_field_error(
        self,
        raw_error: Exception,
        return_type: GraphQLOutputType,
        field_details_list: FieldDetailsList,
        path: Path,
    ) -> None:
        self._size_limit.consume(_ERROR_COST)
        super().handle_field_error(raw_error, return_type, field_details_list, path)


def _build_size_error(max_values: int) -> ApiError:
    message = f"The result has more than {max_values:,} values. Select fewer fields or items."
    return ApiError("RESULT_TOO_LARGE", message)


def _is_coroutine(value: object) -> TypeGuard[Any]:
    return type(value) is CoroutineType
