"""Replaces the free text that holds personal data. Record ids, statuses and amounts are never changed."""

import hashlib
import re
from typing import Any

from msgspec.structs import replace

from paystate.domain.contacts import PersonalDataMatcher, extract_contacts
from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.models import Anomaly, OrderAggregate
from paystate.domain.messages.models import Message
from paystate.domain.reports.models import DisputeReport, Report

ERASED_TEXT = "[erased]"
"""The only value that the database accepts as a replacement in an event."""
ERASURE_EVENT = "order.customer_erased"
ANY_CONTACT = PersonalDataMatcher((), any_contact=True)
"""An erased customer's contacts are not stored, not even hashed, so later text is matched by its form."""

_FREE_TEXT_KEYS = ("reason", "message", "text")
DISPLAY_PARAMS = ("description",)
_POSSIBLE_CONTACT = re.compile(r"@|%40|\d(?:[ ().-]{0,2}\d){6}")
_BODY_TOKEN = re.compile(
    r'(?P<personal_key>"\w{0,32}(?:name|email|phone|contact|vpa|upi_id|address|line1|line2)"\s*:\s*)?'
    r'(?P<value>"(?:[^"\\]|\\.)*+"?|[^\s"&,:=\[\]{}]+)'
)


def redact_text(text: str | None, matcher: PersonalDataMatcher) -> str | None:
    return ERASED_TEXT if matcher.matches(text) else text


def redact_details(details: dict[str, Any], matcher: PersonalDataMatcher) -> dict[str, Any]:
    """Return the details of an event, or the parameters of a message, with their free text redacted."""
    return details | {key: ERASED_TEXT for key in _FREE_TEXT_KEYS if matcher.matches(details.get(key))}


def redact_json(value: Any, matcher: PersonalDataMatcher) -> Any:
    if isinstance(value, dict):
        return {redact_text(key, matcher): redact_json(item, matcher) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_json(item, matcher) for item in value]
    return ERASED_TEXT if matcher.matches(str(value)) else value


def redact_report[R: Report](report: R, matcher: PersonalDataMatcher) -> R:
    return replace(report, reason=ERASED_TEXT) if matcher.matches(report.reason) else report


def redact_anomaly(anomaly: Anomaly, matcher: PersonalDataMatcher) -> None:
    anomaly.set_message(Message(anomaly.code, redact_details(anomaly.parameters, matcher)))
    anomaly.resolution = redact_text(anomaly.resolution, matcher)


def redact_records(aggregate: OrderAggregate, matcher: PersonalDataMatcher) -> None:
    for payment in aggregate.payments:
        payment.failure_reason = redact_text(payment.failure_reason, matcher)
        payment.method = redact_text(payment.method, matcher)
    for refund in aggregate.refunds:
        refund.reason = redact_text(refund.reason, matcher)
        refund.failure_reason = redact_text(refund.failure_reason, matcher)
    for dispute in aggregate.disputes:
        dispute.reason = redact_text(dispute.reason, matcher)
    for anomaly in aggregate.anomalies:
        redact_anomaly(anomaly, matcher)
    for parked in aggregate.parked:
        parked.report = redact_report(parked.report, matcher)


def redact_identifiers(aggregate: OrderAggregate, matcher: PersonalDataMatcher) -> None:
    """Redact the identifiers that deduplication does not need.

    `matcher` must not have `any_contact`, because a bank reference has the form of a phone number.
    """
    for payment in aggregate.payments:
        payment.bank_reference = redact_text(payment.bank_reference, matcher)
    for refund in aggregate.refunds:
        refund.bank_reference = redact_text(refund.bank_reference, matcher)
    for parked in aggregate.parked:
        parked.source_event_id = redact_text(parked.source_event_id, matcher)
        if not isinstance(parked.report, DisputeReport) and matcher.matches(parked.report.bank_reference):
            parked.report = replace(parked.report, bank_reference=ERASED_TEXT)


def hash_idempotency_key(key: str) -> str | None:
    """Return what an erasure stores instead of `key`, or None if `key` has no plain contact.

    The check saves most requests a second lookup. Hashes are stored, so it must not become stricter.
    """
    if not key.startswith(("idempotencyKey:", "eventId:")):  # Claims are looked up only by their own key.
        return None
    return f"sha256:{hashlib.sha256(key.encode()).hexdigest()}" if _POSSIBLE_CONTACT.search(key) else None


def redact_change(change_set: ChangeSet) -> None:
    """Redact what a change adds to an erased order."""
    aggregate = change_set.aggregate
    redact_records(aggregate, ANY_CONTACT)
    # A gateway order that was being created during the erasure was built from the erased values.
    for gateway_order in aggregate.gateway_orders:
        if params := gateway_order.client_params:
            gateway_order.client_params = {key: params[key] for key in params if key not in DISPLAY_PARAMS}
    # A repeated report equals its parked copy only after the redaction.
    first_ids = {parked.report: parked.id for parked in reversed(aggregate.parked)}
    aggregate.parked[:] = [
        parked
        for parked in aggregate.parked
        if first_ids[parked.report] == parked.id or parked.created_at != change_set.now
    ]
    for event in change_set.events:
        if event.details and event.type != ERASURE_EVENT:
            event.details = redact_details(event.details, ANY_CONTACT)


def redact_body(body: bytes, contacts: set[str]) -> bytes:
    """Redact the personal fields and the contacts of a body that a retry still has to parse."""
    matcher = PersonalDataMatcher({*contacts, *extract_contacts(body)})

    def redact_token(token: re.Match[str]) -> str:
        key, value = token["personal_key"] or "", token["value"]
        is_personal = (key and value.startswith('"')) or matcher.matches(value)
        return f'{key}"{ERASED_TEXT}"' if is_personal else token[0]

    text = _BODY_TOKEN.sub(redact_token, body.decode(errors="replace"))
    if matcher.matches(text):  # The body is not JSON, and a number spans several tokens.
        text = re.sub(r'[^"]+', lambda segment: redact_text(segment[0], matcher) or "", text)
    return text.encode()
