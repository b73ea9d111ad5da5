"""The "Sales to bank" page: how a period's sales became bank credits, in one currency.

The movements of all accounts sum to zero. So the other accounts' movements, negated, sum to that of `bank`.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from starlette.responses import Response

from paystate.domain import ledger
from paystate.domain.auth import Permission
from paystate.domain.core.models import EXTERNAL
from paystate.web.console.periods import ReportPeriod, render_period_page
from paystate.web.console.request_context import Node, RequestContext
from paystate.web.console.trends import select_currency, sum_by

_FUNDS_FLOW_QUERY = """
query ($from: DateTime!, $before: DateTime!) {
  accountMovements(from: $from, before: $before) { currency account amount }
  trialBalance(before: $from) { currency account amount }
  periodCloses(first: 12) { before reason closedBy createdAt }
}"""
_ACCOUNTS_BY_SUBTOTAL = {
    "Net sales": {
        ledger.SALES: ("Sales", "Before discounts"),
        ledger.SURCHARGES: ("Surcharges", ""),
        ledger.DISCOUNTS: ("Discounts", ""),
        ledger.REFUNDS: ("Refunds", "Of sales, without duplicate payments"),
        ledger.CHARGEBACKS: ("Chargebacks lost", ""),
    },
    "Net collected": {
        ledger.DISPUTED: ("Open chargebacks", "Change in the amount withheld"),
        ledger.OWED_TO_CUSTOMERS: ("Owed to customers", "Change in the refunds that are due"),
    },
    "Net after fees": {
        ledger.GATEWAY_FEES: ("Gateway fees", ""),
        ledger.FEE_TAX: ("Tax on fees", ""),
        ledger.GATEWAY_ADJUSTMENTS: ("Gateway adjustments", ""),
        ledger.CURRENCY_CONVERSION: ("Currency conversion", "Paid out in, or from, another currency"),
        ledger.UNMATCHED_SETTLEMENTS: ("Unmatched settlement lines", "Paid out, but not for a known payment"),
        ledger.OPENING_BALANCE: ("Settled earlier", "Before the first stored payout"),
    },
}
_ALWAYS_SHOWN = {
    ledger.SALES,
    ledger.DISCOUNTS,
    ledger.REFUNDS,
    ledger.CHARGEBACKS,
    ledger.GATEWAY_FEES,
    ledger.FEE_TAX,
}
_GATEWAY_PREFIX = ledger.get_gateway_account("")


class Step(NamedTuple):
    """One row. A subtotal is the sum of all earlier rows that are not subtotals."""

    label: str
    note: str
    amount: int
    is_subtotal: bool = False


class Bar(NamedTuple):
    """A bar of the waterfall chart, in percent of the chart's width."""

    x: float
    width: float


async def show_funds_flow(context: RequestContext) -> Response:
    return await render_period_page(context, "funds_flow", _load_funds_flow)


def build_steps(opening_balances: Counter[str], movements: Counter[str]) -> list[Step]:
    """Return the rows from sales to the bank, given one currency's amounts by account."""
    steps: list[Step] = []

    def add_section(subtotal_label: str, rows: Iterable[Step]) -> None:
        steps.extend(rows)
        subtotal = sum(step.amount for step in steps if not step.is_subtotal)
        steps.append(Step(subtotal_label, "", subtotal, is_subtotal=True))

    def list_balance_steps(label: str, account: str, note: str = "") -> list[Step]:
        opening, closing = opening_balances[account], opening_balances[account] + movements[account]
        opening_steps = [Step(f"{label}, opening", "From earlier periods", opening)] if opening else []
        return [*opening_steps, Step(f"{label}, closing", note, -closing)]

    for subtotal_label, accounts in _ACCOUNTS_BY_SUBTOTAL.items():
        shown_accounts = [account for account in accounts if movements[account] or account in _ALWAYS_SHOWN]
        add_section(subtotal_label, (Step(*accounts[name], -movements[name]) for name in shown_accounts))
    unsettled_steps = []
    for account in sorted({*opening_balances, *movements}):
        if account.startswith(_GATEWAY_PREFIX) and (opening_balances[account] or movements[account]):
            gateway = account.removeprefix(_GATEWAY_PREFIX)
            note = "Settled outside Paystate" if gateway == EXTERNAL else ""
            unsettled_steps += list_balance_steps(f"Unsettled at {gateway}", account, note)
    add_section("Paid out by gateways", unsettled_steps)
    transit_note = "Paid out, but not on an imported bank statement"
    steps += list_balance_steps("In transit", ledger.PAYOUTS_IN_TRANSIT, transit_note)
    return [*steps, Step("Credited to the bank", "", movements[ledger.BANK], is_subtotal=True)]


def _build_bars(steps: list[Step]) -> list[Bar]:
    ranges, running_total = [], 0
    for step in steps:
        start = 0 if step.is_subtotal else running_total
        running_total = start + step.amount
        ranges.append(sorted((start, running_total)))
    axis_min, axis_max = min(low for low, _ in ranges), max(high for _, high in ranges)
    scale = 100 / (axis_max - axis_min or 1)
    return [Bar(round((low - axis_min) * scale, 2), round((high - low) * scale, 2)) for low, high in ranges]


async def _load_funds_flow(context: RequestContext, period: ReportPeriod) -> dict[str, Any]:
    data = await context.execute_graphql(_FUNDS_FLOW_QUERY, **period.variables)
    balances, movements = data["trialBalance"], data["accountMovements"]
    weights = Counter(row["currency"] for row in balances + movements if row["amount"])
    currencies, currency = select_currency(context, weights)

    def sum_by_account(rows: list[Node]) -> Counter[str]:
        return sum_by([row for row in rows if row["currency"] == currency], "account", "amount")

    steps = build_steps(sum_by_account(balances), sum_by_account(movements))
    return {
        "currencies": currencies,
        "currency": currency,
        "rows": list(zip(steps, _build_bars(steps), strict=True)),
        "period_closes": data["periodCloses"],
        "can_close": bool(context.principal and context.principal.has_permission(Permission.ADMINISTER)),
        "flash_message": "Period closed." if context.get_query_param("completed") == "close" else "",
    }
