"""Stripe sends most changes twice, as a charge event and an intent event, in any order."""

import random
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.models import OrderAggregate
from paystate.domain.core.origin import Origin
from paystate.domain.core.policy import Policy
from paystate.domain.reports.ingestion import finalize_change, ingest_reports
from tests.gateways.fakes.stripe import FakeStripe
from tests.gateways.stripe.builders import (
    LEGACY_VERSION,
    IntentFixture,
    build_adapter,
    build_charge,
    build_event,
    build_intent,
    build_refund,
    parse_document,
)


def ingest_shuffled(parsed_webhooks, intent_id, seed):
    fixture = IntentFixture()
    fixture.order.hold_until = fixture.order.expires_at = datetime.now(UTC) + timedelta(days=1)
    fixture.payment.gateway_order_id = fixture.gateway_order.gateway_order_id = intent_id
    aggregate = OrderAggregate(fixture.order, [fixture.payment], [fixture.gateway_order])
    for parsed in random.Random(seed).sample(parsed_webhooks * 2, len(parsed_webhooks) * 2):
        change_set = ChangeSet(
            aggregate, datetime.now(UTC), Policy(), lambda kind: f"{kind}_{uuid4().hex}", Origin("stripe")
        )
        ingest_reports(change_set, "stripe", parsed.reports)
        finalize_change(change_set)
    assert not aggregate.parked
    assert not [
        anomaly for anomaly in aggregate.anomalies if anomaly.open and anomaly.kind != "AMOUNT_MISMATCH"
    ]
    return sorted((payment.status, payment.amount_net) for payment in aggregate.payments)


@pytest.mark.parametrize("seed", range(10))
def test_decline_payment_and_refund_converge_in_any_order(seed):
    stripe = FakeStripe()
    intent_id = stripe.open_order(1000)
    stripe.decline_payment(intent_id)
    payment_id = stripe.pay(intent_id, stripe.start_payment(intent_id))
    stripe.settle_refund(stripe.create_dashboard_refund(payment_id, 300))
    parsed_webhooks = [build_adapter().parse_webhook(*webhook) for webhook in stripe.outbox]
    assert ingest_shuffled(parsed_webhooks, intent_id, seed) == [("FAILED", 0), ("PARTIALLY_REFUNDED", 700)]


@pytest.mark.parametrize("seed", range(10))
def test_legacy_partial_capture_is_not_recorded_as_refund(seed):
    captured = build_charge(amount_captured=600, refunds={"data": [build_refund()]})
    events = [
        build_event(
            "payment_intent.amount_capturable_updated", build_intent("requires_capture"), LEGACY_VERSION
        ),
        build_event(
            "payment_intent.succeeded", build_intent("succeeded", amount_received=600), LEGACY_VERSION
        ),
        build_event("charge.refunded", captured, LEGACY_VERSION),
        build_event("refund.created", build_refund(), LEGACY_VERSION),
    ]
    assert ingest_shuffled([parse_document(document) for document in events], "pi_1", seed) == [
        ("CAPTURED", 600)
    ]
