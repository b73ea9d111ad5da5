"""Discounts, surcharges, revised amounts, and reports that lack their details."""

from itertools import permutations

import pytest

from paystate.domain.core.origin import Origin
from paystate.domain.core.policy import GatewayCapabilities, Policy
from paystate.domain.orders.commands import fulfill_order, resolve_anomaly
from paystate.domain.payments.commands import accept_payment
from paystate.domain.reports.ingestion import finalize_change, ingest_reports
from tests.domain.harness import (
    OrderScenario,
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_paid_order,
    create_started_order,
)

WITHOUT_KEYS = Policy()


def build_capture(amount=None, **fields):
    return build_payment_report("CAPTURED", amount=amount, **fields)


@pytest.mark.parametrize(
    ("amount", "fields", "balances"),
    [
        (9_000, {"amount_discount": 1_000}, {"discounts": 1_000}),
        (10_236, {"amount_surcharge": 236}, {"surcharges": -236}),
    ],
)
def test_adjusted_capture_pays_order_in_any_arrival_order(amount, fields, balances):
    for status in ("AUTHORIZED", "CAPTURED"):
        for reports in permutations(
            [build_capture(amount), build_payment_report(status, amount=amount, **fields)]
        ):
            scenario = create_started_order(*reports)
            assert (scenario.status, scenario.open_anomalies) == ("PAID", [])
            assert scenario.balances == {"gateway:card": amount, "sales": -10_000} | balances
    scenario.receive_reports(build_refund_report("SUCCEEDED", amount))
    assert (scenario.status, scenario.amount_net) == ("REFUNDED", 0)


@pytest.mark.parametrize("fields", [{"amount_discount": -1}, {"amount_surcharge": 10_001}])
def test_invalid_adjustment_is_conflict(fields):
    scenario = create_started_order(build_capture(10_000, **fields))
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PENDING_PAYMENT", ["CONFLICTING_REPORT"])


@pytest.mark.parametrize(("discount", "void_requested"), [(1_000, False), (0, True)])
def test_short_authorization_is_polled_before_void(discount, void_requested):
    scenario = create_started_order(build_payment_report("AUTHORIZED", amount=9_000))
    assert scenario.has_pending_poll and not scenario["A"].void_requested
    scenario.complete_poll(build_payment_report("AUTHORIZED", amount=9_000, amount_discount=discount))
    assert scenario["A"].void_requested == void_requested


@pytest.mark.parametrize(("discount", "opened_count"), [(1_000, 0), (None, 1)])
def test_mismatch_waits_for_poll_if_pushes_omit_adjustments(discount, opened_count):
    capabilities = GatewayCapabilities(can_fetch=True, can_transact=True, pushes_omit_adjustments=True)
    scenario = create_started_order(policy=Policy(gateways={"card": capabilities}))

    def push_then_poll(change_set):
        result = ingest_reports(change_set, "card", [build_capture(9_000)])
        finalize_change(change_set)
        assert (scenario.status, scenario.open_anomalies) == ("PAYMENT_PENDING", [])
        polled = change_set.with_origin(Origin.polled("system", scenario.order.version))
        ingest_reports(polled, "card", [build_capture(9_000, amount_discount=discount)])
        scenario.aggregate.gateway_orders[0].polls_completed += 1
        return result

    scenario.run_command(push_then_poll)
    assert len(scenario.get_events("anomaly.opened")) == opened_count


@pytest.mark.parametrize("amount", [9_000, 10_000])
def test_only_fresh_poll_revises_stated_values(amount):
    original, revised = build_capture(10_000, amount_discount=0), build_capture(amount, amount_discount=1_000)
    scenario = create_started_order(original)
    assert (scenario.receive_reports(revised), scenario.has_pending_poll) == ("STALE", True)
    assert scenario.complete_poll(revised, polled_at_version=1) == "STALE"
    assert scenario.complete_poll(revised) == "APPLIED"
    assert scenario.receive_reports(original) == "STALE"
    assert (scenario.status, scenario.amount_net, scenario["A"].amount_discount) == ("PAID", amount, 1_000)


def test_other_amount_without_api_keys_is_conflict():
    scenario = create_paid_order(policy=WITHOUT_KEYS)
    assert (scenario.receive_reports(build_capture(9_000)), scenario.amount_net) == ("REFUSED", 10_000)


def test_revision_below_order_amount_requires_review():
    scenario = create_paid_order()
    scenario.complete_poll(build_capture(9_000))
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PAYMENT_PENDING", ["AMOUNT_MISMATCH"])
    assert scenario.balances == {"gateway:card": 9_000, "owed_to_customers": -9_000}
    scenario.run_command(accept_payment, scenario["A"], None)
    assert (scenario.status, len(scenario.get_events("order.paid"))) == ("PAID", 1)


