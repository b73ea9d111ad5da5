"""Builds the options of Razorpay Checkout, the browser script. An invalid option fails the payment."""

from itertools import dropwhile
from typing import Any

from paystate.domain.core.models import Order
from paystate.gateways.text import fit_text

_MAX_TEXT_BYTES = 255


def build_display_options(order: Order) -> dict[str, Any]:
    """Return the `description` option within Razorpay's limits.

    There is no `prefill`, because anyone who is forwarded the checkout link could read it.
    """
    # The description must start with a letter or a digit.
    text = "".join(dropwhile(lambda character: not character.isalnum(), order.description or ""))
    description = fit_text(text, _MAX_TEXT_BYTES) or fit_text(f"Order {order.reference}", _MAX_TEXT_BYTES)
    return {"description": description}
