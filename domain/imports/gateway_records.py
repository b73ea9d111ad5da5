"""Matches a gateway's later reports to imported records, which lack some of its ids."""

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import SENT_REFUND, PostingType, RefundOrigin, RefundStatus
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import EXTERNAL, OrderAggregate, Payment, Refund
from paystate.domain.core.results import CommandResult, applied, duplicate
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.domain.gateway_orders.polling import request_payment_poll
from paystate.domain.ledger import Reversal, get_gateway_account
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.domain.reports.models import RefundReport


def bind_gateway_order(change_set: ChangeSet, payment: Payment, gateway_order_id: str) -> None:
    """Store the reported `gateway_order_id` of an attempt that was imported with only its payment id."""
    gateway_order = change_set.gateway_orders.get(payment.first_attempt_id)
    imported_at = change_set.order.imported_at
    if not (gateway_order and imported_at and payment.created_at <= imported_at):
        return
    holder = change_set.index.by_gateway_order_id.get((payment.gateway, gateway_order_id))
    if holder:  # Two imported attempts turn out to share a gateway order.
        payment.first_attempt_id = holder.first_attempt_id
        gateway_order.closed = True
    else:
        gateway_order.gateway_order_id = gateway_order_id
    payment.gateway_order_id = gateway_order_id
    change_set.index.clear()


def list_unidentified_refunds(aggregate: OrderAggregate) -> list[Refund]:
    """Return the imported refunds that no gateway has reported yet. Each may be the total of several."""
    return [
        refund
        for refund in aggregate.refunds
        if refund.gateway_refund_id is None
        and (refund.origin, refund.status) == (RefundOrigin.GATEWAY, RefundStatus.SUCCEEDED)
    ]


def find_imported_refund(change_set: ChangeSet, payment: Payment, report: RefundReport) -> Refund | None:
    """Return the imported refund that already counts `report`, whose gateway refund id is new."""
    imported_at = change_set.order.imported_at
    if not (imported_at and report.gateway_refund_id and report.status in SENT_REFUND):
        return None
    refunds = list_unidentified_refunds(change_set.aggregate)
    refund = next((refund for refund in refunds if refund.payment_id == payment.id), None)
    balance = payment.amount_captured - change_set.index.amounts_sent[payment.id]
    if refund is None or report.amount > balance + refund.amount:
        return None
    is_earlier = report.occurred_at <= imported_at if report.occurred_at else not change_set.origin.is_pushed
    # A gateway cannot refund more than the balance, so a report above it is about an earlier refund.
    return refund if is_earlier or (report.amount > balance and payment.gateway != EXTERNAL) else None


def identify_imported_refund(
    change_set: ChangeSet, payment: Payment, imported: Refund, report: RefundReport
) -> CommandResult:
    """Give `imported`, or a part of it, the id in `report`. Only an amount above it is posted."""
    assert imported.succeeded_at is not None
    refund, difference = imported, report.amount - imported.amount
    if difference:
        imported.amount = report.amount if difference > 0 else -difference
        change_set.emit_event(imported, "refund.resized", paymentId=payment.id, amount=imported.amount)
    if difference > 0:
        moved_at = report.occurred_at or imported.succeeded_at
        change_set.queue_reversal(
            payment, Reversal(PostingType.REFUND, moved_at, refund.id, refunded=difference)
        )
        change_set.index.amounts_sent[payment.id] += difference
    elif difference < 0:
        refund = _split_refund(change_set, imported, report.amount)
    refund.gateway_refund_id, refund.bank_reference = report.gateway_refund_id, report.bank_reference
    change_set.index.refunds[payment.id, refund.gateway_refund_id] = refund
    if change_set.origin.is_pushed:
        request_payment_poll(change_set, payment)  # The refund may have been made after the table's export.
    return applied(refund.id) if difference else duplicate(refund.id)


def _split_refund(change_set: ChangeSet, imported: Refund, amount: int) -> Refund:
    refund = Refund(
        id=change_set.new_id(IdPrefix.REFUND),
        order_id=imported.order_id,
        payment_id=imported.payment_id,
        status=imported.status,
        origin=imported.origin,
        amount=amount,
        created_at=imported.created_at,
        succeeded_at=imported.succeeded_at,
    )
    change_set.aggregate.refunds.append(refund)
    change_set.record_creation(
        refund,
        TransitionTrigger.REPORT,
        "recovered",
        paymentId=refund.payment_id,
        amount=amount,
        origin=refund.origin,
    )
    return refund


def describe_import_corrections(change_set: ChangeSet, gateway: str) -> list[Message]:
    """Describe the postings of `change_set` that the legacy table should have contained."""
    imported_at, account = change_set.order.imported_at, get_gateway_account(gateway)
    if imported_at is None:
        return []
    return [
        Message(
            MessageCode.MISMATCH_IMPORT_CORRECTED,
            {
                "gateway": gateway,
                "type": entry.type.label,
                "amount": build_money(entry.amount, entry.currency),
            },
        )
        for entry in change_set.entries
        if entry.account == account
        and (entry.effective_at <= imported_at or entry.type is PostingType.CAPTURE_REVISION)
    ]
