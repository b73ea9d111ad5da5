"""The fields of Stripe's objects that Paystate reads, across all API versions.

Only ids, amounts, currencies, statuses and modes are validated. A field of type `object` is optional,
and is read with a `parse_` function, which ignores an invalid value.
"""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert

from paystate.gateways.base import GatewayUnavailableError
from paystate.gateways.list_entries import get_field
from paystate.gateways.parsing import parse_unix_time, sanitize_text

DISPLAY_NAME = "Stripe"
ID_PATTERN = r"\A[A-Za-z0-9_-]{1,200}\Z"
Id = Annotated[str, Meta(pattern=ID_PATTERN)]
Currency = Annotated[str, Meta(pattern=r"\A[A-Za-z]{3}\Z")]
UnixTime = Annotated[int, Meta(ge=0, lt=10**11)]
ExchangeRate = Annotated[float, Meta(gt=1e-12, lt=1e12)]


class Entity(Struct, kw_only=True):
    id: Id


class Page[T](Struct):
    data: list[T]
    has_more: bool = False


class Charge(Entity, kw_only=True):
    status: str
    amount: int
    currency: Currency
    captured: bool
    amount_captured: int | None = None
    amount_refunded: int | None = None
    livemode: bool | None = None
    payment_intent: Id | Intent | None = None
    paid: object = None
    refunded: object = None
    disputed: object = None
    created: object = None
    balance_transaction: object = None
    payment_method_details: object = None
    failure_message: object = None
    failure_code: object = None
    refunds: object = None
    """Included before API version 2022-11-15."""


class Intent(Entity, kw_only=True):
    status: str
    amount: int
    currency: Currency
    amount_capturable: int | None = None
    amount_received: int | None = None
    livemode: bool | None = None
    latest_charge: Id | Charge | None = None
    charges: Page[Charge] | None = None
    """Included before API version 2022-11-15, newest first."""
    created: object = None
    canceled_at: object = None
    capture_method: object = None
    cancellation_reason: object = None
    client_secret: object = None
    metadata: object = None
    payment_method_types: object = None
    last_payment_error: object = None
    next_action: object = None


class CheckoutSession(Entity, kw_only=True):
    payment_intent: Id | None = None


class Refund(Entity, kw_only=True):
    amount: int
    currency: Currency
    status: str | None = None
    charge: Id | Charge | None = None
    payment_intent: Id | None = None
    created: object = None
    metadata: object = None
    reason: object = None
    failure_reason: object = None
    failure_balance_transaction: object = None
    destination_details: object = None


class BalanceTransaction(Struct):
    """A change of the account's balance, in the settlement currency."""

    amount: Annotated[int, Meta(gt=-(2**53), lt=2**53)]
    currency: object = None
    exchange_rate: object = None
    created: object = None


class Dispute(Struct, kw_only=True):
    id: Id | None = None
    """Missing in the oldest API versions, where a charge has one dispute at most."""
    status: str
    amount: int
    currency: Currency
    charge: Id
    payment_intent: Id | None = None
    created: object = None
    reason: object = None
    evidence_details: object = None
    balance_transactions: object = None


class Payout(Entity, kw_only=True):
    status: str
    amount: int
    currency: Currency
    created: UnixTime
    livemode: bool | None = None
    method: object = None
    arrival_date: object = None
    reconciliation_status: object = None
    balance_transaction: object = None
    trace_id: object = None


class EventData[T](Struct):
    object: T


class Event[T](Entity, kw_only=True):
    type: str
    livemode: bool | None = None
    api_version: object = None
    created: object = None
    data: EventData[T] | None = None
    """Missing in a thin event."""


def get_id(reference: str | Entity | None) -> str | None:
    """Return the id of `reference`, which is an id or an expanded object."""
    return reference.id if isinstance(reference, Entity) else reference


def validate_mode(entity: Intent | Charge | Payout, *, live: bool) -> None:
    """Verify that `entity` is in the account's mode. Otherwise a test card could pay a live order."""
    if entity.livemode not in (None, live):
        key_mode, account_mode = ("live", "test") if entity.livemode else ("test", "live")
        raise GatewayUnavailableError(
            f"The secret key is for Stripe's {key_mode} mode, but the account is in {account_mode} mode."
        )


def parse_optional(value_type: Any, value: object, *path: str) -> Any:
    """Return the field of `value` at `path` as `value_type`, or None if it is missing or invalid."""
    for name in path:
        value = get_field(value, name)
    try:
        return None if value is None else convert(value, value_type)
    except ValidationError:
        return None


def parse_text(value: object, *path: str) -> str | None:
    return sanitize_text(parse_optional(str, value, *path))


def parse_time(value: object, *path: str) -> datetime | None:
    return parse_unix_time(parse_optional(UnixTime, value, *path))
