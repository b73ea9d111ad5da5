"""Outbound webhooks: their records and their retry schedule."""

from datetime import datetime, timedelta
from enum import auto
from http import HTTPStatus

from msgspec import Struct

from paystate.domain.core.backoff import get_elapsed_backoff
from paystate.domain.core.enums import UpperCaseEnum
from paystate.domain.core.ids import IdPrefix, format_id

MAX_ENDPOINTS = 100
MAX_SECRETS = 5
"""The maximum number of active signing secrets per endpoint."""
RETRY_PERIOD = timedelta(days=3)
RETENTION_PERIOD = timedelta(days=30)
UNHEALTHY_FAILURE_COUNT = 5
"""After this many consecutive failures, an endpoint gets one attempt at a time, each with a cooldown."""

_RETRY_DELAYS = [
    timedelta(seconds=seconds) for seconds in (5, 30, 120, 600, 1_800, 3_600, 3 * 3_600, 6 * 3_600)
]
_MIN_COOLDOWN, _MAX_COOLDOWN = timedelta(seconds=1), timedelta(minutes=1)


class DeliveryStatus(UpperCaseEnum):
    PENDING = auto()
    DELIVERED = auto()
    FAILED = auto()


class Endpoint(Struct, kw_only=True):
    """A URL that receives events."""

    id: str
    url: str
    description: str | None
    event_types: list[str]
    partner: str | None
    enabled: bool = True
    disabled_reason: str | None = None
    failing_since: datetime | None = None
    last_error: str | None = None
    pending: int = 0
    created_at: datetime


class DeliveryAttempt(Struct, kw_only=True):
    """One HTTP request of a delivery."""

    at: datetime
    http_status: int | None
    error: str | None
    """None on success. Never contains the endpoint's URL or response body."""
    milliseconds: int


class Delivery(Struct, kw_only=True):
    """One event for one endpoint."""

    number: int
    endpoint_id: str
    endpoint_url: str
    event_id: str
    event_type: str
    order_id: str | None
    status: DeliveryStatus
    next_attempt_at: datetime | None
    created_at: datetime
    attempts: list[DeliveryAttempt]

    @property
    def id(self) -> str:
        return format_id(IdPrefix.DELIVERY, self.number)

    @property
    def last_error(self) -> str | None:
        return self.attempts[-1].error if self.attempts else None


def get_next_delivery_state(
    attempt: DeliveryAttempt, previous_attempt_count: int, queued_at: datetime
) -> tuple[DeliveryStatus, datetime]:
    """Return a delivery's status after `attempt`, and when it is next due if it is still pending."""
    deadline = queued_at + RETRY_PERIOD
    if attempt.error is None:
        return DeliveryStatus.DELIVERED, attempt.at
    if attempt.http_status == HTTPStatus.GONE:
        return DeliveryStatus.PENDING, attempt.at  # It waits until the endpoint is enabled again.
    if attempt.at >= deadline:
        return DeliveryStatus.FAILED, attempt.at
    return DeliveryStatus.PENDING, min(
        attempt.at + _RETRY_DELAYS[min(previous_attempt_count, len(_RETRY_DELAYS) - 1)], deadline
    )


def get_cooldown(failure_duration: timedelta) -> timedelta:
    """Return the delay before the next attempt on an unhealthy endpoint."""
    return get_elapsed_backoff(failure_duration, _MIN_COOLDOWN, _MAX_COOLDOWN)
