"""Payment attempts: races, late outcomes, commands and corrections."""

from itertools import permutations

import pytest

from paystate.domain.core.enums import CaptureMode, PaymentStatus
from paystate.domain.orders.commands import amend_order, cancel_order, fulfill_order
from paystate.domain.orders.eligibility import can_pay
from paystate.domain.payments.commands import capture_payment, correct_payment, void_payment
from paystate.domain.payments.creation import attach_payment, record_rejected_start, start_payment
from paystate.domain.refunds.commands import approve_refund, create_refund
from tests.domain.harness import (
    START,
    OrderScenario,
    build_payment_report,
    build_refund_report,
    create_paid_order,
    create_started_order,
    get_error_code,
)

FAILED, CAPTURED = PaymentStatus.FAILED, PaymentStatus.CAPTURED


def test_poll_and_repeated_webhooks_record_one_capture():
    scenario = create_started_order(build_payment_report("PENDING"))
    assert scenario.complete_poll(build_payment_report("CAPTURED", amount=10_000)) == "APPLIED"
    for event_id in ("e1", "e1", "e1", "e2"):
        assert (
            scenario.receive_reports(build_payment_report("CAPTURED", amount=10_000), event_id=event_id)
            == "DUPLICATE"
        )
    assert (scenario.status, len(scenario.get_events("order.paid"))) == ("PAID", 1)
    assert len({entry.posting_id for entry in scenario.entries}) == 1
    assert scenario.balances == {"gateway:card": 10_000, "sales": -10_000}


def test_repeated_capture_command_captures_once():
    scenario = create_started_order(build_payment_report("AUTHORIZED"))
    assert scenario.run_command(capture_payment, scenario["A"], None).outcome == "APPLIED"
    assert scenario.run_command(capture_payment, scenario["A"], None).outcome == "DUPLICATE"
    scenario.receive_reports(build_payment_report("CAPTURED"), build_payment_report("CAPTURED"))
    assert (scenario.status, scenario.refunds, scenario.amount_net) == ("PAID", [], 10_000)


def test_report_parked_before_attach_is_applied_on_attach():
    scenario = OrderScenario()
    assert scenario.receive_reports(build_payment_report("CAPTURED"), event_id="e1") == "PARKED"
    scenario.run_command(attach_payment, "card", "o1")
    (event,) = scenario.get_events("order.paid")
    assert (event.source, event.source_event_id) == ("card", "e1")
    assert scenario.aggregate.parked == [] and scenario.has_pending_poll
    assert scenario.run_command(attach_payment, "card", "o1").outcome == "DUPLICATE"


def test_start_is_refused_while_payment_is_pending():
    scenario = create_started_order(build_payment_report("PENDING"))
    assert get_error_code(scenario.run_command(start_payment, "card", force=False)) == "PAYMENT_IN_PROGRESS"
    assert not can_pay(scenario.order, scenario.now)
    scenario.complete_poll(build_payment_report("CAPTURED"))
    assert (scenario.status, scenario.amount_net) == ("PAID", 10_000)


@pytest.mark.parametrize("second_order", ["o1", "o2"])
def test_failure_of_earlier_attempt_keeps_order_paid(second_order):
    scenario = create_started_order(build_payment_report("PENDING"))
    if second_order == "o2":
        scenario.run_command(attach_payment, "card", "o2")
    scenario.receive_reports(
        build_payment_report("CAPTURED", "B", gateway_order_id=second_order), build_payment_report("FAILED")
    )
    assert (scenario.status, scenario["A"].status, scenario["B"].status) == ("PAID", "FAILED", "CAPTURED")
    assert (scenario.amount_net, scenario.open_anomaly_kinds) == (10_000, [])


def test_failure_repeated_after_capture_is_stale():
    scenario = create_started_order(
        build_payment_report("FAILED", reason="Declined."), build_payment_report("CAPTURED")
    )
    assert scenario.receive_reports(build_payment_report("FAILED")) == "STALE"
    assert (scenario.status, scenario["A"].failure_reason, scenario.open_anomaly_kinds) == ("PAID", None, [])


