"""Seeded random sequences of reports, commands, polls and delays. The harness checks each step."""

from random import Random

import pytest

from paystate.domain.core.enums import CaptureMode, DisputeKind, DisputeStatus, LatePayment, PaymentStatus
from paystate.domain.orders.commands import (
    amend_order,
    cancel_order,
    fulfill_order,
    resolve_anomaly,
    return_order,
)
from paystate.domain.payments.commands import accept_payment, capture_payment, correct_payment, void_payment
from paystate.domain.payments.creation import attach_payment, start_payment
from paystate.domain.refunds.commands import (
    approve_refund,
    create_order_refund,
    create_refund,
    withdraw_refund,
)
from tests.domain.harness import (
    POLICY,
    OrderScenario,
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_started_order,
)

AMOUNTS = [10_000, 10_000, 10_000, 6_000, 4_000, 12_000]


def choose_adjusted_capture(scenario, choose):
    """Return a capture or an authorization of an existing attempt, with a discount or a surcharge."""
    attempt = choose(scenario.aggregate.payments)
    discount, surcharge = choose([(0, 0), (0, 0), (500, 0), (0, 236), (500, 236)])
    return build_payment_report(
        choose(["AUTHORIZED", "CAPTURED", "CAPTURED", "CAPTURED"]),
        attempt.gateway_payment_id or choose("ABC"),
        max(attempt.amount + choose([0, 0, 0, 0, -1_000, 1_000]) - discount, 1) + surcharge,
        payment_id=attempt.id,
        gateway_order_id=attempt.gateway_order_id,
        amount_discount=choose([discount, discount, None]),
        amount_surcharge=choose([surcharge, surcharge, None]),
    )


def choose_part_report(scenario, choose):
    attempt, amount = choose(scenario.aggregate.payments), choose([1_000, 3_000, 4_000, 6_000])
    fields = {
        "of": attempt.gateway_payment_id,
        "payment_id": attempt.id,
        "gateway_order_id": attempt.gateway_order_id,
        "at": choose([None, 1, 2, 3, 100_000]),
    }
    refund_status, dispute_status = choose(["PENDING", "SUCCEEDED", "FAILED"]), choose(list(DisputeStatus))
    return choose(
        [
            *[choose_adjusted_capture(scenario, choose)] * 4,
            build_refund_report(refund_status, amount, f"r{amount}", **fields),
            build_dispute_report(dispute_status, amount, "x", **fields),
            choose_report(scenario, choose),
        ]
    )


def choose_report(scenario, choose):
    of = choose("AABC")
    fields = {"gateway_order_id": "o9" if of == "C" else "o1", "at": choose([None, 1, 2, 3])}
    status = choose(["PENDING", "AUTHORIZED", "CAPTURED", "CAPTURED", "CAPTURED", "FAILED", "VOIDED"])
    existing_refund = choose([None, *scenario.aggregate.refunds])
    refund_status = choose(["PENDING", "SUCCEEDED", "FAILED"])
    amount = choose(AMOUNTS)
    reports = [
        build_payment_report(status, of, **fields),
        build_payment_report(
            status, choose([of, None]), amount, currency=choose([None, None, "USD"]), **fields
        ),
        build_payment_report(status, choose([of, None]), payment_id=choose(scenario.aggregate.payments).id),
        build_refund_report(
            refund_status, amount, f"r{amount}", of, may_be_release=choose([True, False]), **fields
        ),
        build_dispute_report(
            choose(list(DisputeStatus)), amount, choose("xy"), of, kind=choose(list(DisputeKind)), **fields
        ),
    ]
    if existing_refund:
        gateway_id = choose([None, existing_refund.id, f"r{existing_refund.amount}"])
        reports += [
            build_refund_report(
                refund_status, existing_refund.amount, gateway_id, of, refund_id=existing_refund.id
            )
        ] * 2
    return choose(reports)


def choose_command(scenario, choose):
    attempt = choose(scenario.aggregate.payments)
    commands = [
        (choose([cancel_order, fulfill_order, return_order]), None),
        (amend_order, choose([0, *AMOUNTS])),
        (attach_payment, scenario.gateway, "o9"),
        (lambda change_set: start_payment(change_set, choose([scenario.gateway, "external"]), force=True),),
        (capture_payment, attempt, choose([None, 6_000])),
        (choose([void_payment, accept_payment]), attempt, None),
        *[(correct_payment, attempt, PaymentStatus(status), "Why not.") for status in ("FAILED", "CAPTURED")],
        *[(create_refund, attempt, amount, None) for amount in (4_000, 10_000)],
        (create_order_refund, choose([1_000, 7_000, 10_000]), None),
    ]
    if scenario.aggregate.refunds:
        commands.append((choose([withdraw_refund, approve_refund]), choose(scenario.aggregate.refunds), None))
    if scenario.open_anomalies:
        commands.append((resolve_anomaly, choose(scenario.open_anomalies).id, "Looked at."))
    return choose(commands)


def choose_order_options(choose, gateways):
    return {
        "gateway": choose(gateways),
        "capture_mode": choose(list(CaptureMode)),
        "late_payment": choose(list(LatePayment)),
    }


def run_lifecycle(scenario, choose, choose_report):
    for _ in range(30):
        sendable = [
            refund
            for refund in scenario.aggregate.refunds
            if refund.status == "REQUESTED" and refund.is_sendable
        ]
        match choose(["report"] * 4 + ["command"] * 4 + ["fetch", "send", "wait"]):
            case "report":
                scenario.receive_reports(choose_report(scenario, choose))
            case "command":
                version = scenario.order.version
                result = scenario.run_command(*choose_command(scenario, choose))
                assert result.outcome == "APPLIED" or scenario.order.version == version
            case "fetch":
                scenario.complete_poll(choose_report(scenario, choose), choose_report(scenario, choose))
            case "send" if sendable:
                scenario.send_refund(choose(sendable))
            case "wait":
                scenario.advance_clock(minutes=choose([1, 61, 1500]))


@pytest.mark.parametrize("seed", range(150))
def test_random_lifecycle_preserves_invariants(seed):
    choose = Random(seed).choice
    scenario = create_started_order(**choose_order_options(choose, list(POLICY.gateways)))
    run_lifecycle(scenario, choose, choose_report)


@pytest.mark.parametrize("seed", range(100))
def test_random_lifecycle_with_parts_preserves_invariants(seed):
    choose = Random(seed).choice
    scenario = OrderScenario(**choose_order_options(choose, ["card", "plain", "by_order"]))
    for amount in choose(
        [(6_000, 4_000), (5_000, 3_000, 2_000), (7_000, 6_000, 4_000), (6_000, 4_000, None)]
    ):
        scenario.start_payment(force=True, amount=amount)
    run_lifecycle(scenario, choose, choose_part_report)
