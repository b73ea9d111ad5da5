"""A reference model of an order's amounts, written from the rules in docs/concepts.md.

It shares no code with the domain. Attempts are identified by their names in `cases.py`.
"""

from collections import Counter
from copy import copy
from dataclasses import dataclass, field

from paystate.domain.reports.models import PaymentReport, RefundReport

ORDER_AMOUNT = 10_000
PAYMENT_STATUS_ORDER = ["CREATED", "PENDING", "AUTHORIZED", "VOIDED"]
REFUND_STATUS_ORDER = ["PENDING", "SUCCEEDED", "FAILED"]


@dataclass
class AttemptModel:
    """`refunds` and `chargebacks` map an id to its latest report. Containers are replaced, not mutated."""

    requested_amount: int | None
    uncaptured_status: str = "CREATED"
    captured: int = 0
    discount: int = 0
    surcharge: int = 0
    is_late: bool = False
    refunded_automatically: int = 0
    reversed_before_paid: int = 0
    """`reversed` at the time at which this attempt became a paying one."""
    refunds: dict = field(default_factory=dict)
    chargebacks: dict = field(default_factory=dict)
    parked: tuple = ()

    def sum_refunds(self, *statuses):
        return sum(report.amount for report in self.refunds.values() if report.status in statuses)

    def sum_chargebacks(self, *statuses):
        return sum(report.amount for report in self.chargebacks.values() if report.status in statuses)

    @property
    def credit(self):
        return self.captured + self.discount - self.surcharge

    @property
    def refunded(self):
        return self.sum_refunds("SUCCEEDED") + self.refunded_automatically

    @property
    def reversed(self):
        """The total of the gateway's active refunds, and of open and lost chargebacks."""
        return self.sum_refunds("PENDING", "SUCCEEDED") + self.sum_chargebacks("OPEN", "LOST")

    @property
    def remaining_credit(self):
        if self.is_late or self.reversed + self.refunded_automatically >= self.captured:
            return 0
        return max(self.credit - self.reversed - self.refunded_automatically, 0)

    @property
    def unrefunded(self):
        return max(self.captured - self.refunded - self.sum_refunds("PENDING") - self.lost, 0)

    @property
    def lost(self):
        return self.sum_chargebacks("LOST")

    @property
    def net(self):
        return self.captured - self.refunded - self.sum_chargebacks("OPEN", "LOST")


