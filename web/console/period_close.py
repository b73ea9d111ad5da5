"""The form that closes a period. It requires a reason, then a confirmation."""

from urllib.parse import urlencode

from starlette.responses import Response

from paystate.domain.auth import Permission
from paystate.web.console.messages import REASON_REQUIRED_MESSAGE
from paystate.web.console.periods import ReportPeriod, format_date, parse_period
from paystate.web.console.request_context import PageError, RequestContext, redirect_to
from paystate.web.console.session import BASE_PATH

_PERIOD_CLOSE_MUTATION = """
mutation ($input: PeriodCloseInput!) { periodClose(input: $input) { userErrors { message field } } }"""


async def handle_period_close(context: RequestContext) -> Response:
    fields = await context.read_form() if context.request.method == "POST" else None
    if not (context.principal and context.principal.has_permission(Permission.ADMINISTER)):
        raise PageError(403, "Admin key required", "Nothing was changed. Only an admin can close a period.")
    period = parse_period(context)
    # The form posts to explicit dates: a preset could mean another period by the time it is confirmed.
    params = period.query_params | {"currency": context.get_query_param("currency")}
    page_url, query = f"{BASE_PATH}/sales-to-bank", urlencode(params)
    reason, step = (fields or {}).get("reason", "").strip(), (fields or {}).get("step")
    error = None
    if period.end > context.time_formatter.now:
        error = f"The period ends on {format_date(period.last_day)}. It can be closed after that day."
    elif fields is not None and not reason:
        error = REASON_REQUIRED_MESSAGE
    elif step == "confirm" and not (error := await _close_period(context, period, reason)):
        return redirect_to(f"{page_url}?{query}&completed=close")
    return context.render_page(
        "finance/period_close",
        400 if error else 200,
        period=period,
        last_day_label=format_date(period.last_day),
        form_url=f"{page_url}/close?{query}",
        return_url=f"{page_url}?{query}",
        reason=reason,
        is_confirmation=step == "review" and not error,
        error=error,
    )


async def _close_period(context: RequestContext, period: ReportPeriod, reason: str) -> str | None:
    """Execute periodClose, and return its error message if it is refused."""
    mutation_input = {"before": period.end.isoformat(), "reason": reason}
    data = await context.execute_graphql(_PERIOD_CLOSE_MUTATION, input=mutation_input)
    for error in data["periodClose"]["userErrors"]:
        is_already_closed = error["field"] == "before"
        return "This period is already closed, as is a later one." if is_already_closed else error["message"]
    return None
