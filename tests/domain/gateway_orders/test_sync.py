"""Incomplete polls, rejected refunds and expired gateway orders."""

from datetime import timedelta

import pytest

from paystate.domain.core.results import applied
from paystate.domain.gateway_orders.sync import (
    IndeterminateResponse,
    RejectedResponse,
    continue_sync,
    start_sync,
)
from tests.domain.harness import START, build_payment_report, create_paid_order, create_started_order


def run_sync(scenario, *responses):
    """Synchronize the first gateway order when it is due, with one response for each call."""
    gateway_order = scenario.aggregate.gateway_orders[0]
    scenario.now = gateway_order.next_check_at

    def synchronize(change_set):
        sync_run = start_sync(change_set, gateway_order, scenario.now)
        for response in responses:
            sync_run = continue_sync(change_set, gateway_order, sync_run, response, scenario.now)
        assert sync_run is None
        return applied(gateway_order.id)

    scenario.run_command(synchronize, source="system")
    return gateway_order


def test_incomplete_poll_is_applied_and_repeated():
    scenario = create_started_order()
    gateway_order = run_sync(
        scenario, IndeterminateResponse("HTTP 429", reports=[build_payment_report("CAPTURED")])
    )
    assert (scenario.status, gateway_order.last_checked_at) == ("PAID", None)
    assert gateway_order.next_check_at == scenario.now + timedelta(seconds=15)
    assert run_sync(scenario, [build_payment_report("CAPTURED")]).next_check_at is None


def test_partly_rejected_poll_is_applied_and_flagged():
    scenario = create_started_order()
    run_sync(scenario, RejectedResponse("Forbidden.", [build_payment_report("CAPTURED")]))
    assert (scenario.status, scenario.open_anomaly_kinds) == ("PAID", ["GATEWAY_CALL_FAILED"])


def test_rejected_refund_fails_and_releases_its_amount():
    scenario = create_paid_order()
    refund = scenario.request_refund(10_000)
    gateway_order = run_sync(scenario, [], RejectedResponse("Not allowed."))
    assert (refund.status, scenario["A"].amount_reserved, gateway_order.next_check_at) == ("FAILED", 0, None)


@pytest.mark.parametrize(("status", "force"), [("FAILED", False), ("PENDING", True)])
@pytest.mark.parametrize(("minutes", "gateway_order_id"), [(10, "o1"), (20, "o2")])
def test_expired_gateway_order_is_replaced(status, force, minutes, gateway_order_id):
    scenario = create_started_order(build_payment_report(status))
    scenario.aggregate.gateway_orders[0].expires_at = START + timedelta(minutes=20)
    scenario.advance_clock(minutes=minutes)
    assert scenario.start_payment(force=force).gateway_order_id == gateway_order_id
