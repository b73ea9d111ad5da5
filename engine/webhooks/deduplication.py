"""Detects duplicate webhooks: by identical body, or by a report that is already parked.

A different body that repeats an applied fact is detected by the domain, which compares it with the order.
"""

from collections.abc import Iterable

from paystate.domain.core.ids import compute_digest
from paystate.domain.core.models import ParkedReport


class DuplicateDetector:
    """The digests of processed webhook bodies. A unique index rejects those that race between processes."""

    def __init__(self, stored_digests: set[str]) -> None:
        self._digests = stored_digests

    def is_duplicate(self, digest: str) -> bool:
        return digest in self._digests

    def add_digest(self, digest: str) -> None:
        self._digests.add(digest)


def compute_body_digest(gateway: str, body: bytes) -> str:
    return compute_digest(f"{gateway} ".encode() + body)


def find_duplicate_report(candidates: Iterable[ParkedReport], parked: ParkedReport) -> ParkedReport | None:
    key = parked.gateway, parked.report
    return next((candidate for candidate in candidates if (candidate.gateway, candidate.report) == key), None)


def has_parked_report(webhook_id: str, parked_reports: Iterable[ParkedReport]) -> bool:
    """Return whether the webhook parked a report itself. It does not if an equal one was already parked."""
    return any(parked.webhook_id == webhook_id for parked in parked_reports)
