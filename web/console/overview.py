"""The overview page: daily charts of the most recent paid orders, amounts and success rate."""

from datetime import timedelta

from starlette.responses import Response

from paystate.web.console.charts import Chart, build_chart
from paystate.web.console.periods import ReportPeriod
from paystate.web.console.request_context import Node, RequestContext
from paystate.web.console.trends import ChartBuilder, load_daily_totals, select_currency, sum_by

DAY_COUNT_OPTIONS = ("7", "30", "90")
"""The selectable periods, in days. The first is the default."""

_GATEWAY_STATS_QUERY = """
query ($from: DateTime!, $before: DateTime!, $zone: String!) {
  gatewayStats(from: $from, before: $before, timeZone: $zone) { day captured failed }
}"""


async def show_overview(context: RequestContext) -> Response:
    requested_count = context.get_query_param("days")
    day_count = int(requested_count if requested_count in DAY_COUNT_OPTIONS else DAY_COUNT_OPTIONS[0])
    today, time_zone = context.time_formatter.today, context.time_formatter.time_zone
    period = ReportPeriod(today - timedelta(day_count - 1), today, time_zone)
    totals = await load_daily_totals(context, period)
    data = await context.execute_graphql(_GATEWAY_STATS_QUERY, zone=time_zone.key, **period.variables)
    currencies, currency = select_currency(context, sum_by(totals, "currency", "ordersPaid"))
    builder = ChartBuilder(period)
    charts = [
        builder.build_count_chart("Paid orders", "All currencies, by payment date", totals, "ordersPaid"),
        _build_success_rate_chart(builder, data["gatewayStats"]),
        *(builder.build_payment_charts(totals, currency) if currency else ()),
    ]
    return await context.render_live_page(
        "overview",
        day_count_options=DAY_COUNT_OPTIONS,
        period=period,
        currencies=currencies,
        currency=currency,
        charts=charts if totals or data["gatewayStats"] else [],
        chart_unit=builder.unit,
    )


def _build_success_rate_chart(builder: ChartBuilder, rows: list[Node]) -> Chart:
    successes, attempts = builder.sum_values(rows, "captured"), builder.sum_values(rows, "captured", "failed")
    rates = list(map(_calculate_success_rate, successes, attempts, strict=True))
    total = _calculate_success_rate(sum(successes), sum(attempts))
    note = f"{sum(successes):,} captured of {sum(attempts):,} captured or failed attempts"
    return build_chart("Success rate", note, builder.labels, rates, total, "{}%".format, is_percentage=True)


def _calculate_success_rate(success_count: int, attempt_count: int) -> int | None:
    """Return a percentage, rounded down so that 100 means no failures."""
    return 100 * success_count // attempt_count if attempt_count else None
