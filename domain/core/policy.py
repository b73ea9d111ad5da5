"""The settings that business rules depend on."""

from collections.abc import Mapping
from datetime import timedelta

from msgspec import Struct

DEFAULT_POLL_INTERVALS = tuple(
    timedelta(seconds=seconds) for seconds in (15, 30, 60, 120, 300, 600, 1800, 3600)
)


class GatewayCapabilities(Struct, frozen=True, kw_only=True):
    """What Paystate can do through one gateway account."""

    can_fetch: bool = False
    can_transact: bool = False
    """The account can create, capture and refund payments."""
    can_void: bool = False
    can_close: bool = False
    can_capture_partially: bool = False
    can_list_settlements: bool = False
    refunds_by_order: bool = False
    """A refund request identifies the gateway order, not one of its payments."""
    pushes_omit_adjustments: bool = False
    """Only a poll states a discount or a surcharge, so a mismatched amount is flagged after it."""
    poll_intervals: tuple[timedelta, ...] = DEFAULT_POLL_INTERVALS
    """The last interval repeats."""

    def get_poll_interval(self, poll_count: int) -> timedelta:
        return self.poll_intervals[min(poll_count, len(self.poll_intervals) - 1)]


NO_CAPABILITIES = GatewayCapabilities()


class Policy(Struct, frozen=True, kw_only=True):
    """Timeouts, and the capabilities of each gateway account."""

    gateways: Mapping[str, GatewayCapabilities] = {}
    stock_reservation: timedelta = timedelta(hours=1)
    expiry: timedelta = timedelta(hours=24)
    payment_timeout: timedelta = timedelta(hours=24)
    delayed_payment_timeout: timedelta = timedelta(days=14)
    token_grace: timedelta = timedelta(days=7)
    """How long a checkout token outlives its order, so that the customer can see a late capture."""
    reconcile_every: timedelta = timedelta(days=1)
    reconcile_over: timedelta = timedelta(days=7)
    settlement_timeout: timedelta = timedelta(days=10)
    """How long a capture may stay out of every payout."""
    data_retention: timedelta | None = None
    """How long personal data is kept. None keeps it until an admin erases it."""

    def get_capabilities(self, gateway: str) -> GatewayCapabilities:
        return self.gateways.get(gateway, NO_CAPABILITIES)
