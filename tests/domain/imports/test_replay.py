import random
import weakref
from datetime import timedelta, timezone

import pytest

from paystate.domain.audit import find_inconsistencies
from paystate.domain.core.enums import OrderStatus
from paystate.domain.core.policy import GatewayCapabilities, Policy
from paystate.domain.imports.contradictions import find_contradiction
from paystate.domain.imports.replay import ReplayContext, ReplayError, disable_gateway_calls, replay_order
from paystate.domain.orders.commands import fulfill_order
from paystate.domain.reports.ingestion import finalize_change
from paystate.engine.core.ids import generate_dated_id
from tests.support.legacy_orders import CREATED_AT, build_legacy_order, build_row

DAY = timedelta(days=1)
NOW = CREATED_AT + 100 * DAY
POLICY = Policy(gateways={"stripe": GatewayCapabilities(can_fetch=True, can_transact=True, can_close=True)})
IDS = {"gateway": "stripe", "gateway_order_id": "pi_1", "gateway_payment_id": "ch_1"}


def replay(order, now=NOW, unfulfilled_since=None):
    assert find_contradiction(order, now) is None
    context = ReplayContext(
        owner="shop",
        now=now,
        unfulfilled_since=unfulfilled_since,
        policy=POLICY,
        offline_policy=disable_gateway_calls(POLICY),
        generate_id=generate_dated_id,
    )
    history = replay_order(order, context)
    assert find_inconsistencies(history.aggregate, history.events, history.entries) == []
    return history


def has_due_work(history):
    return bool(history.order.due_at or any(row.next_check_at for row in history.aggregate.gateway_orders))


@pytest.mark.parametrize(
    ("spellings", "expected_status", "expected_payment_status"),
    [
        ("success SUCCESS paid captured completed done", "PAID", "CAPTURED"),
        ("refunded success_but_refunded", "REFUNDED", "REFUNDED"),
        ("cancelled canceled", "CANCELLED", "FAILED"),
        ("failed failure pending in_progress EXPIRED PENDING_PAYMENT AUTHORIZED", "EXPIRED", "FAILED"),
        ("FAILED_FINAL", "FAILED_FINAL", "FAILED"),
        ("FULFILLED", "FULFILLED", "CAPTURED"),
        ("RETURNED", "RETURNED", "CAPTURED"),
    ],
)
def test_old_row_ends_in_its_status_without_due_work(spellings, expected_status, expected_payment_status):
    for spelling in spellings.split():
        history = replay(build_legacy_order(build_row(spelling, **IDS)))
        [payment] = history.aggregate.payments
        assert (history.order.status, payment.status) == (expected_status, expected_payment_status)
        assert not (has_due_work(history) or history.aggregate.anomalies)
        assert {event.source for event in history.events} == {"import"}


def test_history_and_ledger_have_the_dates_of_the_row():
    paid_at, fulfilled_at, refunded_at = (CREATED_AT + days * DAY for days in (2, 3, 40))
    row = build_row(paid_at=paid_at, fulfilled_at=fulfilled_at, refunded_amount=300, refunded_at=refunded_at)
    history = replay(build_legacy_order(row))
    dates = {event.type: event.created_at for event in history.events}
    assert [
        dates[name] for name in ("order.created", "order.paid", "order.fulfilled", "refund.succeeded")
    ] == [
        CREATED_AT,
        paid_at,
        fulfilled_at,
        refunded_at,
    ]
    assert {(entry.type, entry.effective_at) for entry in history.entries} == {
        ("CAPTURE", paid_at),
        ("REFUND", refunded_at),
    }


@pytest.mark.parametrize(
    ("status", "captured", "refunded"),
    [
        ("EXPIRED", 10_000, 10_000),
        ("EXPIRED", 10_000, 0),
        ("CANCELLED", 10_000, 10_000),
        ("CANCELLED", 10_000, 0),
        ("PARTIALLY_PAID", 4_000, 0),
        ("PAYMENT_PENDING", 4_000, 0),
    ],
)
def test_capture_of_unpaid_order_does_not_pay_it(status, captured, refunded):
    paid_at = CREATED_AT + DAY / 4
    row = build_row(status, captured_amount=captured, refunded_amount=refunded, paid_at=paid_at, **IDS)
    history = replay(build_legacy_order(row))
    assert (history.order.status, history.order.paid_at) == (status, None)
    assert history.aggregate.payments[0].captured_at == paid_at
    assert sum(anomaly.open for anomaly in history.aggregate.anomalies) == (0 if refunded else 1)


def test_recent_pending_row_stays_open_and_is_polled():
    history = replay(build_legacy_order(build_row("pending", **IDS)), now=CREATED_AT + DAY / 2)
    assert (history.order.status, history.order.due_at) == ("PAYMENT_PENDING", CREATED_AT + DAY)
    assert history.aggregate.gateway_orders[0].next_check_at


