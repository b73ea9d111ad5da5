"""Migration 0008 must derive from each message of release 0.1.0 the identity that the domain derives now."""

import json
from functools import partial

import asyncpg
import pytest

from paystate.db.admin.migrate import MIGRATIONS, migrate
from paystate.domain.core.enums import LatePayment, PaymentStatus
from paystate.domain.gateway_orders.sync import (
    IndeterminateResponse,
    RejectedResponse,
    continue_sync,
    start_sync,
)
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.orders.commands import cancel_order
from paystate.domain.payments.commands import correct_payment
from paystate.domain.payments.creation import start_payment
from paystate.domain.reconciliation import record_mismatches, record_unreadable_entry
from paystate.domain.reports.models import summarize_report
from tests.db.releases import load_dump
from tests.domain.harness import (
    OrderScenario,
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_paid_order,
    create_started_order,
)

RELEASE_DUMP = MIGRATIONS.parents[1] / "tests" / "db" / "releases" / "0.1.0.sql"
CAPTURE = build_payment_report("CAPTURED")
REASON = "Gateway error. Try {later}."


def run_steps(scenario, *steps):
    for step in steps:
        step(scenario)
    return scenario


def request_refund(scenario):
    scenario.request_refund(3_000)


def start_checkout(scenario):
    scenario.run_command(start_payment, "card", force=False, source="checkout")


def advance_clock(hours):
    return partial(OrderScenario.advance_clock, hours=hours)


def receive(report):
    return lambda scenario: scenario.receive_reports(report)


def reconcile(*reports):
    def record(change_set):
        record_mismatches(change_set, change_set.aggregate.gateway_orders[0], reports)

    return lambda scenario: scenario.run_command(record)


def record_unreadable(change_set):
    record_unreadable_entry(change_set, "card", "o1", None, REASON)


def synchronize(*responses, failure_count=0):
    def run_sync(change_set):
        [gateway_order] = change_set.aggregate.gateway_orders
        gateway_order.next_check_at, gateway_order.failure_count = change_set.now, failure_count
        sync_run = start_sync(change_set, gateway_order, change_set.now)
        for response in responses:
            sync_run = continue_sync(change_set, gateway_order, sync_run, response, change_set.now)

    return lambda scenario: scenario.run_command(run_sync)


def create_external_capture(*reports):
    scenario = create_started_order()
    external_id = scenario.start_payment("external").id
    scenario.receive_reports(
        build_payment_report("CAPTURED", "X", payment_id=external_id), gateway="external"
    )
    if reports:
        scenario.receive_reports(*reports)
    return scenario


def build_state_cases():
    duplicate = build_payment_report("CAPTURED", "B")
    owed = "A refund of 100.00 INR is owed."
    yield (
        "4.000 KWD was captured for an order of 10.000 KWD. Accept it, or refund it.",
        create_started_order(build_payment_report("CAPTURED", amount=4_000), currency="KWD"),
    )
    yield (
        "12000 JPY was captured for an order of 10000 JPY. Accept it, or refund the excess.",
        create_started_order(build_payment_report("CAPTURED", amount=12_000), currency="JPY"),
    )
    yield (
        "Refunds and chargebacks have taken 0.05 INR more than was captured.",
        create_paid_order(build_dispute_report("LOST", 10_005)),
    )
    yield (
        "A refund of 30.00 INR failed, and the customer does not have the money.",
        create_paid_order(build_refund_report("FAILED", 3_000)),
    )
    yield (
        f"{owed} Wait: a chargeback or a conflict is open on the payment.",
        create_paid_order(duplicate, build_dispute_report("OPEN", of="B"), gateway="observer"),
    )
    yield (
        f"{owed} Paystate moves no money through observer: refund it there.",
        create_paid_order(duplicate, gateway="observer"),
    )
    yield (
        f"{owed} A refund through by_order could hit the other payment on its order: refund it there.",
        create_paid_order(duplicate, gateway="by_order"),
    )
    yield (
        f"{owed} The money was taken outside Paystate: pay it back, then call refundReport.",
        run_steps(create_external_capture(), lambda scenario: scenario.request_refund(10_000, "X")),
    )
    yield (
        f"{owed} Only a report says that the order was paid: check it, then refundSend.",
        create_external_capture(CAPTURE),
    )
    yield ("The order is PAID, so it cannot be paid.", run_steps(create_paid_order(), start_checkout))
    yield (
        "The order is past its hold, and takes no late payment.",
        run_steps(OrderScenario(late_payment=LatePayment.REFUND), advance_clock(2), start_checkout),
    )