def test_revision_below_sent_refunds_is_conflict_until_refund_fails():
    scenario = create_paid_order(build_refund_report("PENDING", 10_000))
    revised = build_capture(9_000, amount_discount=1_000)
    assert scenario.complete_poll(revised, build_refund_report("FAILED", 10_000)) == "REFUSED"
    assert (scenario["A"].amount_captured, scenario.has_pending_poll) == (10_000, True)
    scenario.complete_poll(revised)
    assert (scenario["A"].amount_captured, scenario.open_anomaly_kinds) == (9_000, ["REFUND_FAILED"])


def test_revision_fails_unsent_refund_that_no_longer_fits():
    scenario = create_paid_order()
    refund = scenario.request_refund(10_000)
    scenario.complete_poll(build_capture(9_000, amount_discount=1_000))
    assert (refund.status, scenario["A"].amount_reserved) == ("FAILED", 0)


def test_raised_capture_admits_parked_refund():
    scenario = create_paid_order(build_refund_report("SUCCEEDED", 10_236))
    scenario.complete_poll(build_capture(10_236, amount_surcharge=236))
    assert (scenario.status, scenario.amount_net, scenario.open_anomalies) == ("REFUNDED", 0, [])


def test_raised_capture_of_refunded_order_opens_anomaly():
    scenario = create_paid_order(build_refund_report("SUCCEEDED", 10_000))
    scenario.complete_poll(build_capture(10_236, amount_surcharge=236))
    assert [anomaly.code for anomaly in scenario.open_anomalies] == ["CAPTURE_EXCEEDS_REFUNDS"]
    scenario.request_refund(236)
    assert scenario.open_anomalies == []


def test_part_that_covers_order_after_revision_pays_alone():
    scenario = OrderScenario()
    scenario.pay_part("A", 4_000)
    scenario.receive_reports(
        build_capture(9_000, id="B"), build_capture(9_000, id="B", amount_discount=1_000)
    )
    assert (scenario["A"].amount_reserved, scenario["B"].amount_reserved, scenario.status) == (
        4_000,
        0,
        "PAID",
    )


@pytest.mark.parametrize("fields", [{"requires_poll": True}, {"amount_refunded": 10_000}])
def test_report_without_details_is_polled_once(fields):
    scenario = create_paid_order(build_capture(**fields))
    assert (scenario.has_pending_poll, scenario.open_anomalies) == (True, [])
    scenario.complete_poll(build_capture(**fields))
    assert not scenario.has_pending_poll


@pytest.mark.parametrize("options", [{}, {"policy": WITHOUT_KEYS}])
def test_refunded_total_with_its_refund_needs_no_poll_or_anomaly(options):
    scenario = create_paid_order(**options)
    scenario.complete_poll()
    scenario.run_command(
        ingest_reports,
        "card",
        [build_capture(amount_refunded=3_000), build_refund_report("SUCCEEDED", 3_000)],
    )
    assert (scenario.has_pending_poll, scenario.get_events("anomaly.opened")) == (False, [])


def test_fulfillment_waits_for_poll_of_refunded_total():
    scenario = create_paid_order(build_capture(amount_refunded=3_000))
    assert scenario.run_command(fulfill_order, None).outcome == "REFUSED"
    scenario.complete_poll(build_capture(amount_refunded=3_000), build_refund_report("SUCCEEDED", 3_000))
    assert scenario.run_command(fulfill_order, None).outcome == "APPLIED"


@pytest.mark.parametrize("resolution", ["SUCCEEDED", "FAILED", "operator"])
def test_refunded_total_without_api_keys_blocks_fulfillment(resolution):
    scenario = create_paid_order(build_capture(amount_refunded=3_000), policy=WITHOUT_KEYS)
    (anomaly,) = scenario.open_anomalies
    assert scenario.run_command(fulfill_order, None).refusal.message.code == "ORDER_HAS_UNKNOWN_REFUND"
    if resolution == "operator":
        scenario.run_command(resolve_anomaly, anomaly.id, "A goodwill refund.")
    else:
        scenario.receive_reports(build_refund_report(resolution, 3_000))
    assert (anomaly.open, scenario.run_command(fulfill_order, None).outcome) == (False, "APPLIED")


def test_returned_debit_of_failed_payment_is_ignored():
    refund = build_refund_report("SUCCEEDED", 10_000, may_be_reversal=True)
    for reports in permutations([build_payment_report("FAILED"), refund]):
        scenario = create_started_order(*reports)
        assert (scenario.aggregate.parked, scenario.refunds) == ([], [])


def test_refund_that_repeats_chargeback_is_deducted_once():
    scenario = create_paid_order()
    scenario.complete_poll(
        build_refund_report("SUCCEEDED", 10_000, may_be_reversal=True), build_dispute_report("LOST")
    )
    assert (scenario.amount_net, scenario.refunds) == (0, [])
