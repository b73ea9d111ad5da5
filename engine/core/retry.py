"""Retries for long-lived work that must outlast a database outage."""

from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, retry_if_exception_type, wait_exponential

from paystate.db.core.pool import UnavailableError

_BACKOFF = wait_exponential(multiplier=0.01, max=1)
_IF_UNAVAILABLE = retry_if_exception_type(UnavailableError)


async def retry_until_available[T](operation: Callable[[], Awaitable[T]]) -> T:
    """Await `operation()`, retrying with exponential backoff for as long as it raises UnavailableError."""

    async def attempt() -> T:  # tenacity does not await the result of a lambda or a partial.
        return await operation()

    return await AsyncRetrying(retry=_IF_UNAVAILABLE, wait=_BACKOFF)(attempt)
