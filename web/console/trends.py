"""Builds the charts of the overview and the report from the API's daily rows."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from paystate.domain.core.money import EXPONENTS
from paystate.web.console.charts import Chart, build_chart
from paystate.web.console.periods import ReportPeriod
from paystate.web.console.request_context import Node, RequestContext
from paystate.web.money import format_money

MAX_DAILY_POINTS = 93
"""A longer period is charted by month."""

_DAILY_TOTALS_QUERY = """
query ($from: DateTime!, $before: DateTime!, $zone: String!, $owner: String) {
  dailyTotals(from: $from, before: $before, timeZone: $zone, owner: $owner) {
    day currency ordersPaid captured refunded net fees feeTax
  }
}"""


async def load_daily_totals(
    context: RequestContext, period: ReportPeriod, owner: str | None = None
) -> list[Node]:
    variables = period.variables | {"zone": period.time_zone.key, "owner": owner}
    rows: list[Node] = (await context.execute_graphql(_DAILY_TOTALS_QUERY, **variables))["dailyTotals"]
    return rows


def select_currency(context: RequestContext, weights: Counter[str]) -> tuple[list[str], str | None]:
    """Return the currencies by descending weight, and the requested one, which defaults to the first."""
    currencies = [code for code, _ in weights.most_common()]
    requested_currency = context.get_query_param("currency").upper()
    return currencies, requested_currency if requested_currency in currencies else next(
        iter(currencies), None
    )


def sum_by(rows: Sequence[Node], group_key: str, value_key: str) -> Counter[str]:
    sums: Counter[str] = Counter()
    for row in rows:
        sums[row[group_key]] += row[value_key]
    return sums


class ChartBuilder:
    """Groups rows that have a `day` into the days or months of a period."""

    def __init__(self, period: ReportPeriod) -> None:
        is_daily = period.day_count <= MAX_DAILY_POINTS
        self.unit = "day" if is_daily else "month"
        days = (period.first_day + timedelta(offset) for offset in range(period.day_count))
        self._labels = {str(day): day.strftime("%-d %b" if is_daily else "%b %Y") for day in days}
        self.labels = list(dict.fromkeys(self._labels.values()))

    def sum_values(self, rows: Sequence[Node], *keys: str) -> list[int]:
        """Return the sum of the fields `keys` for each day or month."""
        sums = dict.fromkeys(self.labels, 0)
        for row in rows:
            sums[self._labels[row["day"]]] += sum(row[key] for key in keys)
        return list(sums.values())

    def build_count_chart(self, title: str, note: str, rows: Sequence[Node], key: str) -> Chart:
        values = self.sum_values(rows, key)
        return build_chart(title, note, self.labels, values, sum(values), "{:,}".format)

    def build_amount_chart(
        self, title: str, note: str, rows: Sequence[Node], currency: str, *keys: str
    ) -> Chart:
        values = self.sum_values([row for row in rows if row["currency"] == currency], *keys)
        format_amount, exponent = partial(format_money, currency=currency), EXPONENTS.get(currency, 0)
        title = f"{title} in {currency}"
        return build_chart(title, note, self.labels, values, sum(values), format_amount, exponent=exponent)

    def build_payment_charts(self, rows: Sequence[Node], currency: str) -> list[Chart]:
        """Return the charts of the captured and the refunded amounts."""
        net = format_money(sum_by(rows, "currency", "net")[currency], currency)
        net_note = f"{net} net of refunds and chargebacks"
        return [
            self.build_amount_chart("Captured", net_note, rows, currency, "captured"),
            self.build_amount_chart("Refunded", "By refund completion date", rows, currency, "refunded"),
        ]
