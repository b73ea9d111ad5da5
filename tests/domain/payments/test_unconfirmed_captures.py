"""Captures that may be only authorizations, on orders with automatic capture."""

import pytest

from paystate.domain.gateway_orders.operations import get_pending_operations
from paystate.domain.orders.commands import cancel_order
from tests.domain.harness import build_payment_report, create_started_order

UNCONFIRMED_CAPTURE = build_payment_report("CAPTURED", is_capture_unconfirmed=True)


def get_operation_kinds(scenario):
    return [
        operation.kind
        for operation in get_pending_operations(
            scenario.create_change_set(), scenario.aggregate.gateway_orders[0]
        )
    ]


def is_poll_scheduled(scenario):
    return scenario.aggregate.gateway_orders[0].next_check_at is not None


@pytest.mark.parametrize("polled_report", [build_payment_report("CAPTURED"), UNCONFIRMED_CAPTURE])
def test_unconfirmed_capture_pays_order_and_is_polled_once(polled_report):
    scenario = create_started_order(UNCONFIRMED_CAPTURE)
    assert (scenario.status, is_poll_scheduled(scenario)) == ("PAID", True)
    scenario.complete_poll(polled_report)
    scenario.receive_reports(UNCONFIRMED_CAPTURE)
    assert (scenario.open_anomaly_kinds, is_poll_scheduled(scenario), get_operation_kinds(scenario)) == (
        [],
        False,
        [],
    )


def test_authorization_keeps_anomaly_open_until_captured():
    scenario = create_started_order(UNCONFIRMED_CAPTURE)
    for _ in range(2):
        scenario.complete_poll(build_payment_report("AUTHORIZED"))
        scenario.receive_reports(UNCONFIRMED_CAPTURE)
    assert (scenario.open_anomaly_kinds, is_poll_scheduled(scenario), get_operation_kinds(scenario)) == (
        ["CONFLICTING_REPORT"],
        True,
        ["capture"],
    )
    scenario.complete_poll(build_payment_report("CAPTURED"))
    assert (
        scenario.status,
        scenario.open_anomaly_kinds,
        is_poll_scheduled(scenario),
        get_operation_kinds(scenario),
    ) == ("PAID", [], False, [])


def test_expired_authorization_is_a_conflict():
    scenario = create_started_order(UNCONFIRMED_CAPTURE)
    scenario.complete_poll(build_payment_report("AUTHORIZED"))
    scenario.complete_poll(build_payment_report("VOIDED"))
    [anomaly] = scenario.open_anomalies
    assert ("was reported voided" in anomaly.message, get_operation_kinds(scenario)) == (True, [])


def test_authorization_of_cancelled_order_is_not_captured_or_refunded():
    scenario = create_started_order(UNCONFIRMED_CAPTURE)
    scenario.run_command(cancel_order, None)
    scenario.complete_poll(build_payment_report("AUTHORIZED"))
    assert ("CONFLICTING_REPORT" in scenario.open_anomaly_kinds, get_operation_kinds(scenario)) == (True, [])


@pytest.mark.parametrize("status", ["AUTHORIZED", "VOIDED"])
def test_unconfirmed_capture_does_not_override_known_authorization(status):
    scenario = create_started_order(build_payment_report(status), UNCONFIRMED_CAPTURE)
    assert (scenario["A"].status, scenario.amount_net, scenario.has_pending_poll) == (status, 0, True)


def test_unconfirmed_capture_is_accepted_if_account_cannot_fetch():
    scenario = create_started_order()
    scenario[None].gateway = scenario.aggregate.gateway_orders[0].gateway = scenario.gateway = "webhook_only"
    scenario.receive_reports(build_payment_report("AUTHORIZED"), UNCONFIRMED_CAPTURE)
    assert (scenario.status, is_poll_scheduled(scenario)) == ("PAID", False)


def test_lagging_poll_after_confirmed_capture_opens_no_anomaly():
    scenario = create_started_order(build_payment_report("CAPTURED"))
    scenario.complete_poll(build_payment_report("AUTHORIZED"))
    assert (scenario.open_anomaly_kinds, get_operation_kinds(scenario)) == ([], [])


def test_polling_stops_after_max_authorization_age():
    scenario = create_started_order(UNCONFIRMED_CAPTURE)
    scenario.complete_poll()
    assert is_poll_scheduled(scenario)
    scenario.advance_clock(days=7)
    scenario.complete_poll()
    assert not is_poll_scheduled(scenario)
