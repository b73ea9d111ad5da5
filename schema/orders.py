"""The Order type, with its inputs and payloads."""

from datetime import datetime
from typing import Annotated

import strawberry

from paystate.domain.core import models
from paystate.schema.anomalies import Anomaly, build_anomaly
from paystate.schema.core.enums import CaptureMode, LatePayment, OrderStatus, RefundStatus
from paystate.schema.core.fields import described, stored
from paystate.schema.core.loaders import OrderView
from paystate.schema.core.mutations import AMOUNT_DUE, EXPECTED_VERSION, IDEMPOTENCY_KEY, REASON, Payload
from paystate.schema.core.scalars import JSON, Amount
from paystate.schema.disputes import Dispute
from paystate.schema.events import Event
from paystate.schema.ledger import LedgerEntry
from paystate.schema.payments import Payment, build_payment
from paystate.schema.refunds import Refund
from paystate.schema.reports import ParkedReport
from paystate.schema.webhooks import Webhook


@strawberry.type(description="The customer of an order.")
class Customer:
    row: strawberry.Private[models.Order]

    external_id: str | None = stored(
        "The merchant's ID for the customer, from CustomerInput.id. Two owners may use the same value.",
        attribute="customer_id",
    )
    name: str | None = stored("The customer's name.", attribute="customer_name")
    email: str | None = stored("The customer's email address.", attribute="customer_email")
    phone: str | None = stored("The customer's phone number.", attribute="customer_phone")


@strawberry.type(description="A request for a one-time payment.")
class Order:
    row: strawberry.Private[models.Order]
    view: strawberry.Private[OrderView]

    id: strawberry.ID = stored("The order ID, prefixed with ord_.")
    reference: str = stored("The owner's order number.")
    description: str | None = stored("What the order is for. The customer and the gateway see it.")
    owner: str = stored("The name of the API key that created the order.")
    status: OrderStatus = stored("The current status.")
    version: int = stored("The version of the order's latest event.")
    amount: Amount = stored("The total amount to pay.")
    amount_due: Amount = stored(AMOUNT_DUE)
    currency: str = stored("The ISO 4217 currency code.")
    capture_mode: CaptureMode = stored("When an authorized payment is captured.")
    late_payment: LatePayment = stored("The policy for late payments.")
    gateways: list[str] | None = stored("The gateway accounts that orderCreate limited the order to, if any.")
    metadata: JSON | None = stored("Arbitrary data supplied by the owner.")
    return_url: str | None = stored("The URL to which the customer returns after payment.")
    created_at: datetime = stored("When the order was created.")
    paid_at: datetime | None = stored("The gateway's capture timestamp for the paidBy payment.")
    hold_until: datetime = stored("When the merchant's stock reservation ends, if the order is still unpaid.")
    expires_at: datetime = stored("When the order expires, if it is still unpaid.")

    @strawberry.field(description="The total captured by all payment attempts in the order's currency.")
    def amount_captured(self) -> Amount:
        return _sum_payment_amounts(self, "amount_captured")

    @strawberry.field(description="The total of succeeded refunds in the order's currency.")
    def amount_refunded(self) -> Amount:
        return _sum_payment_amounts(self, "amount_refunded")

    @strawberry.field(
        description="amountCaptured minus amountRefunded and open or lost chargebacks. Can be negative."
    )
    def amount_net(self) -> Amount:
        return _sum_payment_amounts(self, "amount_net")

    @strawberry.field(description="The attempt that pays the order, or the part that completed the payment.")
    def paid_by(self) -> Payment | None:
        return build_payment(self.view, self.row.paid_by)

    @strawberry.field(description="The customer. Null if no customer details are stored.")
    def customer(self) -> Customer | None:
        row = self.row
        details = row.customer_id, row.customer_name, row.customer_email, row.customer_phone
        return Customer(row=row) if any(details) else None

    @strawberry.field(description="A token for the customer's browser. Null for viewer and support keys.")
    def checkout_token(self) -> str | None:
        return self.view.get_checkout_token()

    @strawberry.field(description="The payment attempts, oldest first.")
    def payments(self) -> list[Payment]:
        return [Payment(row=payment, view=self.view) for payment in self.view.aggregate.payments]

    @strawberry.field(description="The refunds of all payment attempts, oldest first.")
    def refunds(self) -> list[Refund]:
        return [Refund(row=refund, view=self.view) for refund in self.view.aggregate.refunds]

    @strawberry.field(description="The disputes of all payment attempts, oldest first.")
    def disputes(self) -> list[Dispute]:
        return [Dispute(row=dispute, view=self.view) for dispute in self.view.aggregate.disputes]

    @strawberry.field(description="The event history, oldest first.")
    def events(
        self,
        after_version: Annotated[
            int | None, strawberry.argument(description="Return only events with a greater version.")
        ] = None,
    ) -> list[Event]:
        return [
            Event(row=event, cipher=self.view.cursor_cipher)
            for event in self.view.get_events()[max(after_version or 0, 0) :]
        ]

    @strawberry.field(
        description="The open and closed anomalies, oldest first. "
        "Informational anomalies, such as refused requests, are limited to the latest 100."
    )
    def anomalies(self) -> list[Anomaly]:
        return [build_anomaly(self.view, anomaly) for anomaly in self.view.get_anomalies()]

    @strawberry.field(
        description="The webhooks for the order, oldest first. Duplicates are limited to the latest 100."
    )
    def webhooks(self) -> list[Webhook]:
        return [Webhook(row=webhook) for webhook in self.view.get_webhooks()]

    @strawberry.field(description="The ledger entries, oldest first.")
    def ledger_entries(self) -> list[LedgerEntry]:
        return [LedgerEntry(row=entry) for entry in self.view.get_ledger_entries()]

    @strawberry.field(description="The reports that cannot be applied yet, oldest first.")
    def parked_reports(self) -> list[ParkedReport]:
        return [
            ParkedReport(row=report, templates=self.view.templates) for report in self.view.aggregate.parked
        ]


