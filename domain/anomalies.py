"""Anomalies that are derived from an order's state, and open and resolve automatically."""

from collections.abc import Iterator

from msgspec import Struct

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import UNPAID_ORDER, AnomalyKind, OrderStatus, PaymentStatus, RefundStatus
from paystate.domain.core.models import SYSTEM, GatewayOrder, Order, Payment
from paystate.domain.gateway_orders.polling import has_pending_poll, is_awaiting_poll
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.orders.eligibility import capture_would_pay
from paystate.domain.payments.captures import Capture, Captures, is_unsent_automatic_refund
from paystate.domain.refunds.reservations import get_send_blocker
from paystate.domain.reports.models import RefundReport, Report, summarize_report

_DERIVED_KINDS = frozenset(
    {
        AnomalyKind.AMOUNT_MISMATCH,
        AnomalyKind.NEGATIVE_NET,
        AnomalyKind.REFUND_EXCEEDS_CAPTURE,
        AnomalyKind.REFUND_FAILED,
        AnomalyKind.REFUND_OWED,
        AnomalyKind.UNMATCHED_REPORT,
    }
)


CAUSE_RESOLVED = "Its cause no longer applies."


class DerivedAnomaly(Struct, gc=False):
    """An anomaly that the current state of an order implies."""

    kind: AnomalyKind
    key: str
    message: Message
    payment: Payment | None
    has_unallocated_funds: bool = False
    """The funds neither pay an order nor are being refunded, so the anomaly cannot be dismissed."""


def recalculate_anomalies(change_set: ChangeSet, captures: Captures) -> None:
    """Open, update and resolve derived anomalies to match the state of the order."""
    expected = {(derived.kind, derived.key): derived for derived in derive_anomalies(change_set, captures)}
    dismissed = set()
    for anomaly in change_set.aggregate.anomalies:
        if anomaly.open and anomaly.kind in _DERIVED_KINDS:
            if derived := expected.pop((anomaly.kind, anomaly.key or ""), None):
                anomaly.set_message(derived.message)
            else:
                change_set.resolve_anomaly(anomaly, SYSTEM, CAUSE_RESOLVED)
        elif anomaly.resolved_by not in (None, SYSTEM):
            dismissed.add((anomaly.kind, anomaly.key, anomaly.get_message()))
    for derived in expected.values():
        if _may_be_explained_by_poll(change_set, derived):
            continue
        # The parameters include the amounts, so a dismissed anomaly reopens if an amount changes.
        if derived.has_unallocated_funds or (derived.kind, derived.key, derived.message) not in dismissed:
            change_set.open_anomaly(derived.kind, derived.key, derived.message, derived.payment)


def _may_be_explained_by_poll(change_set: ChangeSet, derived: DerivedAnomaly) -> bool:
    payment = derived.payment
    return (
        payment is not None
        and derived.message.code in (MessageCode.CAPTURE_AMOUNT_MISMATCH, MessageCode.CAPTURE_EXCEEDS_ORDER)
        and change_set.policy.get_capabilities(payment.gateway).pushes_omit_adjustments
        and is_awaiting_adjustments(payment, change_set.gateway_orders.get(payment.first_attempt_id))
    )


def is_awaiting_adjustments(payment: Payment, gateway_order: GatewayOrder | None) -> bool:
    """Return whether a pending poll, which has not failed yet, may state a discount or a surcharge."""
    return (
        gateway_order is not None
        and has_pending_poll(gateway_order)
        and not gateway_order.failure_count
        and not (payment.is_discount_stated and payment.is_surcharge_stated)
    )


def derive_anomalies(change_set: ChangeSet, captures: Captures) -> Iterator[DerivedAnomaly]:
    for capture in captures.values():
        yield from _derive_amount_anomalies(capture, is_only_capture_paying=len(captures.paying) == 1)
        if capture.amount_refunded_unknown and not is_awaiting_poll(change_set, capture.payment):
            yield _describe_unknown_refund(capture)
        if capture.refunds:
            yield from _derive_refund_anomalies(change_set, capture, captures)
    yield from _derive_overdue_parts(change_set.order, captures)
    for parked in change_set.aggregate.parked:
        if parked.due_at and not parked.exceeds_capture:
            continue
        payment = change_set.payments.get(parked.payment_id)
        summary = summarize_report(parked.report, payment.currency if payment else change_set.order.currency)
        if parked.exceeds_capture:
            message = Message(MessageCode.REPORT_EXCEEDS_CAPTURE, {"report": summary})
            yield DerivedAnomaly(AnomalyKind.REFUND_EXCEEDS_CAPTURE, parked.id, message, payment)
        elif not _is_void_notification(parked.report, payment):
            message = Message(MessageCode.REPORT_WITHOUT_CAPTURE, {"report": summary})
            yield DerivedAnomaly(AnomalyKind.UNMATCHED_REPORT, parked.id, message, payment)


def _is_void_notification(report: Report, payment: Payment | None) -> bool:
    """Return whether `report` is a voided authorization, which some gateways report as a refund."""
    return isinstance(report, RefundReport) and payment is not None and payment.status is PaymentStatus.VOIDED


