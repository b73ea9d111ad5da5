"""The Refund type, with its inputs and payload."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import strawberry

from paystate.domain.core import models
from paystate.schema.core.enums import RefundOrigin, RefundStatus
from paystate.schema.core.fields import described, stored
from paystate.schema.core.loaders import OrderView
from paystate.schema.core.mutations import (
    EVENT_ID,
    EXPECTED_VERSION,
    IDEMPOTENCY_KEY,
    OCCURRED_AT,
    REASON,
    Payload,
)
from paystate.schema.core.scalars import Amount

if TYPE_CHECKING:
    from paystate.schema.payments import Payment


@strawberry.type(description="A return of captured funds to the customer.")
class Refund:
    row: strawberry.Private[models.Refund]
    view: strawberry.Private[OrderView]

    id: strawberry.ID = stored("The refund ID, prefixed with ref_.")
    status: RefundStatus = stored("The current status.")
    origin: RefundOrigin = stored("The initiator of the refund.")
    amount: Amount = stored("The refund amount, in the payment's currency.")
    reason: str | None = stored("The reason for the refund.")
    failure_reason: str | None = stored("The reason that the refund failed.")
    gateway_refund_id: str | None = stored("The gateway's ID for the refund.")
    bank_reference: str | None = stored("The reference with which the customer's bank can trace the refund.")
    created_at: datetime = stored("When the refund was requested or first reported.")
    succeeded_at: datetime | None = stored("When the funds were sent to the customer.")

    @strawberry.field(description="The refunded payment.")
    def payment(self) -> Annotated["Payment", strawberry.lazy("paystate.schema.payments")]:
        payment = self.view.build_payment(self.row.payment_id)
        assert payment
        return payment


@strawberry.input(description="The input of refundCreate. Specify exactly one of paymentId and orderId.")
class RefundCreateInput:
    payment_id: strawberry.ID | None = described("The ID of the captured payment.")
    order_id: strawberry.ID | None = described(
        "The ID of the order. The amount is spread over its paying attempts, newest first."
    )
    amount: Amount = described(
        "The refund amount. It must not exceed the amountRefundable of those payments."
    )
    reason: str | None = described(REASON)
    idempotency_key: str = described(IDEMPOTENCY_KEY)
    expected_version: int | None = described(EXPECTED_VERSION)


@strawberry.input(description="The input of a mutation on an unsent refund.")
class RefundActionInput:
    refund_id: strawberry.ID = described("The refund ID.")
    reason: str | None = described(REASON)


@strawberry.input(description="The input of refundReport: an observed state of a refund.")
class RefundReportInput:
    payment_id: strawberry.ID = described("The ID of the refunded payment.")
    refund_id: strawberry.ID | None = described(
        "The refund ID, if Paystate created the refund. "
        "For `external`, defaults to an unsent refund with the same amount."
    )
    gateway_refund_id: str = described("The processor's ID for the refund.")
    status: RefundStatus = described("PENDING, SUCCEEDED or FAILED.")
    amount: Amount = described("The refund amount, in the payment's currency.")
    event_id: str = described(EVENT_ID)
    occurred_at: datetime | None = described(OCCURRED_AT)
    reason: str | None = described("The reason for the refund, or for its failure.")
    bank_reference: str | None = described(
        "The reference with which the customer's bank can trace the refund."
    )


@strawberry.type(description="The result of a refund mutation.")
class RefundPayload(Payload):
    refund: Refund | None = described(
        "The first of `refunds`. Null while its report is parked.", default=None
    )
    refunds: list[Refund] = described(
        "The refunds of this request. Only refundCreate with orderId can return several.", default=()
    )
