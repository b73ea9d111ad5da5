from paystate.domain.reports import commands
from paystate.domain.reports.commands import find_report_subject_id, submit_report
from tests.domain.harness import (
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_paid_order,
    create_started_order,
    get_error_code,
)


def test_report_with_unknown_refund_id_is_refused():
    scenario = create_paid_order()
    report = build_refund_report("SUCCEEDED", 100, refund_id="ref_unknown")
    refusal = scenario.run_command(submit_report, scenario["A"], report).refusal
    assert (refusal.code, refusal.field, scenario.refunds) == ("NOT_FOUND", "refund_id", [])


def test_record_limit_refuses_only_new_refunds_and_disputes(monkeypatch):
    monkeypatch.setattr(commands, "MAX_REPORTED_RECORDS", 1)
    scenario = create_paid_order(build_refund_report("PENDING", 100))
    before = scenario.aggregate.copy()
    for report in (build_refund_report("PENDING", 100, "r2"), build_dispute_report("OPEN")):
        assert get_error_code(scenario.run_command(submit_report, scenario["A"], report)) == "INVALID_INPUT"
    assert scenario.aggregate == before
    for report in (build_refund_report("SUCCEEDED", 100), build_payment_report("CAPTURED", "B")):
        assert scenario.run_command(submit_report, scenario["A"], report).outcome == "APPLIED"


def test_subject_of_parked_report_is_found_after_it_is_applied():
    scenario = create_started_order(build_payment_report("PENDING"))
    refund = build_refund_report("SUCCEEDED", 100, payment_id=scenario["A"].id)
    dispute = build_dispute_report("OPEN", payment_id=scenario["A"].id)
    scenario.receive_reports(refund, dispute)
    aggregate = scenario.aggregate
    assert find_report_subject_id(aggregate, refund) is None
    scenario.receive_reports(build_payment_report("CAPTURED"))
    assert find_report_subject_id(aggregate, refund) == aggregate.refunds[0].id
    assert find_report_subject_id(aggregate, dispute) == aggregate.disputes[0].id
