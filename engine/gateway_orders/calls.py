"""Calls a gateway with a timeout, metrics and error classification."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from paystate.domain.gateway_orders.sync import IndeterminateResponse, RejectedResponse
from paystate.engine.core.errors import get_error_log_fields
from paystate.engine.metrics import count_gateway_call
from paystate.engine.rate_limits import GatewayRateLimiter
from paystate.gateways.base import Gateway, GatewayUnavailableError, RejectedError, ReplayedFailureError

RETRY_DELAYS_SECONDS = (0, 0.5, 2)
MAX_RETRY_AFTER_SECONDS = 60

log = structlog.get_logger()


async def call_gateway[T](
    call_name: str,
    call: Awaitable[T],
    gateway: Gateway,
    rate_limiter: GatewayRateLimiter,
    timeout_seconds: float,
) -> T | RejectedResponse | IndeterminateResponse:
    """Await `call`. Any failure other than an explicit rejection is indeterminate: it may have had effect."""
    name = gateway.account.name
    started_at = time.monotonic()

    def record_metrics(result: str) -> None:
        count_gateway_call(name, call_name, result, time.monotonic() - started_at)

    try:
        async with asyncio.timeout(timeout_seconds):
            response = await call
        record_metrics("ok")
        return response
    except RejectedError as error:
        record_metrics("rejected")
        return RejectedResponse(str(error), error.reports)
    except GatewayUnavailableError as error:
        record_metrics("unavailable")
        log.warning("gateway_unavailable", gateway=name, cause=str(error))
        await rate_limiter.apply_retry_after(error)
        is_final = isinstance(error, ReplayedFailureError)
        return IndeterminateResponse(str(error), error.retry_after, is_final, error.reports)
    except TimeoutError:
        record_metrics("timeout")
        log.warning("gateway_unavailable", gateway=name, cause="The call timed out.")
        return IndeterminateResponse(f"The call to {name} timed out.")
    except Exception as error:
        record_metrics("error")
        log.error("gateway_call_failed", gateway=name, **get_error_log_fields(error))
        return IndeterminateResponse(f"The call to {name} failed with an internal error.")


async def retry_gateway_read[T](rate_limiter: GatewayRateLimiter, read: Callable[[], Awaitable[T]]) -> T:
    """Await `read()` for background work, retrying while the gateway is unavailable. Raise the last error."""

    async def attempt() -> T:
        try:
            return await read()
        except GatewayUnavailableError as error:
            await rate_limiter.apply_retry_after(error)
            raise

    retrying = AsyncRetrying(
        retry=retry_if_exception(_is_retryable),
        stop=stop_after_attempt(len(RETRY_DELAYS_SECONDS) + 1),
        wait=_get_retry_delay,
        reraise=True,
    )
    return await retrying(attempt)


def _is_retryable(error: BaseException) -> bool:
    return isinstance(error, GatewayUnavailableError) and (error.retry_after or 0) <= MAX_RETRY_AFTER_SECONDS


def _get_retry_delay(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, GatewayUnavailableError)
    delay = RETRY_DELAYS_SECONDS[min(state.attempt_number, len(RETRY_DELAYS_SECONDS)) - 1]
    return max(delay, error.retry_after or 0)