@pytest.mark.parametrize("statuses", list(permutations(["PENDING", "CAPTURED"])))
def test_reports_with_equal_timestamps_follow_state_machine(statuses):
    assert create_started_order(*(build_payment_report(status, at=0) for status in statuses)).status == "PAID"


def test_only_fresh_poll_overrides_failure_with_authorization():
    scenario = create_started_order(build_payment_report("AUTHORIZED", at=1))
    start_version = scenario.order.version
    scenario.receive_reports(build_payment_report("FAILED", at=2))
    assert scenario.has_pending_poll
    assert (
        scenario.complete_poll(build_payment_report("AUTHORIZED", at=1), polled_at_version=start_version)
        == "STALE"
    )
    assert scenario.has_pending_poll
    assert scenario.complete_poll(build_payment_report("AUTHORIZED", at=1)) == "APPLIED"
    assert scenario.status == "AUTHORIZED"


def test_capture_on_cancelled_order_is_refunded():
    scenario = create_started_order(build_payment_report("PENDING"))
    scenario.run_command(cancel_order, "Out of stock.")
    assert scenario.aggregate.gateway_orders[0].close_requested
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert scenario.balances == {"gateway:card": 10_000, "owed_to_customers": -10_000}
    scenario.receive_reports(
        build_refund_report("SUCCEEDED", 10_000, refund_id=scenario.aggregate.refunds[0].id)
    )
    assert (scenario.status, scenario.refunds) == ("CANCELLED", [("AUTOMATIC", "SUCCEEDED", 10_000)])
    assert (scenario.balances, scenario.get_events("order.paid")) == ({}, [])


def test_denied_capture_is_flagged_corrected_and_restored():
    scenario = create_paid_order(build_payment_report("FAILED"))
    assert scenario.has_pending_poll and scenario.open_anomaly_kinds == []
    assert scenario.complete_poll(build_payment_report("FAILED")) == "REFUSED"
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PAID", ["CONFLICTING_REPORT"])
    assert (
        get_error_code(scenario.run_command(create_refund, scenario["A"], 1, None))
        == "AMOUNT_EXCEEDS_REFUNDABLE"
    )

    scenario.run_command(correct_payment, scenario["A"], FAILED, "The bank took it back.")
    assert (scenario.status, scenario.balances, scenario.open_anomaly_kinds, len(scenario.entries)) == (
        "PAYMENT_FAILED",
        {},
        [],
        4,
    )
    assert scenario.receive_reports(build_payment_report("CAPTURED")) == "REFUSED"

    scenario.complete_poll(build_payment_report("CAPTURED"))
    assert (scenario.status, scenario.amount_net, scenario.open_anomaly_kinds) == ("PAID", 10_000, [])
    assert len(scenario.get_events("order.restored")) == 1


def test_voided_authorization_cannot_be_captured():
    scenario = create_started_order(build_payment_report("AUTHORIZED"), build_payment_report("VOIDED"))
    assert get_error_code(scenario.run_command(capture_payment, scenario["A"], None)) == "ILLEGAL_TRANSITION"
    assert (scenario.status, scenario.amount_net) == ("PAYMENT_FAILED", 0)


def test_report_for_unknown_gateway_order_is_parked():
    scenario = create_started_order(build_payment_report("PENDING"))
    assert (
        scenario.receive_reports(
            build_payment_report("CAPTURED", "Z", gateway_order_id="unknown", payment_id="pay_unknown")
        )
        == "PARKED"
    )
    assert (scenario.status, scenario.refunds, scenario.amount_net) == ("PAYMENT_PENDING", [], 0)


@pytest.mark.parametrize("gateway_payment_id", ["Z", None])
def test_report_cannot_capture_attempt_of_other_gateway(gateway_payment_id):
    scenario = create_started_order(build_payment_report("PENDING"))
    report = build_payment_report("CAPTURED", gateway_payment_id, payment_id=scenario["A"].id)
    assert (scenario.receive_reports(report, gateway="plain"), scenario.amount_net) == ("PARKED", 0)


def test_unknown_status_is_pending_and_opens_anomaly():
    scenario = create_started_order(build_payment_report("PENDING", unknown_status="flagged"))
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PAYMENT_PENDING", ["UNKNOWN_STATUS"])


