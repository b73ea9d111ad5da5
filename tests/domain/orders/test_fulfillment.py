"""When an order may ship, and the order events that announce it."""

import pytest

from paystate.domain.orders.commands import fulfill_order, resolve_anomaly
from paystate.domain.payments.commands import accept_payment
from paystate.domain.reconciliation import record_mismatches
from paystate.domain.refunds.commands import withdraw_refund
from tests.domain.harness import (
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_paid_order,
    create_started_order,
)

UNCONFIRMED_CAPTURE = build_payment_report("CAPTURED", is_capture_unconfirmed=True)


def get_refusal_code(scenario):
    refusal = scenario.run_command(fulfill_order, None).refusal
    return refusal and refusal.message.code


def get_order_events(scenario):
    """Return the verbs of the order events after `order.paid`."""
    verbs = [
        event.type.removeprefix("order.") for event in scenario.events if event.type.startswith("order.")
    ]
    return verbs[verbs.index("paid") + 1 :]


def record_unlisted_capture(change_set):
    record_mismatches(change_set, change_set.aggregate.gateway_orders[0], [])


@pytest.mark.parametrize(
    "cause_doubt",
    [
        lambda scenario: scenario.complete_poll(build_payment_report("FAILED")),
        lambda scenario: scenario.run_command(record_unlisted_capture),
        lambda scenario: scenario.receive_reports(build_refund_report("SUCCEEDED", 20_000)),
        lambda scenario: scenario.receive_reports(build_payment_report("PENDING", unknown_status="frozen")),
        lambda scenario: scenario.complete_poll(build_payment_report("CAPTURED", amount_refunded=500)),
    ],
    ids=["denied_capture", "mismatch", "excessive_refund", "unknown_status", "unexplained_refund"],
)
def test_doubtful_funds_block_fulfillment_until_anomaly_is_resolved(cause_doubt):
    scenario = create_paid_order()
    cause_doubt(scenario)
    assert get_refusal_code(scenario) in ("ORDER_HAS_OPEN_ANOMALY", "ORDER_HAS_UNKNOWN_REFUND")
    [anomaly] = scenario.open_anomalies
    scenario.run_command(resolve_anomaly, anomaly.id, "Verified.")
    assert get_refusal_code(scenario) is None
    assert get_order_events(scenario) == ["fulfillment_blocked", "restored", "fulfilled"]


def test_conflict_on_duplicate_capture_does_not_block_fulfillment():
    scenario = create_paid_order(build_payment_report("CAPTURED", "B"))
    scenario.complete_poll(build_payment_report("FAILED", "B"))
    assert (scenario.open_anomaly_kinds, get_refusal_code(scenario)) == (["CONFLICTING_REPORT"], None)


def test_unmatched_refund_blocks_fulfillment():
    scenario = create_paid_order(build_refund_report("SUCCEEDED", 10_000, of="unknown"))
    assert get_refusal_code(scenario) == "ORDER_HAS_PARKED_REVERSAL"
    scenario.advance_clock(hours=1)
    assert get_refusal_code(scenario) == "ORDER_HAS_OPEN_ANOMALY"


def test_unconfirmed_capture_is_fulfillable_after_poll():
    scenario = create_started_order(UNCONFIRMED_CAPTURE)
    assert (get_refusal_code(scenario), scenario.has_pending_poll) == ("ORDER_CAPTURE_UNCONFIRMED", True)
    scenario.complete_poll(build_payment_report("CAPTURED"))
    assert (get_refusal_code(scenario), get_order_events(scenario)) == (None, ["restored", "fulfilled"])


def test_unconfirmed_capture_without_api_keys_requires_operator():
    scenario = create_started_order(UNCONFIRMED_CAPTURE, gateway="webhook_only")
    assert scenario.run_command(accept_payment, scenario["A"], None).outcome == "REFUSED"
    assert get_refusal_code(scenario) == "ORDER_CAPTURE_UNVERIFIABLE"
    scenario.run_command(accept_payment, scenario["A"], "Verified.", source="ops:mira")
    assert (get_refusal_code(scenario), get_order_events(scenario)) == (None, ["restored", "fulfilled"])


@pytest.mark.parametrize("is_withdrawn", [True, False])
def test_withdrawn_or_failed_refund_restores_order(is_withdrawn):
    scenario = create_paid_order()
    refund = scenario.request_refund(10_000)
    if is_withdrawn:
        scenario.run_command(withdraw_refund, refund, None)
    else:
        scenario.receive_reports(build_refund_report("FAILED", 10_000, refund_id=refund.id))
    assert (get_order_events(scenario), get_refusal_code(scenario)) == (
        ["fulfillment_blocked", "restored"],
        None,
    )


def test_open_chargeback_blocks_fulfillment_until_won():
    scenario = create_paid_order(build_dispute_report("OPEN"))
    assert get_refusal_code(scenario) == "ORDER_STATUS_INVALID"
    scenario.receive_reports(build_dispute_report("WON"))
    assert get_order_events(scenario) == ["chargeback_opened", "disputed", "chargeback_won", "restored"]


def test_fulfilled_order_announces_refunds_and_chargebacks():
    scenario = create_paid_order()
    scenario.run_command(fulfill_order, None)
    scenario.receive_reports(
        *(build_refund_report(status, 3_000) for status in ("PENDING", "SUCCEEDED", "SUCCEEDED", "FAILED")),
        build_dispute_report("OPEN", kind="INQUIRY"),
        *(build_dispute_report(status) for status in ("OPEN", "OPEN", "WON", "CLOSED", "LOST")),
    )
    assert get_order_events(scenario) == [
        "fulfilled",
        "refunded_after_fulfillment",
        "refund_returned",
        "chargeback_opened",
        "chargeback_won",
        "chargeback_lost",
    ]
    assert scenario.get_events("order.refunded_after_fulfillment")[0].details == {"amountRefunded": 3_000}
