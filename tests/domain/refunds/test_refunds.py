"""Refunds: reservation, matching, automatic refunds and failures."""

from itertools import permutations

import pytest

from paystate.domain.orders.commands import cancel_order, fulfill_order, resolve_anomaly
from paystate.domain.payments.commands import capture_payment
from paystate.domain.payments.creation import attach_payment
from paystate.domain.refunds.commands import approve_refund, create_refund, withdraw_refund
from tests.domain.harness import (
    OrderScenario,
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_paid_order,
    create_started_order,
    get_error_code,
)


@pytest.mark.parametrize("amount", [3_000, 10_000])
@pytest.mark.parametrize("webhook_has_refund_id", [True, False])
def test_webhook_before_gateway_response_yields_one_refund(amount, webhook_has_refund_id):
    scenario = create_paid_order()
    requested = scenario.request_refund(amount)
    scenario.send_refund(requested)
    scenario.receive_reports(
        build_refund_report("SUCCEEDED", amount, refund_id=requested.id if webhook_has_refund_id else None)
    )
    scenario.receive_reports(build_refund_report("PENDING", amount, refund_id=requested.id))
    active_refunds = [refund for refund in scenario.refunds if refund[1] != "WITHDRAWN"]
    assert active_refunds == [("REQUESTED", "SUCCEEDED", amount)]
    assert (scenario["A"].amount_reserved, scenario.amount_net, scenario.open_anomaly_kinds) == (
        amount,
        10_000 - amount,
        [],
    )


def test_refund_exceeding_unreserved_balance_is_refused():
    scenario = create_paid_order()
    scenario.request_refund(6_000)
    refusal = scenario.run_command(create_refund, scenario["A"], 6_000, None).refusal
    assert (refusal.code, refusal.message.render()) == (
        "AMOUNT_EXCEEDS_REFUNDABLE",
        "amount 60.00 INR exceeds the refundable amount 40.00 INR.",
    )
    assert (scenario.status, scenario.amount_net, len(scenario.refunds)) == ("PAID", 10_000, 1)


@pytest.mark.parametrize("amount", [0, -1])
def test_nonpositive_refund_amount_is_refused(amount):
    scenario = create_paid_order()
    assert get_error_code(scenario.run_command(create_refund, scenario["A"], amount, None)) == "INVALID_INPUT"
    assert (scenario.receive_reports(build_refund_report("SUCCEEDED", amount)), scenario.refunds) == (
        "REFUSED",
        [],
    )


def test_each_partial_refund_emits_event():
    scenario = create_paid_order(
        *(build_refund_report("SUCCEEDED", amount, f"r{amount}") for amount in (1_000, 2_000, 7_000))
    )
    assert (len(scenario.get_events("order.partially_refunded")), scenario.status) == (2, "REFUNDED")
    assert scenario.balances == {"sales": -10_000, "refunds": 10_000}


def test_returned_refund_is_owed_and_order_stays_refunded():
    scenario = create_paid_order(
        build_refund_report("SUCCEEDED", 10_000), build_refund_report("FAILED", 10_000)
    )
    assert scenario.receive_reports(build_refund_report("SUCCEEDED", 10_000)) == "STALE"
    assert (scenario.status, scenario["A"].status, scenario.amount_net) == ("REFUNDED", "CAPTURED", 10_000)
    (anomaly,) = scenario.open_anomalies
    assert anomaly.kind == "REFUND_FAILED"
    assert (
        get_error_code(scenario.run_command(resolve_anomaly, anomaly.id, "Never mind."))
        == "ILLEGAL_TRANSITION"
    )
    scenario.receive_reports(
        build_refund_report("SUCCEEDED", 10_000, "r2", refund_id=scenario.request_refund(10_000).id)
    )
    assert (scenario.amount_net, scenario.open_anomaly_kinds) == (0, [])


def test_failed_partial_refund_can_be_dismissed():
    scenario = create_paid_order(build_refund_report("FAILED", 3_000))
    scenario.run_command(resolve_anomaly, scenario.open_anomalies[0].id, "Gave a voucher.", source="ops:asha")
    assert (scenario.open_anomaly_kinds, scenario.aggregate.anomalies[0].resolved_by) == ([], "ops:asha")


