"""The cost of a change is linear in the size of the order. Cost is counted in executed lines, not time."""

import sys
from datetime import timedelta

import pytest

from paystate.domain.core.models import GatewayOrder
from paystate.domain.orders.commands import cancel_order
from paystate.domain.orders.timeouts import apply_timeouts
from paystate.domain.payments.matching import create_attempt
from paystate.domain.reconciliation import find_mismatches
from paystate.domain.refunds.commands import create_refund
from paystate.domain.reports.ingestion import finalize_change, ingest_reports
from tests.domain.harness import (
    OrderScenario,
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_paid_order,
    create_started_order,
)


def build_reports(report, size, **fields):
    return [report(id=f"x{index}", **fields) for index in range(size)]


def build_refunds(size):
    return build_reports(build_refund_report, size, status="SUCCEEDED", amount=1)


def ingest_batch(scenario, reports):
    scenario.run_command(ingest_reports, scenario.gateway, reports)
    return scenario


def create_separate_gateway_orders(size, status, gateway="card"):
    scenario = OrderScenario(gateway=gateway)

    def attach_all(change_set):
        for index in range(size):
            attempt = create_attempt(change_set, gateway, f"o{index}")
            gateway_order = GatewayOrder(
                id=attempt.id, order_id=attempt.order_id, gateway=gateway, gateway_order_id=f"o{index}"
            )
            change_set.aggregate.gateway_orders.append(gateway_order)
        ingest_reports(
            change_set,
            gateway,
            [build_payment_report(status, f"x{n}", gateway_order_id=f"o{n}") for n in range(size)],
        )

    scenario.run_command(attach_all)
    return scenario


def ingest_new_refunds(size):
    return create_paid_order(), ingest_reports, "card", build_refunds(size)


def ingest_duplicate_refunds(size):
    return ingest_batch(create_paid_order(), build_refunds(size)), ingest_reports, "card", build_refunds(size)


def ingest_new_attempts(size):
    return (
        create_started_order(),
        ingest_reports,
        "card",
        build_reports(build_payment_report, size, status="CAPTURED"),
    )


def ingest_new_disputes(size):
    return (
        create_paid_order(),
        ingest_reports,
        "card",
        build_reports(build_dispute_report, size, status="LOST", amount=1),
    )


def ingest_conflicting_refunds(size):
    return (
        create_paid_order(),
        ingest_reports,
        "card",
        build_reports(build_refund_report, size, status="PENDING", amount=1, currency="USD"),
    )


def ingest_unknown_statuses(size):
    return (
        create_started_order(),
        ingest_reports,
        "card",
        build_reports(build_payment_report, size, status="PENDING", unknown_status="odd"),
    )


def reconcile_refunds(size):
    return (
        ingest_batch(create_paid_order(), build_refunds(size)),
        find_mismatches,
        "card",
        build_refunds(size),
    )


def unpark_refunds(size):
    return (
        ingest_batch(create_started_order(), build_refunds(size)),
        ingest_reports,
        "card",
        [build_payment_report("CAPTURED")],
    )


def create_refund_with_excess_reports(size):
    scenario = ingest_batch(
        create_paid_order(),
        build_refunds(size) + [build_refund_report("PENDING", 10_000, f"y{index}") for index in range(size)],
    )
    return scenario, create_refund, scenario["A"], 1, None


def cancel_with_many_captures(size):
    return create_separate_gateway_orders(size, "CAPTURED", "by_order"), cancel_order, None


def cancel_with_many_authorizations(size):
    return create_separate_gateway_orders(size, "AUTHORIZED"), cancel_order, None


def time_out_many_attempts(size):
    scenario = create_separate_gateway_orders(size, "PENDING")
    scenario.now += timedelta(days=2)
    return scenario, apply_timeouts


def count_executed_lines(scenario, command, *arguments):
    line_count = 0

    def trace_line(frame, event, argument):
        nonlocal line_count
        line_count += 1
        return trace_line

    tracer = sys.gettrace()
    sys.settrace(trace_line)
    try:
        change_set = scenario.create_change_set()
        command(change_set, *arguments)
        finalize_change(change_set)
    finally:
        sys.settrace(tracer)
    return line_count


@pytest.mark.parametrize(
    "build_workload",
    [
        ingest_new_refunds,
        ingest_duplicate_refunds,
        ingest_new_attempts,
        ingest_new_disputes,
        ingest_conflicting_refunds,
        ingest_unknown_statuses,
        reconcile_refunds,
        unpark_refunds,
        create_refund_with_excess_reports,
        cancel_with_many_captures,
        cancel_with_many_authorizations,
        time_out_many_attempts,
    ],
)
def test_cost_is_linear_in_record_count(build_workload):
    assert count_executed_lines(*build_workload(1_000)) < 10.5 * count_executed_lines(*build_workload(100))


def test_batch_ingestion_equals_individual_ingestion():
    reports = [
        *build_refunds(15),
        *build_reports(build_dispute_report, 15, status="LOST", amount=2),
        build_payment_report("CAPTURED"),
    ]
    individual, batched = create_started_order(*reports), ingest_batch(create_started_order(), reports)
    for scenario in (individual, batched):
        assert (scenario.status, scenario.aggregate.parked) == ("DISPUTE_LOST", [])
        assert scenario.balances == {
            "gateway:card": 9_955,
            "sales": -10_000,
            "refunds": 15,
            "chargebacks": 30,
        }
