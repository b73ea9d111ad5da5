"""An HTTP client for JSON gateway APIs that distinguishes rejections from indeterminate outcomes."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx
from msgspec.json import Decoder, Encoder

from paystate.gateways.base import (
    REQUEST_TIMEOUT_SECONDS,
    Account,
    AcquireRateLimit,
    GatewayError,
    GatewayUnavailableError,
    MalformedResponseError,
    RejectedError,
)
from paystate.gateways.parsing import decode_json, sanitize_text
from paystate.gateways.response_limit import limit_response_size

MAX_RETRY_AFTER_SECONDS = 3600.0
# These statuses concern credentials, load or a concurrent request, so a retry may succeed.
_RETRYABLE_STATUSES = {401, 403, 407, 408, 409, 422, 425, 429}
_TRANSIENT_MESSAGE = re.compile("authentication failed|api key|api secret|in progress", re.IGNORECASE)
_PATH_SEGMENT = re.compile("[A-Za-z0-9_-]{1,255}")
_ENCODER = Encoder(decimal_format="number")
_get_decoder: Callable[[Any], Decoder[Any]] = cache(Decoder)
# Shared, because loading the CA certificates blocks the event loop.
get_ssl_context = cache(httpx.create_ssl_context)


class NotFoundError(RejectedError):
    """The requested resource does not exist at the gateway."""


class ConflictError(GatewayUnavailableError):
    """Another request has used the same id or key."""


type ClassifyError = Callable[[int, bytes], type[GatewayError] | None]
"""Maps the status and body of an error response to an error class, or to None for the default."""


class JsonClient:
    """Sends rate-limited requests for one account, and redacts its secrets from errors."""

    def __init__(
        self,
        display_name: str,
        account: Account,
        acquire_rate_limit: AcquireRateLimit,
        *,
        host: str,
        prefix: str,
        headers: Mapping[str, str],
        parse_error: Callable[[bytes], str | None],
        classify_error: ClassifyError = lambda status, body: None,
    ) -> None:
        """`parse_error` extracts the message from the body of an error response.

        `classify_error` is called only for a body from which a message was extracted.
        """
        self.url = (account.base_url or host).rstrip("/") + prefix
        self._display_name = display_name
        self._acquire_rate_limit = acquire_rate_limit
        self._headers = headers
        self._parse_error = parse_error
        self._classify_error = classify_error
        self._secrets = [secret for secret in (account.key_secret, *account.webhook_secrets) if secret]
        self._client: httpx.AsyncClient | None = None

    async def call[T](
        self,
        response_type: type[T],
        method: str,
        *path: str | None,
        query: Mapping[str, str | int] | None = None,
        body: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        endpoint: str | None = None,
    ) -> T:
        """Send a request to the `path` segments, and decode the response as `response_type`."""
        endpoint = endpoint or build_endpoint_name(method, path)
        url = "/".join([self.url, *map(self._validate_segment, path)])
        content = None if body is None else _ENCODER.encode(body)
        await self._acquire_rate_limit(endpoint)
        try:
            # httpx's timeout applies to each read, not to the whole request.
            async with asyncio.timeout(REQUEST_TIMEOUT_SECONDS):
                response = await self._get_client().request(
                    method, url, params=query, content=content, headers=headers
                )
        except TimeoutError:
            raise GatewayUnavailableError(
                f"The request to {self._display_name} timed out after {REQUEST_TIMEOUT_SECONDS} seconds."
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            # The exception's message can contain a header value, such as a secret.
            raise GatewayUnavailableError(
                f"The request to {self._display_name} failed ({type(error).__name__})."
            ) from None
        if not response.is_success:
            failure = self._build_error(response)
            failure.endpoint = endpoint
            raise failure
        try:
            result: T = decode_json(_get_decoder(response_type), response.content)
        except ValueError as error:
            raise MalformedResponseError(
                self._redact(f"{self._display_name} returned a malformed response. {error}")
            ) from None
        return result

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    def _get_client(self) -> httpx.AsyncClient:
        if self._client is None:
            headers = {"content-type": "application/json", "user-agent": "Paystate", **self._headers}
            self._client = limit_response_size(
                httpx.AsyncClient(headers=headers, timeout=None, verify=get_ssl_context())
            )
        return self._client

    def _validate_segment(self, id: str | None) -> str:
        """Validate a path segment. An attached id is user input, and must not alter the request path."""
        if id is None or not _PATH_SEGMENT.fullmatch(id):
            raise NotFoundError(
                f"{self._display_name} id {id!r:.80} may have only letters, digits, '-' and '_'."
            )
        return id

    def _build_error(self, response: httpx.Response) -> GatewayError:
        status, detail, error_type = response.status_code, None, None
        with suppress(ValueError):
            if detail := self._parse_error(response.content):
                error_type = self._classify_error(status, response.content)
        error_type = error_type or _get_default_error_type(status, detail)
        if not issubclass(error_type, GatewayUnavailableError):
            return error_type(self._redact(f"{self._display_name} rejected the request: {detail}"))
        message = f"{self._display_name} returned HTTP {status}" + (f": {detail}" if detail else ".")
        return error_type(self._redact(message), parse_retry_after(response.headers))

    def _redact(self, message: str) -> str:
        for secret in self._secrets:
            message = message.replace(secret, "[secret]")
        return sanitize_text(message) or ""


def has_api_keys(account: Account) -> bool:
    return bool(account.key_id and account.key_secret)


def validate_key_mode(account: Account, keys: list[str | None], *, live: str, test: str) -> None:
    """Raise ValueError if a key has the prefix (`live` or `test`) of the mode that `account` is not in."""
    mode, key_mode, prefix = ("live", "test", test) if account.live else ("test", "live", live)
    if account.base_url is None and any(key and key.startswith(prefix) for key in keys):
        variable = f"PAYSTATE_GATEWAYS__{account.name.upper()}__MODE"
        raise ValueError(f"{variable} is {mode}, but the account has a {key_mode} key ({prefix}...).")


def build_endpoint_name(method: str, path: Sequence[str | None]) -> str:
    """Return a name such as "GET orders/{id}/payments". Every second segment of `path` is taken as an id."""
    segments = ("{id}" if index % 2 else str(segment) for index, segment in enumerate(path))
    return f"{method.upper()} {'/'.join(segments)}"


def _get_default_error_type(status: int, detail: str | None) -> type[GatewayError]:
    # A body that is not in the gateway's error format comes from a proxy, so it is not a rejection.
    is_rejection = detail and 400 <= status < 500 and status not in _RETRYABLE_STATUSES
    # Razorpay returns 400 for invalid keys, and so may a busy API.
    if is_rejection and not _TRANSIENT_MESSAGE.search(detail or ""):
        return NotFoundError if status == 404 else RejectedError
    return ConflictError if status == 409 else GatewayUnavailableError


def parse_retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the retry delay in seconds that `headers` request, capped at MAX_RETRY_AFTER_SECONDS."""
    text = headers.get("retry-after") or headers.get("x-ratelimit-retry") or ""
    try:
        seconds = float(text)
    except ValueError:
        try:
            # The response's own date is the reference, because this host's clock may be wrong.
            sent_at = parsedate_to_datetime(headers.get("date", ""))
            seconds = (parsedate_to_datetime(text) - sent_at).total_seconds()
        except ValueError, TypeError, OverflowError:
            return None
    return min(seconds, MAX_RETRY_AFTER_SECONDS) if seconds > 0 else None