@pytest.mark.parametrize(("refunded", "remaining"), [("B", "A"), ("A", "B")])
def test_refunding_either_duplicate_keeps_order_paid(refunded, remaining):
    scenario = create_paid_order(
        build_payment_report("CAPTURED", "B"), build_refund_report("SUCCEEDED", 10_000, of=refunded)
    )
    assert (scenario.status, scenario.order.paid_by) == ("PAID", scenario[remaining].id)
    assert scenario.refunds == [("AUTOMATIC", "WITHDRAWN", 10_000), ("GATEWAY", "SUCCEEDED", 10_000)]
    assert scenario.balances == {"gateway:card": 10_000, "sales": -10_000}


def test_automatic_refund_waits_for_poll_of_other_gateway_order():
    scenario = create_paid_order()
    scenario.run_command(attach_payment, "card", "o2")
    scenario.receive_reports(build_payment_report("CAPTURED", "B", gateway_order_id="o2"))
    (owed,) = scenario.aggregate.refunds
    assert not owed.is_sendable
    scenario.complete_poll(build_payment_report("CAPTURED"))
    assert owed.is_sendable


def test_automatic_refund_is_resized_and_cannot_be_withdrawn():
    scenario = create_paid_order(
        build_payment_report("CAPTURED", "B"), build_refund_report("SUCCEEDED", 3_000, of="B")
    )
    assert scenario.refunds[0] == ("AUTOMATIC", "REQUESTED", 7_000)
    assert (
        get_error_code(scenario.run_command(withdraw_refund, scenario.aggregate.refunds[0], None))
        == "ILLEGAL_TRANSITION"
    )


def test_failed_automatic_refund_requires_operator():
    scenario = create_paid_order(build_payment_report("CAPTURED", "B"))
    scenario.receive_reports(
        build_refund_report("FAILED", 10_000, None, "B", refund_id=scenario.aggregate.refunds[0].id)
    )
    assert (scenario.refunds, scenario.open_anomaly_kinds) == (
        [("AUTOMATIC", "FAILED", 10_000)],
        ["REFUND_FAILED"],
    )
    assert (
        get_error_code(scenario.run_command(resolve_anomaly, scenario.open_anomalies[0].id, "Never mind."))
        == "ILLEGAL_TRANSITION"
    )
    scenario.receive_reports(
        build_refund_report("SUCCEEDED", 10_000, "r2", "B", refund_id=scenario.request_refund(10_000, "B").id)
    )
    assert (scenario.open_anomaly_kinds, scenario.amount_net) == ([], 10_000)


@pytest.mark.parametrize("gateway", ["observer", "by_order"])
def test_unsendable_automatic_refund_is_owed_until_reported(gateway):
    scenario = create_paid_order(build_payment_report("CAPTURED", "B"), gateway=gateway)
    assert scenario.open_anomaly_kinds == ["REFUND_OWED"]
    assert (
        get_error_code(scenario.run_command(approve_refund, scenario.aggregate.refunds[0], None))
        == "GATEWAY_UNSUPPORTED"
    )
    assert (
        get_error_code(scenario.run_command(resolve_anomaly, scenario.open_anomalies[0].id, "Never mind."))
        == "ILLEGAL_TRANSITION"
    )
    scenario.receive_reports(build_refund_report("SUCCEEDED", 10_000, of="B"))
    assert (scenario.open_anomaly_kinds, scenario.amount_net) == ([], 10_000)


def test_external_refund_is_owed_until_reported():
    scenario = OrderScenario(gateway="external")
    scenario.receive_reports(build_payment_report("CAPTURED", payment_id=scenario.start_payment().id))
    requested = scenario.request_refund(3_000)
    assert scenario.open_anomaly_kinds == ["REFUND_OWED"]
    for status in ("SUCCEEDED", "FAILED", "SUCCEEDED", "FAILED"):
        scenario.receive_reports(build_refund_report(status, 3_000, None, refund_id=requested.id))
    assert (scenario.refunds, scenario.open_anomaly_kinds) == (
        [("REQUESTED", "FAILED", 3_000)],
        ["REFUND_FAILED"],
    )