def test_second_capture_is_owed_but_not_sendable():
    history = replay(build_legacy_order(build_row(**IDS), build_row(**IDS | {"gateway_payment_id": "ch_2"})))
    assert [(refund.origin, refund.is_sendable) for refund in history.aggregate.refunds] == [
        ("AUTOMATIC", False)
    ]
    assert [anomaly.code for anomaly in history.aggregate.anomalies] == ["REFUND_OWED_IMPORTED"]


@pytest.mark.parametrize(
    ("unfulfilled_since", "expected"), [(None, "REFUSED"), (NOW, "REFUSED"), (CREATED_AT, "APPLIED")]
)
def test_paid_order_is_fulfillable_only_since_the_given_time(unfulfilled_since, expected):
    history = replay(build_legacy_order(), unfulfilled_since=unfulfilled_since)
    assert history.order.is_fulfillable == (expected == "APPLIED")
    assert fulfill_order(history, None).outcome == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([build_row("failed", captured_amount=10_000)], "100.00 INR was captured"),
        ([build_row("failed", paid_at=CREATED_AT)], "but paid_at is"),
        ([build_row("cancelled", refunded_amount=5)], "nothing was captured"),
        ([build_row(refunded_amount=10_001)], "refunded_amount 100.01 INR exceeds"),
        ([build_row(refunded_amount=-1)], "is negative"),
        ([build_row(captured_amount=0)], "0.00 INR of 100.00 INR"),
        ([build_row(paid_at=CREATED_AT - DAY)], "is before created_at"),
        ([build_row("refunded", refunded_at=NOW + DAY)], "is in the future"),
        ([build_row("refunded", refunded_amount=0)], "refunded_amount is 0"),
        ([build_row("partially_refunded")], "no refunded_amount"),
        ([build_row("cancelled", paid_at=CREATED_AT)], "use CANCELLED_AFTER_PAYMENT"),
        ([build_row("DISPUTED")], "chargeback"),
        ([build_row(method="a\0b")], "control character"),
        ([build_row("failed"), build_row()], "without another gateway_payment_id"),
    ],
)
def test_contradiction_names_its_cause(rows, expected):
    assert expected in find_contradiction(build_legacy_order(*rows), NOW)


def test_fingerprint_ignores_row_order_and_time_zone():
    first, second = build_row("failed", **IDS), build_row()
    shifted = build_row(created_at=CREATED_AT.astimezone(timezone(timedelta(hours=5))))
    assert build_legacy_order(first, second).fingerprint == build_legacy_order(shifted, first).fingerprint


def generate_row(generator, number):
    def choose(*values):
        return generator.choice([None, None, None, *values])

    dates = [CREATED_AT + days * DAY for days in (0, 1, 3, 99.5)]
    return build_row(
        generator.choice(list(OrderStatus)),
        created_at=generator.choice([CREATED_AT, *dates]),
        gateway=generator.choice(["external", "stripe"]),
        gateway_order_id=choose("pi_1", "pi_1", "pi_2"),
        gateway_payment_id=f"ch_{number}",
        captured_amount=choose(4_000, 10_000, 12_000),
        discount_amount=choose(500) or 0,
        refunded_amount=choose(4_000, 10_000),
        **{name: choose(generator.choice(dates)) for name in ("paid_at", "fulfilled_at", "refunded_at")},
    )


def test_any_accepted_rows_replay_to_a_consistent_and_stable_order():
    generator, replayed_count = random.Random(1), 0
    for _ in range(8_000):
        rows = [generate_row(generator, number) for number in range(generator.choice([1, 2, 2, 3]))]
        order = build_legacy_order(*rows, amount=generator.choice([0, *[10_000] * 9]))
        if find_contradiction(order, NOW):
            continue
        try:
            history = replay(order)
        except ReplayError:
            continue
        replayed_count += 1
        payments, version = history.aggregate.payments, history.order.version
        assert sum(payment.amount_captured for payment in payments) == sum(
            map(order.get_captured_amount, rows)
        )
        assert sum(payment.amount_refunded for payment in payments) == sum(
            map(order.get_refunded_amount, rows)
        )
        assert not any(refund.is_sendable for refund in history.aggregate.refunds)
        dates = [event.created_at for event in history.events]
        assert dates == sorted(dates)
        assert dates[-1] <= NOW
        history.now, history.policy = NOW, POLICY
        finalize_change(history)
        assert history.order.version == version, order
        assert history.order.expires_at > NOW or not has_due_work(history), order
    assert replayed_count > 500


def test_replay_leaves_no_reference_cycle():
    history = weakref.ref(replay(build_legacy_order(build_row("refunded", **IDS))))
    assert history() is None
