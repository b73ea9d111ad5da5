"""Every consistent set of up to five reports, in every order, with any report repeated at any point.

A set is consistent if each refund and dispute has one attempt and one amount, and the set contains that
attempt's capture. Sequences that reach the same state are explored once.
"""

from collections import defaultdict
from functools import cache
from itertools import permutations
from random import Random

import pytest

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.origin import Origin
from paystate.domain.orders.commands import cancel_order
from paystate.domain.reports.ingestion import finalize_change, ingest_report
from paystate.domain.reports.models import DisputeReport, PaymentReport, RefundReport
from tests.domain import invariants
from tests.domain.harness import (
    POLICY,
    START,
    build_dispute_report,
    build_payment_report,
    build_refund_report,
    create_started_order,
    new_id,
)

FULL_AMOUNT = 10_000


def build_payment_lifecycle(id, *statuses):
    return [build_payment_report(status, id, at=second) for second, status in enumerate(statuses)]


def build_refund_lifecycle(id, of, amount, statuses=("PENDING", "SUCCEEDED", "FAILED")):
    return [build_refund_report(status, amount, id, of) for status in statuses]


def build_dispute_lifecycle(id, of, amount, *statuses):
    return [
        build_dispute_report(status, amount, id, of, at=second) for second, status in enumerate(statuses, 1)
    ]


REPORTS = [
    *build_payment_lifecycle("A", "PENDING", "AUTHORIZED", "FAILED", "VOIDED", "CAPTURED"),
    *build_payment_lifecycle("B", "FAILED", "AUTHORIZED", "CAPTURED"),
    *build_refund_lifecycle("r1", "A", 6_000),
    *build_refund_lifecycle("r2", "A", 4_000, ("SUCCEEDED", "FAILED")),
    *build_refund_lifecycle("r2", "A", FULL_AMOUNT, ("SUCCEEDED", "FAILED")),
    *build_refund_lifecycle("r2", "B", FULL_AMOUNT),
    *build_dispute_lifecycle("d1", "A", FULL_AMOUNT, "OPEN", "WON", "OPEN", "LOST"),
    build_dispute_report("OPEN", 4_000, "d2", "A", at=0, kind="INQUIRY"),
    *build_dispute_lifecycle("d2", "A", 4_000, "LOST", "WON"),
    *build_dispute_lifecycle("d2", "B", FULL_AMOUNT, "OPEN", "LOST"),
]
CAPTURES = {
    report.gateway_payment_id: index for index, report in enumerate(REPORTS) if report.status == "CAPTURED"
}
REPORT_INDEXES = {report: index for index, report in enumerate(REPORTS)}


def get_subject_id(report):
    if isinstance(report, PaymentReport):
        return report.gateway_payment_id
    return report.gateway_refund_id if isinstance(report, RefundReport) else report.gateway_dispute_id


@cache
def add_required_captures(indexes):
    """Return the set with the captures that it requires, or None if it is inconsistent."""
    facts, required = {}, set()
    for report in (REPORTS[index] for index in indexes):
        fact = report.gateway_payment_id, report.amount
        if facts.setdefault(get_subject_id(report), fact) != fact:
            return None
        if not isinstance(report, PaymentReport):
            required.add(CAPTURES[report.gateway_payment_id])
    return indexes | required


