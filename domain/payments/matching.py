"""Creates attempts, and matches reports to them."""

from collections.abc import Callable
from itertools import islice

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import CAPTURED_PAYMENT, IN_PROGRESS_PAYMENT, OPEN_PAYMENT, PaymentStatus
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import Payment
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.reports.models import PaymentReport, Report


def create_attempt(
    change_set: ChangeSet,
    gateway: str,
    gateway_order_id: str | None = None,
    earlier_attempt: Payment | None = None,
    amount: int = 0,
) -> Payment:
    """Add an attempt to the order. It asks for `amount`, or shares the gateway order of `earlier_attempt`."""
    order = change_set.order
    payment_id = change_set.new_id(IdPrefix.PAYMENT)
    payment = Payment(
        id=payment_id,
        order_id=order.id,
        first_attempt_id=earlier_attempt.first_attempt_id if earlier_attempt else payment_id,
        gateway=gateway,
        gateway_order_id=earlier_attempt.gateway_order_id if earlier_attempt else gateway_order_id,
        amount=earlier_attempt.amount if earlier_attempt else amount,
        is_part=earlier_attempt.is_part if earlier_attempt else amount < order.amount,
        currency=order.currency,
        created_at=change_set.now,
    )
    change_set.aggregate.payments.append(payment)
    change_set.record_creation(
        payment, TransitionTrigger.CREATION, "created", gateway=gateway, amount=payment.amount
    )
    return payment


def match_payment_report(change_set: ChangeSet, gateway: str, report: PaymentReport) -> Payment | None:
    """Return the attempt that `report` is about, or None if its gateway order is unknown.

    The first gateway payment id is bound to the open attempt, and each further id creates an attempt.
    """
    exact_match, attempts = _find_candidates(change_set, gateway, report)
    if exact_match or not attempts:
        return exact_match
    is_capture = report.status is PaymentStatus.CAPTURED
    if report.gateway_payment_id is None:
        payment = _find_first_match(attempts, _is_captured, _is_open, _has_no_gateway_payment_id)
        # A voucher or a bank transfer has no id while it is pending, and may follow a failed attempt.
        is_pending_transfer = (
            report.status is PaymentStatus.PENDING
            and report.is_delayed_method
            and not change_set.origin.is_pushed
        )
        if payment or not (is_capture or is_pending_transfer or report.status is PaymentStatus.AUTHORIZED):
            return payment or attempts[-1]
        return _add_next_attempt(change_set, attempts)
    attempts_without_id = change_set.index.attempts_without_id[attempts[0].first_attempt_id]
    payment = _find_first_match(
        attempts_without_id,
        lambda attempt: attempt.id == report.payment_id,
        lambda attempt: is_capture and _is_captured(attempt),
        _is_open,
        lambda attempt: attempt.status is report.status,
    )
    if (
        payment is None
        and report.status in IN_PROGRESS_PAYMENT
        and (capture_without_id := _find_first_match(attempts_without_id, _is_captured))
    ):
        # Probably an earlier status of that capture. As a separate attempt it would be captured again.
        return capture_without_id
    payment = payment or _add_next_attempt(change_set, attempts)
    attempts_without_id.remove(payment)
    payment.gateway_payment_id = report.gateway_payment_id
    change_set.index.by_gateway_payment_id[gateway, report.gateway_payment_id] = payment
    return payment


def match_refund_or_dispute_report(change_set: ChangeSet, gateway: str, report: Report) -> Payment | None:
    """Return the attempt of a refund or dispute report, or None if it is unknown or ambiguous."""
    exact_match, attempts = _find_candidates(change_set, gateway, report)
    if exact_match or not attempts:
        return exact_match
    candidates = (
        change_set.index.attempts_without_id
        if report.gateway_payment_id
        else change_set.index.captured_attempts
    )
    captured = list(islice(filter(_is_captured, candidates[attempts[0].first_attempt_id]), 2))
    return captured[0] if len(captured) == 1 else None


def get_gateway_order_attempts(change_set: ChangeSet, gateway: str, report: Report) -> list[Payment]:
    """Return the attempts of the gateway order that `report` identifies."""
    payment = _find_referenced_payment(change_set, gateway, report)
    if payment is None and report.gateway_order_id:
        payment = change_set.index.by_gateway_order_id.get((gateway, report.gateway_order_id))
    return change_set.index.attempts[payment.first_attempt_id] if payment else []


def _find_candidates(
    change_set: ChangeSet, gateway: str, report: Report
) -> tuple[Payment | None, list[Payment]]:
    """Return the exact match for `report`, or else the candidates on its gateway order."""
    if report.gateway_payment_id:
        exact_match = change_set.index.by_gateway_payment_id.get((gateway, report.gateway_payment_id))
    else:
        exact_match = _find_referenced_payment(change_set, gateway, report)
    return (
        (exact_match, []) if exact_match else (None, get_gateway_order_attempts(change_set, gateway, report))
    )


def _find_referenced_payment(change_set: ChangeSet, gateway: str, report: Report) -> Payment | None:
    """Return the attempt with id `report.payment_id`, unless it belongs to another gateway."""
    payment = change_set.payments.get(report.payment_id)
    return payment if payment and payment.gateway == gateway else None


def _add_next_attempt(change_set: ChangeSet, attempts: list[Payment]) -> Payment:
    attempts_without_id = change_set.index.attempts_without_id[attempts[0].first_attempt_id]
    payment = create_attempt(change_set, attempts[0].gateway, earlier_attempt=attempts[0])
    attempts.append(payment)
    attempts_without_id.append(payment)
    return payment


def _find_first_match(payments: list[Payment], *predicates: Callable[[Payment], bool]) -> Payment | None:
    """Return the first payment that satisfies the earliest possible predicate."""
    return next((payment for predicate in predicates for payment in payments if predicate(payment)), None)


def _is_captured(payment: Payment) -> bool:
    return payment.status in CAPTURED_PAYMENT


def _is_open(payment: Payment) -> bool:
    return payment.status in OPEN_PAYMENT


def _has_no_gateway_payment_id(payment: Payment) -> bool:
    return payment.gateway_payment_id is None
