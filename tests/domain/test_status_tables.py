"""Every report and command, applied in every status.

A table cell is the resulting status, or an outcome with no transition: `ok`, `=` (duplicate), `stale`, `no`.
"""

import pytest

from paystate.domain.core.enums import DisputeStatus, OrderStatus, PaymentStatus, RefundStatus
from paystate.domain.orders.commands import amend_order, cancel_order, fulfill_order, return_order
from paystate.domain.payments.commands import capture_payment, correct_payment, void_payment
from paystate.domain.payments.creation import start_payment
from paystate.domain.refunds.commands import approve_refund, create_refund, withdraw_refund
from tests.domain.harness import (
    OrderScenario,
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_paid_order,
    create_started_order,
)

OUTCOMES = {"=": "DUPLICATE", "stale": "STALE", "no": "REFUSED", "ok": "APPLIED"}
REVERSAL_REPORTS = {
    "PARTIALLY_REFUNDED": build_refund_report("SUCCEEDED", 3_000),
    "REFUNDED": build_refund_report("SUCCEEDED", 10_000),
    "DISPUTED": build_dispute_report("OPEN", 4_000),
    "DISPUTE_WON": build_dispute_report("WON", 4_000),
    "DISPUTE_LOST": build_dispute_report("LOST", 4_000),
}


def parametrize_table(statuses, table):
    header, *rows = map(str.split, table.strip().splitlines())
    assert {row[0] for row in rows} == set(statuses)
    return pytest.mark.parametrize(
        ("status", "action", "expected"),
        [(name, *cell) for name, *row in rows for cell in zip(header, row, strict=True)],
    )


def parse_cell(status, expected):
    return (OUTCOMES[expected], status) if expected in OUTCOMES else ("APPLIED", expected)


def create_attempt_in_status(status):
    if status in REVERSAL_REPORTS:
        scenario = create_paid_order(REVERSAL_REPORTS[status])
    else:
        scenario = (
            create_started_order()
            if status == "CREATED"
            else create_started_order(build_payment_report(status))
        )
    assert scenario.aggregate.payments[0].status == status
    return scenario, scenario.aggregate.payments[0]


def create_order_in_status(status):
    if status == "PARTIALLY_PAID":
        scenario = OrderScenario()
        scenario.pay_part("A", 5_000)
        return scenario
    attempts = {"PENDING_PAYMENT": "CREATED", "PAYMENT_PENDING": "PENDING", "PAYMENT_FAILED": "FAILED"}
    attempts |= {"FAILED_FINAL": "PENDING", "EXPIRED": "CREATED", "CANCELLED": "CREATED"}
    scenario, _ = create_attempt_in_status(
        attempts.get(status, status if status in PaymentStatus.__members__ else "CAPTURED")
    )
    if status in ("FAILED_FINAL", "EXPIRED"):
        scenario.advance_clock(hours=24)
        scenario.complete_poll()
        scenario.advance_clock()
    if status.startswith("CANCELLED"):
        scenario.run_command(cancel_order, None)
    if status in ("FULFILLED", "RETURNED"):
        scenario.run_command(fulfill_order, None)
    if status == "RETURNED":
        scenario.run_command(return_order, None)
    assert scenario.status == status
    return scenario


@parametrize_table(
    PaymentStatus,
    """
                        PENDING  AUTHORIZED  CAPTURED  FAILED  VOIDED
    CREATED             PENDING  AUTHORIZED  CAPTURED  FAILED  VOIDED
    PENDING             =        AUTHORIZED  CAPTURED  FAILED  VOIDED
    AUTHORIZED          stale    =           CAPTURED  FAILED  VOIDED
    FAILED              stale    AUTHORIZED  CAPTURED  =       VOIDED
    VOIDED              stale    stale       CAPTURED  stale   =
    CAPTURED            stale    stale       =         stale   stale
    PARTIALLY_REFUNDED  stale    stale       =         stale   stale
    REFUNDED            stale    stale       =         stale   stale
    DISPUTED            stale    stale       =         stale   stale
    DISPUTE_WON         stale    stale       =         stale   stale
    DISPUTE_LOST        stale    stale       =         stale   stale
    """,
)
def test_payment_report_outcome(status, action, expected):
    scenario, attempt = create_attempt_in_status(status)
    assert (scenario.receive_reports(build_payment_report(action)), attempt.status) == parse_cell(
        status, expected
    )
    assert scenario.closed_anomaly_kinds == (["STALE_REPORT"] if expected == "stale" else [])


