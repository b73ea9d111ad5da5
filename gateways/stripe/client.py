"""Wraps the Stripe SDK, converting its responses to entities and its exceptions to gateway errors."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import httpx
import stripe
from msgspec import convert

from paystate.gateways.base import (
    REQUEST_TIMEOUT_SECONDS,
    Account,
    AcquireRateLimit,
    GatewayError,
    GatewayUnavailableError,
    MalformedResponseError,
    RejectedError,
    ReplayedFailureError,
    RetryPolicy,
    call_once,
)
from paystate.gateways.http import build_endpoint_name, parse_retry_after
from paystate.gateways.parsing import sanitize_text
from paystate.gateways.response_limit import MAX_RESPONSE_BYTES, ResponseTooLargeError, limit_response_size
from paystate.gateways.stripe.entities import Entity, Page

API_VERSION = "2026-12-16.endive"
PAGE_SIZE = 100
_SECRET = re.compile(r"\b(?:sk|rk|whsec)_[\w*]+|_secret_\w+")
_BALANCE_TRANSACTION = re.compile(r"\.\w*balance_transaction$")

stripe.enable_telemetry = False


class StripeClient:
    """Sends rate-limited requests for one Stripe account."""

    def __init__(self, account: Account, secret_key: str, acquire_rate_limit: AcquireRateLimit) -> None:
        self._secret_key = secret_key
        self._acquire_rate_limit = acquire_rate_limit
        self._http = stripe.HTTPXClient(timeout=REQUEST_TIMEOUT_SECONDS)
        limit_response_size(self._http._client_async)  # The SDK has no option for it.
        self._can_expand_balance_transactions = True
        self._client = stripe.StripeClient(
            secret_key,
            stripe_version=API_VERSION,
            base_addresses={"api": account.base_url} if account.base_url else None,
            max_network_retries=0,
            http_client=self._http,
        )

    async def get[T](self, response_type: type[T], path: str, **params: Any) -> T:
        with self._convert_errors("get", path):
            try:
                response = await self._request("get", path, **params)
            except stripe.PermissionError:
                # Balance transactions only add dates, so a restricted key works without access to them.
                reduced_params = _omit_balance_transactions(params)
                if reduced_params == params:
                    raise
                response = await self._request("get", path, **reduced_params)
                self._can_expand_balance_transactions = False
            return convert(response, response_type)

    async def post[T](self, response_type: type[T], path: str, idempotency_key: str, **params: Any) -> T:
        """Send a POST. Stripe caches the first response to `idempotency_key` for 24 hours, even a 500."""
        with self._convert_errors("post", path):
            return convert(
                await self._request("post", path, idempotency_key=idempotency_key, **params), response_type
            )

    async def post_bypassing_replay[T](
        self, response_type: type[T], path: str, idempotency_key: str, **params: Any
    ) -> T:
        """Send a POST, and resend it with a new key if this one has a cached failure or other parameters.

        Use only for requests that cannot move funds twice.
        """
        with self._convert_errors("post", path):
            try:
                response = await self._request("post", path, idempotency_key=idempotency_key, **params)
            except stripe.StripeError as error:
                is_replayed = _get_header(error, "idempotent-replayed") == "true"
                if not (is_replayed or isinstance(error, stripe.IdempotencyError)):
                    raise
                fresh_key = f"{idempotency_key}-{secrets.token_hex(8)}"
                response = await self._request("post", path, idempotency_key=fresh_key, **params)
            return convert(response, response_type)

    async def paginate[T](
        self, response_type: type[T], path: str, retry: RetryPolicy = call_once, /, **params: Any
    ) -> AsyncIterator[T]:
        """Iterate over every page of a list endpoint, newest first."""
        async for page in self.list_pages(path, retry, **params):
            with self._convert_errors("get", path):
                items = [convert(item, response_type) for item in page]
            for item in items:
                yield item

    async def list_pages(self, path: str, retry: RetryPolicy, /, **params: Any) -> AsyncIterator[list[Any]]:
        while True:
            page = await retry(partial(self.get, Page[Any], path, limit=PAGE_SIZE, **params))
            with self._convert_errors("get", path):
                last_id = convert(page.data[-1], Entity).id if page.has_more else None
            if last_id and last_id == params.get("starting_after"):
                raise GatewayUnavailableError("Stripe returned the same page twice.")
            yield page.data
            if last_id is None:
                return
            params["starting_after"] = last_id

    async def aclose(self) -> None:
        await self._http.close_async()  # type: ignore[no-untyped-call]

    async def _request(self, method: str, path: str, **params: Any) -> Any:
        if not self._can_expand_balance_transactions:
            params = _omit_balance_transactions(params)
        await self._acquire_rate_limit(_get_endpoint_name(method, path))
        # httpx's timeout applies to each read, so a slow response could outlast the caller's lease.
        async with asyncio.timeout(REQUEST_TIMEOUT_SECONDS):
            response = await self._client.raw_request_async(method, f"/v1/{path}", **params)
        return response.data

    @contextmanager
    def _convert_errors(self, method: str, path: str) -> Iterator[None]:
        """Convert SDK exceptions without chaining them: they contain API keys and response bodies."""
        try:
            yield
        except stripe.StripeError as error:
            failure = self._classify_error(error)
            failure.endpoint = _get_endpoint_name(method, path)
            raise failure from None
        except TimeoutError:
            raise GatewayUnavailableError(
                f"The request to Stripe timed out after {REQUEST_TIMEOUT_SECONDS} seconds."
            ) from None
        except ValueError, TypeError, LookupError, AttributeError, RecursionError:
            raise MalformedResponseError("Stripe returned a malformed response.") from None

    def _classify_error(self, error: stripe.StripeError) -> GatewayError:
        is_rejection = isinstance(error, stripe.InvalidRequestError | stripe.CardError)
        user_message = error.user_message
        if (
            is_rejection
            and isinstance(user_message, str)
            and _get_header(error, "stripe-should-retry") != "true"
        ):
            message = _SECRET.sub("[secret]", user_message.replace(self._secret_key, "[secret]"))
            return RejectedError(
                f"Stripe rejected the request: {sanitize_text(message) or 'no reason given.'}"
            )
        if isinstance(error.__cause__, ResponseTooLargeError):
            return GatewayUnavailableError(f"Stripe's response exceeds {MAX_RESPONSE_BYTES} bytes.")
        if error.http_status is None:
            return GatewayUnavailableError("The request to Stripe failed with a connection error.")
        if error.http_status in (401, 403):
            return GatewayUnavailableError(
                f"Stripe did not accept the secret key for this request (HTTP {error.http_status})."
            )
        if error.http_status >= 500 and _get_header(error, "idempotent-replayed") == "true":
            return ReplayedFailureError(
                "Stripe returned a server error, and replays it for this idempotency key for 24 hours."
            )
        # For a body that is not JSON, the SDK stores the headers in `json_body`.
        headers = error.json_body if isinstance(error.json_body, httpx.Headers) else error.headers
        retry_after = parse_retry_after(headers or {})
        return GatewayUnavailableError(f"Stripe returned HTTP {error.http_status}.", retry_after)


def _get_endpoint_name(method: str, path: str) -> str:
    return build_endpoint_name(method, path.removeprefix("checkout/").split("/"))


def _omit_balance_transactions(params: dict[str, Any]) -> dict[str, Any]:
    """Return `params` with each `expand` path cut off before a balance transaction."""
    if "expand" not in params:
        return params
    paths = (_BALANCE_TRANSACTION.sub("", path) for path in params["expand"])
    return params | {"expand": [path for path in paths if path != "data"]}


def _get_header(error: stripe.StripeError, name: str) -> str:
    return (error.headers or {}).get(name, "")
