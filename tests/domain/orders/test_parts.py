"""Orders that are paid in parts."""

from itertools import permutations

import pytest

from paystate.domain.core.enums import CaptureMode, LatePayment, PaymentStatus
from paystate.domain.orders.commands import cancel_order, fulfill_order, resolve_anomaly
from paystate.domain.orders.eligibility import can_pay
from paystate.domain.payments.commands import accept_payment, capture_payment, correct_payment
from paystate.domain.payments.creation import start_payment
from paystate.domain.refunds.commands import create_order_refund, get_refund_group
from paystate.domain.reports.ingestion import finalize_change
from tests.domain.harness import (
    OrderScenario,
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_started_order,
    get_error_code,
)


def create_order_with_parts(*amounts, **options):
    scenario = OrderScenario(**options)
    for name, amount in zip("ABC", amounts, strict=False):
        scenario.pay_part(name, amount)
    return scenario


def build_captures(*amounts):
    return [
        build_payment_report("CAPTURED", name, amount) for name, amount in zip("ABCD", amounts, strict=False)
    ]


def test_deposit_and_balance_pay_order_once():
    scenario = create_order_with_parts(3_000)
    assert (scenario.status, scenario.order.amount_due, scenario.open_anomalies) == (
        "PARTIALLY_PAID",
        7_000,
        [],
    )
    assert can_pay(scenario.order, scenario.now)
    assert scenario.balances == {"gateway:card": 3_000, "owed_to_customers": -3_000}
    balance = scenario.pay_part("B", None)
    assert (balance.amount, scenario.status, scenario.order.amount_due) == (7_000, "PAID", 0)
    assert [event.details["paymentId"] for event in scenario.get_events("order.paid")] == [balance.id]
    assert (scenario.balances, scenario.refunds) == ({"gateway:card": 10_000, "sales": -10_000}, [])


@pytest.mark.parametrize(
    ("amount", "message"),
    [(7_001, "amount 70.01 INR exceeds the amount due 70.00 INR."), (0, "amount must be from 1 to")],
)
def test_part_outside_amount_due_is_refused(amount, message):
    refusal = (
        create_order_with_parts(3_000).run_command(start_payment, "card", force=False, amount=amount).refusal
    )
    assert (refusal.code, refusal.field) == ("INVALID_INPUT", "amount")
    assert refusal.message.render().startswith(message)


def test_authorized_part_is_kept_and_captured_for_its_amount():
    scenario = OrderScenario(capture_mode=CaptureMode.MANUAL)
    part = scenario.start_payment(amount=3_000)
    scenario.receive_reports(build_payment_report("AUTHORIZED"))
    assert (scenario.status, part.void_requested) == ("AUTHORIZED", False)
    scenario.run_command(capture_payment, part, None)
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert (part.amount_captured, scenario.status) == (3_000, "PARTIALLY_PAID")


def test_partial_capture_of_full_authorization_keeps_earlier_part():
    scenario = create_order_with_parts(6_000, capture_mode=CaptureMode.MANUAL)
    scenario.receive_reports(build_payment_report("AUTHORIZED", "B", 10_000))
    scenario.run_command(capture_payment, scenario["B"], 4_000)
    scenario.receive_reports(build_payment_report("CAPTURED", "B", 4_000))
    assert (scenario.status, scenario.refunds, scenario.balances["sales"]) == ("PAID", [], -10_000)


def test_short_captures_add_up_and_acceptance_keeps_both():
    scenario = create_started_order(*build_captures(6_000, 4_000))
    assert scenario.run_command(accept_payment, scenario["A"], None).outcome == "DUPLICATE"
    assert (scenario.status, scenario.refunds, scenario.open_anomalies) == ("PAID", [], [])


def test_acceptance_keeps_every_part():
    scenario = create_started_order(*build_captures(6_000, 3_000))
    assert (scenario.status, scenario.order.amount_due) == ("PAYMENT_PENDING", 1_000)
    scenario.run_command(accept_payment, scenario["A"], None)
    assert (scenario.status, scenario.refunds, scenario.balances["sales"]) == ("PAID", [], -9_000)


