"""Reads a GraphQL request from HTTP."""

from typing import Any
from urllib.parse import parse_qsl

import msgspec
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from paystate.schema.core.errors import ApiError

MAX_BODY_BYTES = 256 * 1024

Headers = dict[bytes, bytes]


class GraphQLRequest(msgspec.Struct, rename="camel"):
    query: str
    variables: dict[str, Any] | None = None
    operation_name: str | None = None
    extensions: dict[str, Any] | None = None


_decode_body = msgspec.json.Decoder(GraphQLRequest).decode


async def read_request(scope: Scope, headers: Headers, receive: Receive) -> GraphQLRequest:
    """Parse a GET or POST request. Raises ApiError with the response status, or ClientDisconnect."""
    try:
        if scope["method"] == "POST":
            return _decode_body(await _read_body(headers, receive))
        if scope["method"] == "GET":
            return _decode_query_string(scope["query_string"])
    except RecursionError:
        raise _build_request_error(400, "The request's JSON is nested too deeply.") from None
    except UnicodeError:
        raise _build_request_error(400, "The request is not valid UTF-8.") from None
    except msgspec.DecodeError as error:
        raise _build_request_error(400, f"Invalid GraphQL request: {error}.") from None
    raise _build_request_error(405, f"Method {scope['method']} is not allowed; use GET or POST.")


async def _read_body(headers: Headers, receive: Receive) -> bytes:
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise _build_request_error(415, "Content-Type must be application/json.")
    chunks = []
    body_size = 0
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        body_size += len(chunks[-1])
        if body_size > MAX_BODY_BYTES:
            error_message = f"The request body exceeds {MAX_BODY_BYTES // 1024} KiB."
            raise ApiError("REQUEST_TOO_LARGE", error_message, http_status=413)
        if not message.get("more_body"):
            return b"".join(chunks)


def _decode_query_string(query_string: bytes) -> GraphQLRequest:
    parameters = {
        name: msgspec.json.decode(value) if name in ("variables", "extensions") else value
        for name, value in parse_qsl(query_string.decode(), errors="strict")
    }
    return msgspec.convert(parameters, GraphQLRequest)


def _build_request_error(status: int, message: str) -> ApiError:
    return ApiError("BAD_REQUEST", message, http_status=status)
