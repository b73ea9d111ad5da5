"""Deadlines, late payments and final polls."""

from datetime import timedelta

import pytest

from paystate.domain.core.enums import LatePayment
from paystate.domain.orders.creation import resolve_deadlines
from paystate.domain.orders.eligibility import can_pay
from paystate.domain.payments.commands import accept_payment, capture_payment, check_payment
from paystate.domain.payments.creation import start_payment
from tests.domain.harness import (
    POLICY,
    START,
    OrderScenario,
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_paid_order,
    create_started_order,
    get_error_code,
)


def test_unpaid_order_releases_stock_then_expires():
    scenario = OrderScenario()
    scenario.advance_clock(minutes=59)
    assert scenario.get_events("order.hold_released") == []
    scenario.advance_clock(hours=23)
    assert (scenario.status, len(scenario.get_events("order.hold_released"))) == ("PENDING_PAYMENT", 1)
    scenario.advance_clock(minutes=1)
    assert (scenario.status, scenario.order.due_at, scenario.events[-1].source) == ("EXPIRED", None, "system")


def test_paid_order_has_no_due_work():
    scenario = create_paid_order()
    assert (scenario.order.due_at, scenario.aggregate.gateway_orders[0].next_check_at) == (None, None)


@pytest.mark.parametrize(("polled_status", "status"), [("CAPTURED", "PAID"), ("FAILED", "EXPIRED")])
def test_expiry_waits_for_final_poll(polled_status, status):
    scenario = create_started_order()
    scenario.advance_clock(hours=25)
    assert scenario.status == "PENDING_PAYMENT" and scenario.has_pending_poll
    scenario.complete_poll(build_payment_report(polled_status))
    scenario.advance_clock()
    assert scenario.status == status


def test_expiry_skips_final_poll_after_repeated_gateway_failures():
    scenario = create_started_order()
    scenario.aggregate.gateway_orders[0].failure_count = 7
    scenario.advance_clock(hours=24)
    assert scenario.status == "EXPIRED"


def test_polled_failure_makes_order_payable_again():
    scenario = create_started_order(build_payment_report("PENDING"))
    assert scenario.aggregate.gateway_orders[0].next_check_at == START + timedelta(seconds=15)
    scenario.complete_poll(build_payment_report("FAILED"))
    assert can_pay(scenario.order, scenario.now)


def test_pending_poll_request_is_rescheduled():
    scenario = create_paid_order()
    scenario.run_command(check_payment, scenario["A"], None)
    scenario.aggregate.gateway_orders[0].next_check_at = None
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert scenario.aggregate.gateway_orders[0].next_check_at == scenario.now


@pytest.mark.parametrize(
    ("late_payment", "status", "refunds"),
    [("ACCEPT", "PAID", []), ("REFUND", "FAILED_FINAL", [("AUTOMATIC", "REQUESTED", 10_000)])],
)
def test_capture_after_timeout_follows_late_payment_policy(late_payment, status, refunds):
    scenario = create_started_order(build_payment_report("PENDING"), late_payment=LatePayment(late_payment))
    scenario.advance_clock(hours=24)
    scenario.complete_poll(build_payment_report("PENDING"))
    scenario.advance_clock()
    assert (scenario.status, scenario["A"].status) == ("FAILED_FINAL", "FAILED")
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert (scenario.status, scenario.refunds, scenario["A"].late) == (status, refunds, True)


def test_delayed_method_stays_pending_past_default_timeout():
    scenario = create_started_order(build_payment_report("PENDING", is_delayed_method=True))
    scenario.advance_clock(days=3)
    scenario.complete_poll(build_payment_report("PENDING"))
    scenario.advance_clock()
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert [event.to_status for event in scenario.events if event.subject == "ORDER" and event.to_status] == [
        "PENDING_PAYMENT",
        "PAYMENT_PENDING",
        "PAID",
    ]


def test_refund_policy_rejects_payment_after_stock_reservation():
    scenario = create_started_order(late_payment=LatePayment.REFUND)
    scenario.advance_clock(hours=1)
    scenario.complete_poll()
    scenario.advance_clock()
    assert not can_pay(scenario.order, scenario.now) and scenario.aggregate.gateway_orders[0].close_requested
    assert get_error_code(scenario.run_command(start_payment, "card", force=True)) == "ILLEGAL_TRANSITION"
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert (scenario.get_events("order.paid"), scenario.refunds) == ([], [("AUTOMATIC", "REQUESTED", 10_000)])
    assert get_error_code(scenario.run_command(accept_payment, scenario["A"], None)) == "ILLEGAL_TRANSITION"


