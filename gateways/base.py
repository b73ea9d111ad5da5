"""The interface that every gateway adapter implements."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, ClassVar, Protocol

from msgspec import Struct

from paystate.domain.core.models import GatewayOrder, Order, OrderAggregate, Payment, Refund
from paystate.domain.core.policy import GatewayCapabilities
from paystate.domain.reports.models import Report
from paystate.domain.settlements.reports import SettlementLineReport, SettlementReport

REQUEST_TIMEOUT_SECONDS = 15
"""The total timeout of one gateway request."""


@dataclass(frozen=True, kw_only=True)
class Account:
    """The credentials and settings of one gateway account."""

    name: str
    live: bool = True
    key_id: str | None = None
    key_secret: str | None = field(default=None, repr=False)
    webhook_secrets: tuple[str, ...] = field(default=(), repr=False)
    """The current secret, then the previous one during rotation."""
    base_url: str | None = None
    observe_only: bool = False


class ParsedWebhook(Struct, frozen=True, gc=False):
    """The contents of one webhook."""

    event_id: str | None
    event_type: str | None
    live: bool | None
    """None if the webhook does not state its mode."""
    reports: list[Report]
    """Reports for one gateway order, the payment report first. Empty for an ignored event type."""
    settlement_ids: tuple[str, ...] = ()
    """The gateway's ids of the payouts that have changed."""


class CreateOrderResponse(Struct, frozen=True):
    """The id of a gateway order, and the parameters that the browser needs to pay it."""

    id: str
    client_params: dict[str, Any]
    expires_at: datetime | None = None
    """When the gateway stops accepting payments for it, by the gateway's clock."""


class GatewayError(Exception):
    """The base class of the errors that an API call raises."""

    endpoint: str | None = None
    """The endpoint that returned the error. Set by the HTTP client, so that `retry_after` delays no other."""
    reports: Sequence[Report] = ()
    """What the call had read before the failure. Set by `keep_partial_reports`."""


class RejectedError(GatewayError):
    """The request was rejected and had no effect. The message is safe to show to an API client."""


class GatewayUnavailableError(GatewayError):
    """The outcome is indeterminate: the request may or may not have taken effect."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class MalformedResponseError(GatewayUnavailableError):
    """The gateway's response could not be parsed."""


class ReplayedFailureError(GatewayUnavailableError):
    """The gateway replayed a cached failure, and may still complete the original request."""


@contextmanager
def keep_partial_reports(reports: list[Report]) -> Iterator[None]:
    """Attach `reports`, as extended so far, to a GatewayError from the block. The engine applies them."""
    try:
        yield
    except GatewayError as error:
        error.reports = [*reports, *(report for report in error.reports if report not in reports)]
        raise


class UnreadableEntry(Struct, frozen=True):
    """A list entry that could not be parsed, with the ids that could be extracted from it."""

    gateway_order_id: str | None
    gateway_payment_id: str | None
    reason: str


type AcquireRateLimit = Callable[[str], Awaitable[None]]
"""Awaited with the endpoint's name before every request, to enforce rate limits across all processes."""


class RetryPolicy(Protocol):
    """Runs a read request, and may retry it after GatewayUnavailableError."""

    def __call__[T](self, read: Callable[[], Awaitable[T]], /) -> Awaitable[T]: ...


def call_once[T](read: Callable[[], Awaitable[T]]) -> Awaitable[T]:
    """Run `read` without retries."""
    return read()


class Gateway(ABC):
    """The adapter for one gateway account.

    API calls are idempotent, and raise only RejectedError or GatewayUnavailableError.
    """

    calls_per_second: ClassVar[float]
    """The default rate limit of the account, shared by the endpoints that are not in `endpoint_limits`."""
    endpoint_limits: ClassVar[Mapping[str, float]] = {}
    """Calls per second by endpoint name, for the endpoints that the gateway limits separately."""
    capabilities: GatewayCapabilities
    """The operations that this account supports. The engine calls no others."""

    def __init__(self, account: Account, acquire_rate_limit: AcquireRateLimit) -> None:
        self.account = account
        self.acquire_rate_limit = acquire_rate_limit
        self.get_time: Callable[[], datetime] = partial(datetime.now, UTC)
        """Returns the real time. A server replaces it with the database's clock, or the sandbox's own."""

    @abstractmethod
    def verify_signature(self, body: bytes, headers: Mapping[str, str]) -> bool:
        """Return whether `body` has a valid signature. Expects lowercase header names, and never raises."""

    @abstractmethod
    def parse_webhook(self, body: bytes, headers: Mapping[str, str]) -> ParsedWebhook:
        """Parse a webhook, or raise ValueError. `headers` is empty when a stored body is replayed."""

    @abstractmethod
    async def create(self, order: Order, payment: Payment) -> CreateOrderResponse:
        """Create the gateway order whose first attempt is `payment`."""

    @abstractmethod
    async def fetch(self, gateway_order: GatewayOrder, aggregate: OrderAggregate) -> list[Report]:
        """Fetch the gateway order's payments, oldest first, then its refunds and disputes."""

    @abstractmethod
    async def capture(self, payment: Payment) -> list[Report]:
        """Capture `payment.capture_requested`, or the full authorization for an unconfirmed capture."""

    @abstractmethod
    async def refund(self, payment: Payment, refund: Refund) -> list[Report]:
        """Send `refund`, or return its current state if it was already sent."""

    async def resolve_order_id(self, id: str) -> str:
        """Return the gateway order id for `id`, or raise RejectedError with the reason.

        Without API keys, only the format of `id` is checked.
        """
        return id

    async def void(self, payment: Payment) -> list[Report]:
        """Release the authorization of `payment`."""
        raise RejectedError("This gateway cannot void a payment.")

    async def close(self, gateway_order: GatewayOrder) -> list[Report]:
        """Close the gateway order, so that it accepts no more payments."""
        raise RejectedError("This gateway cannot close an order.")

    @abstractmethod
    def list_transactions(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[list[Report] | UnreadableEntry]:
        """List the payments, refunds and disputes in [since, before), one gateway order per list.

        Every read goes through `retry`, so that one transient failure does not abort the listing.
        """

    def list_settlements(
        self, since: datetime, before: datetime, retry: RetryPolicy
    ) -> AsyncIterator[SettlementReport]:
        """List the payouts created in [since, before), in any order. One may be listed twice."""
        raise RejectedError("This gateway cannot list settlements.")

    async def fetch_settlement(self, gateway_settlement_id: str, retry: RetryPolicy) -> SettlementReport:
        """Fetch one payout, or raise RejectedError if there is none."""
        raise RejectedError("This gateway cannot list settlements.")

    def list_settlement_lines(
        self, settlement: SettlementReport, retry: RetryPolicy
    ) -> AsyncIterator[list[SettlementLineReport]]:
        """List a payout's lines, page by page. Requires `settlement.are_lines_available`."""
        raise RejectedError("This gateway cannot list settlements.")

    @abstractmethod
    async def aclose(self) -> None:
        """Close the adapter's connections."""
