"""The settlement list, and the page of one settlement with its lines and mismatches."""

from typing import Any

from starlette.responses import Response

from paystate.domain.search import extract_search_fragments
from paystate.domain.settlements.reports import SettlementStatus
from paystate.schema.core.errors import ApiError
from paystate.web.console.actions import get_flash_message
from paystate.web.console.available_actions import AvailableActions
from paystate.web.console.periods import build_created_filter
from paystate.web.console.request_context import (
    PAGE_SIZE,
    Node,
    PageError,
    RequestContext,
    catch_invalid_input,
)

_BANK_FILTERS: dict[str, tuple[str, dict[str, bool]]] = {
    "": ("Any", {}),
    "credited": ("Credited", {"isBankCredited": True}),
    "not-credited": ("Not credited", {"isBankCredited": False}),
}
_SETTLEMENT_FIELDS = """
  id gateway gatewaySettlementId status currency gross fee feeTax net bankReference
  createdAt settledAt bankCreditedAt openMismatchCount"""
_SETTLEMENTS_QUERY = f"""
query ($search: String, $filter: SettlementFilter, $after: String) {{
  settlements(search: $search, filter: $filter, first: {PAGE_SIZE}, after: $after) {{
    nodes {{ {_SETTLEMENT_FIELDS} }} pageInfo {{ hasNextPage endCursor }}
  }}
}}"""
_SETTLEMENT_QUERY = f"""
query ($id: ID!, $after: String) {{
  settlement(id: $id) {{
    {_SETTLEMENT_FIELDS} failedAt difference hasLines lineCount unmatchedLineCount
    lines(first: {PAGE_SIZE}, after: $after) {{
      nodes {{
        type gatewayType gatewayId currency gross fee feeTax net originalAmount originalCurrency isUnmatched
        payment {{ order {{ id reference }} }}
      }}
      pageInfo {{ hasNextPage endCursor }}
    }}
  }}
  anomalies(settlementId: $id, open: true, first: {PAGE_SIZE}) {{
    nodes {{ id kind message order {{ id reference }} }}
  }}
}}"""


async def load_settlements(
    context: RequestContext, search: str, filters: dict[str, Any] | None = None, after: str | None = None
) -> Node:
    data = await context.execute_graphql(
        _SETTLEMENTS_QUERY, search=search or None, filter=filters, after=after
    )
    page: Node = data["settlements"]
    return page


async def show_settlements(context: RequestContext) -> Response:
    text, settlements = context.get_query_param("search"), None
    with catch_invalid_input() as error_messages:
        filters, after = _build_filter(context), context.get_query_param("after") or None
        for search in (text, *extract_search_fragments(text)):
            settlements = await load_settlements(context, search, filters, after)
            if settlements["nodes"]:
                break
    return await context.render_live_page(
        "finance/settlements",
        400 if error_messages else 200,
        settlements=settlements,
        error=" ".join(error_messages),
        is_filtered=any(context.request.query_params.values()),
        statuses=list(SettlementStatus),
        bank_options=[(value, label) for value, (label, _) in _BANK_FILTERS.items()],
    )


async def show_settlement(context: RequestContext) -> Response:
    after = context.get_query_param("after") or None
    data = await context.execute_graphql(_SETTLEMENT_QUERY, id=context.request.path_params["id"], after=after)
    if data["settlement"] is None:
        raise PageError(404, "Settlement not found", "Search by its bank reference or its gateway id.")
    return await context.render_live_page(
        "finance/settlement",
        settlement=data["settlement"],
        mismatches=data["anomalies"]["nodes"],
        actions=AvailableActions(context),
        flash_message=get_flash_message(context),
    )


def _build_filter(context: RequestContext) -> dict[str, Any]:
    bank_state = context.get_query_param("bank").lower()
    if bank_state not in _BANK_FILTERS:
        raise ApiError(
            "INVALID_INPUT", f"The bank state {bank_state[:40]!r} is not credited or not-credited."
        )
    return {
        "status": context.get_query_param("status").upper() or None,
        "hasMismatch": True if context.get_query_param("mismatch") else None,
        **_BANK_FILTERS[bank_state][1],
        **build_created_filter(context),
    }
