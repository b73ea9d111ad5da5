"""The Strawberry schema subclass that executes operations with `ProjectingExecutor`."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import aclosing
from typing import Any

import strawberry
from msgspec import Struct
from strawberry.schema.config import StrawberryConfig
from strawberry.types.execution import ExecutionResult, PreExecutionError
from strawberry.types.graphql import OperationType

from paystate.engine.core.admission import Caller, Ticket
from paystate.resolvers.execution.binding import bind_root_fields
from paystate.resolvers.execution.documents import DocumentCache, Operation
from paystate.resolvers.execution.errors import (
    ErrorTranslator,
    InvalidRequestError,
    mask_errors,
    to_api_error,
)
from paystate.resolvers.execution.executor import DataAndErrors, ProjectingExecutor
from paystate.resolvers.execution.limits import MAX_ANONYMOUS_CHARACTERS
from paystate.schema.core.errors import ApiError

type _ResultOrStream = ExecutionResult | AsyncGenerator[ExecutionResult]

_END_OF_STREAM = object()


class PartialMutationResult(ExecutionResult):
    """A result with errors, of a mutation that has committed at least one root field."""


class _Request(Struct):
    query: str | None
    variables: dict[str, Any] | None
    context: Any
    operation_name: str | None
    allowed_types: Iterable[OperationType] | None


def get_selected_fields(info: strawberry.Info[Any, Any]) -> frozenset[str]:
    """Return the "Type.field" coordinates below this root field, ignoring @skip and @include."""
    operation: Operation = info.root_value
    return operation.selected_fields[str(info.path.key)]


class Api(strawberry.Schema):
    """A schema that returns every failure as an error with a code. It ignores root values and extensions."""

    def __init__(
        self,
        *,
        query: type,
        mutation: type | None = None,
        subscription: type | None = None,
        config: StrawberryConfig | None = None,
        translate_error: ErrorTranslator,
        admit_operation: Callable[[Any], Awaitable[Ticket]] | None = None,
    ) -> None:
        """`admit_operation` receives the context of each operation before its document is parsed."""
        super().__init__(query, mutation, subscription, config=config)
        bind_root_fields(self._schema)
        self._documents = DocumentCache(self._schema)
        self._translate_error = translate_error
        self._admit_operation = admit_operation

    def to_api_error(self, exception: Exception) -> ApiError:
        """Convert `exception` to a client-safe error. An unexpected exception is logged and masked."""
        return to_api_error(exception, self._translate_error)

    async def execute(
        self,
        query: str | None,
        variable_values: dict[str, Any] | None = None,
        context_value: Any | None = None,
        root_value: Any | None = None,
        operation_name: str | None = None,
        allowed_operation_types: Iterable[OperationType] | None = None,
        operation_extensions: dict[str, Any] | None = None,
    ) -> ExecutionResult:
        request = _Request(query, variable_values, context_value, operation_name, allowed_operation_types)
        result = await self._admit_and_run(request, can_subscribe=False)
        assert isinstance(result, ExecutionResult)
        return result

    async def stream(
        self,
        query: str | None,
        variable_values: dict[str, Any] | None = None,
        context_value: Any | None = None,
        root_value: Any | None = None,
        operation_name: str | None = None,
        operation_extensions: dict[str, Any] | None = None,
        allowed_operation_types: Iterable[OperationType] | None = None,
    ) -> AsyncGenerator[ExecutionResult]:
        request = _Request(query, variable_values, context_value, operation_name, allowed_operation_types)
        result = await self._admit_and_run(request, can_subscribe=True)
        return _stream_once(result) if isinstance(result, ExecutionResult) else result

    async def _admit_and_run(self, request: _Request, *, can_subscribe: bool) -> _ResultOrStream:
        if self._admit_operation is None:
            return await self._run(request, None, can_subscribe=can_subscribe)
        try:
            ticket = await self._admit_operation(request.context)
        except Exception as exception:
            return self._build_error_result(exception)
        return await ticket.run(self._run(request, ticket.caller, can_subscribe=can_subscribe))

    async def _run(self, request: _Request, caller: Caller | None, *, can_subscribe: bool) -> _ResultOrStream:
        is_anonymous = caller is not None and caller.is_anonymous
        try:
            if is_anonymous and len(request.query or "") > MAX_ANONYMOUS_CHARACTERS:
                message = (
                    f"A document over {MAX_ANONYMOUS_CHARACTERS:,} characters requires valid credentials."
                )
                raise ApiError("UNAUTHENTICATED", message)
            operation = self._get_operation(request)
            if operation.kind is OperationType.SUBSCRIPTION and not can_subscribe:
                raise ApiError(
                    "BAD_REQUEST", "A subscription requires a WebSocket or Accept: text/event-stream."
                )
            executor = ProjectingExecutor(self._schema, operation, request.variables or {}, request.context)
            if is_anonymous:
                executor.apply_anonymous_limits()
        except Exception as exception:
            return self._build_error_result(exception)
        if operation.kind is OperationType.SUBSCRIPTION:
            return self._stream_events(executor, caller)
        result = self._build_result(await executor.run())
        if result.errors and executor.has_completed_mutation:
            return PartialMutationResult(result.data, result.errors)
        return result

    async def _stream_events(
        self, executor: ProjectingExecutor, caller: Caller | None
    ) -> AsyncGenerator[ExecutionResult]:
        failure_type: type[ExecutionResult] = PreExecutionError
        try:
            async with aclosing(executor.subscribe()) as events:
                while (event := await _read_event(events, caller)) is not _END_OF_STREAM:
                    failure_type = ExecutionResult
                    ticket = await caller.admission.admit_event(caller.id) if caller else None
                    execution = executor.execute_event(event)
                    result = self._build_result(await (ticket.run(execution) if ticket else execution))
                    yield result
                    if result.errors and getattr(result.errors[0], "code", None) == "RESULT_TOO_LARGE":
                        return  # Continuing would leave a gap in the event sequence.
        except Exception as exception:
            yield failure_type(None, mask_errors([executor.locate_error(exception)], self._translate_error))

    def _get_operation(self, request: _Request) -> Operation:
        operation = self._documents.get_operation(request.query or "", request.operation_name or None)
        if request.allowed_types is not None and operation.kind not in request.allowed_types:
            raise ApiError("BAD_REQUEST", f"Send a {operation.kind.value} with POST.", http_status=405)
        return operation

    def _build_error_result(self, exception: Exception) -> PreExecutionError:
        errors = (
            exception.errors if isinstance(exception, InvalidRequestError) else [self.to_api_error(exception)]
        )
        return PreExecutionError(None, list(errors))

    def _build_result(self, data_and_errors: DataAndErrors) -> ExecutionResult:
        data, errors = data_and_errors
        return ExecutionResult(data, mask_errors(errors, self._translate_error) if errors else None)


async def _read_event(events: AsyncGenerator[object], caller: Caller | None) -> object:
    """Return the next event, and charge `caller` for the resolver's work. Waiting needs no slot."""
    try:
        return await (Ticket(caller).run(events.asend(None)) if caller else anext(events))
    except StopAsyncIteration:
        return _END_OF_STREAM


async def _stream_once(result: ExecutionResult) -> AsyncGenerator[ExecutionResult]:
    yield result
