"""Requests that are repeated after a restore. A second scenario stands for the restored database."""

import pytest

from paystate.domain.orders.commands import cancel_order
from paystate.domain.refunds.commands import (
    create_order_refund,
    create_refund,
    describe_failure,
    get_refund_group,
)
from tests.domain.harness import OrderScenario, build_refund_report, create_paid_order, get_error_code

KEY = "idempotencyKey:shop:1"


def request_refund(scenario, amount=3_000, key=KEY, of="A"):
    return scenario.run_command(create_refund, scenario[of], amount, "Torn.", key)


def build_gateway_report(scenario, index=0, status="SUCCEEDED"):
    """Return the gateway's report of a refund that `scenario` has reserved."""
    refund = scenario.aggregate.refunds[index]
    payment = scenario.aggregate.get_payment(refund.payment_id)
    fields = {"refund_id": refund.gateway_reference, "gateway_order_id": payment.gateway_order_id}
    return build_refund_report(status, refund.amount, f"r{index}", payment.gateway_payment_id, **fields)


def create_lost_report(status="SUCCEEDED"):
    original = create_paid_order()
    request_refund(original)
    return build_gateway_report(original, status=status)


def create_order_with_parts():
    scenario = OrderScenario()
    scenario.pay_part("A", 6_000)
    scenario.pay_part("B", 4_000)
    return scenario


@pytest.mark.parametrize("status", ["PENDING", "SUCCEEDED", "FAILED"])
@pytest.mark.parametrize("is_retry_first", [True, False])
def test_retry_yields_original_refund(status, is_retry_first):
    scenario, report = create_paid_order(), create_lost_report(status)
    if not is_retry_first:
        scenario.receive_reports(report)
    result = request_refund(scenario)
    scenario.complete_poll(report)
    assert scenario.refunds == [("REQUESTED", status, 3_000)]
    assert scenario.aggregate.get_refund(result.subject_id).reason == "Torn."


@pytest.mark.parametrize("key", ["idempotencyKey:shop:2", "idempotencyKey:other:1"])
def test_other_key_or_caller_makes_new_refund(key):
    scenario = create_paid_order(create_lost_report("FAILED"))
    request_refund(scenario, key=key)
    assert scenario.refunds == [("GATEWAY", "FAILED", 3_000), ("REQUESTED", "REQUESTED", 3_000)]
    assert len({refund.gateway_reference for refund in scenario.aggregate.refunds}) == 2


@pytest.mark.parametrize("amount", [2_000, 4_000])
def test_key_with_other_amount_refunds_nothing_more(amount):
    scenario = create_paid_order(create_lost_report())
    assert get_error_code(request_refund(scenario, amount)) == "IDEMPOTENCY_CONFLICT"
    scenario = create_paid_order()
    request_refund(scenario, amount)
    scenario.complete_poll(create_lost_report())
    assert scenario.refunds == [("REQUESTED", "SUCCEEDED", 3_000)]


def test_order_refund_reserves_only_shares_that_are_not_recovered():
    original, scenario = create_order_with_parts(), create_order_with_parts()
    original.run_command(create_order_refund, 7_000, None, KEY)
    scenario.receive_reports(build_gateway_report(original, 0))
    result = scenario.run_command(create_order_refund, 7_000, None, KEY)
    assert scenario.refunds == [("REQUESTED", "SUCCEEDED", 4_000), ("REQUESTED", "REQUESTED", 3_000)]
    assert [refund.reference for refund in get_refund_group(scenario.aggregate, result.subject_id)] == [
        refund.reference for refund in original.aggregate.refunds
    ]


def test_order_refund_is_withdrawn_if_original_refunded_another_attempt():
    original, scenario = create_order_with_parts(), create_order_with_parts()
    request_refund(original, 4_000, "earlier", of="B")
    original.run_command(create_order_refund, 3_000, None, KEY)
    scenario.run_command(create_order_refund, 3_000, None, KEY)
    scenario.complete_poll(gateway_order_index=1)
    assert not scenario.aggregate.refunds[0].is_sendable
    scenario.complete_poll(build_gateway_report(original, 1))
    assert scenario.refunds == [("REQUESTED", "WITHDRAWN", 3_000), ("REQUESTED", "SUCCEEDED", 3_000)]


def test_automatic_refund_has_same_reference_after_restore():
    original, scenario = create_paid_order(), create_paid_order()
    original.run_command(cancel_order, None)
    scenario.run_command(cancel_order, None)
    scenario.complete_poll(build_gateway_report(original))
    assert scenario.refunds == [("AUTOMATIC", "SUCCEEDED", 10_000)]


def test_second_automatic_refund_has_another_reference():
    scenario = create_paid_order(build_refund_report("PENDING", 4_000, "manual"))
    scenario.run_command(cancel_order, None)
    scenario.receive_reports(
        build_gateway_report(scenario, 1), build_refund_report("FAILED", 4_000, "manual")
    )
    _, first, second = scenario.aggregate.refunds
    assert (first.amount, second.amount, first.reference != second.reference) == (6_000, 4_000, True)


def test_partial_failure_names_amount_to_request_again():
    scenario = create_order_with_parts()
    scenario.run_command(create_order_refund, 7_000, None, KEY)
    scenario.receive_reports(build_gateway_report(scenario, 1, "FAILED"))
    parameters = describe_failure(scenario.aggregate, scenario.aggregate.refunds).parameters
    assert (parameters["proceeding"]["amount"], parameters["failed"]["amount"]) == (4_000, 3_000)


def test_order_refund_takes_completing_part_first_within_one_second():
    scenario = OrderScenario()
    whole_second = scenario.now
    scenario.advance_clock(milliseconds=500)
    scenario.pay_part("A", 2_500)
    scenario.pay_part("B", 7_500, occurred_at=whole_second)
    scenario.run_command(create_order_refund, 9_000, None)
    assert [refund.amount for refund in scenario.aggregate.refunds] == [7_500, 1_500]
