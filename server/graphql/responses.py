"""Writes a GraphQL result as an HTTP response."""

import math
from typing import Any

import msgspec
from starlette.types import Send
from strawberry.types.execution import ExecutionResult, PreExecutionError

from paystate.resolvers.execution.schema import PartialMutationResult
from paystate.schema.core.errors import ApiError

_GRAPHQL_RESPONSE = b"application/graphql-response+json"
_RETRY_STATUSES = (429, 503)


def encode_result(result: ExecutionResult) -> bytes:
    # The specification omits `data` if execution never started.
    document: dict[str, Any] = {} if isinstance(result, PreExecutionError) else {"data": result.data}
    if result.errors:
        document["errors"] = [error.formatted for error in result.errors]
    return msgspec.json.encode(document)


async def send_result(send: Send, result: ExecutionResult, accept: bytes) -> None:
    """Send `result`, with the highest HTTP status among its errors.

    Clients and proxies repeat a request after a 429 or 503, so such a response has no `data`, and a
    mutation that has committed a field never has these statuses.
    """
    media_type = _GRAPHQL_RESPONSE if _GRAPHQL_RESPONSE in accept else b"application/json"
    headers = [
        (b"content-type", media_type + b"; charset=utf-8"),
        (b"cache-control", b"no-store"),
    ]
    status = 200
    if result.errors:
        api_errors = [
            api_error
            for error in result.errors
            if isinstance(api_error := error.original_error or error, ApiError)
        ]
        status = max((api_error.http_status for api_error in api_errors), default=200)
        if isinstance(result, PartialMutationResult):
            status = 200
        elif status in _RETRY_STATUSES:
            result = PreExecutionError(None, result.errors)
        # An application/json client cannot distinguish this 400 from a proxy's, so it receives 200.
        if status == 200 and isinstance(result, PreExecutionError) and media_type is _GRAPHQL_RESPONSE:
            status = 400
        if retry_delays := [
            api_error.retry_after for api_error in api_errors if api_error.retry_after is not None
        ]:
            headers.append((b"retry-after", b"%d" % math.ceil(max(retry_delays))))
        if status == 405:
            headers.append((b"allow", b"GET, POST"))
    body = encode_result(result)
    headers.append((b"content-length", b"%d" % len(body)))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
