"""Builds an order's timeline. Consecutive events with the same timestamp and source form one entry."""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from operator import itemgetter

from paystate.web.console import labels
from paystate.web.console.request_context import Node
from paystate.web.money import format_money

_EVENT_TITLES = {
    "order.created": "Order created for {amount}",
    "order.amended": "Amount changed to {amount}",
    "order.hold_released": "Stock reservation released",
    "order.fulfillment_blocked": "Fulfillment blocked",
    "order.refunded_after_fulfillment": "Refunded after fulfillment: {amount_refunded} in total",
    "order.refund_returned": "A refund was returned: {amount_refunded} remains refunded",
    "order.chargeback_opened": "Chargeback opened against the order",
    "order.chargeback_won": "The order's chargeback was won",
    "order.chargeback_lost": "The order's chargeback was lost",
    "order.payer_changed": "{attempt} now pays the order",
    "order.customer_erased": "Customer data erased",
    "order.failed_final": "Order timed out",
    "order.cancelled": "Order canceled",
    "order.cancelled_after_payment": "Order canceled after payment",
    "payment.created": "{attempt} started with {gateway}",
    "payment.pending": "{attempt} is pending at the bank",
    "payment.authorized": "{attempt} authorized for {amount}",
    "payment.captured": "{attempt} captured {amount}{adjustments}",
    "payment.revised": "{attempt} revised to {amount}{adjustments}",
    "payment.accepted": "{attempt} accepted at {amount}",
    "payment.check_requested": "{attempt}: check requested",
    "payment.capture_requested": "{attempt}: capture requested",
    "payment.void_requested": "{attempt}: void requested",
    "refund.requested": "Refund of {amount} requested",
    "refund.pending": "Refund of {amount} sent",
    "refund.resized": "Refund changed to {amount}",
    "refund.recovered": "Refund of {amount} matched to its original request",
    "anomaly.opened": "Needs attention",
    "anomaly.resolved": "{kind} resolved",
}
_SUBJECT_TITLES = {
    "ORDER": "Order",
    "PAYMENT": "{attempt}",
    "REFUND": "Refund of {amount}",
    "DISPUTE": "{kind} of {amount}",
}
_INFORMATIONAL_ANOMALY_TITLES = {
    "STALE_REPORT": "Stale report ignored",
    "ILLEGAL_TRANSITION": "Request rejected",
}


@dataclass
class TimelineLine:
    title: str
    detail: str | None = None


@dataclass
class TimelineEntry:
    id: str
    timestamp: str
    source: str
    status: str | None = None
    """The first event's new status, which selects the entry's icon."""
    lines: list[TimelineLine] = field(default_factory=list)
    order_status: str | None = None
    """The order's new status, if this entry changed it."""


def build_timeline(order: Node) -> list[TimelineEntry]:
    """Return the order's events and informational anomalies, newest first."""
    attempts = {payment["id"]: (number, payment) for number, payment in enumerate(order["payments"], 1)}
    entries = []
    for (timestamp, source), group in groupby(order["events"], itemgetter("createdAt", "source")):
        events = list(group)
        status = "OPEN" if events[0]["type"] == "anomaly.opened" else events[0]["toStatus"]
        entry = TimelineEntry(f"entry-{events[0]['version']}", timestamp, source, status)
        for event in events:
            line = _build_line(event, order, attempts)
            is_order_transition = event["subject"] == "ORDER" and event["fromStatus"]
            if is_order_transition:
                entry.order_status = event["toStatus"]
            if not (is_order_transition and entry.lines) or line.detail:
                entry.lines.append(line)
        entries.append(entry)
    entries += [
        TimelineEntry(
            f"entry-{anomaly['id']}",
            anomaly["createdAt"],
            anomaly["source"],
            lines=[TimelineLine(title, anomaly["message"])],
        )
        for anomaly in order["anomalies"]
        if (title := _INFORMATIONAL_ANOMALY_TITLES.get(anomaly["kind"]))
    ]
    return sorted(entries, key=lambda entry: datetime.fromisoformat(entry.timestamp))[::-1]


def _build_line(event: Node, order: Node, attempts: dict[str, tuple[int, Node]]) -> TimelineLine:
    details: Node = event["details"] or {}
    attempt_number, payment = attempts.get(details.get("paymentId") or event["subjectId"], (0, order))
    currency = details.get("currency") or payment["currency"]
    amount = format_money(details["amount"], currency) if "amount" in details else ""
    verb = event["type"].partition(".")[2].replace("_", " ")
    template = _EVENT_TITLES.get(event["type"]) or f"{_SUBJECT_TITLES[event['subject']]} {verb}"
    if not amount:
        template = template.replace(" of {amount}", "").replace(" for {amount}", "")
    if event["type"] == "payment.captured":
        if not amount:
            template = "{attempt} reverted to captured"
        elif details.get("late") or event["fromStatus"] in ("FAILED", "VOIDED"):
            template += " (late capture)"
    elif event["type"] == "payment.revised" and not amount:
        template = "{attempt}: authorization revised{adjustments}"
    elif event["type"] == "order.payer_changed" and not attempt_number:
        template = "The captures no longer cover the order"
    elif event["type"] == "order.restored" and not event["toStatus"]:
        template = "Order can be fulfilled"
    if details.get("corrected"):
        template += " (correction)"
    title = template.format(
        amount=amount,
        amount_refunded=format_money(details.get("amountRefunded", 0), currency),
        adjustments=labels.format_adjustments(details, currency),
        attempt=f"Attempt {attempt_number}",
        gateway=details.get("gateway"),
        kind=labels.get_label(details.get("kind", "")),
    )
    # Use the message stored in the event: an open anomaly's own message changes with its amounts.
    return TimelineLine(title, details.get("reason") or details.get("message"))
