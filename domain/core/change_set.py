"""The change set: the only way to change a status, and the collector of the resulting history."""

from collections.abc import Callable
from copy import copy
from datetime import datetime
from typing import Any, Self

from msgspec import Struct

from paystate.domain.auth import CHECKOUT_SOURCE
from paystate.domain.core import state_machines
from paystate.domain.core.enums import AnomalyKind, ErrorCode, Outcome, UpperCaseEnum
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.index import AggregateIndex, RecordsById, RefundsByRequest
from paystate.domain.core.models import Anomaly, Dispute, Order, OrderAggregate, ParkedReport, Payment, Refund
from paystate.domain.core.origin import Origin
from paystate.domain.core.policy import Policy
from paystate.domain.core.results import CommandResult, refused
from paystate.domain.core.state_machines import StateMachine, TransitionTrigger
from paystate.domain.events import Event
from paystate.domain.ledger import LedgerEntry, LedgerState, Reversal
from paystate.domain.messages.models import Message

Subject = Order | Payment | Refund | Dispute

_STATE_MACHINES: dict[type, StateMachine] = {
    Order: state_machines.ORDER,
    Payment: state_machines.PAYMENT,
    Refund: state_machines.REFUND,
    Dispute: state_machines.DISPUTE,
}


class IllegalTransitionError(Exception):
    """A bug: a command made a transition that its state machine does not allow."""


class ChangeProgress(Struct, gc=False):
    """Flags that all views of one change set share."""

    are_timeouts_applied: bool = False


