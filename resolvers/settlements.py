"""Root fields for settlements."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

import strawberry
from graphql import FieldNode, FragmentSpreadNode, InlineFragmentNode, Undefined, value_from_ast_untyped

from paystate.db.orders.snapshots import ResultTooLargeError
from paystate.db.settlements import queries
from paystate.domain.auth import Permission, Principal
from paystate.domain.settlements.models import SettlementSummary
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.loaders import load_orders
from paystate.resolvers.core.pagination import After, First, Paginator
from paystate.resolvers.core.validation import (
    Id,
    normalize_id,
    parse_currency,
    parse_gateway_name,
    parse_optional_text,
    parse_timestamp,
    validate_period,
)
from paystate.resolvers.execution.schema import get_selected_fields
from paystate.schema.core.pagination import Connection
from paystate.schema.settlements import DEFAULT_LINE_PAGE_SIZE, Settlement, SettlementFilter, SettlementLine

MAX_LINES = 5_000
"""The limit on the lines under one root field."""
_ORDER_FIELDS = frozenset({"SettlementLine.payment", "SettlementLine.refund", "SettlementLine.dispute"})


@strawberry.type
class Query:
    @strawberry.field(description="Payouts from gateways, newest first. Not available to partners.")
    async def settlements(
        self,
        info: Info,
        search: Annotated[
            str | None, strawberry.argument(description="A bank reference, or either ID of a settlement.")
        ] = None,
        filter: Annotated[
            SettlementFilter | None, strawberry.argument(description="Narrows the list.")
        ] = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[Settlement]:
        principal = await info.context.require(Permission.READ_SETTLEMENTS)
        paginator, database = (
            Paginator("settlements", first, after, timed=True),
            info.context.services.database,
        )
        page = await queries.list_settlements(database, _parse_filter(search, filter), paginator.request)
        nodes = await _build_settlements(
            info, principal, [item.record for item in page.items], "nodes", "lines"
        )
        return paginator.build_connection(page, nodes)

    @strawberry.field(description="One payout. Not available to partners.")
    async def settlement(self, info: Info, id: Id) -> Settlement | None:
        principal = await info.context.require(Permission.READ_SETTLEMENTS)
        rows = await queries.load_summaries(info.context.services.database, [normalize_id(id)])
        return next(iter(await _build_settlements(info, principal, [*rows.values()], "lines")), None)


def _parse_filter(search: str | None, filter: SettlementFilter | None) -> queries.SettlementFilter:
    search = parse_optional_text("search", search)
    if filter is None:
        return queries.SettlementFilter(search=search)
    created_from = parse_timestamp("createdFrom", filter.created_from)
    created_before = parse_timestamp("createdBefore", filter.created_before)
    validate_period("createdFrom", created_from, "createdBefore", created_before)
    return queries.SettlementFilter(
        search=search,
        gateway=parse_gateway_name(filter.gateway) if filter.gateway else None,
        status=filter.status,
        currency=parse_currency(filter.currency) if filter.currency else None,
        created_from=created_from,
        created_before=created_before,
        has_mismatch=filter.has_mismatch,
        is_bank_credited=filter.is_bank_credited,
    )


async def _build_settlements(
    info: Info, principal: Principal, rows: Sequence[SettlementSummary], *lines_path: str
) -> list[Settlement]:
    """Load the pages of lines that are selected at `lines_path`, because a nested field cannot."""
    paginators = {
        arguments: Paginator("settlement lines", *arguments)
        for arguments in _list_arguments(info, lines_path)
    }
    if sum(max(min(first, row.line_count), 10) for first, _ in paginators for row in rows) > MAX_LINES:
        raise ResultTooLargeError
    pages = {
        (row.id, arguments): await queries.list_lines(
            info.context.services.database, row.id, paginator.request
        )
        for row in rows
        for arguments, paginator in paginators.items()
    }
    order_ids = [item.order_id for page in pages.values() for item in page.items]
    loaders = await load_orders(
        info, principal, order_ids if _ORDER_FIELDS & get_selected_fields(info) else []
    )
    connections: dict[str, dict[tuple[int, str | None], Connection[SettlementLine]]] = {
        row.id: {} for row in rows
    }
    for (settlement_id, arguments), page in pages.items():
        nodes = [
            SettlementLine(row=item.record, view=loaders.get(item.order_id or "")) for item in page.items
        ]
        connections[settlement_id][arguments] = paginators[arguments].build_connection(page, nodes)
    return [Settlement(row=row, line_pages=connections[row.id]) for row in rows]


def _list_arguments(info: Info, path: Sequence[str]) -> set[tuple[int, str | None]]:
    """Return the `first` and `after` of each `Settlement.lines` at `path` below the root field."""
    raw_info = info._raw_info

    def find_fields(parents: Iterable[Any], name: str) -> Iterator[FieldNode]:
        for parent in parents:
            for node in parent.selection_set.selections:
                if isinstance(node, FragmentSpreadNode):
                    yield from find_fields([raw_info.fragments[node.name.value]], name)
                elif isinstance(node, InlineFragmentNode):
                    yield from find_fields([node], name)
                elif node.name.value == name:
                    yield node

    nodes = list(raw_info.field_nodes)
    for name in path:
        nodes = list(find_fields(nodes, name))
    return {_get_page_arguments(node, info.variable_values) for node in nodes}


def _get_page_arguments(node: FieldNode, variables: dict[str, Any]) -> tuple[int, str | None]:
    values = {
        argument.name.value: value
        for argument in node.arguments or ()
        if (value := value_from_ast_untyped(argument.value, variables)) is not Undefined
    }
    return values.get("first", DEFAULT_LINE_PAGE_SIZE), values.get("after")