def build_report_cases():
    yield (
        (
            "Refund r1 of 120.00 INR was reported succeeded, "
            "which with the other refunds is more than was captured."
        ),
        create_paid_order(build_refund_report("SUCCEEDED", 12_000)),
    )
    yield (
        "Inquiry case 7 of 9 of 10.000 BHD was reported open, but no capture of that payment is known.",
        run_steps(
            create_started_order(
                build_dispute_report("OPEN", id="case 7 of 9", kind="INQUIRY"), currency="BHD"
            ),
            advance_clock(1),
        ),
    )
    yield (
        "Payment A was reported 'it's odd', a status that Paystate does not know.",
        create_started_order(build_payment_report("PENDING", unknown_status="it's odd")),
    )
    yield (
        "Payment was reported pending when it was already partially refunded.",
        create_paid_order(build_refund_report("SUCCEEDED", 1), build_payment_report("PENDING", None)),
    )


def build_conflict_cases():
    def correct_to_failed(scenario):
        scenario.run_command(correct_payment, scenario["A"], PaymentStatus.FAILED, "Reversed.")

    yield (
        "Payment A of 0.00 INR was reported captured, but it has no amount above zero.",
        create_started_order(build_payment_report("CAPTURED", amount=0)),
    )
    yield (
        "Refund r1 of -0.01 INR was reported pending, but no money can move by that amount.",
        create_paid_order(build_refund_report("PENDING", -1)),
    )
    yield (
        "Payment A was reported captured, but an admin has corrected it to failed.",
        run_steps(create_paid_order(), correct_to_failed, receive(CAPTURE)),
    )
    yield (
        "Payment A of 9000 JPY was reported captured, but 100.00 INR is on record as captured.",
        create_paid_order(build_payment_report("CAPTURED", amount=9_000, currency="JPY")),
    )
    yield (
        "Chargeback d1 of 100.00 USD was reported lost, but the payment is in INR.",
        create_paid_order(build_dispute_report("LOST", currency="USD")),
    )
    yield (
        "Refund of 30.00 INR was reported succeeded, but it names no refund that was sent.",
        create_paid_order(build_refund_report("SUCCEEDED", 3_000, None)),
    )
    yield (
        "Refund r1 of 40.00 INR was reported failed, but it is on record as 30.00 INR.",
        create_paid_order(build_refund_report("PENDING", 3_000), build_refund_report("FAILED", 4_000)),
    )
    unconfirmed = create_started_order(build_payment_report("CAPTURED", is_capture_unconfirmed=True))
    unconfirmed.complete_poll(build_payment_report("AUTHORIZED"))
    yield (
        (
            "The payment was reported as a success, but the money is only held, and goes back to the "
            "customer unless it is captured. If this stays open, capture it at the gateway, or void it "
            "there and correct the payment."
        ),
        unconfirmed,
    )


def build_reconciliation_cases():
    refund = build_refund_report("SUCCEEDED", 3_000)
    prefix = "Refund r1 of 30.00 INR was reported succeeded by card, but the record has"
    yield f"{prefix} no capture that it fits.", run_steps(create_started_order(refund), reconcile(refund))
    yield (
        f"{prefix} 20.00 INR as pending.",
        run_steps(create_paid_order(build_refund_report("PENDING", 2_000)), reconcile(CAPTURE, refund)),
    )
    yield (
        "Payment A was reported failed by card, but the record has 100.00 INR as captured.",
        run_steps(create_paid_order(), reconcile(build_payment_report("FAILED"))),
    )
    yield (
        "Payment A was reported captured by card, but the record has it as failed.",
        run_steps(create_started_order(build_payment_report("FAILED")), reconcile(CAPTURE)),
    )
    unlisted = run_steps(create_paid_order(), reconcile())
    yield (
        f"The record has 100.00 INR as captured by {unlisted['A'].id}, a payment that card does not list.",
        unlisted,
    )
    yield (
        f"card lists something about this payment that could not be applied. {REASON}",
        run_steps(create_paid_order(), lambda scenario: scenario.run_command(record_unreadable)),
    )


