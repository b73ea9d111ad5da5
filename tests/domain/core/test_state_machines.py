"""Compares the state machines with independent tables. A letter is a trigger; a dot is no transition."""

from itertools import product

import pytest

from paystate.domain.core import state_machines
from paystate.domain.core.change_set import IllegalTransitionError
from paystate.domain.core.enums import DisputeStatus, OrderStatus, PaymentStatus, RefundStatus
from paystate.domain.core.state_machines import TransitionTrigger
from tests.domain.harness import create_paid_order

TRIGGERS = {
    "n": TransitionTrigger.CREATION,
    "r": TransitionTrigger.REPORT,
    "a": TransitionTrigger.ATTEMPTS,
    "p": TransitionTrigger.CAPTURE,
    "m": TransitionTrigger.REFUND_OR_DISPUTE,
    "g": TransitionTrigger.TIMEOUT,
    "c": TransitionTrigger.CORRECTION,
    "u": TransitionTrigger.SHORTFALL,
    "x": TransitionTrigger.CANCEL,
    "f": TransitionTrigger.FULFILL,
    "b": TransitionTrigger.RETURN,
    "s": TransitionTrigger.SENDING,
    "o": TransitionTrigger.INSUFFICIENT_BALANCE,
    "w": TransitionTrigger.WITHDRAWAL,
    "j": TransitionTrigger.DEDUPLICATION,
}

# Rows are source statuses. Columns are target statuses, in the order of the named rows.
ORDER = """
-                        n . . . . . .  .  . . . . .  . . .
PENDING_PAYMENT          . a a a a a a  x  p . . . .  . . .
PAYMENT_PENDING          a . a a a a a  x  p . . . .  . . .
PAYMENT_FAILED           a a . a a a a  x  p . . . .  . . .
AUTHORIZED               a a a . a a a  x  p . . . .  . . .
PARTIALLY_PAID           a a a a . a a  x  p . . . .  . . .
FAILED_FINAL             . . . a . . .  x  p . . . .  . . .
EXPIRED                  . . . a . . .  x  p . . . .  . . .
CANCELLED                . . . . . . .  .  . . . . .  . . .
PAID                     u u u u u u u  .  . m m m m  f . x
PARTIALLY_REFUNDED       u u u u u u u  .  m . m m m  f . x
REFUNDED                 . . . . . . .  .  . . . m m  . . x
DISPUTED                 u u u u u u u  .  m m m . m  . . x
DISPUTE_LOST             u u u u u u u  .  m m m m .  f . x
FULFILLED                . . . . . . .  .  . . . . .  . b .
RETURNED                 . . . . . . .  .  . . . . .  . . .
CANCELLED_AFTER_PAYMENT  . . . . . . .  .  . . . . .  . . .
"""
PAYMENT = """
-                   n .  .  .   .   .  . . . . .
CREATED             . rc rc rc  rc  rc . . . . .
PENDING             . .  rc rcg rc  rc . . . . .
AUTHORIZED          . .  .  rc  rc  rc . . . . .
FAILED              . .  rc .   rc  rc . . . . .
VOIDED              . .  .  .   .   rc . . . . .
CAPTURED            . .  .  c   .   .  m m m m m
PARTIALLY_REFUNDED  . .  .  .   .   m  . m m m m
REFUNDED            . .  .  .   .   m  m . m m m
DISPUTED            . .  .  .   .   m  m m . m m
DISPUTE_WON         . .  .  .   .   m  m m m . m
DISPUTE_LOST        . .  .  .   .   m  m m m m .
"""
REFUND = """
-          n r  r r  .
REQUESTED  . rs r ro w
PENDING    . .  r r  j
SUCCEEDED  . .  . r  j
FAILED     . .  . .  .
WITHDRAWN  . .  . .  .
"""
DISPUTE = """
-       r r r r
OPEN    . r r r
WON     r . r r
LOST    r r . r
CLOSED  r r r .
"""


@pytest.mark.parametrize(
    ("machine", "statuses", "table"),
    [
        (state_machines.ORDER, OrderStatus, ORDER),
        (state_machines.PAYMENT, PaymentStatus, PAYMENT),
        (state_machines.REFUND, RefundStatus, REFUND),
        (state_machines.DISPUTE, DisputeStatus, DISPUTE),
    ],
    ids=["order", "payment", "refund", "dispute"],
)
def test_state_machine_allows_exactly_the_expected_transitions(machine, statuses, table):
    rows = {name: cells for name, *cells in map(str.split, table.strip().splitlines())}
    names = list(rows)[1:]
    assert set(names) == set(statuses)
    for source, (column, target) in product(rows, enumerate(names)):
        start = None if source == "-" else statuses(source)
        allowed = {
            trigger for trigger in TransitionTrigger if machine.allows(start, statuses(target), trigger)
        }
        assert allowed == {TRIGGERS[letter] for letter in rows[source][column].strip(".")}, (source, target)


def test_illegal_transition_raises_and_emits_no_event():
    scenario = create_paid_order()
    change_set = scenario.create_change_set()
    with pytest.raises(IllegalTransitionError, match="from CAPTURED to FAILED by report"):
        change_set.transition(scenario["A"], PaymentStatus.FAILED, TransitionTrigger.REPORT)
    assert change_set.events == []
