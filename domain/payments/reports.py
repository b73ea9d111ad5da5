"""Applies payment reports to an attempt."""

from msgspec.structs import replace

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import (
    CAPTURED_PAYMENT,
    IN_PROGRESS_PAYMENT,
    AnomalyKind,
    CaptureMode,
    Outcome,
    PaymentStatus,
)
from paystate.domain.core.models import SYSTEM, Payment
from paystate.domain.core.money import MAX_AMOUNT
from paystate.domain.core.results import CommandResult, applied, duplicate
from paystate.domain.core.state_machines import PAYMENT, TransitionTrigger
from paystate.domain.gateway_orders.polling import can_fetch_payment, request_payment_poll, restart_polling
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.orders.eligibility import is_late
from paystate.domain.payments.revisions import (
    apply_repeated_capture,
    clear_adjustments,
    emit_revision,
    set_stated_adjustments,
    supply_authorized_adjustments,
)
from paystate.domain.payments.unconfirmed_captures import (
    clear_unconfirmed_capture,
    review_unconfirmed_capture,
)
from paystate.domain.reports.conflicts import (
    get_effective_time,
    get_latest,
    occurred_before,
    record_conflict,
    record_stale_report,
)
from paystate.domain.reports.models import PaymentReport

_UNORDERED_STATUSES = {PaymentStatus.AUTHORIZED, PaymentStatus.FAILED}
_FUNDED_STATUSES = (PaymentStatus.AUTHORIZED, PaymentStatus.CAPTURED)
_UNSUCCESSFUL_STATUSES = (PaymentStatus.FAILED, PaymentStatus.VOIDED)


def apply_payment_report(change_set: ChangeSet, payment: Payment, report: PaymentReport) -> CommandResult:
    if conflict := _find_invalid_amount(payment, report):
        return record_conflict(change_set, payment, report, conflict, "amount", payment.id)
    if report.is_capture_unconfirmed and _is_probable_authorization(change_set, payment):
        report = replace(report, status=PaymentStatus.AUTHORIZED)
        request_payment_poll(change_set, payment)
    payment.method = payment.method or report.method
    payment.bank_reference = payment.bank_reference or report.bank_reference
    payment.is_delayed_method |= report.is_delayed_method
    is_adjusted = False
    if report.status is PaymentStatus.AUTHORIZED:
        is_adjusted = supply_authorized_adjustments(payment, report)
        payment.amount_authorized = payment.amount_authorized or _get_authorized_amount(payment, report)
    result = _apply_reported_status(change_set, payment, report)
    if is_adjusted and result.outcome is not Outcome.APPLIED:
        emit_revision(change_set, payment)
        result = applied(payment.id)
    if (
        result.outcome is Outcome.APPLIED
        and not change_set.origin.is_polled
        and _has_unexpected_credit(payment)
    ):
        request_payment_poll(change_set, payment)  # Only the gateway's API may state the discount.
    return result


def _find_invalid_amount(payment: Payment, report: PaymentReport) -> Message | None:
    if has_zero_amount(payment, report):
        return Message(MessageCode.CONFLICT_ZERO_AMOUNT)
    discount, surcharge = report.amount_discount or 0, report.amount_surcharge or 0
    is_valid = 0 <= discount <= MAX_AMOUNT and 0 <= surcharge <= _get_capture_amount(payment, report)
    return (
        None
        if is_valid or report.status not in _FUNDED_STATUSES
        else Message(MessageCode.CONFLICT_INVALID_AMOUNT)
    )


def _has_unexpected_credit(payment: Payment) -> bool:
    if payment.status not in CAPTURED_PAYMENT and payment.status is not PaymentStatus.AUTHORIZED:
        return False
    amount = payment.amount_captured or payment.amount_authorized
    return amount != payment.capture_requested and payment.calculate_credit(amount) != payment.amount


def _apply_reported_status(change_set: ChangeSet, payment: Payment, report: PaymentReport) -> CommandResult:
    is_fresh = change_set.is_fresh_for(payment)
    if payment.status in CAPTURED_PAYMENT:
        result = _apply_report_after_capture(change_set, payment, report)
        if payment.is_capture_unconfirmed:
            review_unconfirmed_capture(change_set, payment, report, is_fresh)
        return result
    if report.status is payment.status:
        payment.reported_at = get_latest(payment.reported_at, report.occurred_at)
        return duplicate(payment.id)
    if payment.corrected and not is_fresh:
        request_payment_poll(change_set, payment)
        if report.status is PaymentStatus.CAPTURED:
            conflict = Message(MessageCode.CONFLICT_CORRECTED, {"status": payment.status})
            return record_conflict(change_set, payment, report, conflict, "status", payment.id)
    elif _should_transition(change_set, payment, report, is_fresh):
        transition_payment(change_set, payment, report, TransitionTrigger.REPORT)
        return applied(payment.id)
    return record_stale_report(change_set, payment, report, payment.status, payment.id)


def has_zero_amount(payment: Payment, report: PaymentReport) -> bool:
    """Return whether `report` authorizes or captures no amount, as the default does on a free order."""
    amount = _get_capture_amount(payment, report) if report.amount is None else report.amount
    return amount < 1 and report.status in _FUNDED_STATUSES