@parametrize_table(
    PaymentStatus,
    """
                        PENDING  AUTHORIZED  CAPTURED  FAILED  VOIDED  CREATED  REFUNDED
    CREATED             PENDING  AUTHORIZED  CAPTURED  FAILED  VOIDED  =        no
    PENDING             =        AUTHORIZED  CAPTURED  FAILED  VOIDED  no       no
    AUTHORIZED          no       =           CAPTURED  FAILED  VOIDED  no       no
    FAILED              no       AUTHORIZED  CAPTURED  =       VOIDED  no       no
    VOIDED              no       no          CAPTURED  no      =       no       no
    CAPTURED            no       no          =         FAILED  no      no       no
    PARTIALLY_REFUNDED  no       no          =         no      no      no       no
    REFUNDED            no       no          =         no      no      no       =
    DISPUTED            no       no          =         no      no      no       no
    DISPUTE_WON         no       no          =         no      no      no       no
    DISPUTE_LOST        no       no          =         no      no      no       no
    """,
)
def test_payment_correction_outcome(status, action, expected):
    scenario, attempt = create_attempt_in_status(status)
    result = scenario.run_command(correct_payment, attempt, PaymentStatus(action), "The bank says so.")
    assert (result.outcome, attempt.status) == parse_cell(status, expected)


@parametrize_table(
    PaymentStatus,
    """
                        capture  void  refund
    CREATED             no       no    no
    PENDING             no       no    no
    AUTHORIZED          ok       ok    no
    FAILED              no       no    no
    VOIDED              no       =     no
    CAPTURED            =        no    ok
    PARTIALLY_REFUNDED  =        no    ok
    REFUNDED            =        no    no
    DISPUTED            =        no    no
    DISPUTE_WON         =        no    ok
    DISPUTE_LOST        =        no    ok
    """,
)
def test_payment_command_outcome(status, action, expected):
    scenario, attempt = create_attempt_in_status(status)
    command = {
        "capture": [capture_payment, None],
        "void": [void_payment, None],
        "refund": [create_refund, 1, None],
    }
    handler, *arguments = command[action]
    assert (scenario.run_command(handler, attempt, *arguments).outcome, attempt.status) == parse_cell(
        status, expected
    )


@parametrize_table(
    OrderStatus,
    """
                             cancel                   fulfill    return    amend  start
    PENDING_PAYMENT          CANCELLED                no         no        ok     ok
    PAYMENT_PENDING          CANCELLED                no         no        no     no
    PAYMENT_FAILED           CANCELLED                no         no        ok     PENDING_PAYMENT
    AUTHORIZED               CANCELLED                no         no        no     no
    PARTIALLY_PAID           CANCELLED                no         no        no     ok
    FAILED_FINAL             CANCELLED                no         no        ok     no
    EXPIRED                  CANCELLED                no         no        ok     no
    CANCELLED                =                        no         no        no     no
    PAID                     CANCELLED_AFTER_PAYMENT  FULFILLED  no        no     no
    PARTIALLY_REFUNDED       CANCELLED_AFTER_PAYMENT  FULFILLED  no        no     no
    REFUNDED                 CANCELLED_AFTER_PAYMENT  no         no        no     no
    DISPUTED                 CANCELLED_AFTER_PAYMENT  no         no        no     no
    DISPUTE_LOST             CANCELLED_AFTER_PAYMENT  FULFILLED  no        no     no
    FULFILLED                no                       no         RETURNED  no     no
    RETURNED                 no                       no         =         no     no
    CANCELLED_AFTER_PAYMENT  =                        no         no        no     no
    """,
)
def test_order_command_outcome(status, action, expected):
    scenario = create_order_in_status(status)
    version = scenario.order.version
    result = {
        "cancel": lambda: scenario.run_command(cancel_order, None),
        "fulfill": lambda: scenario.run_command(fulfill_order, None),
        "return": lambda: scenario.run_command(return_order, None),
        "amend": lambda: scenario.run_command(amend_order, 12_000),
        "start": lambda: scenario.run_command(start_payment, "plain", force=False),
    }[action]()
    assert (result.outcome, scenario.status) == parse_cell(status, expected)
    assert (scenario.order.version > version) == (result.outcome == "APPLIED")
    if result.refusal and result.refusal.code == "ILLEGAL_TRANSITION":
        assert scenario.closed_anomaly_kinds == ["ILLEGAL_TRANSITION"]


