"""Id formats, and fingerprints of input."""

import hashlib
import re
from enum import StrEnum

import msgspec

_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class IdPrefix(StrEnum):
    ORDER = "ord"
    PAYMENT = "pay"
    REFUND = "ref"
    DISPUTE = "dsp"
    ANOMALY = "ano"
    REPORT = "rep"
    WEBHOOK = "whk"
    ENDPOINT = "end"
    EVENT = "evt"
    POSTING = "pst"
    DELIVERY = "dlv"
    SETTLEMENT = "stl"
    FETCH = "fch"


def format_id(prefix: str, *parts: str | int) -> str:
    return "_".join([prefix, *map(str, parts)])


def strip_id_prefix(id: str) -> str:
    """Return the 32 hex digits of `id`, which fit every gateway's references and idempotency keys."""
    return id.partition("_")[2]


def has_id_prefix(id: str, prefix: str) -> bool:
    return id.startswith(f"{prefix}_")


def is_generated_id(id: str, prefix: str) -> bool:
    """Return whether `id` is `prefix`, an underscore and 32 hex digits."""
    return re.fullmatch(f"{prefix}_[0-9a-f]{{32}}", id) is not None


def parse_delivery_number(id: str) -> int | None:
    """Return the number in a delivery id, or None if `id` is not a delivery id."""
    match = re.fullmatch(f"{IdPrefix.DELIVERY}_([0-9]{{1,18}})", id)
    return int(match[1]) if match else None


def parse_event_id(id: str, order_id: str) -> tuple[int, int] | None:
    """Return the version and token in `id`, or None if it is not the id of an event of order `order_id`."""
    prefix = re.escape(format_id(IdPrefix.EVENT, strip_id_prefix(order_id)))
    match = re.fullmatch(f"{prefix}_([1-9][0-9]{{0,8}})(?:_([0-9]{{1,18}}))?", id)
    return (int(match[1]), int(match[2] or 0)) if match else None


def compute_fingerprint(*values: object) -> str:
    """Hash the canonical JSON of `values`. Fingerprints are stored, so the encoding must not change."""
    return compute_digest(_encode_sorted(values))


def compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