def test_cancelling_paid_order_refunds_remaining_amount():
    scenario = create_paid_order(build_refund_report("SUCCEEDED", 3_000))
    scenario.run_command(cancel_order, None)
    assert scenario.refunds[1] == ("AUTOMATIC", "REQUESTED", 7_000)
    owed = {"gateway:card": 7_000, "sales": -10_000, "refunds": 10_000, "owed_to_customers": -7_000}
    assert scenario.balances == owed


def test_displaced_refund_fails_but_is_recorded_if_reported():
    scenario = create_paid_order()
    requested = scenario.request_refund(6_000)
    scenario.receive_reports(build_refund_report("SUCCEEDED", 6_000))
    assert requested.status == "FAILED"
    scenario.receive_reports(
        build_refund_report("FAILED", 6_000),
        *[build_refund_report("SUCCEEDED", 6_000, "r2", refund_id=requested.id)] * 2,
    )
    assert scenario.amount_net == 4_000


def test_repeated_report_of_withdrawn_refund_is_a_conflict():
    scenario = create_paid_order()
    requested = scenario.request_refund(3_000)
    scenario.run_command(withdraw_refund, requested, None)
    assert (
        scenario.receive_reports(*[build_refund_report("SUCCEEDED", 3_000, None, refund_id=requested.id)] * 2)
        == "REFUSED"
    )
    assert (scenario.amount_net, scenario.open_anomaly_kinds) == (10_000, ["CONFLICTING_REPORT"])


@pytest.mark.parametrize(
    "report",
    [
        build_refund_report("SUCCEEDED", 4_000),
        build_refund_report("SUCCEEDED", 3_000, currency="USD"),
        build_dispute_report("OPEN", currency="USD"),
    ],
)
def test_amount_or_currency_mismatch_is_a_conflict(report):
    scenario = create_paid_order(build_refund_report("PENDING", 3_000))
    assert (scenario.receive_reports(report), scenario.open_anomaly_kinds, scenario.amount_net) == (
        "REFUSED",
        ["CONFLICTING_REPORT"],
        10_000,
    )


@pytest.mark.parametrize(
    "steps",
    list(
        permutations(
            [build_payment_report("VOIDED"), build_refund_report("SUCCEEDED", 10_000, may_be_release=True)]
        )
    ),
)
def test_authorization_release_is_not_a_refund(steps):
    scenario = create_started_order(build_payment_report("AUTHORIZED"))
    scenario.run_command(cancel_order, None)
    assert scenario["A"].void_requested
    scenario.receive_reports(*steps)
    assert (scenario["A"].status, scenario.refunds, scenario.aggregate.parked, scenario.entries) == (
        "VOIDED",
        [],
        [],
        [],
    )


def test_only_first_refund_of_uncaptured_amount_is_a_release():
    scenario = create_started_order(build_payment_report("AUTHORIZED"))
    scenario.run_command(capture_payment, scenario["A"], 6_000)
    release = build_refund_report("SUCCEEDED", 4_000, may_be_release=True)
    scenario.receive_reports(release, build_payment_report("CAPTURED", amount=6_000), release)
    assert (scenario.status, scenario.refunds, scenario.amount_net) == ("PAID", [], 6_000)
    scenario.receive_reports(build_refund_report("SUCCEEDED", 4_000, "r2", may_be_release=True))
    assert scenario.amount_net == 2_000


def test_pending_refund_is_polled_until_it_succeeds():
    scenario = create_paid_order()
    scenario.send_refund(requested := scenario.request_refund(3_000))
    scenario.complete_poll(build_refund_report("PENDING", 3_000, refund_id=requested.id))
    assert scenario["A"].amount_reserved == 3_000 and scenario.aggregate.gateway_orders[0].next_check_at
    scenario.complete_poll(build_refund_report("SUCCEEDED", 3_000))
    assert (scenario.status, scenario.amount_net, scenario.aggregate.gateway_orders[0].next_check_at) == (
        "PARTIALLY_REFUNDED",
        7_000,
        None,
    )


