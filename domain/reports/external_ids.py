"""The ids that callers give to `external` captures, refunds and disputes. Each belongs to one order."""

from typing import NamedTuple

from paystate.domain.core.change_set import ChangeSet
from paystate.domain.core.enums import CAPTURED_PAYMENT, AnomalyKind
from paystate.domain.core.ids import compute_digest
from paystate.domain.core.models import EXTERNAL, OrderAggregate
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message
from paystate.domain.reports.conflicts import open_anomaly_once
from paystate.domain.reports.models import DisputeReport, RefundReport, Report


class ExternalId(NamedTuple):
    subject: str
    """One of "payment", "refund" and "dispute"."""
    value: str

    def build_claim_key(self, owner: str) -> str:
        """Return the key of the record that assigns this id to an order. The format is stored."""
        return f"externalId:{self.subject}:{compute_digest(self.value.encode())}:{owner}"


def get_reported_id(report: Report) -> ExternalId | None:
    if isinstance(report, DisputeReport):
        return ExternalId("dispute", report.gateway_dispute_id)
    if isinstance(report, RefundReport):
        return ExternalId("refund", report.gateway_refund_id) if report.gateway_refund_id else None
    return ExternalId("payment", report.gateway_payment_id) if report.gateway_payment_id else None


def get_external_ids(aggregate: OrderAggregate) -> dict[ExternalId, str | None]:
    """Return the external ids that the order uses, each with the id of its attempt."""
    payments = {payment.id: payment for payment in aggregate.payments if payment.gateway == EXTERNAL}
    ids: dict[ExternalId, str | None] = {
        ExternalId("payment", payment.gateway_payment_id): payment.id
        for payment in payments.values()
        if payment.gateway_payment_id and payment.status in CAPTURED_PAYMENT
    }
    for refund in aggregate.refunds:
        if refund.gateway_refund_id and refund.payment_id in payments:
            ids[ExternalId("refund", refund.gateway_refund_id)] = refund.payment_id
    for dispute in aggregate.disputes:
        if dispute.payment_id in payments:
            ids[ExternalId("dispute", dispute.gateway_dispute_id)] = dispute.payment_id
    for parked in aggregate.parked:
        if parked.gateway == EXTERNAL and (external_id := get_reported_id(parked.report)):
            ids[external_id] = parked.payment_id
    return ids


def flag_reused_id(
    change_set: ChangeSet, external_id: ExternalId, payment_id: str | None, other_order_id: str
) -> None:
    """Hold a capture for an operator. A refund or a dispute still applies, and opens an anomaly."""
    payment = change_set.payments.get(payment_id)
    if payment and external_id.subject == "payment":
        payment.id_used_by = other_order_id
    else:
        parameters = {"subject": external_id.subject, "id": external_id.value, "order_id": other_order_id}
        message = Message(MessageCode.CONFLICT_ID_REUSED, parameters)
        open_anomaly_once(change_set, AnomalyKind.CONFLICTING_REPORT, message, payment)
