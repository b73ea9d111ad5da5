"""The root field that erases a customer's personal data."""

import strawberry

from paystate.domain.auth import Permission
from paystate.domain.search import parse_search_query
from paystate.engine.privacy.erasure import EraseCustomer
from paystate.engine.privacy.mentions import Mention
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.mutations import mutation
from paystate.resolvers.core.validation import (
    InvalidInputError,
    normalize_id,
    parse_optional_text,
    parse_required_reason,
)
from paystate.schema.erasure import CustomerEraseInput, CustomerErasePayload, RetainedField


@strawberry.type
class Mutation:
    @mutation(
        "Permanently erases the customer fields, metadata, return URL and webhook bodies of a customer's "
        "orders, and each description or reason that contains the customer's data. "
        "Their history and amounts are retained. Requires an admin key."
    )
    async def customer_erase(self, info: Info, input: CustomerEraseInput) -> CustomerErasePayload:
        principal = await info.context.require(Permission.ADMINISTER)
        result = await info.context.services.erasure.erase(principal, _parse_input(input))
        return CustomerErasePayload(
            outcome=result.outcome,
            user_errors=[],
            order_ids=list(map(strawberry.ID, result.order_ids)),
            unmatched_webhooks=result.unmatched_webhook_count,
            waiting_webhooks=result.pending_webhook_count,
            retained_fields=None if result.retained is None else _build_retained_fields(result.retained),
        )


def _build_retained_fields(mentions: set[Mention]) -> list[RetainedField]:
    fields = {(mention.order_id or "", f"{mention.table.name}.{mention.column}") for mention in mentions}
    return [
        RetainedField(order_id=strawberry.ID(order_id) or None, name=name)
        for order_id, name in sorted(fields)
    ]


def _parse_input(input: CustomerEraseInput) -> EraseCustomer:
    order_id = normalize_id(input.order_id or "") or None
    customer_id = parse_optional_text("customerId", input.customer_id)
    email, phone = parse_optional_text("email", input.email), parse_optional_text("phone", input.phone)
    if sum(map(bool, (order_id, customer_id, email, phone))) != 1:
        raise InvalidInputError("orderId", "Provide exactly one of orderId, customerId, email and phone.")
    if email and not (email := parse_search_query(email).email):
        raise InvalidInputError("email", "email is not an email address.")
    if phone and not (phone := parse_search_query(phone).phone):
        raise InvalidInputError("phone", "phone is not a phone number.")
    return EraseCustomer(
        order_id=order_id,
        customer_id=customer_id,
        email=email,
        phone=phone,
        owner=parse_optional_text("owner", input.owner),
        reason=parse_required_reason(input.reason),
    )