class State:
    def __init__(self, aggregate, balances, times_paid):
        self.aggregate, self.balances, self.times_paid = aggregate, balances, times_paid
        self.next = {}
        order = aggregate.order
        names = {payment.id: payment.gateway_payment_id for payment in aggregate.payments}
        self.primary = names.get(order.paid_by)
        self.attempts = {
            payment.gateway_payment_id: (payment.status, payment.amount_captured, payment.amount_net)
            for payment in aggregate.payments
            if payment.gateway_payment_id
        }
        self.subjects = {refund.gateway_refund_id: refund.status for refund in aggregate.refunds}
        self.subjects |= {dispute.gateway_dispute_id: dispute.status for dispute in aggregate.disputes}
        self.subjects.pop(None, None)
        self.automatic = {
            names[refund.payment_id]: refund.amount
            for refund in aggregate.refunds
            if refund.status == "REQUESTED"
        }
        # The order of parked reports matters only within one refund or dispute. The last test here
        # verifies that for different ones.
        parked = sorted((parked.report for parked in aggregate.parked), key=get_subject_id)
        self.key = (
            (order.status, self.primary, order.was_refunded, times_paid),
            tuple((names[payment.id], payment.status, payment.reported_at) for payment in aggregate.payments),
            frozenset(
                (refund.gateway_refund_id, names[refund.payment_id], refund.status, refund.amount)
                for refund in aggregate.refunds
                if refund.status != "WITHDRAWN"
            ),
            frozenset(
                (
                    dispute.gateway_dispute_id,
                    names[dispute.payment_id],
                    dispute.status,
                    dispute.kind,
                    dispute.reported_at,
                )
                for dispute in aggregate.disputes
            ),
            frozenset(anomaly.message for anomaly in aggregate.anomalies if anomaly.open),
            tuple(REPORT_INDEXES[report] for report in parked),
            frozenset(balances.items()),
        )


class Explorer:
    def __init__(self, scenario):
        self.first = State(scenario.aggregate, {}, 0)
        self.states = {self.first.key: self.first}

    def apply_report(self, state, index):
        if index not in state.next:
            change_set = ChangeSet(state.aggregate.copy(), START, POLICY, new_id, Origin("card"))
            ingest_report(change_set, "card", REPORTS[index])
            finalize_change(change_set)
            change_set.aggregate.anomalies = [
                anomaly for anomaly in change_set.aggregate.anomalies if anomaly.open
            ]
            balances = state.balances
            if change_set.entries:
                invariants.check_postings(change_set.entries)
                balances = invariants.sum_balances(change_set.entries, balances)
            times_paid = state.times_paid + sum(event.type == "order.paid" for event in change_set.events)
            reached = State(change_set.aggregate, balances, times_paid)
            state.next[index] = self.states.setdefault(reached.key, reached)
            if state.next[index] is reached:
                assert times_paid <= 1, "paid more than once"
                invariants.check_state(reached.aggregate, balances)
                invariants.check_recalculation_is_idempotent(
                    ChangeSet(reached.aggregate.copy(), START, POLICY, new_id, Origin("card"))
                )
        return state.next[index]

    def generate_final_states(self, max_report_count):
        """Yield each consistent set of reports, with every final state that it can reach."""
        level = {frozenset(): {self.first}}
        while level:
            next_level = defaultdict(set)
            for received, states in level.items():
                unexplored = list(states)
                for state in unexplored:
                    for repeated in {self.apply_report(state, index) for index in received} - states:
                        states.add(repeated)
                        unexplored.append(repeated)
                if add_required_captures(received) == received:
                    yield [REPORTS[index] for index in sorted(received)], states
                for index in range(len(REPORTS) if len(received) < max_report_count else 0):
                    extended = received | {index}
                    if (
                        extended != received
                        and (consistent_set := add_required_captures(extended))
                        and len(consistent_set) <= max_report_count
                    ):
                        next_level[extended] |= {self.apply_report(state, index) for state in states}
            level = next_level