def build_order(view: OrderView) -> Order:
    return Order(row=view.aggregate.order, view=view)


def _sum_payment_amounts(order: Order, attribute: str) -> Amount:
    payments, currency = order.view.aggregate.payments, order.row.currency
    return Amount(sum(getattr(payment, attribute) for payment in payments if payment.currency == currency))


@strawberry.type(description="An order and its events since the previous subscription message.")
class OrderUpdate:
    order: Order = described("The state of the order after these events.")
    events: list[Event] = described("The events, oldest first. Consecutive messages have no version gaps.")


@strawberry.input(
    description="Filters for the order list, combined with AND. Blank strings and empty lists are ignored."
)
class OrderFilter:
    statuses: list[OrderStatus] | None = described("The order has one of these statuses.")
    refund_statuses: list[RefundStatus] | None = described("A refund of the order has one of these statuses.")
    search: str | None = described(
        "A complete reference, Paystate or gateway ID, bank reference, customer ID, customer name, "
        "email address or phone number. Formatting is normalized."
    )
    created_from: datetime | None = described("The inclusive lower bound on createdAt.")
    created_before: datetime | None = described("The exclusive upper bound on createdAt.")
    paid_from: datetime | None = described("The inclusive lower bound on paidAt.")
    paid_before: datetime | None = described("The exclusive upper bound on paidAt.")


@strawberry.input(description="The customer of an order.")
class CustomerInput:
    id: str | None = described("The merchant's ID for the customer, returned as Customer.externalId.")
    name: str | None = described("The customer's name.")
    email: str | None = described("The customer's email address.")
    phone: str | None = described("The customer's phone number.")


@strawberry.input(description="The input of orderCreate.")
class OrderCreateInput:
    reference: str = described(
        "Your order number. Repeating a request with the same reference and input returns the existing order."
    )
    amount: Amount = described("The total amount to pay. An order with amount 0 is paid on creation.")
    currency: str = described("The ISO 4217 currency code, such as INR or USD.")
    description: str | None = described(
        "What the order is for, in one line of up to 255 characters. The customer and the gateway see it."
    )
    customer: CustomerInput | None = described("The customer's details.")
    gateways: list[str] | None = described(
        "Limits the order to these gateway accounts, which the checkout lists in this order. "
        "Defaults to all of the owner's. A key can always use `external`."
    )
    metadata: JSON | None = described("Arbitrary data, up to 64 KB.")
    return_url: str | None = described("The http or https URL to which the customer returns after payment.")
    capture_mode: CaptureMode = described(
        "When an authorized payment is captured.", default=CaptureMode.AUTOMATIC
    )
    hold_until: datetime | None = described("When your stock reservation ends. Defaults to 1 hour from now.")
    expires_at: datetime | None = described("When an unpaid order expires. Defaults to 24 hours from now.")
    late_payment: LatePayment = described("The policy for late payments.", default=LatePayment.ACCEPT)


@strawberry.input(description="The input of the mutations that cancel, fulfill or return an order.")
class OrderActionInput:
    order_id: strawberry.ID = described("The order ID.")
    reason: str | None = described(REASON)
    expected_version: int | None = described(EXPECTED_VERSION)
    idempotency_key: str | None = described(IDEMPOTENCY_KEY)


@strawberry.input(description="The input of orderAmend.")
class OrderAmendInput:
    order_id: strawberry.ID = described("The order ID.")
    amount: Amount = described("The new total amount.")
    expected_version: int | None = described(EXPECTED_VERSION)


@strawberry.type(description="The result of an order mutation.")
class OrderPayload(Payload):
    order: Order | None = described("The order after the mutation.", default=None)


@strawberry.type(description="The result of orderCreate.")
class OrderCreatePayload(OrderPayload):
    @strawberry.field(description="A token for the customer's browser.")
    def checkout_token(self) -> str | None:
        return self.order.view.get_checkout_token() if self.order else None
