"""Builds the one-sentence status summary at the top of the order page."""

from collections import Counter
from collections.abc import Iterator

from paystate.web.console import amounts, labels
from paystate.web.console.request_context import Node
from paystate.web.money import format_money
from paystate.web.time_formatter import TimeFormatter

_REFUND_PHRASES = {
    "SUCCEEDED": "has been refunded",
    "PENDING": "is being refunded",
    "REQUESTED": "is waiting to be refunded",
}


def summarize_order(order: Node, formatter: TimeFormatter) -> str:
    clauses = [
        _describe_status(order, formatter),
        *_describe_amount_due(order),
        *_describe_refunds(order),
        *_describe_disputes(order, formatter),
    ]
    return "; ".join(clauses) + "."


def _describe_status(order: Node, formatter: TimeFormatter) -> str:
    transitions = [event for event in order["events"] if event["subject"] == "ORDER" and event["toStatus"]]
    changed_at = formatter.format_with_preposition(transitions[-1]["createdAt"])
    expires_at = formatter.format_short(order["expiresAt"])
    match order["status"]:
        case "PENDING_PAYMENT" if payment := _find_latest_payment(order, "CREATED"):
            created_at = formatter.format_with_preposition(payment["createdAt"])
            attempt = f"an attempt started {created_at}, but {payment['gateway']} has reported no payment"
            return f"Not paid: {attempt}{_describe_polling(payment, formatter)}"
        case "PENDING_PAYMENT":
            return f"Not paid: the customer has not started a payment, and has until {expires_at}"
        case "PAYMENT_PENDING" if payment := _find_latest_payment(order, "PENDING"):
            pending_since = formatter.format_short(payment["pendingSince"])
            return f"Pending since {pending_since}{_describe_polling(payment, formatter)}"
        case "PAYMENT_PENDING":
            return f"Not paid: the wrong amount was captured {changed_at}, and must be accepted or refunded"
        case "PARTIALLY_PAID":
            return f"Partially paid: {_describe_balance(order)}"
        case "PAYMENT_FAILED":
            payment = _find_latest_payment(order, "FAILED")
            reason = f" ({payment['failureReason']})" if payment and payment["failureReason"] else ""
            return (
                f"Not paid: the payment failed {changed_at}{reason}, and the order is open until {expires_at}"
            )
        case "AUTHORIZED" if part := _find_authorized_part(order):
            amount = format_money(part["amount"], part["currency"])
            return f"A part of {amount} was authorized {changed_at}, but not captured yet"
        case "AUTHORIZED":
            return f"Authorized {changed_at}, but not captured yet"
        case "FAILED_FINAL":
            return f"Not paid: the payment timed out {changed_at} without confirmation from the bank"
        case "EXPIRED":
            return f"Not paid: the order expired {changed_at}"
        case "CANCELLED":
            return f"Canceled {changed_at}, before it was paid{' in full' if order['amountCaptured'] else ''}"
        case "CANCELLED_AFTER_PAYMENT":
            return f"{_describe_payment(order, formatter)}, then canceled {changed_at}"
        case "FULFILLED" | "RETURNED":
            return f"{_describe_payment(order, formatter)}, then {order['status'].lower()} {changed_at}"
    return _describe_payment(order, formatter)


def _describe_balance(order: Node) -> str:
    credited = format_money(amounts.get_amount_credited(order), order["currency"])
    return f"{credited} is paid, and {format_money(order['amountDue'], order['currency'])} is due"


def _describe_amount_due(order: Node) -> Iterator[str]:
    """Yield the balance of an order that holds parts, unless its status clause states it."""
    if amounts.get_amount_credited(order) and order["status"] != "PARTIALLY_PAID":
        yield _describe_balance(order)


def _find_latest_payment(order: Node, status: str) -> Node | None:
    return next((payment for payment in reversed(order["payments"]) if payment["status"] == status), None)


def _find_authorized_part(order: Node) -> Node | None:
    payment = _find_latest_payment(order, "AUTHORIZED")
    return payment if payment and payment["amount"] < order["amount"] else None


def _describe_polling(payment: Node, formatter: TimeFormatter) -> str:
    last_poll_at, next_poll_at = payment["lastCheckedAt"], payment["nextCheckAt"]
    if not (last_poll_at or next_poll_at):
        return f", and only a report from {payment['gateway']} can update it"
    text = f", last checked {formatter.format_short(last_poll_at)}" if last_poll_at else ", not checked yet"
    if not next_poll_at:
        return text
    next_poll = "now" if formatter.is_past(next_poll_at) else formatter.format_short(next_poll_at)
    return f"{text}, next check {next_poll}"


def _describe_payment(order: Node, formatter: TimeFormatter) -> str:
    paid_at = f" {formatter.format_with_preposition(order['paidAt'])}" if order["paidAt"] else ""
    if not order["paidBy"]:
        return f"Paid{paid_at}" if order["amount"] else f"Paid{paid_at}, because the amount is zero"
    primary = next(payment for payment in order["payments"] if payment["id"] == order["paidBy"]["id"])
    is_late_capture = any(
        (event["subjectId"], event["fromStatus"], event["toStatus"]) == (primary["id"], "FAILED", "CAPTURED")
        for event in order["events"]
    )
    payments = amounts.list_paying_attempts(order)
    charges = [_describe_charge(payment) for payment in payments]
    if len(charges) > 1:
        return f"Paid{paid_at} in {len(charges)} parts: {', '.join(charges[:-1])} and {charges[-1]}"
    text = f"Paid {charges[0]}{paid_at}"
    return f"{text}, after it was marked as failed" if is_late_capture else text


def _describe_charge(payment: Node) -> str:
    currency = payment["currency"]
    adjustments = labels.format_adjustments(payment, currency)
    return f"{format_money(payment['amountCaptured'], currency)}{adjustments} through {payment['gateway']}"


def _describe_refunds(order: Node) -> Iterator[str]:
    totals: Counter[tuple[str, str, bool]] = Counter()
    for payment in order["payments"]:
        is_duplicate = bool(order["paidBy"]) and not payment["paysOrder"]
        for refund in payment["refunds"]:
            if refund["status"] in _REFUND_PHRASES:
                totals[refund["status"], payment["currency"], is_duplicate] += refund["amount"]
    for (status, currency, is_duplicate), amount in totals.items():
        prefix = "an extra " if is_duplicate else ""
        yield f"{prefix}{format_money(amount, currency)} {_REFUND_PHRASES[status]}"
    if any(anomaly["open"] and anomaly["kind"] == "REFUND_FAILED" for anomaly in order["anomalies"]):
        yield "a refund failed"


def _describe_disputes(order: Node, formatter: TimeFormatter) -> Iterator[str]:
    for payment in order["payments"]:
        for dispute in payment["disputes"]:
            amount = format_money(dispute["amount"], payment["currency"])
            is_chargeback = dispute["kind"] == "CHARGEBACK"
            if dispute["status"] == "OPEN":
                deadline = dispute["respondBy"]
                suffix = f", with a response due by {formatter.format_short(deadline)}" if deadline else ""
                yield f"{amount} is {'disputed' if is_chargeback else 'under inquiry'}{suffix}"
            elif dispute["status"] == "LOST" and is_chargeback:
                yield f"{amount} was lost to a chargeback"