def test_capture_found_by_final_poll_of_hold_is_on_time():
    scenario = create_started_order(late_payment=LatePayment.REFUND, hold_until=START + timedelta(minutes=5))
    scenario.advance_clock(minutes=5, seconds=2)
    assert scenario.has_pending_poll and not can_pay(scenario.order, scenario.now)
    scenario.complete_poll(build_payment_report("CAPTURED", at=3_850))
    scenario.advance_clock(hours=1)
    assert (scenario.status, scenario.refunds, scenario.get_events("order.hold_released")) == ("PAID", [], [])


def test_hold_is_released_when_final_poll_is_five_minutes_overdue():
    scenario = create_started_order(late_payment=LatePayment.REFUND)
    scenario.advance_clock(minutes=64, seconds=59)
    assert not scenario.order.hold_released
    scenario.advance_clock(seconds=1)
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert (scenario.order.hold_released, scenario.refunds) == (True, [("AUTOMATIC", "REQUESTED", 10_000)])


def test_pending_delayed_method_is_not_cancelled_after_expiry():
    scenario = create_started_order(build_payment_report("FAILED"))
    scenario.advance_clock(hours=24)
    scenario.complete_poll(build_payment_report("PENDING", None, is_delayed_method=True))
    scenario.advance_clock(days=1)
    assert (scenario.order.is_expired, scenario.status) == (True, "PAYMENT_PENDING")
    assert not scenario.aggregate.gateway_orders[0].close_requested


def test_late_authorization_is_voided():
    scenario = create_started_order(build_payment_report("AUTHORIZED"), late_payment=LatePayment.REFUND)
    scenario.advance_clock(hours=1)
    scenario.complete_poll(build_payment_report("AUTHORIZED"))
    scenario.advance_clock()
    assert scenario["A"].void_requested and scenario.status == "PAYMENT_FAILED"


def test_capture_requested_on_time_is_not_late():
    scenario = create_started_order(build_payment_report("AUTHORIZED"), late_payment=LatePayment.REFUND)
    scenario.run_command(capture_payment, scenario["A"], None)
    scenario.advance_clock(hours=2)
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert (scenario.status, scenario["A"].late) == ("PAID", False)


def test_parked_report_opens_anomaly_after_retries_and_is_still_applied():
    scenario = create_started_order(build_refund_report("SUCCEEDED", 3_000))
    scenario.advance_clock(minutes=11)
    assert scenario.open_anomaly_kinds == []
    scenario.advance_clock(seconds=1)
    assert scenario.open_anomaly_kinds == ["UNMATCHED_REPORT"]
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert (scenario.open_anomaly_kinds, scenario.amount_net) == ([], 7_000)


@pytest.mark.parametrize(
    ("report", "anomaly_kinds"),
    [(build_refund_report("SUCCEEDED", 10_000), []), (build_dispute_report("OPEN"), ["UNMATCHED_REPORT"])],
)
def test_voided_attempt_flags_dispute_but_not_refund(report, anomaly_kinds):
    scenario = create_started_order(build_payment_report("VOIDED"), report)
    scenario.advance_clock(minutes=30)
    assert scenario.open_anomaly_kinds == anomaly_kinds


@pytest.mark.parametrize(
    ("hold", "expiry", "expected"),
    [
        (None, None, (1, 24)),
        (48, None, (48, 48)),
        (None, 0.5, (0.5, 0.5)),
        (3, 2, "DEADLINES_OUT_OF_ORDER"),
        (None, -1, "DEADLINE_IN_PAST"),
    ],
)
def test_default_deadlines_adjust_to_explicit_ones(hold, expiry, expected):
    def to_timestamp(hours):
        return hours and START + timedelta(hours=hours)

    deadlines = resolve_deadlines(POLICY, START, to_timestamp(hold), to_timestamp(expiry))
    if isinstance(expected, str):
        assert deadlines.refusal.message.code == expected
    else:
        assert deadlines == tuple(map(to_timestamp, expected))
