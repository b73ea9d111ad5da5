"""The four state machines. Only the transitions listed here, with their triggers, are allowed."""

from collections.abc import Iterable
from enum import StrEnum
from itertools import product

from paystate.domain.core.enums import (
    CAPTURED_PAYMENT,
    FULFILLABLE_ORDER,
    PAID_ORDER,
    TIMED_OUT_ORDER,
    UNPAID_ORDER,
    DisputeStatus,
    EventSubject,
    OrderStatus,
    PaymentStatus,
    RefundStatus,
    UpperCaseEnum,
)


class TransitionTrigger(StrEnum):
    """What causes a transition. The values label the diagrams in docs/concepts.md."""

    CREATION = "creation"
    REPORT = "report"
    ATTEMPTS = "attempts or time"
    CAPTURE = "covering captures"
    REFUND_OR_DISPUTE = "refund or dispute"
    TIMEOUT = "timeout"
    CORRECTION = "paymentCorrect"
    SHORTFALL = "paymentCorrect or revised amount"
    CANCEL = "orderCancel"
    FULFILL = "orderFulfill"
    RETURN = "orderReturn"
    SENDING = "sending"
    INSUFFICIENT_BALANCE = "insufficient balance"
    WITHDRAWAL = "withdrawal"
    DEDUPLICATION = "deduplication"


Rule = tuple[Iterable[UpperCaseEnum | None], Iterable[UpperCaseEnum], TransitionTrigger]
"""Source statuses (None is the initial state), target statuses, and the trigger."""


class StateMachine:
    """The allowed transitions of one type of record."""

    def __init__(self, subject: EventSubject, *rules: Rule) -> None:
        self.subject = subject
        self.rules = rules
        self.transitions: dict[tuple[UpperCaseEnum | None, UpperCaseEnum], set[TransitionTrigger]] = {}
        for sources, targets, trigger in rules:
            for source, target in product(sources, targets):
                if source is not target:
                    self.transitions.setdefault((source, target), set()).add(trigger)

    def allows(self, source: UpperCaseEnum | None, target: UpperCaseEnum, trigger: TransitionTrigger) -> bool:
        return trigger in self.transitions.get((source, target), ())


_P = PaymentStatus
_REPORTED_TRANSITIONS = (
    ([_P.CREATED], [_P.PENDING, _P.AUTHORIZED, _P.CAPTURED, _P.FAILED, _P.VOIDED]),
    ([_P.PENDING], [_P.AUTHORIZED, _P.CAPTURED, _P.FAILED, _P.VOIDED]),
    ([_P.AUTHORIZED], [_P.CAPTURED, _P.FAILED, _P.VOIDED]),
    ([_P.FAILED], [_P.AUTHORIZED, _P.CAPTURED, _P.VOIDED]),  # Banks can confirm after a timeout.
    ([_P.VOIDED], [_P.CAPTURED]),  # The capture won its race with the void.
)
PAYMENT = StateMachine(
    EventSubject.PAYMENT,
    ([None], [_P.CREATED], TransitionTrigger.CREATION),
    *(
        (*transition, trigger)
        for trigger in (TransitionTrigger.REPORT, TransitionTrigger.CORRECTION)
        for transition in _REPORTED_TRANSITIONS
    ),
    ([_P.PENDING], [_P.FAILED], TransitionTrigger.TIMEOUT),
    ([_P.CAPTURED], [_P.FAILED], TransitionTrigger.CORRECTION),
    (CAPTURED_PAYMENT, CAPTURED_PAYMENT, TransitionTrigger.REFUND_OR_DISPUTE),
)

_O = OrderStatus
ORDER = StateMachine(
    EventSubject.ORDER,
    ([None], [_O.PENDING_PAYMENT], TransitionTrigger.CREATION),
    (UNPAID_ORDER - TIMED_OUT_ORDER, UNPAID_ORDER, TransitionTrigger.ATTEMPTS),
    (TIMED_OUT_ORDER, [_O.AUTHORIZED], TransitionTrigger.ATTEMPTS),
    (UNPAID_ORDER, [_O.PAID], TransitionTrigger.CAPTURE),
    (UNPAID_ORDER, [_O.CANCELLED], TransitionTrigger.CANCEL),
    (PAID_ORDER - {_O.REFUNDED}, PAID_ORDER, TransitionTrigger.REFUND_OR_DISPUTE),
    ([_O.REFUNDED], [_O.DISPUTED, _O.DISPUTE_LOST], TransitionTrigger.REFUND_OR_DISPUTE),
    (PAID_ORDER, [_O.CANCELLED_AFTER_PAYMENT], TransitionTrigger.CANCEL),
    (FULFILLABLE_ORDER, [_O.FULFILLED], TransitionTrigger.FULFILL),
    ([_O.FULFILLED], [_O.RETURNED], TransitionTrigger.RETURN),
    (PAID_ORDER - {_O.REFUNDED}, UNPAID_ORDER, TransitionTrigger.SHORTFALL),
)

_R = RefundStatus
REFUND = StateMachine(
    EventSubject.REFUND,
    ([None], [_R.REQUESTED], TransitionTrigger.CREATION),
    ([_R.REQUESTED], [_R.PENDING], TransitionTrigger.SENDING),
    ([None, _R.REQUESTED, _R.PENDING], [_R.PENDING, _R.SUCCEEDED, _R.FAILED], TransitionTrigger.REPORT),
    ([_R.SUCCEEDED], [_R.FAILED], TransitionTrigger.REPORT),  # A bank can return a refund.
    ([_R.REQUESTED], [_R.FAILED], TransitionTrigger.INSUFFICIENT_BALANCE),
    ([_R.REQUESTED], [_R.WITHDRAWN], TransitionTrigger.WITHDRAWAL),
    ([_R.PENDING, _R.SUCCEEDED], [_R.WITHDRAWN], TransitionTrigger.DEDUPLICATION),
)

DISPUTE = StateMachine(
    EventSubject.DISPUTE, ([None, *DisputeStatus], list(DisputeStatus), TransitionTrigger.REPORT)
)

STATE_MACHINES = (ORDER, PAYMENT, REFUND, DISPUTE)
