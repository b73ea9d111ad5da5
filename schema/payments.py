"""The Payment type, with its inputs and payloads."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import strawberry

from paystate.domain.core import models
from paystate.schema.core.enums import PaymentStatus
from paystate.schema.core.fields import described, stored
from paystate.schema.core.loaders import OrderView
from paystate.schema.core.mutations import (
    CLIENT_PARAMS,
    EVENT_ID,
    IDEMPOTENCY_KEY,
    OCCURRED_AT,
    REASON,
    Payload,
)
from paystate.schema.core.scalars import JSON, Amount
from paystate.schema.disputes import Dispute
from paystate.schema.events import Event
from paystate.schema.refunds import Refund
from paystate.schema.settlements import Settlement

if TYPE_CHECKING:
    from paystate.schema.orders import Order

_GATEWAY_ORDER_ID = "The Razorpay or Cashfree order ID, or the Stripe PaymentIntent ID."


@strawberry.type(description="One attempt to pay an order.")
class Payment:
    row: strawberry.Private[models.Payment]
    view: strawberry.Private[OrderView]

    id: strawberry.ID = stored("The payment ID, prefixed with pay_.")
    status: PaymentStatus = stored("The current status.")
    gateway: str = stored("The gateway account name, or `external` for a payment collected outside Paystate.")
    gateway_order_id: str | None = stored(_GATEWAY_ORDER_ID)
    gateway_payment_id: str | None = stored("The gateway's ID for this attempt.")
    amount: Amount = stored("The requested amount: a part, or the order's amountDue at the time.")
    currency: str = stored("The ISO 4217 currency code.")
    amount_captured: Amount = stored(
        "The amount that the customer was charged, after any discount or surcharge."
    )
    amount_discount: Amount = stored(
        "The discount that the gateway applied. It counts toward the order's amount."
    )
    amount_surcharge: Amount = stored(
        "The fee that the gateway added. It does not count toward the order's amount."
    )
    amount_refunded: Amount = stored("The total of succeeded refunds.")
    method: str | None = stored("The payment method, as named by the gateway.")
    bank_reference: str | None = stored("The reference on the customer's bank statement: UTR, RRN or ARN.")
    failure_reason: str | None = stored("The reason that the payment failed.")
    created_at: datetime = stored("When the attempt was created.")
    pending_since: datetime | None = stored("When the attempt became pending. Null in any other status.")
    captured_at: datetime | None = stored("The gateway's capture timestamp.")

    @strawberry.field(description="The order that the attempt belongs to.")
    def order(self) -> Annotated["Order", strawberry.lazy("paystate.schema.orders")]:
        return self.view.build_order()

    @strawberry.field(description="Whether the order was paid by this attempt, alone or as one of its parts.")
    def pays_order(self) -> bool:
        return self.view.aggregate.order.is_paid_by(self.row)

    @strawberry.field(description="The maximum amount for refundCreate. 0 while a chargeback is open.")
    def amount_refundable(self) -> Amount:
        return Amount(self.view.get_refundable_amount(self.row.id))

    @strawberry.field(description="When the gateway was last polled for this attempt.")
    def last_checked_at(self) -> datetime | None:
        gateway_order = self.view.aggregate.find_gateway_order(self.row)
        return gateway_order.last_checked_at if gateway_order else None

    @strawberry.field(description="When the gateway will next be polled for this attempt.")
    def next_check_at(self) -> datetime | None:
        gateway_order = self.view.aggregate.find_gateway_order(self.row)
        return gateway_order.next_check_at if gateway_order else None

    @strawberry.field(description="The gateway's fee for the capture, without tax. Null until it is settled.")
    def fee(self) -> Amount | None:
        settled = self.view.find_settlement(self.row.id)
        return Amount(settled.fee) if settled else None

    @strawberry.field(description="The tax on `fee`.")
    def fee_tax(self) -> Amount | None:
        settled = self.view.find_settlement(self.row.id)
        return Amount(settled.fee_tax) if settled else None

    @strawberry.field(description="The currency of `fee` and `feeTax`, which is that of the payout.")
    def fee_currency(self) -> str | None:
        settled = self.view.find_settlement(self.row.id)
        return settled.currency if settled else None

    @strawberry.field(description="The latest payout that lists the capture. Always null for a partner.")
    def settlement(self) -> Settlement | None:
        settled = self.view.find_settlement(self.row.id)
        return Settlement(row=settled.settlement) if settled and self.view.can_read_settlements() else None

    @strawberry.field(description="The refunds, oldest first.")
    def refunds(self) -> list[Refund]:
        return [Refund(row=refund, view=self.view) for refund in self.view.get_refunds(self.row.id)]

    @strawberry.field(description="The disputes, oldest first.")
    def disputes(self) -> list[Dispute]:
        return [Dispute(row=dispute, view=self.view) for dispute in self.view.get_disputes(self.row.id)]

    @strawberry.field(description="The events whose subject is this attempt, oldest first.")
    def events(self) -> list[Event]:
        return [
            Event(row=event, cipher=self.view.cursor_cipher) for event in self.view.get_events(self.row.id)
        ]


def build_payment(view: OrderView, id: str | None) -> Payment | None:
    row = view.find_payment(id)
    return Payment(row=row, view=view) if row else None


@strawberry.input(description="The input of paymentStart.")
class PaymentStartInput:
    order_id: strawberry.ID = described("The order ID.")
    gateway: str = described(
        "A gateway account name, or `external` for a payment collected outside Paystate."
    )
    amount: Amount | None = described("The amount of a part payment. Defaults to amountDue, its maximum.")
    idempotency_key: str | None = described(IDEMPOTENCY_KEY)
    force: bool = described(
        "Start even if another attempt is pending or, for `external`, if the order requires no payment.",
        default=False,
    )


@strawberry.input(description="The input of paymentAttach: a gateway order that the caller created.")
class PaymentAttachInput:
    order_id: strawberry.ID = described("The ID of the order to attach it to.")
    gateway: str = described("The gateway account name.")
    gateway_order_id: str = described(
        f"{_GATEWAY_ORDER_ID} The ID of another kind of object is resolved to it if possible, or refused."
    )


@strawberry.input(description="The input of paymentCapture.")
class PaymentCaptureInput:
    payment_id: strawberry.ID = described("The ID of the authorized payment.")
    amount: Amount | None = described("The amount of a partial capture, if the gateway supports one.")


@strawberry.input(description="The input of a mutation on one payment attempt.")
class PaymentActionInput:
    payment_id: strawberry.ID = described("The payment ID.")
    reason: str | None = described(REASON)


@strawberry.input(description="The input of paymentCorrect: an admin's correction of a stored status.")
class PaymentCorrectInput:
    payment_id: strawberry.ID = described("The payment ID.")
    status: PaymentStatus = described("The correct status.")
    reason: str = described("The reason for the correction.")


@strawberry.input(description="The input of paymentReport: an observed state of a payment attempt.")
class PaymentReportInput:
    payment_id: strawberry.ID = described("The payment ID.")
    status: PaymentStatus = described("PENDING, AUTHORIZED, CAPTURED, FAILED or VOIDED.")
    event_id: str = described(EVENT_ID)
    amount: Amount | None = described(
        "The authorized or captured amount. Defaults to the amount passed to paymentCapture, "
        "then to the authorized amount, then to the attempt's amount."
    )
    amount_discount: Amount | None = described("The discount that was already deducted from `amount`.")
    amount_surcharge: Amount | None = described("The customer's fee that is included in `amount`.")
    currency: str | None = described("Defaults to the authorization's currency, then to the order's.")
    gateway_payment_id: str | None = described(
        "The processor's ID for the attempt. A different ID creates another attempt."
    )
    occurred_at: datetime | None = described(OCCURRED_AT)
    reason: str | None = described("The failure reason. It is visible to the customer.")
    method: str | None = described("The payment method, such as cash or neft.")
    bank_reference: str | None = described("The reference on the customer's bank statement.")


@strawberry.type(description="The result of a payment mutation.")
class PaymentPayload(Payload):
    payment: Payment | None = described("The payment attempt after the mutation.", default=None)


@strawberry.type(description="The result of paymentStart.")
class PaymentStartPayload(PaymentPayload):
    client_params: JSON | None = described(CLIENT_PARAMS, default=None)
