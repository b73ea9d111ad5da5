"""The input and payload for erasing a customer's personal data."""

import strawberry

from paystate.schema.core.fields import described
from paystate.schema.core.mutations import Payload


@strawberry.input(
    description="The input of customerErase. Specify exactly one of orderId, customerId, email and phone."
)
class CustomerEraseInput:
    order_id: strawberry.ID | None = described("Selects only this order.")
    customer_id: str | None = described("Selects every order with exactly this customer ID.")
    email: str | None = described("Selects every order with this email address, also in a webhook body.")
    phone: str | None = described("Selects every order with this phone number, also in a webhook body.")
    owner: str | None = described("Limits erasure to this owner. Required if several owners use customerId.")
    reason: str = described("The reason. It is stored permanently, so it must not identify the customer.")


@strawberry.type(description="A stored field that still holds an erased email address or phone number.")
class RetainedField:
    order_id: strawberry.ID | None = described("The order that the field belongs to, if any.")
    name: str = described("The database table and column, such as orders.reference.")


@strawberry.type(description="The result of customerErase.")
class CustomerErasePayload(Payload):
    order_ids: list[strawberry.ID] = described("The IDs of the orders that this request erased.", default=())
    unmatched_webhooks: int = described(
        "The number of erased webhook bodies that belong to no order.", default=0
    )
    waiting_webhooks: int = described(
        "The number of webhooks that await a retry. Their bodies keep everything but the personal data.",
        default=0,
    )
    retained_fields: list[RetainedField] | None = described(
        "The fields that could not be erased. Null unless the input has email or phone.", default=None
    )
