"""The order detail page."""

from starlette.responses import Response

from paystate.domain.core import state_machines
from paystate.web.console import amounts
from paystate.web.console.actions import get_flash_message
from paystate.web.console.available_actions import AvailableActions
from paystate.web.console.diagram import build_diagram
from paystate.web.console.order_query import load_order
from paystate.web.console.request_context import RequestContext
from paystate.web.console.summary import summarize_order
from paystate.web.console.timeline import build_timeline


async def show_order(context: RequestContext) -> Response:
    order = await load_order(context, context.request.path_params["id"])
    diagrams = {order["id"]: build_diagram(state_machines.ORDER, order["id"], order["events"])}
    for payment in order["payments"]:
        diagrams[payment["id"]] = build_diagram(state_machines.PAYMENT, payment["id"], order["events"])
    return await context.render_live_page(
        "order",
        order=order,
        amounts=amounts,
        summary=summarize_order(order, context.time_formatter),
        timeline=build_timeline(order),
        diagrams=diagrams,
        actions=AvailableActions(context, order),
        flash_message=get_flash_message(context),
    )
