"""The order list and search results page."""

from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from paystate.domain.core.enums import OrderStatus
from paystate.domain.search import extract_search_fragments
from paystate.web.console.periods import build_created_filter
from paystate.web.console.queues import load_queue_page
from paystate.web.console.request_context import PAGE_SIZE, Node, RequestContext, catch_invalid_input
from paystate.web.console.settlements import load_settlements

_ORDERS_QUERY = """
query ($filter: OrderFilter, $first: Int!, $after: String) {
  orders(filter: $filter, first: $first, after: $after) {
    nodes {
      id reference status amount amountDue currency createdAt
      customer { externalId name email phone } payments { gateway }
    }
    pageInfo { hasNextPage endCursor }
  }
}"""


@dataclass
class SearchResult:
    """The search term that was used, and the connections that match it."""

    search: str
    orders: Node | None = None
    unmatched_reports: Node | None = None
    settlements: Node | None = None

    @property
    def is_empty(self) -> bool:
        return not any(
            page and page["nodes"] for page in (self.orders, self.unmatched_reports, self.settlements)
        )


async def show_orders(context: RequestContext) -> Response:
    result = SearchResult(context.get_query_param("q"))
    with catch_invalid_input() as error_messages:
        result = await _search(context, result.search)
    return await context.render_live_page(
        "orders",
        400 if error_messages else 200,
        search=result.search,
        orders=result.orders,
        page=result.unmatched_reports,
        settlements=result.settlements,
        error=" ".join(error_messages),
        is_filtered=any(map(context.get_query_param, ("status", "from", "to"))),
        statuses=list(OrderStatus),
    )


async def _search(context: RequestContext, text: str) -> SearchResult:
    """Search for `text`, then for its fragments until one has results."""
    after = context.get_query_param("after") or None
    for search in (text, *extract_search_fragments(text)):
        order_filter = _build_filter(context) | {"search": search or None}
        data = await context.execute_graphql(_ORDERS_QUERY, filter=order_filter, first=PAGE_SIZE, after=after)
        result = SearchResult(search, data["orders"])
        if search and not after:
            result.unmatched_reports = await load_queue_page(context, "unmatched", search=search)
            result.settlements = await load_settlements(context, search)
        if not result.is_empty:
            return result
    result.search = text
    return result


def _build_filter(context: RequestContext) -> dict[str, Any]:
    status = context.get_query_param("status").upper()
    return {"statuses": [status] if status else None, **build_created_filter(context)}
