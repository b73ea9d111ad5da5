"""Validates Stripe's ids, and resolves those of related objects to a PaymentIntent id."""

import re

from paystate.gateways.base import RejectedError
from paystate.gateways.stripe.entities import ID_PATTERN, Charge, CheckoutSession, Intent, get_id
lazy from paystate.gateways.stripe.client import StripeClient

_RELATED_OBJECTS: dict[str, tuple[str, str, type[Charge | CheckoutSession]]] = {
    "cs": ("Checkout Session", "checkout/sessions", CheckoutSession),
    "ch": ("charge", "charges", Charge),
    "py": ("charge", "charges", Charge),
}


def build_path(resource: str, id: str | None) -> str:
    """Return the path of an object. An attached id is user input, and must not alter the request path."""
    if not re.match(ID_PATTERN, id or ""):
        raise RejectedError(f"{id!r:.80} is not a valid Stripe id.")
    return f"{resource}/{id}"


async def resolve_intent_id(input_id: str, api: StripeClient | None) -> str:
    """Return the id of the PaymentIntent of `input_id`, or raise RejectedError with the reason."""
    object_id = input_id.partition("_secret_")[0]  # A client secret starts with its object's id.
    prefix, _, suffix = object_id.partition("_")
    if prefix == "pi" and suffix:
        path = build_path("payment_intents", object_id)
        return (await api.get(Intent, path)).id if api else object_id
    if prefix not in _RELATED_OBJECTS:
        raise RejectedError(f"{object_id!r:.80} is not a Stripe PaymentIntent id (pi_...).")
    name, resource, entity_type = _RELATED_OBJECTS[prefix]
    path = build_path(resource, object_id)
    if api is None:
        raise RejectedError(
            f"{object_id} is a Stripe {name}, and the account has no secret key to resolve it. "
            "Pass its payment_intent (pi_...)."
        )
    entity: Charge | CheckoutSession = await api.get(entity_type, path)
    if intent_id := get_id(entity.payment_intent):
        return intent_id
    hint = (
        " Stripe creates one when the customer confirms a session in payment mode." if prefix == "cs" else ""
    )
    raise RejectedError(f"Stripe {name} {object_id} has no PaymentIntent.{hint}")
