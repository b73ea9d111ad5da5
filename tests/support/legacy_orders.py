"""Builds the orders of a legacy table."""

from datetime import UTC, datetime

from paystate.domain.imports.models import LegacyAttempt, LegacyOrder
from paystate.domain.imports.statuses import parse_legacy_status

CREATED_AT = datetime(2024, 3, 5, 10, tzinfo=UTC)


def build_row(status="paid", **fields):
    return LegacyAttempt(**{"status": parse_legacy_status(status), "created_at": CREATED_AT} | fields)


def build_legacy_order(*rows, **fields):
    defaults = {"reference": "L-1", "amount": 10_000, "currency": "INR", "attempts": rows or (build_row(),)}
    return LegacyOrder(**defaults | fields)
