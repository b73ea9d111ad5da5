"""The types that a checkout token can read. None of their fields reaches the merchant-facing types."""

from datetime import datetime

import strawberry

from paystate.domain.core import models
from paystate.schema.core.enums import OrderStatus, PaymentStatus
from paystate.schema.core.fields import described, stored
from paystate.schema.core.loaders import OrderView
from paystate.schema.core.mutations import AMOUNT_DUE, CLIENT_PARAMS, USER_ERRORS, UserError
from paystate.schema.core.scalars import JSON, Amount


@strawberry.type(description="The customer-facing view of a payment attempt.")
class CheckoutPayment:
    row: strawberry.Private[models.Payment]

    status: PaymentStatus = stored("The current status.")
    amount: Amount = stored("The requested amount.")
    failure_reason: str | None = stored("The reason that the payment failed.")


@strawberry.type(description="The customer-facing view of an order.")
class Checkout:
    row: strawberry.Private[models.Order]
    view: strawberry.Private[OrderView]

    id: strawberry.ID = stored("The order ID.")
    reference: str = stored("The merchant's order number.")
    description: str | None = stored("What the order is for.")
    status: OrderStatus = stored("The order's current status.")
    version: int = stored("The order's version, which increases with every change.")
    amount: Amount = stored("The total amount to pay.")
    amount_due: Amount = stored(AMOUNT_DUE)
    currency: str = stored("The ISO 4217 currency code.")
    return_url: str | None = stored("The URL to which the customer returns after payment.")
    expires_at: datetime = stored("When the order expires, if it is still unpaid.")
    gateways: list[str] = described("The gateway account names that checkoutPay accepts, in display order.")

    @strawberry.field(description="Whether the customer can start a payment now.")
    def can_pay(self) -> bool:
        return self.view.can_pay()

    @strawberry.field(description="The payment attempts, oldest first.")
    def payments(self) -> list[CheckoutPayment]:
        return [CheckoutPayment(row=payment) for payment in self.view.aggregate.payments]

    @strawberry.field(description="The attempt that pays the order, or otherwise the latest attempt.")
    def payment(self) -> CheckoutPayment | None:
        payments = self.view.aggregate.payments
        if not payments:
            return None
        return CheckoutPayment(row=self.view.find_payment(self.row.paid_by) or payments[-1])


@strawberry.type(description="The result of a checkout mutation.")
class CheckoutPayload:
    checkout: Checkout = described("The checkout after the mutation.")
    client_params: JSON | None = described(CLIENT_PARAMS, default=None)
    user_errors: list[UserError] = described(USER_ERRORS)
