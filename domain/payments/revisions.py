"""Applies further reports of an attempt's amounts: a discount, a surcharge, or a revised capture."""

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import AnomalyKind
from paystate.domain.core.models import SYSTEM, Payment
from paystate.domain.core.results import CommandResult, applied, duplicate
from paystate.domain.gateway_orders.polling import can_fetch_payment, request_payment_poll
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.reports.conflicts import record_conflict, record_stale_report
from paystate.domain.reports.models import PaymentReport

_AMOUNT_CONFLICTS = (
    MessageCode.CONFLICT_CAPTURE,
    MessageCode.CONFLICT_ADJUSTMENTS,
    MessageCode.CONFLICT_BELOW_REFUNDS,
)


def set_stated_adjustments(payment: Payment, report: PaymentReport) -> None:
    """Store the discount and the surcharge that the capture `report` states."""
    if report.amount_discount is not None:
        payment.amount_discount, payment.is_discount_stated = report.amount_discount, True
    if report.amount_surcharge is not None:
        payment.amount_surcharge, payment.is_surcharge_stated = report.amount_surcharge, True


def clear_adjustments(payment: Payment) -> None:
    payment.amount_discount = payment.amount_surcharge = 0
    payment.is_discount_stated = payment.is_surcharge_stated = False


def supply_authorized_adjustments(payment: Payment, report: PaymentReport) -> bool:
    """Fill in an authorization's discount and surcharge, unless known. Return whether either changed."""
    previous = payment.amount_discount, payment.amount_surcharge
    if not (payment.is_discount_stated or payment.amount_discount):
        payment.amount_discount = report.amount_discount or 0
    if not (payment.is_surcharge_stated or payment.amount_surcharge):
        payment.amount_surcharge = report.amount_surcharge or 0
    return previous != (payment.amount_discount, payment.amount_surcharge)


def emit_revision(change_set: ChangeSet, payment: Payment) -> None:
    change_set.emit_event(
        payment,
        "payment.revised",
        amount=payment.amount_captured or None,
        amountDiscount=payment.amount_discount,
        amountSurcharge=payment.amount_surcharge,
    )


def apply_repeated_capture(
    change_set: ChangeSet, payment: Payment, report: PaymentReport, amount: int
) -> CommandResult:
    """Apply a further capture `report` of `amount`. Only a fresh poll changes a value that was stated."""
    if difference := _find_difference(payment, report, amount):
        if not change_set.is_fresh_for(payment):
            request_payment_poll(change_set, payment)
            if can_fetch_payment(change_set, payment) and not change_set.origin.is_caller:
                return record_stale_report(change_set, payment, report, payment.status, payment.id)
            return record_conflict(change_set, payment, report, difference, "amount", payment.id)
        if amount < (amount_sent := change_set.index.amounts_sent[payment.id]):
            request_payment_poll(change_set, payment)  # This poll may go on to report a failed refund.
            refunded = build_money(amount_sent, payment.currency)
            conflict = Message(MessageCode.CONFLICT_BELOW_REFUNDS, {"refunded": refunded})
            return record_conflict(change_set, payment, report, conflict, "amount", payment.id)
    previous = payment.amount_captured, payment.amount_discount, payment.amount_surcharge
    previous_credit = payment.calculate_credit(payment.amount_captured)
    if amount != payment.amount_captured:
        clear_adjustments(payment)  # They explained the previous amount.
        payment.amount_captured, payment.amount_excluded = amount, min(payment.amount_excluded, amount)
    set_stated_adjustments(payment, report)
    if previous == (amount, payment.amount_discount, payment.amount_surcharge):
        return duplicate(payment.id)
    if payment.calculate_credit(amount) < previous_credit:
        payment.accepted = False
    emit_revision(change_set, payment)
    if difference:
        _resolve_amount_conflicts(change_set, payment)
    return applied(payment.id)


def _find_difference(payment: Payment, report: PaymentReport, amount: int) -> Message | None:
    """Describe the recorded value that `report` contradicts, if any."""
    currency = payment.currency
    if amount != payment.amount_captured:
        return Message(
            MessageCode.CONFLICT_CAPTURE, {"captured": build_money(payment.amount_captured, currency)}
        )
    if (payment.is_discount_stated and report.amount_discount not in (None, payment.amount_discount)) or (
        payment.is_surcharge_stated and report.amount_surcharge not in (None, payment.amount_surcharge)
    ):
        parameters = {
            "discount": build_money(payment.amount_discount, currency),
            "surcharge": build_money(payment.amount_surcharge, currency),
        }
        return Message(MessageCode.CONFLICT_ADJUSTMENTS, parameters)
    return None


def _resolve_amount_conflicts(change_set: ChangeSet, payment: Payment) -> None:
    """Resolve the conflicts of reports whose amount is now the recorded one."""
    captured = build_money(payment.amount_captured, payment.currency)
    for anomaly in change_set.aggregate.anomalies:
        if (
            anomaly.open
            and (anomaly.kind, anomaly.payment_id) == (AnomalyKind.CONFLICTING_REPORT, payment.id)
            and anomaly.code in _AMOUNT_CONFLICTS
            and anomaly.parameters["report"]["money"] == captured
        ):
            change_set.resolve_anomaly(anomaly, SYSTEM, "The gateway has confirmed the reported amount.")