def _describe_unknown_refund(capture: Capture) -> DerivedAnomaly:
    payment = capture.payment
    reported = min(payment.amount_refunded_reported, payment.amount_captured)
    parameters = {
        "reported": build_money(reported, payment.currency),
        "recorded": build_money(reported - capture.amount_refunded_unknown, payment.currency),
    }
    message = Message(MessageCode.REFUND_DETAILS_MISSING, parameters)
    return DerivedAnomaly(AnomalyKind.UNMATCHED_REPORT, payment.id, message, payment)


def _derive_overdue_parts(order: Order, captures: Captures) -> Iterator[DerivedAnomaly]:
    """Yield one anomaly for the parts of an order that has expired, or can no longer be paid."""
    is_open = order.status in UNPAID_ORDER and not (order.is_expired or order.timeout_status)
    if not order.requires_payment or (is_open and capture_would_pay(order)):
        return
    parts = [capture for capture in captures.values() if capture.is_held]
    if parts and not any(part.requires_review for part in parts):
        payment = parts[-1].payment
        message = Message(MessageCode.PARTS_OVERDUE, {"due": build_money(order.amount_due, order.currency)})
        yield DerivedAnomaly(AnomalyKind.AMOUNT_MISMATCH, payment.id, message, payment, True)


def _derive_amount_anomalies(capture: Capture, *, is_only_capture_paying: bool) -> Iterator[DerivedAnomaly]:
    order, payment = capture.order, capture.payment
    credit_retained = capture.charged_credit - payment.amount_reserved
    exceeds_order = is_only_capture_paying and capture.pays_order and credit_retained > order.amount
    requires_review = capture.requires_review
    if payment.id_used_by and (requires_review or not capture.is_fully_reversed):
        reuse = {"id": payment.gateway_payment_id, "order_id": payment.id_used_by}
        message = Message(MessageCode.CAPTURE_ID_REUSED, reuse)
        yield DerivedAnomaly(AnomalyKind.AMOUNT_MISMATCH, payment.id, message, payment, requires_review)
    elif requires_review or (exceeds_order and not payment.accepted):
        code = MessageCode.CAPTURE_AMOUNT_MISMATCH if requires_review else MessageCode.CAPTURE_EXCEEDS_ORDER
        code = MessageCode.CAPTURE_OF_IMPORTED_ORDER if capture.contradicts_import else code
        captured = build_money(payment.amount_captured, payment.currency)
        message = Message(code, {"captured": captured, "expected": build_money(order.amount, order.currency)})
        yield DerivedAnomaly(AnomalyKind.AMOUNT_MISMATCH, payment.id, message, payment, requires_review)
    elif _is_raised_after_refund(capture):
        parameters = {
            "captured": build_money(payment.amount_captured, payment.currency),
            "remaining": build_money(payment.amount_remaining, payment.currency),
        }
        message = Message(MessageCode.CAPTURE_EXCEEDS_REFUNDS, parameters)
        yield DerivedAnomaly(AnomalyKind.AMOUNT_MISMATCH, payment.id, message, payment, True)
    if payment.amount_net < 0:
        message = Message(
            MessageCode.NEGATIVE_NET, {"excess": build_money(-payment.amount_net, payment.currency)}
        )
        yield DerivedAnomaly(AnomalyKind.NEGATIVE_NET, payment.id, message, payment)


def _is_raised_after_refund(capture: Capture) -> bool:
    """Return whether a refunded order has a balance that no failed refund explains."""
    return (
        capture.order.status is OrderStatus.REFUNDED
        and capture.pays_order
        and not capture.payment.is_fully_refunded
        and not any(refund.status is RefundStatus.FAILED for refund in capture.refunds)
    )


def _derive_refund_anomalies(
    change_set: ChangeSet, capture: Capture, captures: Captures
) -> Iterator[DerivedAnomaly]:
    payment = capture.payment
    has_balance = payment.amount_captured > payment.amount_refunded + payment.amount_lost
    is_owed_to_customer = not capture.pays_order or change_set.order.status is OrderStatus.REFUNDED
    is_excess_owed = (
        not payment.is_fully_refunded
        and payment.amount_excluded > payment.amount_reserved + payment.amount_lost
    )
    has_unallocated_funds = is_excess_owed or (is_owed_to_customer and not payment.is_fully_refunded)
    amount_refunded_later = 0
    for refund in reversed(capture.refunds):
        if refund.status is RefundStatus.SUCCEEDED:
            amount_refunded_later += refund.amount
        elif refund.status is RefundStatus.REQUESTED and (
            message := get_send_blocker(change_set, refund, captures)
        ):
            if capture.is_refund_blocked:
                message = Message(MessageCode.REFUND_OWED_BLOCKED, {"amount": message.parameters["amount"]})
            is_unallocated = not capture.pays_order or is_unsent_automatic_refund(refund)
            yield DerivedAnomaly(AnomalyKind.REFUND_OWED, refund.id, message, payment, is_unallocated)
        elif (
            refund.status is RefundStatus.FAILED
            and has_balance
            and (has_unallocated_funds or amount_refunded_later < refund.amount)
        ):
            message = Message(
                MessageCode.REFUND_FAILED, {"amount": build_money(refund.amount, payment.currency)}
            )
            yield DerivedAnomaly(
                AnomalyKind.REFUND_FAILED, refund.id, message, payment, has_unallocated_funds
            )
