from datetime import timedelta
from itertools import permutations

import pytest

from paystate.domain.orders.commands import resolve_anomaly
from tests.domain.harness import START, build_dispute_report, build_refund_report, create_paid_order


def build_open_chargeback(days_to_respond):
    return build_dispute_report("OPEN", respond_by=START + timedelta(days=days_to_respond))


def test_chargeback_and_its_deadline_alert_until_it_ends():
    scenario = create_paid_order(build_open_chargeback(7))
    scenario.advance_clock(days=5, seconds=-1)
    assert scenario.open_anomaly_kinds == ["CHARGEBACK_OPEN"]
    scenario.advance_clock(seconds=1)
    assert scenario.open_anomaly_kinds == ["CHARGEBACK_DEADLINE", "CHARGEBACK_OPEN"]
    scenario.receive_reports(build_dispute_report("LOST"))
    assert (scenario.open_anomaly_kinds, scenario.order.due_at) == ([], None)


def test_resolved_alerts_stay_closed_until_deadline_moves():
    scenario = create_paid_order(build_open_chargeback(1))
    scenario.advance_clock(seconds=1)
    for anomaly in scenario.open_anomalies:
        scenario.run_command(resolve_anomaly, anomaly.id, "Responded.")
    scenario.receive_reports(build_open_chargeback(1), build_open_chargeback(9))
    scenario.advance_clock(days=6)
    assert scenario.open_anomaly_kinds == []
    scenario.advance_clock(days=1)
    assert scenario.open_anomaly_kinds == ["CHARGEBACK_DEADLINE"]


@pytest.mark.parametrize("amount", [4_000, 10_000])
def test_chargeback_payout_is_deducted_once_in_any_order(amount):
    reports = [
        build_refund_report("PENDING", amount, may_be_reversal=True),
        build_refund_report("SUCCEEDED", amount, may_be_reversal=True),
        build_dispute_report("OPEN", amount, at=1),
        build_dispute_report("LOST", amount, at=2),
    ]
    for sequence in permutations(reports):
        scenario = create_paid_order(*sequence)
        assert (scenario.status, scenario.amount_net, scenario.open_anomaly_kinds) == (
            "DISPUTE_LOST",
            10_000 - amount,
            [],
        )
        assert (scenario.balances.get("refunds"), scenario.balances["chargebacks"]) == (None, amount)
