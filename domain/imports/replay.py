"""Replays the history of a legacy order through the rules of live traffic, each step at its own time."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from operator import itemgetter

from msgspec import Struct
from msgspec.structs import replace

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import (
    OPEN_PAYMENT,
    TIMED_OUT_ORDER,
    UNPAID_ORDER,
    CaptureMode,
    ImportRestriction,
    OrderStatus,
    PaymentStatus,
    RefundStatus,
)
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import EXTERNAL, GatewayOrder, Order, OrderAggregate, Payment
from paystate.domain.core.origin import Origin
from paystate.domain.core.policy import Policy
from paystate.domain.core.results import CommandResult
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.imports.models import LegacyAttempt, LegacyOrder
from paystate.domain.orders.commands import cancel_order, fulfill_order, return_order
from paystate.domain.orders.creation import record_order_creation
from paystate.domain.orders.recalculation import recalculate_order
from paystate.domain.orders.timeouts import release_hold
from paystate.domain.payments.matching import create_attempt
from paystate.domain.payments.reports import apply_payment_report, transition_payment
from paystate.domain.refunds.reports import apply_refund_report
from paystate.domain.reports.models import PaymentReport, RefundReport

IMPORT_ORIGIN = Origin("import")
_START, _DEADLINE, _CAPTURE, _FULFILLMENT, _REFUND, _END = range(6)
"""The order of the steps that have the same time."""
_FAILURE = PaymentReport(status=PaymentStatus.FAILED)
_REPORTED_STATUSES = {
    OrderStatus.PAYMENT_PENDING: PaymentStatus.PENDING,
    OrderStatus.FAILED_FINAL: PaymentStatus.PENDING,
    OrderStatus.AUTHORIZED: PaymentStatus.AUTHORIZED,
    OrderStatus.PAYMENT_FAILED: PaymentStatus.FAILED,
    OrderStatus.CANCELLED: PaymentStatus.FAILED,
}


class ReplayError(Exception):
    """A rule refused a step of the history. The message is the reason."""


class ReplayContext(Struct, frozen=True, kw_only=True):
    """What the replays of one import share."""

    owner: str
    now: datetime
    unfulfilled_since: datetime | None
    policy: Policy
    offline_policy: Policy
    """`policy` after `disable_gateway_calls`."""
    generate_id: Callable[[str, datetime], str]
    """Returns an id with the given prefix and creation time."""


def disable_gateway_calls(policy: Policy) -> Policy:
    """Return `policy` with accounts that are never polled or closed."""
    gateways = {
        name: replace(capabilities, can_fetch=False, can_close=False)
        for name, capabilities in policy.gateways.items()
    }
    return replace(policy, gateways=gateways)


def replay_order(legacy: LegacyOrder, context: ReplayContext) -> ChangeSet:
    """Return the whole history of `legacy`, which must have no contradiction. Raises ReplayError."""
    replay = _Replay(legacy, context)
    try:
        history = replay.run()
    finally:
        # Its steps and its change set refer back to it, and such cycles would pile up over a million orders.
        vars(replay).clear()
    history.new_id = lambda prefix: context.generate_id(prefix, context.now)
    return history


class _Replay:
    def __init__(self, legacy: LegacyOrder, context: ReplayContext) -> None:
        self._legacy, self._context = legacy, context
        self._attempts = legacy.get_sorted_attempts()
        self._paid_attempts = [attempt for attempt in self._attempts if attempt.is_paid]
        self._id_count = 0
        self._payments: dict[int, Payment] = {}
        self._steps: list[tuple[datetime, int, Callable[[], None]]] = []
        order = self._order = self._build_order()
        self._change_set = ChangeSet(
            OrderAggregate(order), order.created_at, context.offline_policy, self._generate_id, IMPORT_ORIGIN
        )

    def run(self) -> ChangeSet:
        change_set = self._change_set
        record_order_creation(change_set)
        for index, attempt in enumerate(self._attempts):
            self._plan_attempt(index, attempt)
        if self._paid_attempts:
            self._plan_paid_order()
        else:
            self._plan_unpaid_order()
        for change_set.now, _, step in sorted(self._steps, key=itemgetter(0, 1)):
            step()
        self._finish()
        return change_set

    def _build_order(self) -> Order:
        legacy, context = self._legacy, self._context
        created_at, last = self._attempts[0].created_at, self._attempts[-1]
        expires_at = max(created_at + context.policy.expiry, last.created_at)
        if last.status in TIMED_OUT_ORDER:
            expires_at = min(expires_at, last.paid_at or last.refunded_at or context.now)
        # The legacy system may still capture its own authorization.
        is_manual = last.status is OrderStatus.AUTHORIZED
        return Order(
            id=context.generate_id(IdPrefix.ORDER, created_at),
            owner=context.owner,
            reference=legacy.reference,
            fingerprint=legacy.fingerprint,
            amount=legacy.amount,
            currency=legacy.currency,
            capture_mode=CaptureMode.MANUAL if is_manual else CaptureMode.AUTOMATIC,
            description=legacy.description,
            customer_id=legacy.customer_id,
            customer_name=legacy.customer_name,
            customer_email=legacy.customer_email,
            customer_phone=legacy.customer_phone,
            created_at=created_at,
            hold_until=min(created_at + context.policy.stock_reservation, expires_at),
            expires_at=expires_at,
            imported_at=context.now,
        )

    def _generate_id(self, prefix: str) -> str:
        self._id_count += 1  # Records are sorted by id, so those of one instant get distinct times.
        return self._context.generate_id(prefix, self._change_set.now + timedelta(0, 0, self._id_count))

    def _plan_attempt(self, index: int, attempt: LegacyAttempt) -> None:
        legacy, steps = self._legacy, self._steps
        captured, refunded = legacy.get_captured_amount(attempt), legacy.get_refunded_amount(attempt)
        is_implied = attempt.status in _REPORTED_STATUSES and attempt.status is not OrderStatus.CANCELLED
        if captured or is_implied or attempt.has_ids:
            steps.append((attempt.created_at, _START, partial(self._start_attempt, index, attempt)))
        if not captured:
            return
        paid_at = attempt.paid_at or attempt.created_at
        if attempt.status in TIMED_OUT_ORDER and attempt is self._attempts[-1]:
            paid_at = max(paid_at, self._order.expires_at)
        if not attempt.is_paid and refunded == captured:
            # One step, so that the capture never pays the order.
            step = partial(self._capture_and_refund, index, attempt, paid_at)
            steps.append((attempt.refunded_at or paid_at, _CAPTURE, step))
            return
        steps.append((paid_at, _CAPTURE, partial(self._pay, index, attempt)))
        if refunded:
            refunded_at = attempt.refunded_at or paid_at
            # A fully refunded order cannot be fulfilled, so such a refund is recorded after the fulfillment.
            fulfilled_at = attempt.fulfilled_at if refunded == captured else None
            at = max(refunded_at, fulfilled_at or refunded_at)
            steps.append((at, _REFUND, partial(self._refund, index, refunded, refunded_at)))

    def _plan_paid_order(self) -> None:
        steps, attempts = self._steps, self._paid_attempts
        statuses = {attempt.status for attempt in attempts}
        paid_at = max(attempt.paid_at or attempt.created_at for attempt in attempts)
        if not self._order.amount:
            steps.append((paid_at, _CAPTURE, partial(recalculate_order, self._change_set)))
        fulfilled_at = min(filter(None, (attempt.fulfilled_at for attempt in attempts)), default=None)
        if fulfilled_at or statuses & {OrderStatus.FULFILLED, OrderStatus.RETURNED}:
            steps.append((fulfilled_at or paid_at, _FULFILLMENT, partial(self._run_command, fulfill_order)))
        end = max(step[0] for step in steps)
        if OrderStatus.RETURNED in statuses:
            steps.append((end, _END, partial(self._run_command, return_order)))
        if OrderStatus.CANCELLED_AFTER_PAYMENT in statuses:
            steps.append((end, _END, partial(self._run_command, cancel_order)))
        if len(self._attempts) > len(attempts) or not self._order.amount:
            steps.append((end, _END, self._fail_open_attempts))

    def _plan_unpaid_order(self) -> None:
        order, steps, last = self._order, self._steps, self._attempts[-1]
        if last.status is OrderStatus.CANCELLED:
            steps.append((last.created_at, _DEADLINE, partial(self._run_command, cancel_order)))
            steps.append((last.created_at, _DEADLINE, self._fail_open_attempts))
            return
        if order.hold_until <= self._context.now:
            steps.append((order.hold_until, _DEADLINE, partial(release_hold, self._change_set)))
        if order.expires_at <= self._context.now:
            steps.append((order.expires_at, _DEADLINE, self._expire))

    def _start_attempt(self, index: int, attempt: LegacyAttempt) -> None:
        change_set, order, gateway = self._change_set, self._order, attempt.gateway
        first_attempt = None
        if attempt.gateway_order_id and self._payments:
            change_set.index.clear()
            first_attempt = change_set.index.by_gateway_order_id.get((gateway, attempt.gateway_order_id))
        captured = self._legacy.get_captured_amount(attempt)
        is_part = attempt.status is OrderStatus.PARTIALLY_PAID or len(self._paid_attempts) > 1
        credit = captured + attempt.discount_amount - attempt.surcharge_amount
        amount = min(credit, order.amount) if is_part and credit > 0 else order.amount
        payment = create_attempt(change_set, gateway, attempt.gateway_order_id, first_attempt, amount)
        payment.gateway_payment_id = attempt.gateway_payment_id
        payment.method, payment.bank_reference = attempt.method, attempt.bank_reference
        self._payments[index] = payment
        if first_attempt is None and gateway != EXTERNAL:
            change_set.aggregate.gateway_orders.append(
                GatewayOrder(
                    id=payment.id,
                    order_id=order.id,
                    gateway=gateway,
                    gateway_order_id=attempt.gateway_order_id,
                )
            )
        if not captured and (status := _REPORTED_STATUSES.get(attempt.status)):
            self._report(payment, PaymentReport(status=status, occurred_at=change_set.now))
            if order.amount and attempt.status is not OrderStatus.CANCELLED and not order.paid_by:
                recalculate_order(change_set)

    def _pay(self, index: int, attempt: LegacyAttempt) -> None:
        payment = self._capture(index, attempt, self._change_set.now)
        is_exact = payment.calculate_credit(payment.amount_captured) == self._order.amount
        if attempt.is_paid and not is_exact and len(self._paid_attempts) == 1:
            payment.accepted = True
            self._change_set.emit_event(payment, "payment.accepted", amount=payment.amount_captured)
        recalculate_order(self._change_set)

    def _capture_and_refund(self, index: int, attempt: LegacyAttempt, captured_at: datetime) -> None:
        payment = self._capture(index, attempt, captured_at)
        self._refund(index, payment.amount_captured, self._change_set.now)

    def _capture(self, index: int, attempt: LegacyAttempt, captured_at: datetime) -> Payment:
        report = PaymentReport(
            status=PaymentStatus.CAPTURED,
            amount=self._legacy.get_captured_amount(attempt),
            amount_discount=attempt.discount_amount or None,
            amount_surcharge=attempt.surcharge_amount or None,
            occurred_at=captured_at,
        )
        self._report(self._payments[index], report)
        return self._payments[index]

    def _report(self, payment: Payment, report: PaymentReport) -> None:
        _require_success(apply_payment_report(self._change_set, payment, report))

    def _refund(self, index: int, amount: int, refunded_at: datetime) -> None:
        change_set = self._change_set
        change_set.index.clear()
        # A report must have a refund id. The row has none, so it is cleared until the gateway reports one.
        report = RefundReport(
            status=RefundStatus.SUCCEEDED, amount=amount, gateway_refund_id="unknown", occurred_at=refunded_at
        )
        result = apply_refund_report(change_set, self._payments[index], report)
        _require_success(result)
        change_set.aggregate.get_refund(result.subject_id).gateway_refund_id = None
        recalculate_order(change_set)

    def _run_command(self, command: Callable[[ChangeSet, str | None], CommandResult]) -> None:
        _require_success(command(self._change_set, None))
        recalculate_order(self._change_set)

    def _expire(self) -> None:
        self._order.is_expired = True
        self._fail_open_attempts()
        if self._order.status in TIMED_OUT_ORDER:
            self._order.import_restriction = ImportRestriction.CAPTURE

    def _fail_open_attempts(self) -> None:
        for index, payment in self._payments.items():
            attempt = self._attempts[index]
            if payment.status in OPEN_PAYMENT and not attempt.captured_amount:
                is_timeout = attempt.status is OrderStatus.FAILED_FINAL
                trigger = TransitionTrigger.TIMEOUT if is_timeout else TransitionTrigger.REPORT
                transition_payment(self._change_set, payment, _FAILURE, trigger)
        recalculate_order(self._change_set)

    def _finish(self) -> None:
        """Schedule an open order like a live one, and leave no gateway call due for any other."""
        change_set, order, context = self._change_set, self._order, self._context
        if self._paid_attempts and not order.was_paid:
            raise ReplayError("The rows say that the order is paid, but their captures do not cover amount.")
        if order.was_paid and not self._paid_attempts:
            raise ReplayError("The rows say that the order is unpaid, but their captures cover amount.")
        if order.status in UNPAID_ORDER and not order.is_expired:
            change_set.now, change_set.policy = context.now, context.policy
            recalculate_order(change_set)
            return
        for gateway_order in change_set.aggregate.gateway_orders:
            gateway_order.closed = True
        is_unfulfilled = context.unfulfilled_since and order.created_at >= context.unfulfilled_since
        if order.was_paid and not is_unfulfilled:
            order.import_restriction, order.is_fulfillable = ImportRestriction.FULFILLMENT, False


def _require_success(result: CommandResult) -> None:
    if result.refusal:
        raise ReplayError(result.refusal.message.render())
