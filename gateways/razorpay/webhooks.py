"""Parses Razorpay's webhooks. The entity's status is authoritative: the event type can be stale."""

from contextlib import suppress
from datetime import datetime

from msgspec import Struct, ValidationError, convert
from msgspec.json import Decoder
from msgspec.structs import replace

from paystate.domain.reports.models import PaymentReport, Report
from paystate.gateways.base import ParsedWebhook
from paystate.gateways.list_entries import get_field
from paystate.gateways.parsing import Id, decode_json, sanitize_text
from paystate.gateways.razorpay.entities import (
    DisputeEntity,
    OrderEntity,
    PaymentEntity,
    RefundEntity,
    build_reports_with_payment,
    parse_amount,
    parse_time,
)

# The status that each event implies, for an entity that has none.
_PAYMENT_EVENTS = {
    "payment.authorized": "authorized",
    "payment.captured": "captured",
    "payment.failed": "failed",
    "payment.pending": "created",
    "order.paid": "captured",
}
_REFUND_EVENTS = {"refund.created": "pending", "refund.processed": "processed", "refund.failed": "failed"}
_DISPUTE_EVENTS = {
    **{f"payment.dispute.{name}": "open" for name in ("created", "action_required")},
    **{f"payment.dispute.{name}": name for name in ("under_review", "won", "lost", "closed")},
}


class _Settlement(Struct):
    id: Id


class _Event(Struct):
    event: str
    payload: object = None
    created_at: object = None

    @property
    def occurred_at(self) -> datetime | None:
        return parse_time(self.created_at) or parse_time(get_field(self.payload, "created_at"))

    def get_fields(self, name: str) -> object:
        return get_field(get_field(self.payload, name), "entity")

    def parse_entity[T](self, name: str, entity_type: type[T], **defaults: object) -> T:
        """Parse the entity `name`, with `defaults` for its missing or null fields, or raise ValueError."""
        fields = self.get_fields(name)
        if not isinstance(fields, dict):
            raise ValueError(f"The payload of event {self.event!r:.80} is missing its entity {name!r}.")
        missing = {key: value for key, value in defaults.items() if fields.get(key) is None}
        try:
            return convert(fields | missing, entity_type)
        except ValidationError as error:
            raise ValueError(f"The {name} of event {self.event!r:.80} is invalid: {error}") from None

    def parse_optional_entity[T](self, name: str, entity_type: type[T]) -> T | None:
        with suppress(ValueError):
            return self.parse_entity(name, entity_type)
        return None


_EVENT_DECODER = Decoder(_Event, float_hook=float)  # Decodes 1e400 as infinity instead of failing.


def parse_event(body: bytes, event_id: str | None) -> ParsedWebhook:
    event = decode_json(_EVENT_DECODER, body)
    settlement_ids: tuple[str, ...] = ()
    if event.event.startswith("settlement."):
        settlement_ids = (event.parse_entity("settlement", _Settlement).id,)
    return ParsedWebhook(event_id, sanitize_text(event.event), None, _build_reports(event), settlement_ids)


def _build_reports(event: _Event) -> list[Report]:
    if event.event in _PAYMENT_EVENTS:
        return _convert_payment_event(event)
    if event.event.startswith("refund."):
        return _convert_refund_event(event)
    if event.event.startswith("payment.dispute."):
        return _convert_dispute_event(event)
    return []


def _convert_payment_event(event: _Event) -> list[Report]:
    payment = event.parse_entity("payment", PaymentEntity, status=_PAYMENT_EVENTS[event.event])
    order = event.parse_optional_entity("order", OrderEntity) if event.event == "order.paid" else None
    return _add_refunded_amount(payment.to_reports(event.occurred_at, order=order), payment)


def _convert_refund_event(event: _Event) -> list[Report]:
    payment = event.parse_optional_entity("payment", PaymentEntity)
    if payment and event.get_fields("refund") is None:
        reports = _add_refunded_amount(payment.to_reports(), payment)
        return [replace(report, requires_poll=True) for report in reports]
    status = _REFUND_EVENTS.get(event.event)
    refund = event.parse_entity("refund", RefundEntity, status=status, payment_id=payment and payment.id)
    # Other events, such as a change of speed, do not date the refund's status.
    reports = build_reports_with_payment(refund, payment, event.occurred_at if status else None)
    return _add_refunded_amount(reports, payment, known_amount=refund.amount)


def _convert_dispute_event(event: _Event) -> list[Report]:
    payment = event.parse_optional_entity("payment", PaymentEntity)
    status = _DISPUTE_EVENTS.get(event.event)
    dispute = event.parse_entity("dispute", DisputeEntity, status=status, payment_id=payment and payment.id)
    return build_reports_with_payment(dispute, payment, event.occurred_at)


def _add_refunded_amount(
    reports: list[Report], payment: PaymentEntity | None, known_amount: int = 0
) -> list[Report]:
    """Add the refunded total to the capture's report, which reveals a refund whose webhooks were lost.

    A total within `known_amount`, the event's own refund, is omitted: it would only cause a poll.
    """
    total = parse_amount(payment.amount_refunded) if payment and payment.was_captured else None
    if total is None or total <= known_amount:
        return reports
    return [
        replace(report, amount_refunded=total) if isinstance(report, PaymentReport) else report
        for report in reports
    ]
