"""Captured amounts: defaults, limits and mismatches."""

import pytest

from paystate.domain.orders.commands import amend_order, resolve_anomaly
from paystate.domain.payments.commands import accept_payment
from paystate.domain.reports.ingestion import ingest_report
from tests.domain.harness import (
    build_payment_report,
    create_paid_order,
    create_started_order,
    get_error_code,
)


def test_conflicting_capture_amount_opens_one_anomaly():
    scenario = create_paid_order()
    for _ in range(2):
        result = scenario.run_command(ingest_report, "card", build_payment_report("CAPTURED", amount=9_000))
        assert result.outcome == "REFUSED"
    (anomaly,) = scenario.open_anomalies
    assert anomaly.message == (
        "Payment A of 90.00 INR was reported captured, but 100.00 INR is recorded as captured."
    )
    assert (scenario.status, scenario.amount_net) == ("PAID", 10_000)
    assert scenario.run_command(resolve_anomaly, anomaly.id, "A typo.").outcome == "APPLIED"
    assert scenario.run_command(resolve_anomaly, anomaly.id, "A typo.").outcome == "DUPLICATE"
    scenario.complete_poll(build_payment_report("CAPTURED", amount=9_000), polled_at_version=1)
    assert scenario.open_anomaly_kinds == []


@pytest.mark.parametrize("status", ["AUTHORIZED", "CAPTURED"])
def test_zero_amount_is_not_treated_as_default(status):
    scenario = create_started_order(build_payment_report(status, amount=0))
    assert (scenario.status, scenario.amount_net, scenario.open_anomaly_kinds) == (
        "PENDING_PAYMENT",
        0,
        ["CONFLICTING_REPORT"],
    )


def test_capture_of_amount_before_amendment_requires_review():
    scenario = create_started_order(amount=50_000)
    scenario.run_command(amend_order, 100_000)
    assert scenario.aggregate.gateway_orders[0].close_requested
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert (scenario.status, scenario.open_anomaly_kinds, scenario.refunds) == (
        "PAYMENT_PENDING",
        ["AMOUNT_MISMATCH"],
        [],
    )
    assert scenario.balances == {"gateway:card": 50_000, "owed_to_customers": -50_000}
    assert (
        get_error_code(scenario.run_command(resolve_anomaly, scenario.open_anomalies[0].id, "Never mind."))
        == "ILLEGAL_TRANSITION"
    )


@pytest.mark.parametrize("mismatch", [{"amount": 9_999}, {"amount": 10_000, "currency": "USD"}])
def test_accepted_mismatch_pays_order(mismatch):
    scenario = create_started_order(build_payment_report("CAPTURED", **mismatch))
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PAYMENT_PENDING", ["AMOUNT_MISMATCH"])
    scenario.run_command(accept_payment, scenario["A"], "Close enough.")
    assert (scenario.status, scenario.open_anomaly_kinds, scenario.balances["sales"]) == (
        "PAID",
        [],
        -mismatch["amount"],
    )
    assert scenario.run_command(accept_payment, scenario["A"], None).outcome == "DUPLICATE"


def test_refunded_underpayment_makes_order_payable():
    scenario = create_started_order(build_payment_report("CAPTURED", amount=6_000))
    scenario.request_refund(6_000)
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PAYMENT_FAILED", [])
    assert get_error_code(scenario.run_command(accept_payment, scenario["A"], None)) == "ILLEGAL_TRANSITION"


def test_underpayment_is_refunded_after_full_payment():
    scenario = create_started_order(
        build_payment_report("CAPTURED", amount=6_000), build_payment_report("CAPTURED", "B")
    )
    assert (scenario.status, scenario.open_anomaly_kinds, scenario.refunds) == (
        "PAID",
        [],
        [("AUTOMATIC", "REQUESTED", 6_000)],
    )


def test_overpayment_is_flagged_until_excess_is_refunded():
    scenario = create_started_order(build_payment_report("CAPTURED", amount=12_000))
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PAID", ["AMOUNT_MISMATCH"])
    scenario.request_refund(2_000)
    assert scenario.open_anomaly_kinds == []


@pytest.mark.parametrize(("amount", "currency"), [(100, "JPY"), (5, "UGX"), (2**53 - 1, "INR")])
def test_extreme_amounts_are_exact(amount, currency):
    scenario = create_paid_order(amount=amount, currency=currency)
    assert (scenario.status, scenario.amount_net, scenario["A"].currency) == ("PAID", amount, currency)


@pytest.mark.parametrize(("amount", "currency"), [(6_000, "INR"), (10_000, "USD")])
def test_capture_without_amount_uses_authorized_amount(amount, currency):
    scenario = create_started_order(
        build_payment_report("AUTHORIZED", amount=amount, currency=currency), build_payment_report("CAPTURED")
    )
    assert scenario.receive_reports(build_payment_report("CAPTURED")) == "DUPLICATE"
    assert (scenario["A"].amount_captured, scenario["A"].currency) == (amount, currency)
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PAYMENT_PENDING", ["AMOUNT_MISMATCH"])