@parametrize_table(
    OrderStatus,
    """
                             PENDING          AUTHORIZED  FAILED          CAPTURED
    PENDING_PAYMENT          PAYMENT_PENDING  AUTHORIZED  PAYMENT_FAILED  PAID
    PAYMENT_PENDING          ok               AUTHORIZED  ok              PAID
    PAYMENT_FAILED           PAYMENT_PENDING  AUTHORIZED  ok              PAID
    AUTHORIZED               ok               ok          ok              PAID
    PARTIALLY_PAID           PAYMENT_PENDING  AUTHORIZED  ok              PAID
    FAILED_FINAL             ok               AUTHORIZED  ok              PAID
    EXPIRED                  ok               AUTHORIZED  ok              PAID
    CANCELLED                ok               ok          ok              ok
    PAID                     ok               ok          ok              ok
    PARTIALLY_REFUNDED       ok               ok          ok              ok
    REFUNDED                 ok               ok          ok              ok
    DISPUTED                 ok               ok          ok              ok
    DISPUTE_LOST             ok               ok          ok              ok
    FULFILLED                ok               ok          ok              ok
    RETURNED                 ok               ok          ok              ok
    CANCELLED_AFTER_PAYMENT  ok               ok          ok              ok
    """,
)
def test_new_attempt_determines_order_status(status, action, expected):
    scenario = create_order_in_status(status)
    assert (scenario.receive_reports(build_payment_report(action, "B")), scenario.status) == parse_cell(
        status, expected
    )
    if action == "CAPTURED":
        owed = [
            refund.amount for refund in scenario.aggregate.refunds if refund.payment_id == scenario["B"].id
        ]
        assert owed == ([] if expected == "PAID" else [10_000])


@parametrize_table(
    RefundStatus,
    """
               PENDING  SUCCEEDED  FAILED  withdraw   send
    REQUESTED  PENDING  SUCCEEDED  FAILED  WITHDRAWN  =
    PENDING    =        SUCCEEDED  FAILED  no         =
    SUCCEEDED  stale    =          FAILED  no         =
    FAILED     stale    stale      =       no         no
    WITHDRAWN  ok       ok         ok      =          no
    """,
)
def test_refund_report_and_command_outcome(status, action, expected):
    scenario = create_paid_order()
    requested = scenario.request_refund(3_000)
    if status == "WITHDRAWN":
        scenario.run_command(withdraw_refund, requested, None)
    elif status != "REQUESTED":
        scenario.receive_reports(build_refund_report(status, 3_000, refund_id=requested.id))
    if command := {"withdraw": withdraw_refund, "send": approve_refund}.get(action):
        outcome = scenario.run_command(command, requested, None).outcome
    else:
        outcome = scenario.receive_reports(build_refund_report(action, 3_000, refund_id=requested.id))
    assert (outcome, requested.status) == parse_cell(status, expected)
    # A withdrawn refund that the gateway made anyway is recorded as a separate refund.
    assert scenario.refunds[1:] == ([("GATEWAY", action, 3_000)] if expected == "ok" else [])


@pytest.mark.parametrize("reported", DisputeStatus)
@pytest.mark.parametrize("status", DisputeStatus)
def test_latest_dispute_report_determines_status(status, reported):
    scenario = create_paid_order(build_dispute_report(status, at=2))
    is_duplicate = reported is status
    assert scenario.receive_reports(build_dispute_report(reported, at=1)) == (
        "DUPLICATE" if is_duplicate else "STALE"
    )
    assert scenario.receive_reports(build_dispute_report(reported, at=3)) == (
        "DUPLICATE" if is_duplicate else "APPLIED"
    )
    assert (
        scenario.aggregate.disputes[0].status,
        scenario["A"].status,
        scenario.status,
        scenario.amount_net,
    ) == {
        "OPEN": ("OPEN", "DISPUTED", "DISPUTED", 0),
        "WON": ("WON", "DISPUTE_WON", "PAID", 10_000),
        "LOST": ("LOST", "DISPUTE_LOST", "DISPUTE_LOST", 0),
        "CLOSED": ("CLOSED", "CAPTURED", "PAID", 10_000),
    }[reported]