@dataclass
class OrderModel:
    attempts: dict
    refunds_late_payments: bool = False
    paying: tuple = ()
    """The names of the attempts that pay the order."""
    paid_by: str | None = None
    was_paid: bool = False
    overshoot: int = 0
    is_cancelled: bool = False
    is_hold_released: bool = False
    is_expired: bool = False
    was_expired_without_parts: bool = False
    was_refunded: bool = False
    net_by_date: Counter | None = field(default_factory=Counter)
    """The changes of the net amount, by the time at which they occurred. None if that is unspecified."""

    def copy(self):
        model = copy(self)
        model.attempts = {name: copy(attempt) for name, attempt in self.attempts.items()}
        model.net_by_date = copy(self.net_by_date)
        return model

    def get_key(self):
        attempts = tuple(
            tuple(
                frozenset(value.values()) if isinstance(value, dict) else value for value in vars(a).values()
            )
            for a in self.attempts.values()
        )
        dates = None if self.net_by_date is None else frozenset(self.net_by_date.items())
        return tuple((vars(self) | {"attempts": attempts, "net_by_date": dates}).values())

    @property
    def parts(self):
        """The attempts that count toward an unpaid order, by name."""
        if self.paying or self.is_cancelled:
            return {}
        return {name: attempt for name, attempt in self.attempts.items() if attempt.remaining_credit}

    @property
    def amount_due(self):
        credit = sum(attempt.remaining_credit for attempt in self.parts.values())
        return 0 if self.paying else ORDER_AMOUNT - credit

    @property
    def reversed_before_paid(self):
        return sum(self.attempts[name].reversed_before_paid for name in self.paying)

    def get_owed_amount(self, name):
        """Return the amount of the attempt's unsent automatic refund."""
        attempt = self.attempts[name]
        if self.is_cancelled or attempt.is_late or (self.paying and name not in self.paying):
            return attempt.unrefunded
        if name != self.paid_by:
            return 0
        returned = attempt.refunded_automatically + attempt.reversed - attempt.reversed_before_paid
        return min(max(self.overshoot - returned, 0), attempt.unrefunded)

    def receive_report(self, report, *, is_polled):
        """Apply `report`, and return whether it must request a poll."""
        name = report.gateway_payment_id
        attempt = self.attempts[name]
        if not isinstance(report, PaymentReport):
            if attempt.captured:
                self._apply_reversal(attempt, report, is_polled)
                self._update_payment_state(name)
            elif report not in attempt.parked:
                attempt.parked += (report,)
            return False
        if report.status != "CAPTURED":
            statuses = attempt.uncaptured_status, report.status
            attempt.uncaptured_status = max(statuses, key=PAYMENT_STATUS_ORDER.index)
            return False
        if attempt.captured and not is_polled:
            return report.amount != attempt.captured
        self._apply_capture(attempt, report)
        self._update_payment_state(name)
        parked, attempt.parked = attempt.parked, ()
        if len(parked) > 1:
            self.net_by_date = None
        for parked_report in parked:
            self.receive_report(parked_report, is_polled=False)
        return not is_polled and attempt.credit != (attempt.requested_amount or ORDER_AMOUNT)

    def cancel(self):
        self.is_cancelled = True

    def pass_deadline(self, *, is_expiry):
        if not self.paying and not self.is_cancelled:
            self.is_hold_released = True
            self.is_expired |= is_expiry
            self._update_expiry()

    def settle_automatic_refunds(self):
        for name, amount in {name: self.get_owed_amount(name) for name in self.attempts}.items():
            if amount:
                self.attempts[name].refunded_automatically += amount
                self.net_by_date = None

    def _apply_capture(self, attempt, report):
        amounts = report.amount, report.amount_discount or 0, report.amount_surcharge or 0
        if not attempt.captured:
            attempt.is_late = self.refunds_late_payments and self.is_hold_released
            self._record_movement(report, report.amount)
        elif amounts != (attempt.captured, attempt.discount, attempt.surcharge):
            self.net_by_date = None
        attempt.captured, attempt.discount, attempt.surcharge = amounts
        if report.gateway_payment_id in self.paying and not self.is_cancelled:
            self._apply_revision()

    def _apply_revision(self):
        credit = sum(self.attempts[name].credit for name in self.paying) - self.reversed_before_paid
        self.overshoot = max(credit - ORDER_AMOUNT, 0) if len(self.paying) > 1 else 0
        if credit < ORDER_AMOUNT:
            self.paying, self.paid_by = (), None

    def _apply_reversal(self, attempt, report, is_polled):
        previous_net = attempt.net
        if isinstance(report, RefundReport):
            reports = attempt.refunds.get(report.gateway_refund_id, report), report
            latest = max(reports, key=lambda report: REFUND_STATUS_ORDER.index(report.status))
            attempt.refunds = attempt.refunds | {report.gateway_refund_id: latest}
        else:
            previous = attempt.chargebacks.get(report.gateway_dispute_id, report)
            if is_polled or report.occurred_at >= previous.occurred_at:
                attempt.chargebacks = attempt.chargebacks | {report.gateway_dispute_id: report}
        self._record_movement(report, attempt.net - previous_net)

    def _record_movement(self, report, amount):
        if amount and self.net_by_date is not None:
            self.net_by_date[report.occurred_at] += amount

    def _update_payment_state(self, name):
        """Pay the order if the change to attempt `name` covers it."""
        parts = self.parts
        if name in parts and parts[name].remaining_credit >= ORDER_AMOUNT:
            self.paying, self.paid_by = (name,), name
        elif parts and self.amount_due <= 0:
            self.overshoot = -self.amount_due
            self.paying, self.paid_by = tuple(parts), name
        paying = [self.attempts[name] for name in self.paying]
        if parts and paying:
            self.was_paid = True
            for attempt in paying:
                attempt.reversed_before_paid = attempt.reversed
        self.was_refunded |= bool(paying) and all(attempt.refunded == attempt.captured for attempt in paying)
        self._update_expiry()

    def _update_expiry(self):
        self.was_expired_without_parts |= self.is_expired and not self.paying and not self.parts