def test_paid_at_is_gateway_time_capped_at_now():
    assert create_started_order(build_payment_report("CAPTURED", at=-5)).order.paid_at.second == 55
    assert create_started_order(build_payment_report("CAPTURED", at=3_605)).order.paid_at == START


def test_requested_partial_capture_pays_order():
    scenario = create_started_order(build_payment_report("AUTHORIZED"), capture_mode=CaptureMode.MANUAL)
    scenario.run_command(capture_payment, scenario["A"], 6_000)
    assert (
        get_error_code(scenario.run_command(capture_payment, scenario["A"], 7_000)) == "PAYMENT_IN_PROGRESS"
    )
    assert get_error_code(scenario.run_command(void_payment, scenario["A"], None)) == "PAYMENT_IN_PROGRESS"
    scenario.receive_reports(build_payment_report("CAPTURED", amount=6_000))
    assert (scenario.status, scenario.open_anomaly_kinds, scenario.amount_net) == ("PAID", [], 6_000)


@pytest.mark.parametrize(
    ("gateway", "amount", "expected"),
    [
        ("card", 0, "INVALID_INPUT"),
        ("card", -1, "INVALID_INPUT"),
        ("card", 10_001, "INVALID_INPUT"),
        ("plain", 6_000, "GATEWAY_UNSUPPORTED"),
        ("observer", None, "GATEWAY_UNSUPPORTED"),
    ],
)
def test_refused_capture_records_no_intent(gateway, amount, expected):
    scenario = create_started_order(build_payment_report("AUTHORIZED"), gateway=gateway)
    assert get_error_code(scenario.run_command(capture_payment, scenario["A"], amount)) == expected
    assert scenario["A"].capture_requested is None


def test_second_authorization_is_voided_after_first_is_captured():
    scenario = create_started_order(
        build_payment_report("AUTHORIZED"), build_payment_report("AUTHORIZED", "B")
    )
    scenario.run_command(capture_payment, scenario["A"], None)
    assert get_error_code(scenario.run_command(capture_payment, scenario["B"], None)) == "PAYMENT_IN_PROGRESS"
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert scenario["B"].void_requested


def test_void_blocks_capture_command_but_not_capture_report():
    scenario = create_started_order(build_payment_report("AUTHORIZED"))
    scenario.run_command(void_payment, scenario["A"], "Changed their mind.")
    assert scenario.run_command(void_payment, scenario["A"], None).outcome == "DUPLICATE"
    assert get_error_code(scenario.run_command(capture_payment, scenario["A"], None)) == "ILLEGAL_TRANSITION"
    scenario.receive_reports(build_payment_report("VOIDED"), build_payment_report("CAPTURED"))
    assert scenario.status == "PAID"


def test_void_is_refused_without_gateway_support():
    scenario = create_started_order(build_payment_report("AUTHORIZED"), gateway="plain")
    assert get_error_code(scenario.run_command(void_payment, scenario["A"], None)) == "GATEWAY_UNSUPPORTED"


def test_unconfirmed_capture_is_authorization_in_manual_mode():
    scenario = create_started_order(
        build_payment_report("CAPTURED", is_capture_unconfirmed=True), capture_mode=CaptureMode.MANUAL
    )
    assert (scenario.status, scenario.amount_net, scenario.has_pending_poll) == ("AUTHORIZED", 0, True)


def test_correcting_primary_payment_promotes_duplicate():
    scenario = create_paid_order(build_payment_report("CAPTURED", "B"))
    scenario.request_refund(3_000)
    scenario.run_command(correct_payment, scenario["A"], FAILED, "It never arrived.")
    assert (scenario.status, scenario.order.paid_by) == ("PAID", scenario["B"].id)
    assert {status for _, status, _ in scenario.refunds} == {"WITHDRAWN"}
    assert scenario.balances == {"gateway:card": 10_000, "sales": -10_000}


def test_capture_with_sent_refund_cannot_be_corrected():
    scenario = create_paid_order(build_refund_report("PENDING", 3_000))
    assert (
        get_error_code(scenario.run_command(correct_payment, scenario["A"], FAILED, "It never arrived."))
        == "ILLEGAL_TRANSITION"
    )