def transition_payment(
    change_set: ChangeSet, payment: Payment, report: PaymentReport, trigger: TransitionTrigger
) -> None:
    """Transition `payment` to `report.status`, and update the fields that depend on it."""
    status, amount = report.status, None
    if status is PaymentStatus.CAPTURED:
        amount = _record_capture(change_set, payment, report)
    elif status is PaymentStatus.AUTHORIZED:
        amount = payment.amount_authorized = _get_authorized_amount(payment, report)
    else:
        if payment.amount_captured:
            clear_adjustments(payment)
        payment.amount_captured = payment.amount_reserved = payment.amount_refunded_reported = 0
        payment.captured_at = payment.capture_requested = None
        if payment.is_capture_unconfirmed:
            clear_unconfirmed_capture(change_set, payment, "The payment's record has changed since.")
    if amount:
        payment.currency = _get_report_currency(change_set, payment, report)
    payment.pending_since = change_set.now if status is PaymentStatus.PENDING else None
    payment.failure_reason = report.reason if status is PaymentStatus.FAILED else None
    payment.reported_at = get_effective_time(change_set, report)
    if payment.corrected or trigger is TransitionTrigger.CORRECTION:
        _resolve_conflicts(change_set, payment)
    payment.corrected = trigger is TransitionTrigger.CORRECTION and status in _UNSUCCESSFUL_STATUSES
    payment.timed_out = trigger is TransitionTrigger.TIMEOUT
    change_set.transition(
        payment,
        status,
        trigger,
        amount=amount,
        currency=payment.currency if amount else None,
        amountDiscount=(amount and payment.amount_discount) or None,
        amountSurcharge=(amount and payment.amount_surcharge) or None,
        late=(status is PaymentStatus.CAPTURED and payment.late) or None,
        corrected=trigger is TransitionTrigger.CORRECTION or None,
        reason=report.reason,
    )
    if status in IN_PROGRESS_PAYMENT or payment.is_capture_unconfirmed:
        restart_polling(change_set, payment)


def _record_capture(change_set: ChangeSet, payment: Payment, report: PaymentReport) -> int:
    """Store the capture that `report` describes, and return its amount."""
    payment.amount_captured = _get_capture_amount(payment, report)
    set_stated_adjustments(payment, report)
    payment.captured_at = report.occurred_at or change_set.now
    payment.is_capture_unconfirmed = report.is_capture_unconfirmed and not change_set.is_fresh_for(payment)
    payment.late = is_late(change_set.order, payment)
    payment.method = report.method or payment.method
    payment.bank_reference = report.bank_reference or payment.bank_reference
    change_set.order.are_parts_summed = True
    return payment.amount_captured


def _is_probable_authorization(change_set: ChangeSet, payment: Payment) -> bool:
    if change_set.order.capture_mode is CaptureMode.MANUAL:
        return True
    was_authorized = payment.status in (PaymentStatus.AUTHORIZED, PaymentStatus.VOIDED)
    return was_authorized and can_fetch_payment(change_set, payment) and not change_set.is_fresh_for(payment)


def _should_transition(
    change_set: ChangeSet, payment: Payment, report: PaymentReport, is_fresh: bool
) -> bool:
    if not PAYMENT.allows(payment.status, report.status, TransitionTrigger.REPORT):
        if payment.status is PaymentStatus.FAILED and change_set.origin.is_pushed:
            request_payment_poll(change_set, payment)  # The customer may be retrying under the same id.
        return False
    if is_fresh or payment.timed_out or {payment.status, report.status} != _UNORDERED_STATUSES:
        return True
    request_payment_poll(change_set, payment)
    return change_set.origin.is_pushed and not occurred_before(report, payment.reported_at)


def _apply_report_after_capture(
    change_set: ChangeSet, payment: Payment, report: PaymentReport
) -> CommandResult:
    if report.status is PaymentStatus.CAPTURED:
        # A poll without an amount does not revise the recorded one.
        is_unstated = report.amount is None and not change_set.origin.is_pushed
        amount = payment.amount_captured if is_unstated else _get_capture_amount(payment, report)
        report = replace(report, amount=amount, currency=_get_report_currency(change_set, payment, report))
        if report.currency == payment.currency:
            return apply_repeated_capture(change_set, payment, report, amount)
        field = "currency"
    elif report.status in _UNSUCCESSFUL_STATUSES and change_set.is_fresh_for(payment):
        field = "status"
    else:
        if report.status in _UNSUCCESSFUL_STATUSES and not occurred_before(report, payment.captured_at):
            request_payment_poll(change_set, payment)  # In rare cases a bank reverses a capture.
        return record_stale_report(change_set, payment, report, payment.status, payment.id)
    captured = build_money(payment.amount_captured, payment.currency)
    conflict = Message(MessageCode.CONFLICT_CAPTURE, {"captured": captured})
    return record_conflict(change_set, payment, report, conflict, field, payment.id)


def _get_capture_amount(payment: Payment, report: PaymentReport) -> int:
    return (
        report.amount
        or payment.capture_requested
        or payment.amount_authorized
        or _get_authorized_amount(payment, report)
    )


def _get_authorized_amount(payment: Payment, report: PaymentReport) -> int:
    """Return the amount of `report`. It defaults to the attempt's, after the discount and the surcharge."""
    discount = payment.amount_discount if report.amount_discount is None else report.amount_discount
    surcharge = payment.amount_surcharge if report.amount_surcharge is None else report.amount_surcharge
    return report.amount or payment.amount - discount + surcharge


def _get_report_currency(change_set: ChangeSet, payment: Payment, report: PaymentReport) -> str:
    """Return the currency of `report`. A capture defaults to the authorization's currency."""
    captures_authorization = report.status is PaymentStatus.CAPTURED and payment.amount_authorized
    return report.currency or (payment.currency if captures_authorization else change_set.order.currency)


def _resolve_conflicts(change_set: ChangeSet, payment: Payment) -> None:
    for anomaly in change_set.aggregate.anomalies:
        if (
            anomaly.open
            and anomaly.kind is AnomalyKind.CONFLICTING_REPORT
            and anomaly.payment_id == payment.id
        ):
            change_set.resolve_anomaly(anomaly, SYSTEM, "The payment's record has changed since.")
