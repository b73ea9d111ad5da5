"""Sends HTTP requests to one endpoint with httpcore, which has no redirects, proxies or decompression."""

import asyncio
import base64
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import format_datetime
from http import HTTPStatus
from ipaddress import ip_address
from typing import Any, NamedTuple

import httpcore
import httpx

from paystate.domain.deliveries import MAX_ENDPOINTS
from paystate.engine.core.clock import get_real_time
from paystate.engine.deliveries.url_validation import Networks, validate_address
from paystate.gateways.http import get_ssl_context, parse_retry_after

ATTEMPT_TIMEOUT_SECONDS = 15
_CONNECT_TIMEOUT_SECONDS = 3
_BODY_TIMEOUT_SECONDS, _MAX_BODY_BYTES = 0.5, 4_096
_CONNECTION_ERRORS = (httpcore.NetworkError, httpcore.ProtocolError, OSError)

# One endpoint's unresponsive DNS server could block every thread of the event loop's default executor.
_dns_executor = ThreadPoolExecutor(MAX_ENDPOINTS, "dns")


class PostResult(NamedTuple):
    http_status: int | None
    """None if no response arrived."""
    error: str | None = None
    retry_after_seconds: float | None = None
    """The delay that a failure response requested, capped at one hour."""


class _UnreachableError(Exception):
    """No connection was established. The message is safe to store."""


class _ValidatingBackend(httpcore.AsyncNetworkBackend):
    """Resolves the host once and connects only to validated addresses, which prevents DNS rebinding."""

    def __init__(self, scheme: str, allowed_networks: Networks) -> None:
        self._scheme, self._allowed_networks = scheme, allowed_networks
        self._backend: Any = httpcore.AnyIOBackend()
        self._dns_lookup: asyncio.Future[list[str]] | None = None

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.AsyncNetworkStream:
        self._dns_lookup = self._dns_lookup or asyncio.get_running_loop().run_in_executor(
            _dns_executor, _resolve_host, host
        )
        error_message = "The hostname could not be resolved."
        valid_addresses = []
        for address in await asyncio.shield(self._dns_lookup):
            if validation_error := validate_address(
                ip_address(address), self._scheme, self._allowed_networks
            ):
                error_message = validation_error
            else:
                valid_addresses.append(address)
        for address in valid_addresses:
            try:
                stream: httpcore.AsyncNetworkStream = await self._backend.connect_tcp(
                    address, port, _CONNECT_TIMEOUT_SECONDS
                )
            except httpcore.ConnectError, httpcore.ConnectTimeout:
                error_message = "The connection could not be established."
            else:
                return stream
        raise _UnreachableError(error_message)


def _resolve_host(host: str) -> list[str]:
    try:
        return [
            str(address_info[4][0])
            for address_info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        ]
    except OSError, UnicodeError:
        return []


class Sender:
    """An HTTP connection pool for one endpoint URL."""

    def __init__(self, url: str, allowed_networks: Networks) -> None:
        parts = httpx.URL(url)
        self._url = httpcore.URL(
            scheme=parts.raw_scheme, host=parts.raw_host, port=parts.port, target=parts.raw_path
        )
        self._headers = {
            "host": parts.netloc.decode(),
            "content-type": "application/json",
            "user-agent": "Paystate",
        }
        if parts.userinfo:
            credentials = base64.b64encode(f"{parts.username}:{parts.password}".encode())
            self._headers["authorization"] = f"Basic {credentials.decode()}"
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=get_ssl_context() if parts.scheme == "https" else None,
            network_backend=_ValidatingBackend(parts.scheme, allowed_networks),
        )

    async def post(self, headers: dict[str, str], body: bytes) -> PostResult:
        status = None
        try:
            async with (
                asyncio.timeout(ATTEMPT_TIMEOUT_SECONDS),
                self._pool.stream(
                    "POST", self._url, headers=list((self._headers | headers).items()), content=body
                ) as response,
            ):
                status = response.status
                await _drain_body(response)
        except (_UnreachableError, *_CONNECTION_ERRORS) as error:
            if status is None:
                return PostResult(None, _describe_error(error))
        assert status is not None
        if HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES:
            return PostResult(status)
        hint = " Redirects are not followed." if httpx.codes.is_redirect(status) else ""
        response_headers = httpx.Headers(response.headers)
        response_headers.setdefault("date", format_datetime(get_real_time()))
        retry_after = parse_retry_after(response_headers)
        return PostResult(status, f"The endpoint returned HTTP {status}.{hint}", retry_after)

    async def aclose(self) -> None:
        await self._pool.aclose()


async def _drain_body(response: httpcore.Response) -> None:
    """Read and discard a short response body, so that the connection can be reused."""
    remaining_bytes = _MAX_BODY_BYTES
    with suppress(TimeoutError):
        async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
            async for chunk in response.aiter_stream():
                if (remaining_bytes := remaining_bytes - len(chunk)) < 0:
                    return


def _describe_error(error: Exception) -> str:
    """Return a message that is safe to store. A library's message can quote a secret in the response."""
    if isinstance(error, _UnreachableError):
        return str(error)
    if isinstance(error, TimeoutError):
        return f"No response was received within {ATTEMPT_TIMEOUT_SECONDS} seconds."
    cause = error.args[0] if error.args else None
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"The certificate is not trusted: {cause.verify_message}"
    if isinstance(error, httpcore.ConnectError):
        return "The TLS handshake failed."
    return "The connection closed without a valid HTTP response."
