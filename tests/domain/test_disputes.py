"""Inquiries and chargebacks."""

from itertools import permutations

import pytest

from paystate.domain.orders.commands import fulfill_order, resolve_anomaly
from paystate.domain.refunds.commands import create_refund
from tests.domain.harness import (
    build_dispute_report,
    build_refund_report,
    create_paid_order,
    get_error_code,
)


def test_open_chargeback_blocks_refunds():
    scenario = create_paid_order()
    unsent = scenario.request_refund(1_000)
    scenario.receive_reports(build_dispute_report("OPEN", at=1))
    assert (
        get_error_code(scenario.run_command(create_refund, scenario["A"], 9_000, None))
        == "AMOUNT_EXCEEDS_REFUNDABLE"
    )
    assert not unsent.is_sendable
    assert scenario.balances == {"sales": -10_000, "disputed": 10_000}
    scenario.receive_reports(build_dispute_report("WON", at=2))
    assert (scenario.status, scenario.amount_net, unsent.is_sendable) == ("PAID", 10_000, True)
    assert scenario.request_refund(9_000).status == "REQUESTED"


@pytest.mark.parametrize(
    "outcome_reports",
    list(permutations([build_dispute_report("WON", at=2), build_dispute_report("LOST", at=3)])),
)
def test_won_dispute_can_be_lost_and_does_not_restore_order(outcome_reports):
    scenario = create_paid_order()
    scenario.run_command(fulfill_order, None)
    scenario.receive_reports(build_dispute_report("OPEN", at=1), *outcome_reports)
    assert (scenario.status, scenario["A"].status, scenario.get_events("order.restored")) == (
        "FULFILLED",
        "DISPUTE_LOST",
        [],
    )
    assert scenario.balances == {"sales": -10_000, "chargebacks": 10_000}


def test_late_webhook_does_not_reopen_polled_dispute():
    scenario = create_paid_order()
    scenario.advance_clock(minutes=5)
    scenario.complete_poll(build_dispute_report("WON"))
    assert (scenario.receive_reports(build_dispute_report("OPEN", at=1)), scenario.status) == (
        "STALE",
        "PAID",
    )


def test_inquiry_has_no_effect_until_it_becomes_chargeback():
    scenario = create_paid_order(build_dispute_report("OPEN", kind="INQUIRY"))
    assert (scenario.status, scenario.amount_net) == ("PAID", 10_000)
    scenario.receive_reports(build_dispute_report("OPEN"))
    assert scenario.receive_reports(build_dispute_report("CLOSED", kind="INQUIRY")) == "STALE"
    assert (scenario.status, scenario.amount_net) == ("DISPUTED", 0)


def test_dismissed_negative_net_reopens_if_amount_grows():
    scenario = create_paid_order(
        build_refund_report("SUCCEEDED", 10_000), build_dispute_report("LOST", 4_000)
    )
    assert (scenario.amount_net, scenario.open_anomaly_kinds) == (-4_000, ["NEGATIVE_NET"])
    scenario.run_command(resolve_anomaly, scenario.open_anomalies[0].id, "Written off.")
    assert scenario.open_anomaly_kinds == []
    scenario.receive_reports(build_dispute_report("OPEN", 6_000, "d2"))
    assert (scenario.amount_net, scenario.open_anomaly_kinds) == (
        -10_000,
        ["CHARGEBACK_OPEN", "NEGATIVE_NET"],
    )
    scenario.receive_reports(build_dispute_report("WON", 4_000), build_dispute_report("WON", 6_000, "d2"))
    assert (scenario.status, scenario.open_anomaly_kinds) == ("REFUNDED", [])


def test_fully_charged_back_order_cannot_be_fulfilled():
    assert (
        get_error_code(create_paid_order(build_dispute_report("LOST")).run_command(fulfill_order, None))
        == "ILLEGAL_TRANSITION"
    )
