"""Every sequence of each case's steps, with any repetitions, compared with the model after each step.

Sequences that reach the same state are explored once, shortest first.
"""

from copy import copy

import pytest

from tests.domain.harness import START, OrderScenario
from tests.domain.model.assertions import check_order_matches_model
from tests.domain.model.cases import CASES
from tests.domain.model.order import ORDER_AMOUNT
from tests.domain.model.steps import start_attempts


def build_state_key(scenario, model):
    aggregate = scenario.aggregate
    names = {payment.id: payment.gateway_payment_id for payment in aggregate.payments}
    return (
        model.get_key(),
        scenario.now,
        scenario.status,
        frozenset((names[refund.payment_id], refund.status, refund.amount) for refund in aggregate.refunds),
        frozenset(anomaly.message for anomaly in scenario.open_anomalies),
    )


def apply_step(scenario, model, step):
    """Return copies of `scenario` and `model` that have received `step`."""
    scenario, model = copy(scenario), model.copy()
    scenario.aggregate = scenario.aggregate.copy()
    scenario.order = scenario.aggregate.order
    scenario.events, scenario.entries, scenario.unparked = [*scenario.events], [*scenario.entries], []
    scenario.now = max(scenario.now, START + step.order_age)
    for command in step.build_commands(model):
        scenario.run_command(command)
    if step.update_model(model):
        assert scenario.has_pending_poll
    paid_event_count = len(scenario.get_events("order.paid"))
    check_order_matches_model(scenario.aggregate, scenario.entries, paid_event_count, model)
    return scenario, model


def explore_states(case):
    """Return `(scenario, model, shortest sequence)` for every reachable state of `case`."""
    scenario = OrderScenario(late_payment=case.late_payment)
    for requested_amount in dict.fromkeys(case.requested_amounts.values()):
        scenario.run_command(start_attempts, requested_amount)
    states, keys = [(scenario, case.create_model(), [])], set()
    for scenario, model, sequence in states:
        for step in case.steps:
            try:
                reached = apply_step(scenario, model, step)
            except Exception as error:
                error.add_note(f"Shortest sequence: {[*sequence, step]}")
                raise
            if (key := build_state_key(*reached)) not in keys:
                keys.add(key)
                states.append((*reached, [*sequence, step]))
    return states


@pytest.mark.parametrize("name", CASES)
def test_every_sequence_matches_model(name):
    states = explore_states(CASES[name])

    assert any(model.paying for _, model, _ in states)
    for scenario, model, sequence in states:
        attempts = model.attempts.values()
        is_reversed = model.is_cancelled or any(
            attempt.refunds or attempt.chargebacks for attempt in attempts
        )
        if len(model.paying) > 1 and not is_reversed:
            kept = sum(payment.amount_remaining for payment in scenario.aggregate.payments)
            adjustment = sum(
                model.attempts[name].credit - model.attempts[name].captured for name in model.paying
            )
            assert kept + adjustment == ORDER_AMOUNT, sequence
