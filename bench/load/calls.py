"""Requests that are built before timing starts, with validators that run after it stops."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, NamedTuple

import msgspec

type Validator = Callable[[Any], object]
"""Returns a true value if a decoded response is correct."""


class TargetError(Exception):
    """A target failed, or produced an incorrect response or row, which invalidates its measurement."""


def expect_equal(actual: object, expected: object, description: str) -> None:
    if actual != expected:
        raise TargetError(f"{description}: expected {expected!r:.300}, got {actual!r:.300}")


class Call(NamedTuple):
    """A serialized HTTP request, and the functions that decode and validate its response."""

    request: bytes
    is_valid: Validator
    decode: Callable[[bytes], Any] = msgspec.json.decode

    def validate_response(self, status: int, body: bytes) -> Any:
        """Return the decoded `body`, or raise TargetError."""
        try:
            if status == 200 and self.is_valid(payload := self.decode(body)):
                return payload
        except LookupError, TypeError, msgspec.DecodeError:
            pass
        summary = self.request.partition(b"\r\n\r\n")[2] or self.request.partition(b"\r\n")[0]
        raise TargetError(f"HTTP {status} {body[:500]!r} in response to {summary[:200]!r}")


@dataclass
class Batch:
    """The calls of one round. `verify` receives their decoded responses and checks the stored state."""

    calls: list[Call]
    verify: Callable[[list[Any]], Awaitable[None]] | None = None


def repeat_calls(calls: Iterable[Call], count: int) -> Batch:
    """Return a batch of `count` calls that cycles through `calls`."""
    return Batch(list(islice(cycle(calls), count)))


def build_http_request(path: str, headers: dict[str, str], body: bytes | None = None) -> bytes:
    if body is not None:
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))} | headers
    lines = [f"{'GET' if body is None else 'POST'} {path} HTTP/1.1", "Host: 127.0.0.1"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + (body or b"")


def build_graphql_call(
    token: str, query: str, variables: dict, is_valid: Validator, path: str = "/graphql"
) -> Call:
    """Build a call whose `is_valid` receives the value of the only root field."""
    body = msgspec.json.encode({"query": query, "variables": variables})
    request = build_http_request(path, {"Authorization": f"Bearer {token}"}, body)
    return Call(request, is_valid, _decode_root_field)


def _decode_root_field(body: bytes) -> Any:
    response = msgspec.json.decode(body)
    if response.get("errors"):
        raise LookupError
    [value] = response["data"].values()
    return value
