"""Reunites a request with the refunds that it made before the database was restored."""

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import RefundOrigin, RefundStatus
from paystate.domain.core.models import Payment, Refund
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.refunds.reservations import transition_refund


def adopt_refund(change_set: ChangeSet, refund: Refund, reason: str | None) -> None:
    """Attribute `refund`, which only the gateway had reported, to the request that is being repeated."""
    payment = change_set.aggregate.get_payment(refund.payment_id)
    refund.origin, refund.reason = RefundOrigin.REQUESTED, reason
    refund.reduces_sale = change_set.order.is_paid_by(payment)
    change_set.emit_event(
        refund, "refund.recovered", paymentId=payment.id, amount=refund.amount, reason=reason
    )


def find_unsent_share(change_set: ChangeSet, payment: Payment, reference: str | None) -> Refund | None:
    """Return the unsent refund that the request of `reference` has reserved on `payment`."""
    shares = _get_unsent_shares(change_set, reference)
    return next((share for share in shares if share.payment_id == payment.id), None)


def rebalance_shares(change_set: ChangeSet, recovered: Refund, amount_added: int) -> None:
    """Deduct `amount_added` from the unsent refunds of the request that made `recovered`.

    A repeated request may spread its amount over the attempts differently than the original did.
    """
    if recovered.origin is RefundOrigin.GATEWAY:
        related = change_set.refunds_by_request.get(recovered.reference)
        if first := next((refund for refund in related if refund.origin is RefundOrigin.REQUESTED), None):
            recovered.group_id = first.group_id or first.id
            adopt_refund(change_set, recovered, first.reason)
    for share in _get_unsent_shares(change_set, recovered.reference):
        deduction = min(amount_added, share.amount)
        amount_added -= deduction
        if deduction == share.amount:
            reason = f"The request has already made refund {recovered.id}."
            transition_refund(change_set, share, RefundStatus.WITHDRAWN, TransitionTrigger.WITHDRAWAL, reason)
        elif deduction > 0:
            share.amount -= deduction
            change_set.emit_event(share, "refund.resized", paymentId=share.payment_id, amount=share.amount)


def _get_unsent_shares(change_set: ChangeSet, reference: str | None) -> list[Refund]:
    return [
        refund
        for refund in change_set.refunds_by_request.get(reference)
        if refund.origin is RefundOrigin.REQUESTED and refund.status is RefundStatus.REQUESTED
    ]
