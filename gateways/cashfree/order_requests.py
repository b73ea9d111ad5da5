"""Builds the request that creates a Cashfree order, within Cashfree's limits."""

from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any

from paystate.domain.core.ids import strip_id_prefix
from paystate.domain.core.models import Order, Payment
from paystate.domain.phones import get_currency_region, parse_phone
from paystate.gateways.base import RejectedError
from paystate.gateways.cashfree.amounts import to_cashfree_amount
from paystate.gateways.cashfree.timestamps import format_timestamp
from paystate.gateways.text import fit_email, fit_text, fit_url

# Cashfree requires more than 15 minutes and less than 30 days.
MIN_LIFETIME, MAX_LIFETIME = timedelta(minutes=20), timedelta(days=29)
_INDIA_COUNTRY_CODE = 91


def build_order_request(order: Order, payment: Payment, now: datetime) -> dict[str, Any]:
    """Build the body of `POST /orders`. Raises RejectedError without a valid phone number."""
    expires_at = min(max(order.expires_at, now + MIN_LIFETIME), now + MAX_LIFETIME)
    return_url = fit_url(order.return_url, 250)
    return _omit_none(
        order_id=strip_id_prefix(payment.first_attempt_id),
        order_amount=to_cashfree_amount(payment.amount, payment.currency),
        order_currency=payment.currency,
        order_expiry_time=format_timestamp(expires_at),
        order_note=fit_text(order.description, 200, min_length=3),
        order_meta={"return_url": return_url} if return_url else None,
        order_tags={"paystate_order": order.id},
        customer_details=_build_customer_details(order),
    )


def remove_rejected_field(body: dict[str, Any], error_message: str) -> bool:
    """Remove the optional field that `error_message` names from `body`, and return whether there was one.

    Cashfree has undocumented rules for text, such as Latin letters in a name. They must not block a payment.
    """
    customer = body["customer_details"]
    for fields, name in (
        (customer, "customer_name"),
        (customer, "customer_email"),
        (body, "order_note"),
        (body, "order_meta"),
    ):
        if name in fields and name in error_message:
            del fields[name]
            return True
    return False


def _build_customer_details(order: Order) -> dict[str, Any]:
    phone = parse_phone(order.customer_phone, get_currency_region(order.currency), "IN")
    if phone is None:
        # The message is stored with the attempt, so it omits the customer's number.
        raise RejectedError("Cashfree requires a valid phone number: set customer.phone in orderCreate.")
    # Cashfree restricts the characters of customer_id and stores saved cards under it.
    # The hash includes the owner, so that two owners never share an id.
    identity = f"{order.owner}\n{order.customer_id or order.id}"
    return _omit_none(
        customer_id=sha256(identity.encode()).hexdigest()[:32],
        customer_phone=phone.national_number if phone.country_code == _INDIA_COUNTRY_CODE else phone.e164,
        customer_email=fit_email(order.customer_email, 100),
        customer_name=fit_text(order.customer_name, 100, min_length=3),
    )


def _omit_none(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
