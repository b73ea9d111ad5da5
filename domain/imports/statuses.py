"""The meaning of a legacy table's status spellings."""

import re

from paystate.domain.core.enums import OrderStatus

_SPELLINGS = {
    OrderStatus.PAID: "success captured completed done",
    OrderStatus.REFUNDED: "success_but_refunded",
    OrderStatus.CANCELLED: "canceled",
    OrderStatus.PAYMENT_FAILED: "failed failure",
    OrderStatus.PAYMENT_PENDING: "pending in_progress",
}
_STATUSES = {status.lower(): status for status in OrderStatus} | {
    spelling: status for status, spellings in _SPELLINGS.items() for spelling in spellings.split()
}


def parse_legacy_status(text: str) -> OrderStatus | None:
    """Return the status that `text` names, ignoring case and separators, or None if it is unknown."""
    return _STATUSES.get(re.sub(r"[\s_-]+", "_", text.strip().lower()))
