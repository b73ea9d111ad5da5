"""Model-based test: compares the job runner on PostgreSQL with a model that tracks only amounts."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from paystate.domain.core.enums import DisputeKind, DisputeStatus, PaymentStatus, RefundStatus
from paystate.domain.orders.commands import cancel_order
from paystate.domain.reports.models import DisputeReport, PaymentReport, RefundReport
from tests.support.engine_driver import audit_database, open_engine_driver

PRICE = 10_000
# The two refunds sum to one capture, so every arrival order is valid.
GATEWAY_REFUNDS = {"small": 3_000, "large": 7_000}
CHARGEBACKS = {"part": 4_000, "whole": PRICE}
REFUND_STATUS_ORDER = [RefundStatus.PENDING, RefundStatus.SUCCEEDED, RefundStatus.FAILED]
PAYMENT_INDEXES = st.sampled_from([0, 0, 1])
COPIES = st.integers(1, 3)


@dataclass
class PaymentModel:
    """The reports received for one payment. They affect balances only once it is captured."""

    captured: bool = False
    refunds: dict = field(default_factory=dict)
    chargebacks: dict = field(default_factory=dict)

    def sum_refunds(self, *statuses):
        return sum(GATEWAY_REFUNDS[name] for name, status in self.refunds.items() if status in statuses)

    def sum_chargebacks(self, *statuses):
        return sum(CHARGEBACKS[name] for name, status in self.chargebacks.items() if status in statuses)

    @property
    def net(self):
        return self.captured * (PRICE - self.sum_refunds("SUCCEEDED") - self.sum_chargebacks("OPEN", "LOST"))

    @property
    def status(self):
        for status, applies in (
            ("DISPUTED", self.sum_chargebacks("OPEN")),
            ("DISPUTE_LOST", self.sum_chargebacks("LOST")),
            ("REFUNDED", self.sum_refunds("SUCCEEDED") == PRICE),
            ("PARTIALLY_REFUNDED", self.sum_refunds("SUCCEEDED")),
            ("DISPUTE_WON", self.sum_chargebacks("WON")),
        ):
            if applies:
                return status
        return "CAPTURED"


class OrderStateMachine(RuleBasedStateMachine):
    def __init__(self, run, engine_driver):
        super().__init__()
        self.run, self.engine_driver = run, engine_driver
        self.model = [PaymentModel(), PaymentModel()]
        self.is_canceled = False

    def run_concurrently(self, copies, job):
        async def gather_jobs():
            return await asyncio.gather(*[job() for _ in range(copies)])

        return self.run(gather_jobs())

    def send_report(self, index, copies, kind, **fields):
        payment = self.payments[index]
        self.run_concurrently(
            copies, lambda: self.engine_driver.submit_report(payment, kind(payment_id=payment.id, **fields))
        )

    def fetch_rows(self, sql):
        return self.run(self.engine_driver.database.fetch(sql, self.payments[0].order_id))

    @initialize(is_paid=st.booleans())
    def create_two_attempts(self, is_paid):
        first = self.run(self.engine_driver.create_attempt())
        self.payments = [first, self.run(self.engine_driver.create_attempt(first.order_id))]
        if is_paid:
            self.capture_payment(0, 1)

    @rule(index=st.sampled_from([0, 1]), copies=COPIES)
    def capture_payment(self, index, copies):
        self.send_report(index, copies, PaymentReport, status=PaymentStatus.CAPTURED)
        self.model[index].captured = True

    @rule(index=PAYMENT_INDEXES, status=st.sampled_from(["PENDING", "AUTHORIZED", "FAILED", "VOIDED"]))
    def report_uncaptured_status(self, index, status):
        self.send_report(index, 1, PaymentReport, status=PaymentStatus(status))

    @rule(
        index=PAYMENT_INDEXES,
        name=st.sampled_from(list(GATEWAY_REFUNDS)),
        status=st.sampled_from(REFUND_STATUS_ORDER),
        copies=COPIES,
    )
    def report_gateway_refund(self, index, name, status, copies):
        self.send_report(
            index, copies, RefundReport, gateway_refund_id=name, status=status, amount=GATEWAY_REFUNDS[name]
        )
        refunds = self.model[index].refunds
        refunds[name] = max(status, refunds.get(name, status), key=REFUND_STATUS_ORDER.index)

    @rule(
        index=PAYMENT_INDEXES,
        name=st.sampled_from(list(CHARGEBACKS)),
        status=st.sampled_from(list(DisputeStatus)),
    )
    def report_chargeback(self, index, name, status):
        fields = {
            "kind": DisputeKind.CHARGEBACK,
            "amount": CHARGEBACKS[name],
            "occurred_at": self.engine_driver.clock.now(),
        }
        payment = self.payments[index]
        report = DisputeReport(payment_id=payment.id, gateway_dispute_id=name, status=status, **fields)
        self.run_concurrently(2, lambda: self.engine_driver.submit_report(payment, report))
        self.model[index].chargebacks[name] = status

    @rule(index=PAYMENT_INDEXES, amount=st.sampled_from([2_500, 6_000, PRICE]), copies=COPIES)
    def request_refunds(self, index, amount, copies):
        payment_model = self.model[index]
        reserved = self.fetch_rows("select amount_reserved from payments where order_id = $1 order by id")[
            index
        ][0]
        refundable = (
            payment_model.captured
            * (not payment_model.sum_chargebacks("OPEN"))
            * (PRICE - reserved - payment_model.sum_chargebacks("LOST"))
        )

        results = self.run_concurrently(
            copies, lambda: self.engine_driver.create_refund(self.payments[index], amount)
        )

        applied_count = sum(result.outcome == "APPLIED" for result in results)
        assert applied_count == min(copies, max(refundable, 0) // amount)

    @rule()
    def cancel_order(self):
        order_id = self.payments[0].order_id
        self.run_concurrently(
            1,
            lambda: self.engine_driver.run_command(
                order_id, lambda change_set: cancel_order(change_set, None)
            ),
        )
        self.is_canceled = True

    @invariant()
    def check_payments_match_model(self):
        rows = self.fetch_rows("select * from payments where order_id = $1 order by id")
        for row, payment_model in zip(rows, self.model, strict=True):
            assert row["amount_captured"] == PRICE * payment_model.captured
            if payment_model.captured:
                assert (row["status"], row["amount_refunded"]) == (
                    payment_model.status,
                    payment_model.sum_refunds("SUCCEEDED"),
                )
                assert payment_model.sum_refunds("PENDING", "SUCCEEDED") <= row["amount_reserved"] <= PRICE

    @invariant()
    def check_ledger_matches_model(self):
        balances = Counter()
        for account, amount in self.fetch_rows(
            "select account, amount from ledger_entries where order_id = $1"
        ):
            balances[account] += amount
        assert balances["gateway:external"] == sum(payment_model.net for payment_model in self.model)
        assert balances["sales"] in (0, -PRICE)
        assert balances.total() == 0

    @invariant()
    def check_order_is_paid_once_and_excess_funds_are_tracked(self):
        [(status, paid_by)] = self.fetch_rows("select status, paid_by from orders where id = $1")
        paid_events = self.fetch_rows("select from events where order_id = $1 and type = 'order.paid'")
        assert status.startswith("CANCELLED") == self.is_canceled
        assert len(paid_events) == bool(paid_by)
        if not self.is_canceled:
            assert bool(paid_by) == any(payment_model.captured for payment_model in self.model)
        ids_with_anomaly = {
            row[0] for row in self.fetch_rows("select payment_id from anomalies where order_id = $1 and open")
        }
        rows = self.fetch_rows("select id, amount_reserved from payments where order_id = $1 order by id")
        for (payment_id, reserved), payment_model in zip(rows, self.model, strict=True):
            if payment_model.captured and (self.is_canceled or payment_id != paid_by):
                assert (
                    reserved + payment_model.sum_chargebacks("LOST") >= PRICE
                    or payment_id in ids_with_anomaly
                )


def test_job_runner_matches_model(database_url):
    options = settings(
        max_examples=60,
        stateful_step_count=15,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        engine_driver = runner.run(stack.enter_async_context(open_engine_driver(database_url)))
        try:
            run_state_machine_as_test(lambda: OrderStateMachine(runner.run, engine_driver), settings=options)
        finally:
            runner.run(stack.aclose())
        assert runner.run(audit_database(database_url)) == []
