"""Replays an order's history, and reports where its stored state or its ledger differs."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from typing import Any

from paystate.domain.anomalies import is_awaiting_adjustments
from paystate.domain.core.enums import (
    CANCELLED_ORDER,
    CAPTURE_POSTINGS,
    CAPTURED_PAYMENT,
    DISPUTE_POSTINGS,
    PAID_ORDER,
    REFUND_POSTINGS,
    UNPAID_ORDER,
    EventSubject,
    OrderStatus,
    PostingType,
)
from paystate.domain.core.index import RecordsById
from paystate.domain.core.models import Dispute, Order, OrderAggregate, Payment, Refund
from paystate.domain.core.state_machines import STATE_MACHINES
from paystate.domain.events import Event
from paystate.domain.ledger import LedgerEntry, LedgerState, get_gateway_account
from paystate.domain.orders.allocation import is_covered, sum_held_credit
from paystate.domain.payments.captures import Captures, get_captures

_TRANSITIONS: dict[EventSubject, set[tuple[str | None, str]]] = {
    machine.subject: set(machine.transitions) for machine in STATE_MACHINES
}
_PRIMARY_PAYMENT_EVENTS = ("order.paid", "order.restored", "order.payer_changed")
_ADJUSTMENTS = {"amount_discount": "amountDiscount", "amount_surcharge": "amountSurcharge"}
_DERIVED_AMOUNTS = ("amount_reserved", "amount_refunded", "amount_disputed", "amount_lost")

ReplayedState = dict[str, Any]
"""The field values of one record according to the history, by field name."""


def find_inconsistencies(
    aggregate: OrderAggregate, events: list[Event], entries: list[LedgerEntry]
) -> list[str]:
    """Describe each inconsistency of one order. `events` must be sorted by version."""
    states: dict[str, ReplayedState] = {}
    inconsistencies = [
        *_check_event_sequence(aggregate.order, events),
        *_replay_events(events, states),
        *_check_records(aggregate, states),
    ]
    uncaptured_ids = {payment.id for payment in aggregate.payments if payment.status not in CAPTURED_PAYMENT}
    if any(dispute.payment_id in uncaptured_ids for dispute in aggregate.disputes):
        inconsistencies.append("an attempt that is not captured has a dispute")
    else:
        inconsistencies += _check_amounts(aggregate)
    return [*inconsistencies, *_check_ledger(aggregate, entries), *_check_movements(aggregate, entries)]


def _check_event_sequence(order: Order, events: list[Event]) -> Iterator[str]:
    if [event.version for event in events] != list(range(1, order.version + 1)):
        yield f"it is at version {order.version}, but its {len(events)} events do not cover each version once"
    positions = [event.position for event in events]
    if positions != sorted(positions):
        yield "the feed has its events out of order"
    paid_count = sum(event.type == "order.paid" for event in events)
    if paid_count != order.was_paid:
        yield f"order.paid happened {paid_count} times, and was_paid is {order.was_paid}"


def _replay_events(events: list[Event], states: dict[str, ReplayedState]) -> Iterator[str]:
    for event in events:
        state = states.setdefault(event.subject_id, {"status": None})
        if event.to_status:
            transition = event.from_status, event.to_status
            if event.from_status != state["status"] or transition not in _TRANSITIONS[event.subject]:
                yield f"version {event.version} illegally changes {event.from_status} to {event.to_status}"
            state["status"] = event.to_status
        _apply_event_details(event, event.details or {}, state)


def _apply_event_details(event: Event, details: dict[str, Any], state: ReplayedState) -> None:
    if event.subject is not EventSubject.PAYMENT:
        state.update({name: details[name] for name in ("amount", "currency") if name in details})
        if event.subject is EventSubject.DISPUTE:
            state["kind"] = details.get("kind")
        elif event.type == "order.created" or event.type in _PRIMARY_PAYMENT_EVENTS:
            state["paid_by"] = details.get("paymentId")
    elif event.to_status and event.to_status not in CAPTURED_PAYMENT:
        state["amount_captured"] = 0
        for name in _ADJUSTMENTS:
            state.pop(name, None)
    elif event.to_status and event.from_status not in CAPTURED_PAYMENT:
        state["amount_captured"], state["currency"] = details.get("amount"), details.get("currency")
        state.update({name: details.get(key, 0) for name, key in _ADJUSTMENTS.items()})
    elif event.type == "payment.revised" and "amount" in details:
        state["amount_captured"] = details["amount"]
        state.update({name: details.get(key, 0) for name, key in _ADJUSTMENTS.items()})


def _check_records(aggregate: OrderAggregate, states: dict[str, ReplayedState]) -> Iterator[str]:
    subjects: list[Order | Payment | Refund | Dispute] = [aggregate.order, *aggregate.payments]
    for record in [*subjects, *aggregate.refunds, *aggregate.disputes]:
        for name, replayed in states.pop(record.id, {"status": None}).items():
            if (stored := getattr(record, name, None)) != replayed:
                yield f"{record.id} has {name} {stored}, but its history says {replayed}"
    for subject_id in states:
        yield f"{subject_id} is in the history, but not stored"


def _check_amounts(aggregate: OrderAggregate) -> Iterator[str]:
    order = aggregate.order
    captures = get_captures(aggregate)
    # A refunded order keeps its status when its capture is corrected.
    is_paid = order.paid_by in captures or order.was_refunded
    if order.amount and order.status in (UNPAID_ORDER if is_paid else PAID_ORDER):
        yield f"it is {order.status}, which is inconsistent with paid_by {order.paid_by}"
    yield from _check_allocation(aggregate, captures)
    gateway_orders = RecordsById(aggregate.gateway_orders)
    flagged_payment_ids = {anomaly.payment_id for anomaly in aggregate.anomalies if anomaly.open}
    for capture in captures.values():
        stored = capture.payment
        capture.payment = payment = copy(stored)
        capture.recalculate_amounts()
        for name in _DERIVED_AMOUNTS:
            amount, total = getattr(stored, name), getattr(payment, name)
            if amount != total:
                yield f"{payment.id} has {name} {amount}, but its rows add up to {total}"
        if capture.status is not payment.status:
            yield f"{payment.id} is {payment.status}, but its refunds and disputes make it {capture.status}"
        if payment.amount_reserved > payment.amount_captured:
            yield f"{payment.id} has more refunded than was captured"
        is_requested_part = capture.is_held and not capture.requires_review
        is_awaiting_poll = capture.is_held and is_awaiting_adjustments(
            payment, gateway_orders.get(payment.first_attempt_id)
        )
        is_kept = capture.pays_order or is_requested_part or is_awaiting_poll
        if not (is_kept or payment.is_fully_refunded or payment.id in flagged_payment_ids):
            yield f"{payment.id} neither pays the order, nor is refunded, nor has an open anomaly"


def _check_allocation(aggregate: OrderAggregate, captures: Captures) -> Iterator[str]:
    order, paying = aggregate.order, captures.paying
    if order.amount_credited != (credit := sum_held_credit(order, captures)):
        yield f"it has amount_credited {order.amount_credited}, but its parts add up to {credit}"
    if order.status is OrderStatus.PARTIALLY_PAID and not any(part.is_held for part in captures.values()):
        yield "it is PARTIALLY_PAID, but holds no part"
    if paying and not (is_covered(order, paying) or order.was_refunded or order.status in CANCELLED_ORDER):
        yield f"its paying attempts do not cover its amount {order.amount}"
    for payment in aggregate.payments:
        is_paying = order.is_paid_by(payment) and payment.id in captures and order.paid_by in captures
        if (payment.pays_as_part or payment.amount_excluded) and not (is_paying and len(paying) > 1):
            yield f"{payment.id} is stored as one of several paying attempts, but is not"


def _check_movements(aggregate: OrderAggregate, entries: list[LedgerEntry]) -> Iterator[str]:
    """Check the types and dates of postings. An attempt with a netted posting is exempt."""
    netted_ids = {entry.payment_id for entry in entries if entry.is_netted}
    totals: Counter[tuple[str, str, PostingType]] = Counter()
    dates = {(entry.payment_id, entry.type, entry.occurred_at) for entry in entries}
    for entry in entries:
        totals[entry.payment_id, entry.account, entry.type] += entry.amount
    for posting_id in sorted({entry.posting_id for entry in entries if entry.occurred_at > entry.created_at}):
        yield f"posting {posting_id} takes effect after it was posted"
    for payment in aggregate.payments:
        if payment.id in netted_ids:
            continue
        account = get_gateway_account(payment.gateway)
        for name, posting_types, expected in (
            ("capture", CAPTURE_POSTINGS, payment.amount_captured),
            ("refund", REFUND_POSTINGS, -payment.amount_refunded),
            ("dispute", DISPUTE_POSTINGS, -payment.amount_disputed - payment.amount_lost),
        ):
            total = sum(totals[payment.id, account, posting_type] for posting_type in posting_types)
            if total != expected:
                yield f"the {name} postings of {payment.id} add up to {total}, not {expected}"
        if payment.captured_at and (payment.id, PostingType.CAPTURE, payment.captured_at) not in dates:
            yield f"{payment.id} has no posting at its captured_at {payment.captured_at}"
    for refund in aggregate.refunds:
        is_dated = (refund.payment_id, PostingType.REFUND, refund.succeeded_at) in dates
        if refund.succeeded_at and not (is_dated or refund.payment_id in netted_ids):
            yield f"{refund.id} has no posting at its succeeded_at {refund.succeeded_at}"


def _check_ledger(aggregate: OrderAggregate, entries: list[LedgerEntry]) -> Iterator[str]:
    postings: Counter[tuple[str, str]] = Counter()
    differences: Counter[tuple[str, str, str]] = Counter()
    for entry in entries:
        postings[entry.posting_id, entry.currency] += entry.amount
        differences[entry.payment_id, entry.account, entry.currency] += entry.amount
    for payment in aggregate.payments:
        for (account, currency), amount in (
            LedgerState.from_payment(aggregate.order, payment).calculate_balances().items()
        ):
            differences[payment.id, account, currency] -= amount
    for (posting_id, currency), amount in postings.items():
        if amount:
            yield f"posting {posting_id} sums to {amount} {currency}"
    for (payment_id, account, currency), amount in differences.items():
        if amount:
            yield f"{account} is off by {amount} {currency} for {payment_id}"