def test_refund_before_capture_is_parked_once_and_keeps_its_origin():
    scenario = create_started_order()
    assert (
        scenario.receive_reports(*[build_refund_report("SUCCEEDED", 10_000)] * 2, event_id="e1") == "PARKED"
    )
    assert len(scenario.aggregate.parked) == 1 and scenario.has_pending_poll
    scenario.receive_reports(build_payment_report("CAPTURED"), event_id="e2")
    assert [(event.type, event.source_event_id) for event in scenario.events if event.subject == "ORDER"][
        1:
    ] == [
        ("order.paid", "e2"),
        ("order.refunded", "e1"),
    ]
    assert [outcome for _, outcome in scenario.unparked] == ["APPLIED"]


def test_batch_applies_capture_before_refund():
    scenario = create_started_order()
    assert (
        scenario.complete_poll(build_refund_report("SUCCEEDED", 10_000), build_payment_report("CAPTURED"))
        == "APPLIED"
    )
    assert (scenario.status, len(scenario.get_events("order.paid"))) == ("REFUNDED", 1)


def test_refund_exceeding_capture_is_parked_until_it_fits():
    scenario = create_paid_order(build_refund_report("SUCCEEDED", 6_000))
    assert scenario.receive_reports(build_refund_report("SUCCEEDED", 7_000, "r2")) == "PARKED"
    assert (scenario.open_anomaly_kinds, scenario.amount_net) == (["REFUND_EXCEEDS_CAPTURE"], 4_000)
    scenario.receive_reports(build_refund_report("FAILED", 6_000))
    assert (scenario.open_anomaly_kinds, scenario.amount_net) == ([], 3_000)


@pytest.mark.parametrize("amount", [3_000, 10_000])
def test_manual_refund_completes_owed_refund(amount):
    scenario = create_paid_order(gateway="observer")
    scenario.request_refund(amount)
    scenario.receive_reports(build_refund_report("PENDING", amount), build_refund_report("SUCCEEDED", amount))
    assert (scenario.refunds, scenario.open_anomaly_kinds) == ([("REQUESTED", "SUCCEEDED", amount)], [])


def test_manual_refund_matches_one_owed_refund_of_same_amount():
    scenario = create_paid_order(gateway="observer")
    _, second = scenario.request_refund(3_000), scenario.request_refund(3_000)
    scenario.receive_reports(
        build_refund_report("SUCCEEDED", 500, "other"), build_refund_report("SUCCEEDED", 3_000)
    )
    scenario.receive_reports(build_refund_report("SUCCEEDED", 3_000, refund_id=second.id))
    assert [status for _, status, _ in scenario.refunds] == ["SUCCEEDED", "REQUESTED", "SUCCEEDED"]
    assert (scenario.amount_net, scenario.open_anomaly_kinds) == (6_500, ["REFUND_OWED"])


@pytest.mark.parametrize(
    ("reports", "remaining"),
    [
        ([], 10_000),
        ([build_refund_report("SUCCEEDED", 4_000)], 6_000),
        ([build_dispute_report("LOST", 4_000)], 6_000),
    ],
)
def test_fulfillment_is_refused_while_full_refund_is_pending(reports, remaining):
    scenario = create_paid_order(*reports)
    reserved = scenario.request_refund(remaining)
    assert (
        "Nothing is left"
        in scenario.run_command(create_refund, scenario["A"], 1, None).refusal.message.render()
    )
    assert get_error_code(scenario.run_command(fulfill_order, None)) == "ILLEGAL_TRANSITION"
    scenario.run_command(withdraw_refund, reserved, None)
    scenario.request_refund(remaining - 1)
    assert scenario.run_command(fulfill_order, None).outcome == "APPLIED"
    assert (
        scenario.run_command(fulfill_order, None).refusal.message.render()
        == "The order is already fulfilled."
    )
