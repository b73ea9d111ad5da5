"""Operator actions. Each is a form that requires a reason and executes one mutation."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response

from paystate.domain.auth import Permission
from paystate.domain.core.money import to_major_units
from paystate.web.console import amounts
from paystate.web.console.messages import REASON_REQUIRED_MESSAGE, VERSION_CONFLICT_MESSAGE
from paystate.web.console.order_query import load_order
from paystate.web.console.request_context import Node, PageError, RequestContext, redirect_to
from paystate.web.console.session import BASE_PATH
from paystate.web.money import InvalidAmountError, format_money, parse_money


@dataclass(frozen=True)
class Action:
    """A console button and the mutation that it executes."""

    label: str
    mutation: str
    input_type: str
    subject_type: str
    success_message: str
    permission: Permission = Permission.ASSIST


ACTIONS = {
    "check": Action("Check now", "paymentCheck", "PaymentActionInput", "payment", "Status check requested."),
    "refund": Action("Refund", "refundCreate", "RefundCreateInput", "payment", "Refund requested."),
    "refund-order": Action("Refund order", "refundCreate", "RefundCreateInput", "order", "Refund requested."),
    "cancel": Action("Cancel order", "orderCancel", "OrderActionInput", "order", "Order canceled."),
    "accept": Action("Accept", "paymentAccept", "PaymentActionInput", "payment", "Payment accepted."),
    "send": Action("Send", "refundSend", "RefundActionInput", "refund", "Refund approved."),
    "withdraw": Action("Withdraw", "refundWithdraw", "RefundActionInput", "refund", "Refund withdrawn."),
    "resolve": Action(
        "Resolve", "anomalyResolve", "AnomalyResolveInput", "anomaly", "Anomaly resolved.", Permission.RESOLVE
    ),
}


@dataclass
class ActionForm:
    """The state of an action's form: its subject, the entered values and any validation error."""

    action_name: str
    subject_id: str
    order: Node | None
    subject: Node | None
    payment: Node | None
    """The subject if it is a payment, or the payment that it belongs to."""
    refund_sources: list[Node] | None = None
    """The payments that a refund form draws on. None for other actions."""
    reason: str = ""
    amount_input: str = ""
    amount: int | None = None
    """The parsed refund amount. If set, the form shows its confirmation step."""
    idempotency_key: str = field(default_factory=lambda: secrets.token_hex(16))
    error: str | None = None
    error_field: str | None = None

    @property
    def return_url(self) -> str:
        return f"{BASE_PATH}/orders/{self.order['id']}" if self.order else f"{BASE_PATH}/queues/anomalies"

    @property
    def amount_refundable(self) -> int:
        return sum(payment["amountRefundable"] for payment in self.refund_sources or ())

    @property
    def currency(self) -> str:
        return str((self.payment or self.order or {})["currency"])

    def set_error(self, message: str, field_name: str | None = None) -> None:
        self.error, self.error_field, self.amount = message, field_name, None


def get_flash_message(context: RequestContext) -> str:
    """Return the success message of the action that redirected to this page, if any."""
    action = ACTIONS.get(context.get_query_param("completed"))
    return action.success_message if action else ""


async def handle_action(context: RequestContext) -> Response:
    """Render an action's form, and execute its mutation when a valid form is confirmed."""
    fields = await context.read_form() if context.request.method == "POST" else None
    form = await _load_form(context)
    if fields is not None:
        _bind_fields(form, fields)
        if not form.error and fields.get("step") == "confirm":
            await _execute_mutation(context, form, fields.get("version", ""))
            if not form.error:
                return redirect_to(f"{form.return_url}?completed={form.action_name}")
    return context.render_page("action", 400 if form.error else 200, form=form, amounts=amounts)


async def _load_form(context: RequestContext) -> ActionForm:
    name, subject_id = context.request.path_params["name"], context.request.path_params["subject_id"]
    if action := ACTIONS.get(name):
        await context.graphql_context.require(action.permission)
        order_id = context.get_query_param("order")
        if name == "resolve" and not order_id:
            return ActionForm(name, subject_id, None, None, None)
        order = await load_order(context, order_id)
        for subject, payment in _group_subjects(order)[action.subject_type]:
            if subject["id"] == subject_id:
                form = ActionForm(name, subject_id, order, subject, payment)
                if action.mutation == "refundCreate":
                    form.refund_sources = [payment] if payment else amounts.list_refundable_parts(order)
                    amount = (payment and amounts.get_excess(order, payment)) or form.amount_refundable
                    form.amount_input = f"{to_major_units(amount, form.currency):f}"
                return form
    raise PageError(404, "Action not found", "Reopen the order and use its buttons.")


def _group_subjects(order: Node) -> dict[str, list[tuple[Node, Node | None]]]:
    """Return the order's `(subject, payment)` pairs by subject type."""
    return {
        "order": [(order, None)],
        "payment": [(payment, payment) for payment in order["payments"]],
        "refund": [(refund, payment) for payment in order["payments"] for refund in payment["refunds"]],
        "anomaly": [(anomaly, None) for anomaly in order["anomalies"]],
    }


def _bind_fields(form: ActionForm, fields: dict[str, str]) -> None:
    """Copy the posted `fields` into `form`, and validate them."""
    form.reason = fields.get("reason", "").strip()
    form.idempotency_key = fields.get("idempotency_key", "")
    if form.refund_sources is not None:
        form.amount_input = fields.get("amount", "")
        refundable, currency = form.amount_refundable, form.currency
        try:
            amount = parse_money(form.amount_input, currency)
        except InvalidAmountError as error:
            return form.set_error(str(error), "amount")
        # Checked only on review: a retried confirmation sees the reduced balance and the new version,
        # and must still reach the API to be recognized as a replay.
        if fields.get("step") == "review":
            if amount > refundable:
                return form.set_error(f"Only {format_money(refundable, currency)} can be refunded.", "amount")
            if form.order and fields.get("version") != str(form.order["version"]):
                return form.set_error(VERSION_CONFLICT_MESSAGE)
        form.amount = None if fields.get("step") == "edit" else amount
    if not form.reason:
        form.set_error(REASON_REQUIRED_MESSAGE, "reason")
    return None


async def _execute_mutation(context: RequestContext, form: ActionForm, version: str) -> None:
    action = ACTIONS[form.action_name]
    mutation_input: dict[str, Any] = {f"{action.subject_type}Id": form.subject_id, "reason": form.reason}
    if action.mutation in ("refundCreate", "orderCancel"):
        # Another operator or a new capture may have changed the order since the form was rendered.
        expected_version = int(version) if version.isdecimal() and len(version) < 10 else 0
        mutation_input |= {"idempotencyKey": form.idempotency_key, "expectedVersion": expected_version}
    if form.amount:
        mutation_input["amount"] = form.amount
    selection = f"result: {action.mutation}(input: $input) {{ userErrors {{ message field }} }}"
    document = f"mutation ($input: {action.input_type}!) {{ {selection} }}"
    data = await context.execute_graphql(document, input=mutation_input)
    for error in data["result"]["userErrors"][:1]:
        form.set_error(error["message"], error["field"])