@pytest.mark.parametrize("amounts", list(permutations([6_000, 5_000, 4_000, 10_000])))
def test_amount_kept_is_order_amount_in_any_arrival_order(amounts):
    scenario = create_started_order(*build_captures(*amounts))
    assert sum(payment.amount_remaining for payment in scenario.aggregate.payments) == 10_000
    assert (scenario.status, scenario.balances["sales"], scenario.open_anomalies) == ("PAID", -10_000, [])


def test_refunded_excess_leaves_order_paid():
    scenario = create_started_order(*build_captures(6_000, 6_000))
    (excess,) = scenario.aggregate.refunds
    scenario.request_refund(1_000, of="B")
    assert (excess.payment_id, excess.amount) == (scenario["B"].id, 2_000)
    scenario.receive_reports(build_refund_report("SUCCEEDED", 2_000, of="B", refund_id=excess.id))
    assert (scenario.status, scenario.balances) == ("PAID", {"gateway:card": 10_000, "sales": -10_000})


def test_excess_above_the_charge_reduces_the_discount():
    scenario = create_started_order(
        build_payment_report("CAPTURED", "A", 9_000),
        build_payment_report("CAPTURED", "B", 4_000, amount_discount=3_000),
    )
    (excess,) = scenario.aggregate.refunds
    assert (excess.payment_id, excess.amount) == (scenario["B"].id, 4_000)
    scenario.receive_reports(build_refund_report("SUCCEEDED", 4_000, of="B", refund_id=excess.id))
    assert scenario.balances == {"gateway:card": 9_000, "discounts": 1_000, "sales": -10_000}
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PAID", [])


def test_excess_refunded_at_gateway_is_not_refunded_again():
    scenario = create_started_order(
        *build_captures(6_000, 6_000), build_refund_report("PENDING", 2_000, of="B")
    )
    assert scenario.refunds == [("AUTOMATIC", "WITHDRAWN", 2_000), ("GATEWAY", "PENDING", 2_000)]


@pytest.mark.parametrize(
    "reversal",
    [
        build_refund_report("PENDING", 1_000),
        build_refund_report("SUCCEEDED", 1_000),
        build_dispute_report("LOST", 1_000),
    ],
)
def test_reversal_of_part_before_payment_raises_amount_due(reversal):
    scenario = create_order_with_parts(3_000)
    scenario.receive_reports(reversal)
    assert scenario.pay_part("B", None).amount == 8_000
    assert (scenario.status, scenario.balances["sales"]) == ("PAID", -10_000)


def test_paid_status_follows_from_all_parts():
    scenario = create_order_with_parts(3_000, 7_000)
    scenario.receive_reports(build_refund_report("SUCCEEDED", 3_000))
    assert scenario.status == "PARTIALLY_REFUNDED"
    scenario.receive_reports(build_refund_report("SUCCEEDED", 1_000, "r2", of="B"))
    assert len(scenario.get_events("order.partially_refunded")) == 2
    scenario.receive_reports(build_refund_report("SUCCEEDED", 6_000, "r3", of="B"))
    assert scenario.status == "REFUNDED"


@pytest.mark.parametrize(("refunded", "outcome"), [(7_000, "APPLIED"), (10_000, "REFUSED")])
def test_fulfillment_requires_balance_on_some_part(refunded, outcome):
    scenario = create_order_with_parts(3_000, 7_000)
    scenario.run_command(create_order_refund, refunded, None)
    assert scenario.run_command(fulfill_order, None).outcome == outcome


def test_part_with_unexplained_amount_requires_review():
    scenario = OrderScenario()
    scenario.start_payment(amount=4_000)
    scenario.receive_reports(build_payment_report("CAPTURED", amount=5_000))
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PAYMENT_PENDING", ["AMOUNT_MISMATCH"])
    assert scenario.order.amount_due == 5_000


