"""Creation of an order from its terms."""

from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import CaptureMode, ErrorCode, LatePayment
from paystate.domain.core.ids import compute_fingerprint
from paystate.domain.core.models import Order
from paystate.domain.core.policy import Policy
from paystate.domain.core.results import CommandResult, applied, duplicate, refused
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message

# These names are part of stored fingerprints. Changing the list turns a repeated request into a conflict.
_FINGERPRINTED_TERMS = (
    "amount",
    "currency",
    "metadata",
    "return_url",
    "capture_mode",
    "late_payment",
    "customer_id",
    "customer_email",
    "customer_phone",
)
_FINGERPRINTED_IF_SET = ("description", "customer_name", "gateways")


class OrderTerms(Struct, frozen=True, kw_only=True):
    """The fields of an order that its creator chooses. A deadline of None uses the policy's default."""

    owner: str
    reference: str
    amount: int
    currency: str
    metadata: Any = None
    return_url: str | None = None
    capture_mode: CaptureMode = CaptureMode.AUTOMATIC
    late_payment: LatePayment = LatePayment.ACCEPT
    customer_id: str | None = None
    customer_email: str | None = None
    customer_phone: str | None = None
    customer_name: str | None = None
    description: str | None = None
    gateways: tuple[str, ...] | None = None
    hold_until: datetime | None = None
    expires_at: datetime | None = None

    @property
    def fingerprint(self) -> str:
        return compute_fingerprint(
            {name: getattr(self, name) for name in _FINGERPRINTED_TERMS}
            | {name: value for name in _FINGERPRINTED_IF_SET if (value := getattr(self, name)) is not None},
            [deadline and deadline.timestamp() for deadline in (self.hold_until, self.expires_at)],
        )


def build_order(terms: OrderTerms, order_id: str, now: datetime, policy: Policy) -> Order | CommandResult:
    """Return a new order, or a refusal if the deadlines in `terms` are invalid."""
    deadlines = resolve_deadlines(policy, now, terms.hold_until, terms.expires_at)
    if isinstance(deadlines, CommandResult):
        return deadlines
    fields = asdict(terms)
    fields["hold_until"], fields["expires_at"] = deadlines
    return Order(id=order_id, created_at=now, fingerprint=terms.fingerprint, **fields)


def check_repeated_creation(order: Order, terms: OrderTerms) -> CommandResult:
    """Return a duplicate if `order` was created from `terms`, and an idempotency conflict otherwise."""
    if order.fingerprint == terms.fingerprint:
        return duplicate(order.id)
    message = Message(MessageCode.REFERENCE_REUSED, {"reference": terms.reference})
    return refused(ErrorCode.IDEMPOTENCY_CONFLICT, message, "reference")


def resolve_deadlines(
    policy: Policy, now: datetime, hold_until: datetime | None, expires_at: datetime | None
) -> tuple[datetime, datetime] | CommandResult:
    """Return `(hold_until, expires_at)` or a refusal. A default is adjusted to fit an explicit value."""
    for field, deadline in (("hold_until", hold_until), ("expires_at", expires_at)):
        if deadline and deadline <= now:
            message = Message(MessageCode.DEADLINE_IN_PAST, {"field": field, "value": deadline.isoformat()})
            return refused(ErrorCode.INVALID_INPUT, message, field)
    if hold_until and expires_at and hold_until > expires_at:
        parameters = {"hold_until": hold_until.isoformat(), "expires_at": expires_at.isoformat()}
        message = Message(MessageCode.DEADLINES_OUT_OF_ORDER, parameters)
        return refused(ErrorCode.INVALID_INPUT, message, "hold_until")
    expires_at = expires_at or max(now + policy.expiry, hold_until or now)
    return hold_until or min(now + policy.stock_reservation, expires_at), expires_at


def record_order_creation(change_set: ChangeSet) -> CommandResult:
    order = change_set.order
    change_set.record_creation(
        order, TransitionTrigger.CREATION, "created", amount=order.amount, currency=order.currency
    )
    return applied(order.id)
