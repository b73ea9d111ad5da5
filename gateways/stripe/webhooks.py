"""Parses Stripe's webhooks, which use the endpoint's API version instead of the client's."""

from msgspec import Raw
from msgspec.json import Decoder

from paystate.domain.core.enums import PaymentStatus
from paystate.domain.reports.models import Report
from paystate.gateways.base import ParsedWebhook
from paystate.gateways.parsing import decode_json, sanitize_text
from paystate.gateways.stripe.disputes import build_dispute_report
from paystate.gateways.stripe.entities import (
    Charge,
    Dispute,
    Entity,
    Event,
    Intent,
    Page,
    Refund,
    parse_optional,
    parse_text,
    parse_time,
)
from paystate.gateways.stripe.reports import (
    build_charge_report,
    build_intent_reports,
    build_refund_report,
    get_embedded_charges,
)

_FIRST_VERSION_WITHOUT_RELEASE_REFUNDS = "2025-03-31"
_RESOURCE_TYPES = ("payment_intent", "charge", "refund", "charge.refund", "charge.dispute")
_EVENT_DECODER = Decoder(Event[Raw])
_ENTITY_DECODER = Decoder(Entity)
_INTENT_DECODER, _CHARGE_DECODER, _REFUND_DECODER, _DISPUTE_DECODER = (
    Decoder(Intent),
    Decoder(Charge),
    Decoder(Refund),
    Decoder(Dispute),
)


def parse_event(body: bytes) -> ParsedWebhook:
    event = decode_json(_EVENT_DECODER, body)
    event_type = sanitize_text(event.type)
    if event.type.startswith("payout.") and event.data:
        payout = decode_json(_ENTITY_DECODER, bytes(event.data.object))
        return ParsedWebhook(event.id, event_type, event.livemode, [], (payout.id,))
    return ParsedWebhook(event.id, event_type, event.livemode, _build_reports(event))


def _build_reports(event: Event[Raw]) -> list[Report]:
    """Convert an event to reports. The object's status is authoritative, not the event type."""
    resource_type, _, action = event.type.rpartition(".")
    if resource_type not in _RESOURCE_TYPES or event.type == "charge.updated":
        return []
    if event.data is None:
        raise ValueError(f"Event {event.id} has no data.object.")
    occurred_at, body = parse_time(event.created), bytes(event.data.object)
    may_be_release = (parse_text(event.api_version) or "") < _FIRST_VERSION_WITHOUT_RELEASE_REFUNDS
    if resource_type == "payment_intent":
        intent = decode_json(_INTENT_DECODER, body)
        return build_intent_reports(intent, get_embedded_charges(intent), occurred_at)
    if resource_type == "charge.dispute":
        return [build_dispute_report(decode_json(_DISPUTE_DECODER, body), occurred_at)]
    if resource_type != "charge":
        return [
            build_refund_report(
                decode_json(_REFUND_DECODER, body), occurred_at, may_be_release=may_be_release
            )
        ]
    charge = decode_json(_CHARGE_DECODER, body)
    payment = build_charge_report(
        charge,
        None if action == "refunded" else occurred_at,
        is_expired=action == "expired",
        may_include_release=may_be_release,
    )
    # Without a readable list of refunds, `payment.amount_refunded` causes a poll.
    page = parse_optional(Page[Refund], charge.refunds)
    if payment.status is not PaymentStatus.CAPTURED or page is None:
        return [payment]
    refunds = [
        build_refund_report(
            refund, occurred_at, intent_id=payment.gateway_order_id, may_be_release=may_be_release
        )
        for refund in reversed(page.data)
    ]
    return [payment, *refunds]