def test_corrected_part_of_fulfilled_order_opens_anomaly():
    scenario = create_order_with_parts(6_000, 4_000)
    scenario.run_command(fulfill_order, None)
    scenario.run_command(correct_payment, scenario["B"], PaymentStatus.FAILED, "Never received.")
    assert [anomaly.code for anomaly in scenario.open_anomalies] == ["PARTS_OVERDUE"]


def test_corrected_part_makes_order_partially_paid():
    scenario = create_order_with_parts(3_000, 7_000)
    scenario.run_command(correct_payment, scenario["A"], PaymentStatus.FAILED, "Never received.")
    assert (scenario.status, scenario.order.amount_due) == ("PARTIALLY_PAID", 3_000)
    assert scenario.balances == {"gateway:card": 7_000, "owed_to_customers": -7_000}


@pytest.mark.parametrize(("late_payment", "hours"), [("ACCEPT", 24), ("REFUND", 1)])
def test_overdue_parts_open_anomaly_and_order_does_not_expire(late_payment, hours):
    scenario = create_order_with_parts(3_000, late_payment=LatePayment(late_payment))
    scenario.advance_clock(hours=hours)
    assert scenario.open_anomalies == []
    scenario.complete_poll()
    scenario.advance_clock(days=2)
    (anomaly,) = scenario.open_anomalies
    assert (scenario.status, anomaly.code) == ("PARTIALLY_PAID", "PARTS_OVERDUE")
    assert scenario.run_command(resolve_anomaly, anomaly.id, "Later.").outcome == "REFUSED"
    scenario.receive_reports(build_payment_report("CAPTURED", "B", 7_000))
    expected = (
        ("PAID", []) if late_payment == "ACCEPT" else ("PARTIALLY_PAID", [("AUTOMATIC", "REQUESTED", 7_000)])
    )
    assert (scenario.status, scenario.refunds) == expected


@pytest.mark.parametrize("amounts", [(3_000, 2_000), (3_000, 7_000)])
def test_cancellation_refunds_every_part(amounts):
    scenario = create_order_with_parts(*amounts)
    scenario.run_command(cancel_order, None)
    assert scenario.refunds == [("AUTOMATIC", "REQUESTED", amount) for amount in amounts]


def test_order_refund_is_spread_newest_first():
    scenario = create_order_with_parts(3_000, 2_000, 5_000)
    scenario.request_refund(500, of="C")
    assert (
        get_error_code(scenario.run_command(create_order_refund, 9_501, None)) == "AMOUNT_EXCEEDS_REFUNDABLE"
    )
    result = scenario.run_command(create_order_refund, 7_000, None)
    assert [
        (refund.payment_id, refund.amount)
        for refund in get_refund_group(scenario.aggregate, result.subject_id)
    ] == [
        (scenario["C"].id, 4_500),
        (scenario["B"].id, 2_000),
        (scenario["A"].id, 500),
    ]


def test_order_refund_without_capture_is_refused():
    assert (
        get_error_code(create_started_order().run_command(create_order_refund, 1, None))
        == "ILLEGAL_TRANSITION"
    )


@pytest.mark.parametrize("trigger", ["capture", "acceptance"])
def test_stored_short_captures_add_up_only_after_trigger(trigger):
    scenario = create_started_order(*build_captures(6_000, 4_000), amount=20_000)
    # An order of 10000 as release 0.1.0 stored it.
    order = scenario.order
    order.amount, order.are_parts_summed, order.amount_credited = 10_000, False, 0
    scenario.events[0].details["amount"] = 10_000
    change_set = scenario.create_change_set()
    finalize_change(change_set)
    assert (change_set.events, change_set.entries, order.amount_due) == ([], [], 10_000)
    if trigger == "capture":
        scenario.receive_reports(build_payment_report("CAPTURED", "C", 500))
    else:
        scenario.run_command(accept_payment, scenario["A"], None)
    assert (scenario.status, scenario.balances["sales"]) == ("PAID", -10_000)
    assert scenario["A"].amount_reserved == scenario["B"].amount_reserved == 0