class ChangeSet:
    """One change to one order: edits the aggregate in place, and collects its events and ledger entries.

    Views from `with_origin` share these attributes, so mutate them in place and never rebind them.
    """

    def __init__(
        self,
        aggregate: OrderAggregate,
        now: datetime,
        policy: Policy,
        new_id: Callable[[str], str],
        origin: Origin,
    ) -> None:
        self.aggregate = aggregate
        self.order = aggregate.order
        self.payments = RecordsById(aggregate.payments)
        self.gateway_orders = RecordsById(aggregate.gateway_orders)
        self.refunds = RecordsById(aggregate.refunds)
        self.refunds_by_request = RefundsByRequest(aggregate.refunds)
        self.index = AggregateIndex(aggregate)
        self.now = now
        self.policy = policy
        self.new_id = new_id
        self._origin = origin
        self.progress = ChangeProgress()
        self.events: list[Event] = []
        self.entries: list[LedgerEntry] = []
        self.unparked: list[tuple[ParkedReport, Outcome]] = []
        self.reversals: dict[str, list[Reversal]] = {}
        self.posting_counts: dict[tuple[str, int], int] = {}
        self.posted_states: dict[str, LedgerState] = {
            payment.id: LedgerState.from_payment(self.order, payment)
            for payment in aggregate.payments
            if payment.amount_captured
        }

    @property
    def origin(self) -> Origin:
        return self._origin

    def with_origin(self, origin: Origin) -> Self:
        """Return a view of this change set that attributes what it records to `origin`."""
        view = copy(self)
        view._origin = origin
        return view

    def is_fresh_for(self, subject: Payment | Dispute) -> bool:
        """Return whether the current report was polled after `subject` last changed."""
        return self._origin.is_polled_since(subject.version)

    def record_creation(
        self, subject: Subject, trigger: TransitionTrigger, verb: str | None = None, **details: Any
    ) -> None:
        """Record the initial status of `subject`."""
        self._record_transition(subject, None, trigger, verb, details)

    def transition(
        self,
        subject: Subject,
        status: UpperCaseEnum,
        trigger: TransitionTrigger,
        verb: str | None = None,
        **details: Any,
    ) -> None:
        """Set the status of `subject` and emit an event, named after `verb` or else `status`."""
        from_status, subject.status = subject.status, status  # type: ignore[assignment]
        self._record_transition(subject, from_status, trigger, verb, details)

    def emit_event(self, subject: Subject, event_type: str, **details: Any) -> None:
        """Record an event that changes no status."""
        self._append_event(subject, event_type, None, None, details)

    def queue_reversal(self, payment: Payment, reversal: Reversal) -> None:
        """Queue `reversal` for the next recalculation, which posts it to the ledger."""
        self.reversals.setdefault(payment.id, []).append(reversal)

    def add_closed_anomaly(
        self, kind: AnomalyKind, message: Message, payment: Payment | None = None
    ) -> Anomaly:
        """Add an informational anomaly to the timeline. It emits no event, so the version is unchanged."""
        anomaly = Anomaly.from_message(
            message,
            id=self.new_id(IdPrefix.ANOMALY),
            kind=kind,
            open=False,
            order_id=self.order.id,
            payment_id=payment.id if payment else None,
            webhook_id=self._origin.webhook_id,
            source=self._origin.source,
            created_at=self.now,
        )
        self.aggregate.anomalies.append(anomaly)
        return anomaly

    def open_anomaly(self, kind: AnomalyKind, key: str, message: Message, payment: Payment | None) -> Anomaly:
        anomaly = self.add_closed_anomaly(kind, message, payment)
        anomaly.open, anomaly.key = True, key
        self.emit_event(
            payment or self.order, "anomaly.opened", anomalyId=anomaly.id, kind=kind, message=anomaly.message
        )
        return anomaly

    def resolve_anomaly(self, anomaly: Anomaly, resolved_by: str, reason: str) -> None:
        anomaly.open = False
        anomaly.resolved_at, anomaly.resolved_by, anomaly.resolution = self.now, resolved_by, reason
        subject = self.payments.get(anomaly.payment_id) or self.order
        self.emit_event(subject, "anomaly.resolved", anomalyId=anomaly.id, kind=anomaly.kind, reason=reason)

    def refuse_transition(self, subject: Subject, message: Message, field: str) -> CommandResult:
        """Return an ILLEGAL_TRANSITION refusal, and record it as a closed anomaly."""
        payment = subject if isinstance(subject, Payment) else None
        if self._origin.source != CHECKOUT_SOURCE:
            self.add_closed_anomaly(AnomalyKind.ILLEGAL_TRANSITION, message, payment)
        elif not any(
            anomaly.source == CHECKOUT_SOURCE and anomaly.get_message() == message
            for anomaly in self.aggregate.anomalies
        ):
            # Anyone with the checkout link can retry indefinitely, so each message is recorded once.
            # The key makes later changes load the anomaly.
            self.add_closed_anomaly(AnomalyKind.ILLEGAL_TRANSITION, message, payment).key = CHECKOUT_SOURCE
        return refused(ErrorCode.ILLEGAL_TRANSITION, message, field, subject.id)

    def _record_transition(
        self,
        subject: Subject,
        from_status: UpperCaseEnum | None,
        trigger: TransitionTrigger,
        verb: str | None,
        details: dict[str, Any],
    ) -> None:
        machine, to_status = _STATE_MACHINES[type(subject)], subject.status
        if not machine.allows(from_status, to_status, trigger):
            raise IllegalTransitionError(f"{subject.id} from {from_status} to {to_status} by {trigger}")
        event_type = f"{machine.subject}.{verb or to_status}".lower()
        self._append_event(subject, event_type, from_status, to_status, details)

    def _append_event(
        self,
        subject: Subject,
        event_type: str,
        from_status: str | None,
        to_status: str | None,
        details: dict[str, Any],
    ) -> None:
        order = self.order
        subject.version = order.version = order.version + 1
        self.events.append(
            Event(
                order_id=order.id,
                version=order.version,
                owner=order.owner,
                order_reference=order.reference,
                type=event_type,
                subject=_STATE_MACHINES[type(subject)].subject,
                subject_id=subject.id,
                from_status=from_status,
                to_status=to_status,
                source=self._origin.source,
                source_event_id=self._origin.source_event_id,
                details={name: value for name, value in details.items() if value is not None} or None,
                created_at=self.now,
            )
        )