def test_reports_bind_to_manually_corrected_capture():
    scenario = create_started_order()
    scenario.run_command(correct_payment, scenario.aggregate.payments[0], CAPTURED, "Seen in the dashboard.")
    scenario.receive_reports(
        build_payment_report("PENDING"), build_payment_report("AUTHORIZED"), build_payment_report("CAPTURED")
    )
    assert (len(scenario.aggregate.payments), scenario.amount_net, scenario.refunds) == (1, 10_000, [])


def test_unverified_capture_blocks_automatic_refund():
    scenario = create_started_order(build_payment_report("FAILED"))
    corrected_attempt = scenario.start_payment()
    scenario.run_command(correct_payment, corrected_attempt, CAPTURED, "Seen in the dashboard.")
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert scenario.open_anomaly_kinds == ["REFUND_OWED"] and not scenario.aggregate.refunds[0].is_sendable
    scenario.run_command(correct_payment, corrected_attempt, FAILED, "It was the first try.")
    assert (scenario.status, scenario.amount_net, scenario.open_anomaly_kinds) == ("PAID", 10_000, [])


def test_external_capture_requires_approval_of_automatic_refund():
    scenario = create_started_order()
    transfer = scenario.start_payment("external")
    scenario.receive_reports(
        build_payment_report("CAPTURED", None, payment_id=transfer.id), gateway="external"
    )
    scenario.receive_reports(build_payment_report("CAPTURED"))
    (owed,) = scenario.aggregate.refunds
    assert scenario.open_anomaly_kinds == ["REFUND_OWED"] and not owed.is_sendable
    scenario.run_command(approve_refund, owed, "The transfer is on the statement.")
    assert scenario.open_anomaly_kinds == [] and owed.is_sendable


def test_retry_reuses_open_gateway_order():
    scenario = OrderScenario()
    first = scenario.start_payment()
    assert scenario.start_payment() is first
    scenario.receive_reports(build_payment_report("FAILED"))
    second = scenario.start_payment()
    assert (second.gateway_order_id, scenario.status) == ("o1", "PENDING_PAYMENT")
    scenario.receive_reports(build_payment_report("CAPTURED", "B"))
    assert scenario["B"] is second


def test_rejected_start_fails_attempt_and_is_not_reused():
    scenario = OrderScenario()
    rejected = scenario.run_command(start_payment, "card", force=False).subject_id
    assert (
        get_error_code(scenario.run_command(record_rejected_start, rejected, "Currency not enabled."))
        == "GATEWAY_REJECTED"
    )
    assert scenario.status == "PAYMENT_FAILED"
    assert scenario.start_payment().first_attempt_id != rejected


def test_free_order_is_paid_immediately_and_refunds_captures():
    scenario = OrderScenario(amount=0)
    assert (scenario.status, scenario.order.paid_at, scenario.order.due_at) == ("PAID", START, None)
    assert get_error_code(scenario.run_command(start_payment, "card", force=True)) == "ILLEGAL_TRANSITION"
    scenario.run_command(attach_payment, "card", "o1")
    assert (
        get_error_code(
            scenario.run_command(correct_payment, scenario.aggregate.payments[0], CAPTURED, "Why not.")
        )
        == "ILLEGAL_TRANSITION"
    )
    assert scenario.receive_reports(build_payment_report("CAPTURED")) == "REFUSED"
    scenario.receive_reports(build_payment_report("CAPTURED", amount=500))
    assert scenario.refunds == [("AUTOMATIC", "REQUESTED", 500)]
    assert scenario.run_command(fulfill_order, None).outcome == "APPLIED"


def test_amendment_to_zero_pays_order_and_negative_is_refused():
    scenario = create_started_order()
    assert get_error_code(scenario.run_command(amend_order, -1)) == "INVALID_INPUT"
    assert scenario.run_command(amend_order, 10_000).outcome == "DUPLICATE"
    scenario.run_command(amend_order, 0)
    assert scenario.status == "PAID" and scenario.aggregate.gateway_orders[0].close_requested


def test_start_is_refused_on_read_only_account():
    scenario = OrderScenario()
    result = scenario.run_command(start_payment, "observer", force=False)
    assert (get_error_code(result), scenario.aggregate.payments) == ("GATEWAY_UNSUPPORTED", [])
