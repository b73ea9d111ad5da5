"""The work queue pages, and the webhook detail page."""

from starlette.responses import Response

from paystate.web.console.actions import get_flash_message
from paystate.web.console.available_actions import AvailableActions
from paystate.web.console.request_context import PAGE_SIZE, Node, PageError, RequestContext

_ORDER_FIELD = "order { id reference }"
_PAYMENT_FIELD = f"payment {{ gateway currency {_ORDER_FIELD} }}"
_QUEUE_QUERIES = {
    "pending": (
        "pendingPayments(",
        f"gateway method amount currency pendingSince lastCheckedAt nextCheckAt {_ORDER_FIELD}",
    ),
    "anomalies": (
        "anomalies(open: true, ",
        f"kind message createdAt {_ORDER_FIELD} webhook {{ id }} settlement {{ id gatewaySettlementId }}",
    ),
    "refunds": ("stuckRefunds(", f"status amount reason failureReason createdAt {_PAYMENT_FIELD}"),
    "disputes": ("disputes(open: true, ", f"kind amount reason respondBy {_PAYMENT_FIELD}"),
    "unmatched": (
        "unmatchedReports(search: $search, ",
        "gateway gatewayOrderId gatewayPaymentId amount currency summary createdAt webhook { id }",
    ),
    "deliveries": (
        "deliveries(failing: true, ",
        "endpointOrigin eventType orderId status nextAttemptAt lastError createdAt",
    ),
}
_WEBHOOK_QUERY = """
query ($id: ID!) { webhook(id: $id) { id gateway eventId eventType outcome receivedAt body } }"""


async def load_queue_page(
    context: RequestContext, name: str, after: str | None = None, search: str | None = None
) -> Node:
    field_prefix, selection = _QUEUE_QUERIES[name]
    search_variable = ", $search: String" if "$search" in field_prefix else ""
    document = f"""
        query ($after: String{search_variable}) {{
          page: {field_prefix}first: {PAGE_SIZE}, after: $after) {{
            nodes {{ id {selection} }} pageInfo {{ hasNextPage endCursor }}
          }}
        }}"""
    page: Node = (await context.execute_graphql(document, after=after, search=search))["page"]
    return page


async def show_queue(context: RequestContext) -> Response:
    name = context.request.path_params["name"]
    if name not in _QUEUE_QUERIES:
        raise PageError(404, "Queue not found", "Select a queue from the menu.")
    page = await load_queue_page(context, name, context.get_query_param("after") or None)
    return await context.render_live_page(
        "queue",
        name=name,
        page=page,
        actions=AvailableActions(context),
        flash_message=get_flash_message(context),
    )


async def show_webhook(context: RequestContext) -> Response:
    """Render one webhook. An unmatched webhook has no order page to appear on."""
    webhook = (await context.execute_graphql(_WEBHOOK_QUERY, id=context.request.path_params["id"]))["webhook"]
    if webhook is None:
        raise PageError(404, "Webhook not found", "Reopen it from its queue.")
    return await context.render_live_page("webhook", webhook=webhook)
