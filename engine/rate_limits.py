"""Rate limiters for outbound gateway calls and inbound API requests."""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from paystate.db.core.pool import Database, UnavailableError
from paystate.db.core.usage import current_usage
from paystate.db.rate_limits import SlotRequest, pause_endpoint, reserve_request_slot
from paystate.gateways.base import GatewayUnavailableError

BURST = 5
"""The number of gateway calls that may be sent at once after an idle period."""
MAX_WAIT_SECONDS = 10
MAX_BACKGROUND_WAIT_SECONDS = 30
MAX_PAUSE_WAIT_SECONDS = 2
"""Longer pauses are not awaited: a caller's request is sent anyway, and background work is rescheduled."""
_BACKGROUND_QUEUE_SECONDS = 0.25
"""The slots that one process reserves for background work. Priority requests can exceed the rate by these."""
_ACCOUNT_BUCKET = ""

KEY_REQUESTS_PER_SECOND = 20_000
"""More than one process can serve, so API keys are throttled only if a setting lowers it."""
CHECKOUT_REQUESTS_PER_SECOND = 10
CHECKOUT_BURST = 100
MAX_BUCKETS = 20_000

_is_background = ContextVar("is_background", default=False)


@contextmanager
def set_call_priority(*, is_background: bool) -> Iterator[None]:
    """Set the priority of the gateway requests in the block. By default a caller is waiting for them."""
    with _is_background.set(is_background):
        yield


class GatewayRateLimiter:
    """Limits the calls to the endpoints of one account. All processes share the limits through PostgreSQL."""

    def __init__(
        self,
        database: Database,
        gateway: str,
        calls_per_second: float,
        endpoint_limits: Mapping[str, float] = frozendict(),
    ) -> None:
        """Endpoints that are not in `endpoint_limits` share the limit `calls_per_second`."""
        self._database = database
        self._gateway = gateway
        self._rates = {_ACCOUNT_BUCKET: calls_per_second, **endpoint_limits}
        self._background_semaphores = {
            bucket: asyncio.Semaphore(math.ceil(rate * _BACKGROUND_QUEUE_SECONDS))
            for bucket, rate in self._rates.items()
        }
        self.max_concurrent_syncs = min(max(math.ceil(calls_per_second * 2), 4), 64)

    async def acquire(self, endpoint: str) -> None:
        """Wait for a slot to call `endpoint`. Raise GatewayUnavailableError if the wait would be too long."""
        bucket = endpoint if endpoint in self._rates else _ACCOUNT_BUCKET
        if _is_background.get():
            async with self._background_semaphores[bucket]:
                await self._wait_for_slot(endpoint, bucket, has_priority=False)
        elif usage := current_usage.get():
            usage.record_gateway_call(1 / self._rates[bucket])
            await self._wait_for_turn(usage.get_semaphore((self, bucket), 1), endpoint, bucket)
        else:
            await self._wait_for_slot(endpoint, bucket, has_priority=True)

    async def apply_retry_after(self, error: GatewayUnavailableError) -> None:
        """Pause the endpoint that returned `error` in all processes, if it sent a Retry-After."""
        if error.retry_after and error.endpoint:
            await pause_endpoint(self._database, self._gateway, error.endpoint, error.retry_after)

    async def _wait_for_turn(self, caller_semaphore: asyncio.Semaphore, endpoint: str, bucket: str) -> None:
        """Reserve one slot at a time for each caller, so that callers take turns at a saturated account."""
        try:
            await asyncio.wait_for(caller_semaphore.acquire(), MAX_WAIT_SECONDS)
        except TimeoutError:
            raise self._build_exhausted_error(endpoint, MAX_WAIT_SECONDS) from None
        try:
            await self._wait_for_slot(endpoint, bucket, has_priority=True)
        finally:
            caller_semaphore.release()

    def _build_exhausted_error(self, endpoint: str, retry_after: float) -> GatewayUnavailableError:
        message = f"The rate limit of {self._gateway} is exhausted for {endpoint}."
        return GatewayUnavailableError(message, retry_after)

    async def _wait_for_slot(self, endpoint: str, bucket: str, *, has_priority: bool) -> None:
        interval_seconds = 1 / self._rates[bucket]
        request = SlotRequest(
            gateway=self._gateway,
            endpoint=endpoint,
            bucket=bucket,
            interval_seconds=interval_seconds,
            burst_seconds=(BURST - 1) * interval_seconds,
            timeout_seconds=MAX_WAIT_SECONDS if has_priority else MAX_BACKGROUND_WAIT_SECONDS,
            max_pause_seconds=MAX_PAUSE_WAIT_SECONDS,
            has_priority=has_priority,
        )
        try:
            is_reserved, wait_seconds = await reserve_request_slot(self._database, request)
        except UnavailableError as error:
            raise GatewayUnavailableError(str(error)) from None
        if not is_reserved:
            raise self._build_exhausted_error(endpoint, max(wait_seconds, 0))
        if wait_seconds > 0:
            await asyncio.sleep(wait_seconds)


class TokenBucket:
    """An in-memory token bucket per key. Beyond MAX_BUCKETS, the least recently used bucket is evicted."""

    def __init__(self, per_second: float, burst: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_second = per_second
        self._burst = burst
        self._clock = clock
        self._buckets: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._buckets)

    def acquire(self, key: Hashable) -> float:
        """Consume a token for `key` and return 0, or return the seconds until a token is available."""
        now = self._clock()
        tokens, updated_at = self._buckets.pop(key, (self._burst, now))
        tokens = min(self._burst, tokens + (now - updated_at) * self._per_second)
        self._buckets[key] = (tokens - 1 if tokens >= 1 else tokens, now)
        if len(self._buckets) > MAX_BUCKETS:
            self._buckets.popitem(last=False)
        return max(1 - tokens, 0) / self._per_second