class ExpectedState:
    """The expected state for a set of reports: the last status of each subject, in any arrival order."""

    def __init__(self, reports):
        final_reports = {get_subject_id(report): report for report in reports}.values()
        self.subjects = {
            get_subject_id(report): report.status
            for report in final_reports
            if not isinstance(report, PaymentReport)
        }
        self.attempts, self.owed = {}, {}
        self.exceeds_capture = False
        for attempt in (report for report in final_reports if isinstance(report, PaymentReport)):
            name = attempt.gateway_payment_id
            sums = defaultdict(int)
            for report in final_reports:
                moves_money = (
                    isinstance(report, RefundReport) or getattr(report, "kind", None) == "CHARGEBACK"
                )
                if moves_money and report.gateway_payment_id == name:
                    sums[report.status] += report.amount
            captured = FULL_AMOUNT if attempt.status == "CAPTURED" else 0
            net = captured - sums["SUCCEEDED"] - sums["OPEN"] - sums["LOST"]
            self.attempts[name] = (self.derive_status(sums) if captured else attempt.status, captured, net)
            self.owed[name] = max(captured - sums["SUCCEEDED"] - sums["PENDING"] - sums["LOST"], 0)
            self.exceeds_capture |= sums["SUCCEEDED"] + sums["PENDING"] > captured
        self.captured = [name for name, (_, captured, _) in self.attempts.items() if captured]
        succeeded = [report for report in reports if report.status == "SUCCEEDED"]
        self.may_have_been_refunded = sum(report.amount for report in succeeded) >= FULL_AMOUNT

    @staticmethod
    def derive_status(sums):
        for status, applies in [
            ("DISPUTED", sums["OPEN"]),
            ("DISPUTE_LOST", sums["LOST"]),
            ("REFUNDED", sums["SUCCEEDED"] == FULL_AMOUNT),
            ("PARTIALLY_REFUNDED", sums["SUCCEEDED"]),
            ("DISPUTE_WON", sums["WON"]),
        ]:
            if applies:
                return status
        return "CAPTURED"

    def get_order_statuses(self, primary):
        if primary is None:
            statuses = {status for status, _, _ in self.attempts.values()}
            if "AUTHORIZED" in statuses:
                return {"AUTHORIZED"}
            if "PENDING" in statuses:
                return {"PAYMENT_PENDING"}
            return {"PAYMENT_FAILED" if statuses else "PENDING_PAYMENT"}
        status = self.attempts[primary][0]
        status = "PAID" if status in ("CAPTURED", "DISPUTE_WON") else status
        stays_refunded = self.may_have_been_refunded and status in ("PAID", "PARTIALLY_REFUNDED")
        return {status, "REFUNDED"} if stays_refunded else {status}


def check_final_states(reports, states, cancelled=False):
    expected = ExpectedState(reports)
    balances_by_primary = {}
    for state in states:
        order = state.aggregate.order
        assert state.times_paid == (bool(expected.captured) and not cancelled), reports
        if expected.exceeds_capture:
            assert "REFUND_EXCEEDS_CAPTURE" in {anomaly.kind for anomaly in state.aggregate.anomalies}, (
                reports
            )
            continue
        assert (state.attempts, state.subjects, state.aggregate.parked) == (
            expected.attempts,
            expected.subjects,
            [],
        )
        assert state.primary in (expected.captured if expected.captured and not cancelled else [None]), (
            reports
        )
        assert order.status in ({"CANCELLED"} if cancelled else expected.get_order_statuses(state.primary)), (
            reports
        )
        owed = {name: amount for name, amount in expected.owed.items() if amount and name != state.primary}
        assert state.automatic == owed, reports
        assert balances_by_primary.setdefault(state.primary, state.balances) == state.balances, reports


def test_open_order_state_is_independent_of_report_order():
    set_count = 0
    for reports, states in Explorer(create_started_order()).generate_final_states(5):
        check_final_states(reports, states)
        set_count += 1
    assert set_count > 5_000


def test_cancelled_order_refunds_are_independent_of_report_order():
    scenario = create_started_order()
    scenario.run_command(cancel_order, None)
    set_count = 0
    for reports, states in Explorer(scenario).generate_final_states(4):
        check_final_states(reports, states, cancelled=True)
        set_count += 1
    assert set_count > 1_000


@pytest.mark.parametrize("seed", range(8))
def test_parked_reports_reach_same_state_in_any_order(seed):
    reversal_indexes = [
        index
        for index, report in enumerate(REPORTS)
        if isinstance(report, RefundReport | DisputeReport) and report.gateway_payment_id == "A"
    ]
    random, indexes = Random(seed), None
    while not indexes:
        indexes = add_required_captures(frozenset(random.sample(reversal_indexes, 4)))
    states = []
    for parked_indexes in permutations(indexes - {CAPTURES["A"]}):
        scenario = create_started_order(*(REPORTS[index] for index in (*parked_indexes, CAPTURES["A"])))
        scenario.aggregate.anomalies = scenario.open_anomalies
        states.append(
            State(
                scenario.aggregate,
                invariants.sum_balances(scenario.entries),
                len(scenario.get_events("order.paid")),
            )
        )
    check_final_states([REPORTS[index] for index in sorted(indexes)], states)
