"""Selects the captures that pay an order: one that covers it, or parts whose credits add up to it."""

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import CANCELLED_ORDER, UNPAID_ORDER, OrderStatus
from paystate.domain.core.models import Order
from paystate.domain.payments.captures import Capture, Captures


def allocate_captures(change_set: ChangeSet, captures: Captures) -> None:
    """Update `captures.paying`, and the fields of the order and its attempts that record it."""
    order, paying = change_set.order, captures.paying
    is_sale_reversed = order.was_refunded or order.status in CANCELLED_ORDER
    if not is_sale_reversed:
        if not is_covered(order, paying):
            paying = _select_paying_captures(order, list(captures.values()))
        elif order.status is not OrderStatus.RETURNED and all(
            capture.is_fully_reversed for capture in paying
        ):
            others = [capture for capture in captures.values() if not capture.pays_order]
            paying = _select_paying_captures(order, others) or paying
        elif len(paying) > 1:
            # A revised part may now cover the order by itself.
            paying = [part for part in paying if part.is_sufficient and part.may_pay][:1] or paying
    captures.paying = _exclude_excess(order, paying)
    _record_allocation(change_set, captures)
    order.amount_credited = sum_held_credit(order, captures)


def is_covered(order: Order, paying: list[Capture]) -> bool:
    """Return whether `paying` still pays `order`. Only a correction or a revised amount ends that."""
    credit = sum(capture.credit - capture.payment.amount_excluded for capture in paying[:-1])
    return bool(paying) and (paying[-1].payment.accepted or credit + paying[-1].credit >= order.amount)


def sum_held_credit(order: Order, captures: Captures) -> int:
    return sum(capture.part_credit for capture in captures.values()) if order.requires_payment else 0


def _select_paying_captures(order: Order, candidates: list[Capture]) -> list[Capture]:
    """Return the captures that pay `order`, with the completing one last, or an empty list."""
    if not order.amount:
        return []
    parts = [capture for capture in candidates if capture.part_credit]
    parts.sort(key=lambda capture: capture.payment.version)
    if covering := next((capture for capture in candidates if capture.may_pay), None):
        # An accepted or partial capture covers the order only nominally, so the parts are kept with it.
        return _exclude_reversals([covering] if covering.is_sufficient else [*parts, covering])
    credit = 0
    for part_count, part in enumerate(parts, 1):
        credit += part.part_credit
        if credit >= order.amount:
            return _exclude_reversals(parts[:part_count])
    return []


def _exclude_reversals(paying: list[Capture]) -> list[Capture]:
    """Exclude from the sale what was refunded or charged back before `paying` paid the order."""
    for capture in paying:
        capture.payment.amount_excluded = min(capture.amount_reversed, capture.payment.amount_captured)
        for refund in capture.refunds:
            refund.reduces_sale = False
    return paying


def _exclude_excess(order: Order, paying: list[Capture]) -> list[Capture]:
    """Exclude the completing capture's excess from the sale, and drop captures that are not required."""
    if len(paying) == 1:
        paying[0].payment.amount_excluded = 0
    if len(paying) < 2 or paying[-1].payment.currency != order.currency:
        return paying
    amount_due, index = order.amount, 0
    while index < len(paying) - 1:
        credit = paying[index].credit - paying[index].payment.amount_excluded
        if credit >= amount_due:
            break
        amount_due, index = amount_due - credit, index + 1
    payment = paying[index].payment
    excess = paying[index].charged_credit - amount_due if index else 0
    payment.amount_excluded = max(excess, 0)
    return paying[: index + 1]


def _record_allocation(change_set: ChangeSet, captures: Captures) -> None:
    order, previous_id = change_set.order, change_set.order.paid_by
    payments = [capture.payment for capture in captures.paying]
    order.paid_by = payments[-1].id if payments else None
    part_ids = {payment.id for payment in payments[:-1]}
    for payment in change_set.aggregate.payments:
        payment.pays_as_part = payment.id in part_ids
        if not order.is_paid_by(payment):
            payment.amount_excluded = 0
    if order.paid_by != previous_id:
        order.paid_at = max(
            (payment.captured_at for payment in payments if payment.captured_at), default=None
        )
        if order.status not in UNPAID_ORDER:
            change_set.emit_event(
                order, "order.payer_changed", paymentId=order.paid_by, formerPaymentId=previous_id
            )
