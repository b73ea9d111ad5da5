"""Selects the action buttons to display. The API still authorizes and validates every action."""

from typing import NamedTuple

from paystate.domain.core import state_machines
from paystate.domain.core.enums import OrderStatus
from paystate.domain.core.state_machines import TransitionTrigger
from paystate.web.console import amounts
from paystate.web.console.actions import ACTIONS
from paystate.web.console.request_context import Node, RequestContext
from paystate.web.console.session import BASE_PATH

_CANCELABLE_STATUSES = {
    source
    for (source, _), triggers in state_machines.ORDER.transitions.items()
    if TransitionTrigger.CANCEL in triggers
}
_PAYMENT_PRIORITIES = {"PENDING": 2, "AUTHORIZED": 1}


class ActionLink(NamedTuple):
    label: str
    url: str


class AvailableActions:
    """Lists the actions that apply to an order's records and that the user has permission for."""

    def __init__(self, context: RequestContext, order: Node | None = None) -> None:
        self._context = context
        self._order = order or {}

    def list_for_order(self) -> list[ActionLink]:
        """Return the order's actions, preceded by those of its most relevant payment.

        An order with parts is refunded as a whole, because one attempt holds only some of its funds.
        """
        order = self._order
        primary_id = order["paidBy"] and order["paidBy"]["id"]
        relevant_payment = max(
            reversed(order["payments"]),
            key=lambda payment: (payment["id"] == primary_id, _PAYMENT_PRIORITIES.get(payment["status"], 0)),
            default=None,
        )
        parts = amounts.list_refundable_parts(order)
        refunds_order = any(payment is not relevant_payment for payment in parts)
        payment_links = (
            self.list_for_payment(relevant_payment, includes_refund=not refunds_order)
            if relevant_payment
            else []
        )
        is_cancelable = OrderStatus(order["status"]) in _CANCELABLE_STATUSES
        return payment_links + self._build_links(
            order, **{"refund-order": refunds_order}, cancel=is_cancelable
        )

    def list_for_payment(self, payment: Node, *, includes_refund: bool = True) -> list[ActionLink]:
        capabilities = self._context.services.policy.get_capabilities(payment["gateway"])
        return self._build_links(
            payment, check=capabilities.can_fetch, refund=includes_refund and payment["amountRefundable"] > 0
        )

    def list_for_refund(self, payment: Node, refund: Node) -> list[ActionLink]:
        if refund["status"] != "REQUESTED":
            return []
        is_automatic = refund["origin"] == "AUTOMATIC"
        can_transact = self._context.services.policy.get_capabilities(payment["gateway"]).can_transact
        return self._build_links(refund, send=is_automatic and can_transact, withdraw=not is_automatic)

    def list_for_anomaly(self, anomaly: Node) -> list[ActionLink]:
        """Return the actions that fix the anomaly's cause, followed by Resolve."""
        payments = self._order.get("payments", ())
        payment = next((payment for payment in payments if anomaly["payment"] == {"id": payment["id"]}), None)
        links: list[ActionLink] = []
        if payment and anomaly["kind"] in ("AMOUNT_MISMATCH", "REFUND_FAILED"):
            is_mismatch = anomaly["kind"] == "AMOUNT_MISMATCH"
            links = self._build_links(payment, accept=is_mismatch, refund=payment["amountRefundable"] > 0)
        if payment and anomaly["kind"] == "REFUND_OWED":
            unsent_refunds = [refund for refund in payment["refunds"] if refund["status"] == "REQUESTED"]
            if len(unsent_refunds) == 1 and unsent_refunds[0]["origin"] == "AUTOMATIC":
                # An anomaly with unallocated funds cannot be resolved manually.
                return self.list_for_refund(payment, unsent_refunds[0])
        return [*links, *self._build_links(anomaly, resolve=True)]

    def _build_links(self, subject: Node, **applicability: bool) -> list[ActionLink]:
        principal = self._context.principal
        query = f"?order={self._order['id']}" if self._order else ""
        return [
            ActionLink(ACTIONS[name].label, f"{BASE_PATH}/actions/{name}/{subject['id']}{query}")
            for name, is_applicable in applicability.items()
            if is_applicable and principal and principal.has_permission(ACTIONS[name].permission)
        ]
