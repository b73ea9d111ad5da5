"""Derives the amounts that the console displays from an order's attempts."""

from paystate.web.console.request_context import Node


def get_credit(payment: Node) -> int:
    """Return the amount of the order that the capture of `payment` covers, before any reversal."""
    credit: int = payment["amountCaptured"] + payment["amountDiscount"] - payment["amountSurcharge"]
    return credit


def get_amount_credited(order: Node) -> int:
    """Return the amount that the parts of an unpaid order cover. It is 0 once nothing is due."""
    return order["amount"] - order["amountDue"] if order["amountDue"] else 0


def list_paying_attempts(order: Node) -> list[Node]:
    return [payment for payment in order["payments"] if payment["paysOrder"]]


def list_refundable_parts(order: Node) -> list[Node]:
    """Return the attempts over which `refundCreate(orderId:)` spreads an amount."""
    return [
        payment
        for payment in (order["payments"] if order["amountDue"] else list_paying_attempts(order))
        if payment["amountRefundable"] and payment["currency"] == order["currency"]
    ]


def get_excess(order: Node, payment: Node) -> int:
    """Return the unrefunded amount by which `payment` alone overpays the order, or 0."""
    if not payment["paysOrder"] or payment["currency"] != order["currency"]:
        return 0
    reversed_amount: int = payment["amountCaptured"] - payment["amountRefundable"]
    excess: int = get_credit(payment) - reversed_amount - order["amount"]
    return max(0, min(excess, payment["amountCaptured"] - reversed_amount))
