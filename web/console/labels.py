"""Display labels, color variants and icons for the API's enum values."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from paystate.web.money import format_money

_LABEL_OVERRIDES = {
    "PENDING_PAYMENT": "Awaiting payment",
    "FAILED_FINAL": "Timed out",
    "CANCELLED": "Canceled",
    "CANCELLED_AFTER_PAYMENT": "Canceled after payment",
}
_STATUSES_BY_VARIANT = {
    "success": "PAID FULFILLED CAPTURED SUCCEEDED WON DISPUTE_WON APPLIED DELIVERED CLOSED",
    "warning": "PAYMENT_PENDING PARTIALLY_PAID PENDING AUTHORIZED REQUESTED PARKED PARTLY_CLOSED",
    "error": "PAYMENT_FAILED FAILED_FINAL FAILED DISPUTED DISPUTE_LOST OPEN LOST REFUSED REVERSED",
}
_VARIANTS = {
    status: variant for variant, statuses in _STATUSES_BY_VARIANT.items() for status in statuses.split()
}
_ICONS = {"success": "check", "warning": "clock", "error": "alert"}
_SOURCE_LABELS = {
    "webhook": "Gateway webhook",
    "status_poll": "Status check",
    "checkout": "Customer, at checkout",
    "checkout_verify": "Status check after checkout",
    "reconciliation": "Reconciliation",
    "import": "Import",
    "system": "Automatic",
}
_ADJUSTMENT_TEMPLATES = {
    "amountDiscount": "after a discount of {}",
    "amountSurcharge": "including a surcharge of {}",
}
_MAX_INDENTED_BODY_LENGTH = 20_000

QUEUE_TITLES = {
    "pending": "Pending payments",
    "anomalies": "Anomalies",
    "refunds": "Outstanding refunds",
    "disputes": "Disputes",
    "unmatched": "Unmatched webhooks",
    "deliveries": "Failing deliveries",
}
OUTCOME_DESCRIPTIONS = {
    "APPLIED": "It updated the order.",
    "DUPLICATE": "It contained no new information.",
    "STALE": "It arrived out of order, with an earlier status.",
    "PARKED": "It is stored until it can be applied.",
    "REFUSED": "It conflicts with the recorded state.",
    "IGNORED": "Paystate does not process this event type.",
}
REFUND_ORIGIN_LABELS = {
    "REQUESTED": "Requested in Paystate",
    "AUTOMATIC": "Automatic",
    "GATEWAY": "Created at the gateway",
}


def get_label(enum_value: str) -> str:
    return _LABEL_OVERRIDES.get(enum_value) or enum_value.replace("_", " ").capitalize()


def list_options(empty_label: str, enum_values: Iterable[str]) -> list[tuple[str, str]]:
    """Return the `(value, label)` options of a select element, starting with an empty value."""
    return [("", empty_label), *((value, get_label(value)) for value in enum_values)]


def get_variant(status: str | None) -> str:
    """Return the CSS class that colors `status`."""
    return _VARIANTS.get(status or "", "neutral")


def get_icon(status: str | None) -> str:
    if status in ("CLOSED", "PARTLY_CLOSED"):
        return "lock"
    if status in ("REFUNDED", "PARTIALLY_REFUNDED", "RETURNED", "REVERSED"):
        return "undo"
    if status in ("CANCELLED", "CANCELLED_AFTER_PAYMENT", "EXPIRED", "VOIDED", "WITHDRAWN"):
        return "cancel"
    return _ICONS.get(get_variant(status), "circle")


def get_source_label(source: str) -> str:
    """Return the label of an event source. An API key's source, such as `ops:asha`, is unchanged."""
    return _SOURCE_LABELS.get(source, source)


def format_adjustments(capture: Mapping[str, Any], currency: str) -> str:
    """Return a parenthesized suffix with the discount and surcharge of a payment or an event, or ""."""
    phrases = [
        template.format(format_money(capture[key], currency))
        for key, template in _ADJUSTMENT_TEMPLATES.items()
        if capture.get(key)
    ]
    return f" ({', '.join(phrases)})" if phrases else ""


def indent_json(body: str) -> str:
    """Pretty-print `body`, or return it unchanged if it is too long or is not JSON."""
    if len(body) <= _MAX_INDENTED_BODY_LENGTH:
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.format(body, indent=2)
    return body


def format_json_value(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
