"""The report page: the totals of any period, by currency and gateway."""

from itertools import groupby
from operator import itemgetter
from typing import Any

from starlette.responses import Response

from paystate.db.admin.exports import INSTALLATION_EXPORTS
from paystate.db.owners import find_owner
from paystate.domain.core.enums import ExportType
from paystate.resolvers.totals import MAX_DAYS
from paystate.schema.core.errors import ApiError
from paystate.web.console.periods import ReportPeriod, render_period_page
from paystate.web.console.request_context import Node, RequestContext
from paystate.web.console.trends import ChartBuilder, load_daily_totals, select_currency, sum_by

AMOUNT_HEADINGS = {
    "captured": "Captured",
    "refunded": "Refunded",
    "chargedBack": "Charged back",
    "net": "Net",
    "fees": "Fees",
    "feeTax": "Tax on fees",
}
_SUMMED_FIELDS = ("ordersPaid", *AMOUNT_HEADINGS)
_REPORT_QUERY = f"""
query ($from: DateTime!, $before: DateTime!, $owner: String) {{
  gatewayTotals(from: $from, before: $before, owner: $owner) {{ currency gateway {" ".join(_SUMMED_FIELDS)} }}
}}"""


async def show_report(context: RequestContext) -> Response:
    return await render_period_page(context, "report", _load_report)


async def parse_owner(context: RequestContext) -> str | None:
    """Return the stored spelling of the `owner` query parameter, or None if it is empty."""
    if not (name := context.get_query_param("owner")):
        return None
    if owner := await find_owner(context.services.database, name):
        return owner
    message = f"There is no owner named {name[:60]!r}. Enter the name of a backend or partner key."
    raise ApiError("INVALID_INPUT", message)


async def load_gateway_totals(context: RequestContext, period: ReportPeriod, owner: str | None) -> list[Node]:
    """Return the totals of each currency and gateway, sorted by currency."""
    data = await context.execute_graphql(_REPORT_QUERY, owner=owner, **period.variables)
    return sorted(data["gatewayTotals"], key=itemgetter("currency"))


async def _load_report(context: RequestContext, period: ReportPeriod) -> dict[str, Any]:
    owner = await parse_owner(context)
    rows = await load_gateway_totals(context, period, owner)
    currencies, currency = select_currency(context, sum_by(rows, "currency", "ordersPaid"))
    rows_by_currency = {code: list(group) for code, group in groupby(rows, itemgetter("currency"))}
    values: dict[str, Any] = {
        "owner": owner,
        "amount_headings": AMOUNT_HEADINGS,
        # A currency's total is summed here, so that it comes from the same snapshot as its gateways' rows.
        "groups": [(_sum_rows(rows_by_currency[code]), rows_by_currency[code]) for code in currencies],
        "currencies": currencies,
        "currency": currency,
        "export_types": [name for name in ExportType if not (owner and name in INSTALLATION_EXPORTS)],
        "charts": [],
    }
    if currency and period.day_count < MAX_DAYS:
        builder, daily_rows = ChartBuilder(period), await load_daily_totals(context, period, owner)
        currency_rows = [row for row in daily_rows if row["currency"] == currency]
        values["chart_unit"] = builder.unit
        values["charts"] = [
            *builder.build_payment_charts(daily_rows, currency),
            builder.build_count_chart(
                f"Paid orders in {currency}", "By payment date", currency_rows, "ordersPaid"
            ),
            builder.build_amount_chart(
                "Fees and tax", "By payout date", daily_rows, currency, "fees", "feeTax"
            ),
        ]
    return values


def _sum_rows(rows: list[Node]) -> Node:
    return {"currency": rows[0]["currency"]} | {key: sum(row[key] for row in rows) for key in _SUMMED_FIELDS}
