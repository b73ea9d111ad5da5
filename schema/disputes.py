"""The Dispute type, with its input and payload."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import strawberry

from paystate.domain.core import models
from paystate.schema.core.enums import DisputeKind, DisputeStatus
from paystate.schema.core.fields import described, stored
from paystate.schema.core.loaders import OrderView
from paystate.schema.core.mutations import EVENT_ID, OCCURRED_AT, Payload
from paystate.schema.core.scalars import Amount

if TYPE_CHECKING:
    from paystate.schema.payments import Payment


@strawberry.type(description="A chargeback or inquiry that a customer raised through their bank.")
class Dispute:
    row: strawberry.Private[models.Dispute]
    view: strawberry.Private[OrderView]

    id: strawberry.ID = stored("The dispute ID, prefixed with dsp_.")
    status: DisputeStatus = stored("The current status.")
    kind: DisputeKind = stored("The type of dispute.")
    amount: Amount = stored("The disputed amount, in the payment's currency.")
    gateway_dispute_id: str = stored("The gateway's ID for the dispute.")
    reason: str | None = stored("The stated reason for the dispute.")
    respond_by: datetime | None = stored("The deadline for submitting evidence.")
    created_at: datetime = stored("When the dispute was first reported.")

    @strawberry.field(description="The disputed payment.")
    def payment(self) -> Annotated["Payment", strawberry.lazy("paystate.schema.payments")]:
        payment = self.view.build_payment(self.row.payment_id)
        assert payment
        return payment


@strawberry.input(description="The input of disputeReport: an observed state of a dispute.")
class DisputeReportInput:
    payment_id: strawberry.ID = described("The ID of the disputed payment.")
    gateway_dispute_id: str = described("The processor's ID for the dispute.")
    status: DisputeStatus = described("The reported status.")
    kind: DisputeKind = described("The type of dispute.", default=DisputeKind.CHARGEBACK)
    amount: Amount = described("The disputed amount, in the payment's currency.")
    event_id: str = described(EVENT_ID)
    occurred_at: datetime | None = described(OCCURRED_AT)
    reason: str | None = described("The stated reason for the dispute.")
    respond_by: datetime | None = described("The deadline for submitting evidence.")


@strawberry.type(description="The result of disputeReport.")
class DisputePayload(Payload):
    dispute: Dispute | None = described("The dispute. Null while its report is parked.", default=None)
