"""Events, their types, and the patterns that select them."""

import difflib
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct

from paystate.domain.core.enums import DisputeStatus, EventSubject, OrderStatus, PaymentStatus, RefundStatus
from paystate.domain.core.ids import IdPrefix, format_id, strip_id_prefix

_VERBS: dict[str, list[str]] = {
    "order": [
        *OrderStatus,
        "created",
        "amended",
        "chargeback_lost",
        "chargeback_opened",
        "chargeback_won",
        "customer_erased",
        "fulfillment_blocked",
        "hold_released",
        "payer_changed",
        "refund_returned",
        "refunded_after_fulfillment",
        "restored",
    ],
    "payment": [
        *PaymentStatus,
        "accepted",
        "capture_rejected",
        "capture_requested",
        "check_requested",
        "revised",
        "void_rejected",
        "void_requested",
    ],
    "refund": [*RefundStatus, "approved", "recovered", "resized"],
    "dispute": [*set(DisputeStatus) - {DisputeStatus.OPEN}, "opened", "updated"],
    "anomaly": ["opened", "resolved"],
}
EVENT_TYPES = frozenset(f"{family}.{verb}".lower() for family, verbs in _VERBS.items() for verb in verbs)
ALL_TYPES = "*"
_PATTERNS = EVENT_TYPES | {f"{family}.*" for family in _VERBS} | {ALL_TYPES}


class Event(Struct, kw_only=True, gc=False):
    """One entry in an order's history."""

    position: int = 0
    """The position in the feed, assigned by the database. Imported history is negative, and not in it."""
    token: int = 0
    """Random, because a restore reuses positions and versions. 0 for the events of release 0.1.0."""
    order_id: str
    version: int
    owner: str
    order_reference: str
    type: str
    subject: EventSubject
    subject_id: str
    from_status: str | None
    to_status: str | None
    source: str
    source_event_id: str | None
    details: dict[str, Any] | None
    created_at: datetime

    @property
    def id(self) -> str:
        prefix = format_id(IdPrefix.EVENT, strip_id_prefix(self.order_id), self.version)
        return format_id(prefix, self.token) if self.token else prefix


def parse_event_patterns(texts: Iterable[str]) -> list[str]:
    """Parse event types, families such as `order.*`, and `*`. Raise ValueError for an unknown pattern."""
    patterns = {pattern for text in texts for pattern in re.findall(r"[^\s,;]+", text.lower())}
    if unknown := patterns - _PATTERNS:
        pattern = min(unknown)[:60]
        [suggestion] = difflib.get_close_matches(pattern, _PATTERNS, n=1, cutoff=0)
        raise ValueError(f'"{pattern}" is not an event type; did you mean "{suggestion}"?')
    if not patterns:
        raise ValueError(f'Name at least one event type, or "{ALL_TYPES}" for all.')
    return sorted(patterns)
