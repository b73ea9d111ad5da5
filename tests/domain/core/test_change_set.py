from datetime import timedelta

from paystate.domain.core.enums import LatePayment
from paystate.domain.core.origin import Origin
from paystate.domain.orders.commands import cancel_order, fulfill_order
from paystate.domain.payments.creation import start_payment
from tests.domain.harness import build_payment_report, create_paid_order, create_started_order


def test_view_shares_events_but_not_origin():
    scenario = create_paid_order()
    change_set = scenario.create_change_set("api:shop")
    view = change_set.with_origin(Origin.polled("status_poll", scenario.order.version))
    view.emit_event(scenario.order, "order.amended")
    change_set.emit_event(scenario.order, "order.amended")
    assert [event.source for event in change_set.events] == ["status_poll", "api:shop"]
    assert view.is_fresh_for(scenario["A"]) and not change_set.is_fresh_for(scenario["A"])
    assert not change_set.with_origin(Origin.listed("reconciliation")).is_fresh_for(scenario["A"])


def test_checkout_refusal_is_recorded_once_per_message():
    scenario = create_paid_order()
    for _ in range(2):
        scenario.run_command(start_payment, "card", force=False, source="checkout")
    scenario.run_command(cancel_order, None)
    scenario.run_command(start_payment, "card", force=False, source="checkout")
    statuses = [anomaly.parameters["status"] for anomaly in scenario.aggregate.anomalies]
    assert statuses == ["PAID", "CANCELLED_AFTER_PAYMENT"]


def test_change_derived_after_refusal_is_attributed_to_system():
    scenario = create_started_order(build_payment_report("AUTHORIZED"), late_payment=LatePayment.REFUND)
    scenario.now += timedelta(hours=2)
    scenario.order.hold_released = True
    assert scenario.run_command(fulfill_order, None).outcome == "REFUSED"
    assert [event.source for event in scenario.get_events("payment.void_requested")] == ["system"]


def test_deadline_awaiting_final_poll_stays_postponed_after_refusal():
    scenario = create_started_order()
    scenario.advance_clock(hours=24)
    postponed_to = scenario.now + timedelta(hours=1)
    assert scenario.order.due_at == postponed_to
    scenario.advance_clock(minutes=1)
    assert scenario.run_command(fulfill_order, None).outcome == "REFUSED"
    assert scenario.order.due_at == postponed_to
