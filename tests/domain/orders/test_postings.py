"""The types and dates of ledger postings, and their audit."""

from datetime import timedelta

import pytest

from paystate.domain.audit import find_inconsistencies
from paystate.domain.core.enums import PostingType
from paystate.domain.reports.ingestion import ingest_report
from tests.domain.harness import (
    REPORT_EPOCH,
    START,
    OrderScenario,
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_paid_order,
    create_started_order,
)

DISTANT_FUTURE = 10**9


def get_time(seconds):
    return REPORT_EPOCH + timedelta(seconds=seconds)


def test_each_movement_in_batch_is_posted_with_its_own_date():
    scenario = create_started_order()
    refunds = [build_refund_report("SUCCEEDED", 100, f"r{second}", at=second) for second in range(10, 25)]
    scenario.complete_poll(
        build_payment_report("CAPTURED", at=1), *refunds, build_dispute_report("OPEN", 500, at=30)
    )
    assert scenario.postings == [
        ("CAPTURE", get_time(1), {"gateway:card": 10_000, "sales": -10_000}),
        *[("REFUND", get_time(second), {"gateway:card": -100, "refunds": 100}) for second in range(10, 25)],
        ("DISPUTE_OPENED", get_time(30), {"gateway:card": -500, "disputed": 500}),
    ]
    assert {entry.created_at for entry in scenario.entries} == {START}
    assert (scenario.aggregate.refunds[0].succeeded_at, scenario.aggregate.disputes[0].opened_at) == (
        get_time(10),
        get_time(30),
    )


@pytest.mark.parametrize(("second", "expected"), [(20, get_time(20)), (10, START), (None, START)])
@pytest.mark.parametrize(
    ("build_report", "statuses", "types"),
    [
        (build_refund_report, ("SUCCEEDED", "FAILED"), ("REFUND", "REFUND_REVERSAL")),
        (build_dispute_report, ("OPEN", "WON"), ("DISPUTE_OPENED", "DISPUTE_WON")),
    ],
)
def test_returned_money_is_new_posting_after_original(build_report, statuses, types, second, expected):
    scenario = create_paid_order(
        build_report(statuses[0], 3_000, at=10), build_report(statuses[1], 3_000, at=second)
    )
    assert [posting[:2] for posting in scenario.postings[1:]] == [
        (types[0], get_time(10)),
        (types[1], expected),
    ]


def test_revised_dispute_cost_is_further_posting():
    scenario = create_paid_order(
        build_refund_report("SUCCEEDED", 3_000),
        build_dispute_report("LOST", at=5),
        build_dispute_report("LOST", 7_000, at=6),
    )
    assert scenario.postings[-1] == (
        "DISPUTE_REVISION",
        get_time(6),
        {"gateway:card": 3_000, "chargebacks": -3_000},
    )
    assert (scenario.amount_net, scenario.open_anomalies) == (0, [])


def test_parts_become_sales_at_paid_at():
    scenario = OrderScenario()
    scenario.pay_part("A", 3_000, at=1)
    scenario.pay_part("B", 7_000, at=2)
    assert scenario.postings == [
        ("CAPTURE", get_time(1), {"gateway:card": 3_000, "owed_to_customers": -3_000}),
        ("SALE", get_time(2), {"owed_to_customers": 3_000, "sales": -3_000}),
        ("CAPTURE", scenario.order.paid_at, {"gateway:card": 7_000, "sales": -7_000}),
    ]


def test_future_dispute_report_does_not_make_later_ones_stale():
    scenario = create_paid_order(build_dispute_report("WON", at=DISTANT_FUTURE))
    scenario.advance_clock(seconds=1)
    scenario.receive_reports(build_dispute_report("LOST", at=3_601))
    assert scenario.status == "DISPUTE_LOST"


def test_future_date_of_parked_report_is_its_arrival_time():
    scenario = create_started_order(build_refund_report("SUCCEEDED", 3_000, at=DISTANT_FUTURE))
    scenario.advance_clock(minutes=5)
    scenario.receive_reports(build_payment_report("CAPTURED", at=DISTANT_FUTURE))
    assert (scenario["A"].reported_at, scenario.aggregate.refunds[0].succeeded_at) == (scenario.now, START)


@pytest.mark.parametrize(
    ("record", "name", "value", "expected"),
    [
        ("payment", "amount_discount", 1, "has amount_discount 1, but its history says 0"),
        ("payment", "pays_as_part", False, "do not cover its amount 10000"),
        ("payment", "captured_at", REPORT_EPOCH, "has no posting at its captured_at"),
        ("order", "amount_credited", 1, "has amount_credited 1, but its parts add up to 0"),
        ("entry", "type", PostingType.REFUND, "add up to 0, not 3000"),
        ("entry", "effective_at", START + timedelta(days=1), "takes effect after it was posted"),
    ],
)
def test_audit_finds_altered_value(record, name, value, expected):
    scenario = OrderScenario()
    records = {
        "order": scenario.order,
        "payment": scenario.pay_part("A", 3_000),
        "entry": scenario.entries[0],
    }
    scenario.pay_part("B", 7_000)
    setattr(records[record], name, value)
    assert expected in "\n".join(find_inconsistencies(scenario.aggregate, scenario.events, scenario.entries))


def test_caller_cannot_date_reversal_before_capture():
    scenario = create_paid_order()
    for report in (build_refund_report("SUCCEEDED", 700, at=0), build_dispute_report("OPEN", 700, at=0)):
        scenario.run_command(ingest_report, scenario.gateway, report)
    assert [effective_at for _, effective_at, _ in scenario.postings] == [scenario["A"].captured_at] * 3
