"""Converts Cashfree's settlements and their lines to reports. Its charges exclude their tax.

A line also has the customer's phone number and bank account, which are never decoded.
"""

from collections import Counter
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from paystate.domain.core.money import EXPONENTS
from paystate.domain.settlements.reports import (
    SettlementLineReport,
    SettlementLineType,
    SettlementReport,
    SettlementStatus,
)
from paystate.gateways.cashfree.amounts import from_cashfree_amount
from paystate.gateways.cashfree.entities import parse_text
from paystate.gateways.cashfree.timestamps import parse_timestamp
from paystate.gateways.parsing import NumericOrTextId, decode_json, parse_refund_id

CURRENCY = "INR"
"""A settlement does not state its currency."""

_STATUSES = {
    "SUCCESS": SettlementStatus.PAID,
    "FAILED": SettlementStatus.FAILED,
    "REVERSED": SettlementStatus.REVERSED,
}
_LINE_TYPES = {
    "PAYMENT": SettlementLineType.PAYMENT,
    "REFUND": SettlementLineType.REFUND,
    "DISPUTE": SettlementLineType.DISPUTE,
    "CHARGEBACK": SettlementLineType.DISPUTE,
}


class _Settlement(Struct):
    cf_settlement_id: NumericOrTextId
    status: str
    amount_settled: Any
    settlement_charge: Any = None
    settlement_tax: Any = None
    settlement_utr: Any = None
    settlement_initiated_on: Any = None
    settlement_processed_on: Any = None
    payment_till: Any = None


class _Event(Struct):
    event_type: str
    sale_type: str
    event_amount: Any
    event_settlement_amount: Any
    event_id: Any = None
    event_service_charge: Any = None
    event_service_tax: Any = None
    event_currency: Any = None
    event_time: Any = None


class _Details(Struct):
    """The fields that Paystate reads from any group of a line."""

    order_id: Any = None
    order_amount: Any = None
    order_currency: Any = None
    cf_payment_id: Any = None
    payment_amount: Any = None
    payment_currency: Any = None
    forex_conversion_handling_charge: Any = None
    forex_conversion_handling_tax: Any = None
    refund_id: Any = None


class _Line(Struct):
    event: _Event = field(name="event_details")
    order_details: _Details | None = None
    payment_details: _Details | None = None
    refund_details: _Details | None = None


_SETTLEMENT_DECODER = Decoder(_Settlement, float_hook=Decimal)
_LINE_DECODER = Decoder(_Line, float_hook=Decimal)
_NO_DETAILS = _Details()


def parse_settlement(raw: Raw) -> SettlementReport:
    settlement = decode_json(_SETTLEMENT_DECODER, bytes(raw))
    processed_on = settlement.settlement_processed_on
    created_at = parse_timestamp(settlement.settlement_initiated_on, processed_on, settlement.payment_till)
    if created_at is None:
        raise ValueError(f"Settlement {settlement.cf_settlement_id} has no settlement_initiated_on.")
    status = _STATUSES.get(settlement.status, SettlementStatus.PENDING)
    return SettlementReport(
        gateway_settlement_id=str(settlement.cf_settlement_id),
        status=status,
        currency=CURRENCY,
        net=_parse_amount(settlement.amount_settled),
        fee=_parse_fee(settlement.settlement_charge),
        fee_tax=_parse_fee(settlement.settlement_tax),
        bank_reference=parse_text(settlement.settlement_utr),
        created_at=created_at,
        settled_at=None if status is SettlementStatus.FAILED else parse_timestamp(processed_on),
        are_lines_available=status is not SettlementStatus.PENDING,
    )