def build_operation_cases():
    def cancel(scenario):
        scenario.run_command(cancel_order, None)

    authorization, rejection = build_payment_report("AUTHORIZED"), RejectedResponse(REASON)
    yield (
        f"The payment cannot be checked. {REASON}",
        run_steps(create_started_order(), synchronize(rejection)),
    )
    yield (
        f"The capture was not made. {REASON}",
        run_steps(create_started_order(authorization), synchronize([], rejection)),
    )
    yield (
        f"The void was not made. {REASON}",
        run_steps(create_started_order(authorization), cancel, synchronize([], rejection)),
    )
    yield (
        f"The gateway's order could not be closed, and may still be paid. {REASON}",
        run_steps(create_started_order(), cancel, advance_clock(25), synchronize([], rejection)),
    )
    yield (
        f"Money is waiting to be moved, and Paystate keeps trying. {REASON}",
        run_steps(
            create_started_order(authorization), synchronize(IndeterminateResponse(REASON), failure_count=7)
        ),
    )
    replayed_failure = IndeterminateResponse(REASON, final=True)
    yield (
        (
            f"A refund of 30.00 INR may or may not go out. {REASON} Do not refund it by hand. "
            "Once the gateway says that it will not go out, resolve this, and Paystate sends it again."
        ),
        run_steps(create_paid_order(), request_refund, synchronize([], replayed_failure)),
    )


def build_cases():
    """Yield the kind, the text in release 0.1.0, and the message that the domain produces now."""
    builders = (
        build_state_cases,
        build_report_cases,
        build_conflict_cases,
        build_reconciliation_cases,
        build_operation_cases,
    )
    for build in builders:
        for legacy_text, scenario in build():
            anomalies = reversed(scenario.aggregate.anomalies)
            anomaly = next(anomaly for anomaly in anomalies if anomaly.kind != "CHARGEBACK_OPEN")
            yield anomaly.kind, legacy_text, anomaly.get_message()
    summary = summarize_report(build_payment_report("CAPTURED", amount=500), None)
    yield (
        "UNMATCHED_REPORT",
        "Payment A of 500 minor units was reported captured by card, and matches no attempt.",
        Message(MessageCode.REPORT_UNMATCHED, {"report": summary, "gateway": "card"}),
    )
    text = "A webhook from card could not be applied. It will be tried again."
    yield "WEBHOOK_FAILED", text, Message.from_text(text)


@pytest.fixture
async def legacy_connection(empty_database_url):
    load_dump(RELEASE_DUMP, empty_database_url)
    connection = await asyncpg.connect(empty_database_url)
    yield connection
    await connection.close()


async def test_migrated_anomalies_have_the_identity_that_the_domain_derives(legacy_connection):
    cases = list(build_cases())
    await legacy_connection.executemany(
        """insert into anomalies (id, kind, message, open, key, source, created_at)
        values ($1, $2, $3, false, $3, 'test', now())""",
        [(f"ano_{index:032x}", kind, text) for index, (kind, text, _) in enumerate(cases)],
    )
    await migrate(legacy_connection)
    rows = await legacy_connection.fetch("select * from anomalies where source = 'test' order by id")
    for row, (_, text, expected) in zip(rows, cases, strict=True):
        migrated = Message(MessageCode(row["code"]), json.loads(row["parameters"]))
        assert (migrated, hash(migrated), migrated.render()) == (expected, hash(expected), expected.render())
        assert row["key"] == row["message"] == text


async def test_erased_fingerprint_becomes_a_column_that_erases_webhook_bodies(legacy_connection):
    connection = legacy_connection
    erased_id = await connection.fetchval(
        "update orders set fingerprint = 'erased' where reference = 'short' returning id"
    )
    await migrate(connection)
    assert await connection.fetchval(
        "select is_erased and fingerprint = '' from orders where id = $1", erased_id
    )
    other_id = await connection.fetchval("select min(id) from orders where not is_erased")
    await connection.executemany(
        """insert into webhooks (id, gateway, order_id, outcome, received_at, body)
        values ($1, 'test', $2, 'PARKED', now(), 'personal data')""",
        [("whk_1", None), ("whk_2", other_id), ("whk_3", None)],
    )
    await connection.execute("update webhooks set order_id = $1 where id = 'whk_1'", erased_id)
    await connection.execute("update orders set is_erased = true where id = $1", other_id)
    rows = await connection.fetch("select body from webhooks where gateway = 'test' order by id")
    assert [row["body"] for row in rows] == [b"", b"", b"personal data"]
