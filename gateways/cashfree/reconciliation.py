"""Parses the rows of Cashfree's reconciliation list."""

from decimal import Decimal
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from paystate.gateways.cashfree.entities import PaymentEntity
from paystate.gateways.parsing import decode_json, sanitize_text


class _RowFields(Struct):
    event_type: str | None = None
    event_status: str | None = None
    event_time: Any = None
    event_amount: Decimal | None = None
    event_currency: str | None = None
    order_id: str | None = None
    order_amount: Decimal | None = None
    order_currency: str | None = None
    payment_amount: Decimal | None = None
    payment_currency: str | None = None
    cf_payment_id: str | int | None = None


class ReconRow(_RowFields):
    """A reconciliation row. Its fields are flat in Cashfree's specification, nested in its SDK."""

    event_details: _RowFields | None = None
    order_details: _RowFields | None = None
    payment_details: _RowFields | None = None

    @property
    def gateway_order_id(self) -> str | None:
        return sanitize_text((self.order_details or self).order_id)

    def to_payment(self) -> PaymentEntity | None:
        """Convert the row to a payment, or return None if it is not a complete payment row."""
        event, order = self.event_details or self, self.order_details or self
        payment = self.payment_details or self
        payment_id = sanitize_text(str(payment.cf_payment_id or ""))
        status, currency = sanitize_text(event.event_status), order.order_currency or event.event_currency
        if not (event.event_type == "PAYMENT" and payment_id and status and order.order_amount and currency):
            return None
        if not payment.payment_amount and event.event_amount != order.order_amount:
            return None  # Only the payment itself shows whether an offer or a surcharge applied.
        return PaymentEntity(
            payment_id,
            status,
            order_amount=order.order_amount,
            order_currency=currency,
            payment_amount=payment.payment_amount,
            payment_currency=payment.payment_currency,
            payment_time=event.event_time,
        )


_ROW_DECODER = Decoder(ReconRow)


def parse_row(raw: Raw) -> ReconRow:
    return decode_json(_ROW_DECODER, bytes(raw))
