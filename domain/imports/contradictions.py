"""Finds the values of a legacy order that are invalid, or cannot all be true."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from paystate.domain.core.enums import TIMED_OUT_ORDER, OrderStatus
from paystate.domain.core.money import EXPONENTS, MAX_AMOUNT, format_amount
from paystate.domain.imports.models import LegacyAttempt, LegacyOrder
from paystate.domain.payments.creation import MAX_ATTEMPTS

MAX_TEXT_LENGTH = 255
_MIN_TIMESTAMP = datetime(1970, 1, 1, tzinfo=UTC)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_ORDER_TEXTS = (
    "reference",
    "description",
    "customer_id",
    "customer_name",
    "customer_email",
    "customer_phone",
)
_ATTEMPT_TEXTS = ("gateway", "gateway_order_id", "gateway_payment_id", "bank_reference", "method")
_ATTEMPT_AMOUNTS = ("captured_amount", "refunded_amount", "discount_amount", "surcharge_amount")
_DATE_SEQUENCES = (
    ("created_at", "paid_at"),
    ("created_at", "fulfilled_at"),
    ("created_at", "refunded_at"),
    ("paid_at", "fulfilled_at"),
    ("paid_at", "refunded_at"),
)


def find_contradiction(order: LegacyOrder, now: datetime) -> str | None:
    """Return the first reason why `order` cannot be imported at `now`, or None."""
    return next(_check_order(order, now), None)


def _check_order(order: LegacyOrder, now: datetime) -> Iterator[str]:
    if not order.reference.strip():
        yield "reference is blank."
    yield from _check_texts(order, _ORDER_TEXTS)
    if order.currency not in EXPONENTS:
        yield f"currency {order.currency!r} is not an ISO 4217 code."
    yield from _check_amount_ranges(order, ("amount",), order.currency)
    if not 1 <= len(order.attempts) <= MAX_ATTEMPTS:
        yield f"reference is on {len(order.attempts):,} rows, but the limit is {MAX_ATTEMPTS:,}."
    if len({(attempt.gateway, attempt.gateway_payment_id) for attempt in order.attempts}) < len(
        order.attempts
    ):
        yield "reference is repeated without another gateway_payment_id."
    for attempt in order.attempts:
        yield from _check_texts(attempt, _ATTEMPT_TEXTS)
        yield from _check_amount_ranges(attempt, _ATTEMPT_AMOUNTS, order.currency)
        yield from _check_dates(attempt, now)
        yield from (_check_paid if attempt.is_paid else _check_unpaid)(order, attempt)
        yield from _check_refund(order, attempt)


def _check_texts(record: LegacyOrder | LegacyAttempt, names: tuple[str, ...]) -> Iterator[str]:
    for name in names:
        if text := getattr(record, name):
            if len(text) > MAX_TEXT_LENGTH:
                yield f"{name} must be at most {MAX_TEXT_LENGTH} characters long, not {len(text):,}."
            if not text.isprintable() and _CONTROL_CHARACTER.search(text):
                yield f"{name} cannot contain a line break or another control character."


def _check_amount_ranges(
    record: LegacyOrder | LegacyAttempt, names: tuple[str, ...], currency: str
) -> Iterator[str]:
    for name in names:
        if (amount := getattr(record, name)) and not 0 <= amount <= MAX_AMOUNT:
            yield f"{name} {format_amount(amount, currency)} is {'negative' if amount < 0 else 'too large'}."


def _check_dates(attempt: LegacyAttempt, now: datetime) -> Iterator[str]:
    for name in ("created_at", "paid_at", "fulfilled_at", "refunded_at"):
        if (date := getattr(attempt, name)) and not _MIN_TIMESTAMP <= date <= now:
            yield f"{name} {date.isoformat()} is {'in the future' if date > now else 'before 1970'}."
    for first_name, second_name in _DATE_SEQUENCES:
        first, second = getattr(attempt, first_name), getattr(attempt, second_name)
        if first and second and second < first:
            yield f"{second_name} {second.isoformat()} is before {first_name} {first.isoformat()}."


def _check_paid(order: LegacyOrder, attempt: LegacyAttempt) -> Iterator[str]:
    status, captured = attempt.status, order.get_captured_amount(attempt)
    format_money = partial(format_amount, currency=order.currency)
    if status in (OrderStatus.DISPUTED, OrderStatus.DISPUTE_LOST):
        yield f"status {status} needs a chargeback's details. Import it as PAID, then report the dispute."
    if bool(captured) != bool(order.amount):
        yield f"status is {status}, but {format_money(captured)} of {format_money(order.amount)} was paid."
    if not 0 <= captured <= MAX_AMOUNT or attempt.surcharge_amount > captured:
        yield f"surcharge_amount and discount_amount do not fit the captured {format_money(captured)}."
    if status is OrderStatus.CANCELLED_AFTER_PAYMENT and attempt.fulfilled_at:
        yield f"status is {status}, but fulfilled_at is {attempt.fulfilled_at.isoformat()}."


def _check_unpaid(order: LegacyOrder, attempt: LegacyAttempt) -> Iterator[str]:
    status, captured = attempt.status, order.get_captured_amount(attempt)
    if status is OrderStatus.CANCELLED and attempt.paid_at and not captured:
        yield f"status is {status}, but paid_at is set. If it was paid, use CANCELLED_AFTER_PAYMENT."
    for name in ("fulfilled_at",) if captured else ("paid_at", "fulfilled_at"):
        if date := getattr(attempt, name):
            yield f"status is {status}, but {name} is {date.isoformat()}."
    if not order.amount and status is not OrderStatus.CANCELLED:
        yield f"status is {status}, but an order with the amount 0 is paid when it is created."
    if status is OrderStatus.PARTIALLY_PAID and not captured:
        yield f"status is {status}, but there is no captured amount."
    # An unpaid order can hold a part of its amount, or a payment that arrived after it was closed.
    is_short = captured + attempt.discount_amount - attempt.surcharge_amount < order.amount
    can_hold_funds = status in (*TIMED_OUT_ORDER, OrderStatus.CANCELLED) or (
        is_short and status in (OrderStatus.PARTIALLY_PAID, OrderStatus.PAYMENT_PENDING)
    )
    if captured > (attempt.refunded_amount or 0) and not can_hold_funds:
        yield f"status is {status}, but {format_amount(captured, order.currency)} was captured."


def _check_refund(order: LegacyOrder, attempt: LegacyAttempt) -> Iterator[str]:
    status = attempt.status
    captured, refunded = order.get_captured_amount(attempt), order.get_refunded_amount(attempt)
    format_money = partial(format_amount, currency=order.currency)
    if refunded and not captured:
        yield f"status is {status} and nothing was captured, but refunded_amount is {format_money(refunded)}."
    if refunded > captured:
        yield f"refunded_amount {format_money(refunded)} exceeds the {format_money(captured)} that was paid."
    if attempt.refunded_amount == 0 and status is OrderStatus.REFUNDED:
        yield f"status is {status}, but refunded_amount is 0. Correct it, or clear it for a full refund."
    if not refunded and status in (OrderStatus.REFUNDED, OrderStatus.PARTIALLY_REFUNDED):
        yield f"status is {status}, but there is no refunded_amount."
    if not refunded and attempt.refunded_at:
        yield f"refunded_at is {attempt.refunded_at.isoformat()}, but there is no refunded_amount."
    if status is OrderStatus.PARTIALLY_REFUNDED and refunded == captured:
        yield f"status is {status}, but refunded_amount is the whole {format_money(captured)}."