def parse_line(raw: Raw, key_counts: Counter[str]) -> SettlementLineReport:
    """Parse a line. `key_counts` numbers the payout's lines that no id distinguishes."""
    line = decode_json(_LINE_DECODER, bytes(raw))
    event, payment = line.event, line.payment_details or _NO_DETAILS
    if event.sale_type not in ("CREDIT", "DEBIT"):
        raise ValueError(f"sale_type must be CREDIT or DEBIT: {event.sale_type!r:.40}.")
    line_type = _LINE_TYPES.get(event.event_type.removesuffix("_REVERSAL"), SettlementLineType.ADJUSTMENT)
    is_payment, is_refund = line_type is SettlementLineType.PAYMENT, line_type is SettlementLineType.REFUND
    sign = 1 if event.sale_type == "CREDIT" else -1
    gross, fee, tax, net = _parse_line_amounts(event, payment, sign)
    original_amount, original_currency = _parse_original_amount(line, is_payment=is_payment)
    payment_id = parse_text(payment.cf_payment_id)
    reference = parse_text((line.refund_details or _NO_DETAILS).refund_id) if is_refund else None
    key = f"{event.event_type:.40}:{parse_text(event.event_id)}:{payment_id}:{reference or gross}"
    if not (reference or (is_payment and payment_id)):
        key_counts[key] += 1
        key += f":{key_counts[key]}"
    return SettlementLineReport(
        key=parse_text(key) or "",
        type=line_type,
        gateway_type=parse_text(event.event_type) or "",
        gross=gross,
        fee=fee,
        fee_tax=tax,
        net=net,
        currency=CURRENCY,
        original_amount=original_amount,
        original_currency=original_currency,
        gateway_order_id=parse_text((line.order_details or _NO_DETAILS).order_id),
        gateway_payment_id=payment_id,
        refund_id=parse_refund_id(reference),
        is_reversal=line_type is not SettlementLineType.ADJUSTMENT and (sign < 0) == is_payment,
        occurred_at=parse_timestamp(event.event_time),
    )


def _parse_line_amounts(event: _Event, payment: _Details, sign: int) -> tuple[int, int, int, int]:
    """Return `(gross, fee, tax, net)` in CURRENCY."""
    net = sign * abs(_parse_amount(event.event_settlement_amount))
    fee, tax = _parse_fee(event.event_service_charge), _parse_fee(event.event_service_tax)
    forex_fee = _parse_fee(payment.forex_conversion_handling_charge)
    forex_tax = _parse_fee(payment.forex_conversion_handling_tax)
    if parse_text(event.event_currency) in (None, CURRENCY):
        gross = sign * abs(_parse_amount(event.event_amount))
        # Every line of a payment repeats its conversion charge, so count it only where it was deducted.
        if gross - fee - tax - net >= forex_fee + forex_tax:
            fee, tax = fee + forex_fee, tax + forex_tax
        return gross, fee, tax, net
    if event.event_type == "PAYMENT":
        fee, tax = fee + forex_fee, tax + forex_tax
    return net + fee + tax, fee, tax, net


def _parse_original_amount(line: _Line, *, is_payment: bool) -> tuple[int | None, str | None]:
    """Return the amount and currency before a conversion, if the line states them."""
    order, payment = line.order_details or _NO_DETAILS, line.payment_details or _NO_DETAILS
    candidates = [(line.event.event_amount, parse_text(line.event.event_currency))]
    if is_payment and (currency := parse_text(order.order_currency)):
        if payment.payment_currency == currency:
            candidates.append((payment.payment_amount, currency))
        candidates.append((order.order_amount, currency))
    for amount, currency in candidates:
        if currency and currency != CURRENCY and _parse_decimal(amount):
            return abs(_parse_amount(amount, currency)), currency
    return None, None


def _parse_decimal(value: object) -> Decimal | None:
    """Parse a number or a numeric string. Cashfree's spellings of null are None."""
    text = str(value) if isinstance(value, Decimal) else parse_text(value)
    try:
        number = None if text is None else Decimal(text)
    except ArithmeticError:
        number = Decimal("NaN")
    if number is not None and not (number.is_finite() and number.adjusted() < 20):
        raise ValueError(f"Amount {text:.40} is not a valid number.")
    return number


def _parse_amount(value: object, currency: str = CURRENCY) -> int:
    if (amount := _parse_decimal(value)) is None:
        raise ValueError(f"A required amount is {value!r:.40}.")
    return from_cashfree_amount(abs(amount), currency) * (-1 if amount < 0 else 1)


def _parse_fee(value: object) -> int:
    """Parse an optional charge, rounding it: a percentage may be stated in fractions of the minor unit."""
    fee = _parse_decimal(value) or Decimal()
    return _parse_amount(fee.quantize(Decimal(1).scaleb(-EXPONENTS[CURRENCY]), ROUND_HALF_UP))
