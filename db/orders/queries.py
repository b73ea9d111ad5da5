"""Lists and searches orders."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from paystate.db.core.pagination import Page, PageRequest, SortKey, read_page
from paystate.db.core.pool import Database
from paystate.db.core.query_builder import Where
from paystate.db.core.scope import Scope, get_scope_owner
from paystate.domain.contacts import is_email
from paystate.domain.core.enums import OrderStatus, RefundStatus
from paystate.domain.search import SearchQuery, build_contact_term

_TABLES_BY_ID_PREFIX = {
    "pay": "payments",
    "ref": "refunds",
    "dsp": "disputes",
    "ano": "anomalies",
    "rep": "parked_reports",
    "whk": "webhooks",
}


class OrderQuery(Struct, kw_only=True, frozen=True):
    """The scope and the optional filters of an order list."""

    scope: Scope
    statuses: Sequence[OrderStatus] | None = None
    refund_statuses: Sequence[RefundStatus] | None = None
    search_query: SearchQuery | None = None
    created_from: datetime | None = None
    created_before: datetime | None = None
    paid_from: datetime | None = None
    paid_before: datetime | None = None

    @property
    def sort_column(self) -> str:
        """The column whose index yields a page without scanning rows that the filters exclude."""
        if self.search_query or self.refund_statuses:
            return "id"
        return "paid_at" if self.paid_from or self.paid_before else "created_at"


def build_index_prefix_condition(
    where: Where, scope: Scope, statuses: Sequence[OrderStatus] | None = None
) -> str:
    """Return a condition that lists the owners and statuses that the order `o` may have.

    The indexes on `created_at` and `paid_at` start with these two columns, so a time range needs both.
    """
    return (
        f"o.owner = any({_bind_owners(where, scope)}) and o.status = any({_bind_statuses(where, statuses)})"
    )


async def list_orders(database: Database, query: OrderQuery, request: PageRequest) -> Page:
    """Return one page of orders, in descending order of `query.sort_column`."""
    where = Where()
    where.add_optional("o.created_at >= {}", query.created_from)
    where.add_optional("o.created_at < {}", query.created_before)
    where.add_optional("o.paid_at >= {}", query.paid_from)
    where.add_optional("o.paid_at < {}", query.paid_before)
    if query.search_query:
        source = _select_by_search(where, query, query.search_query, request)
    elif query.refund_statuses:
        source = _select_by_refund_status(where, query, query.refund_statuses, request)
    else:
        source = _select_by_timestamp(where, query, request)
    sort_key = SortKey("r.id", None if query.sort_column == "id" else "r.sort_timestamp", descending=True)
    return await read_page(
        database, f"({source}) r", Where(where.arguments), sort_key, request, order_id_column="r.id"
    )


def _bind_owners(where: Where, scope: Scope) -> str:
    owner = get_scope_owner(scope)
    return "array(select owner from owners)" if owner is None else f"array[{where.bind(owner)}::text]"


def _bind_statuses(where: Where, statuses: Sequence[OrderStatus] | None) -> str:
    return f"{where.bind(sorted(set(statuses or OrderStatus)))}::text[]"


def _select_by_timestamp(where: Where, query: OrderQuery, request: PageRequest) -> str:
    """Select one page for each pair of owner and status."""
    sort_key = SortKey("o.id", f"o.{query.sort_column}", descending=True)
    sort_key.add_cursor_condition(where, request.after)
    return f"""
        select page.id, page.sort_timestamp from unnest({_bind_owners(where, query.scope)}) as owners (owner),
            unnest({_bind_statuses(where, query.statuses)}) as statuses (status),
            lateral (
                select o.id, {sort_key.timestamp} as sort_timestamp from orders o
                where o.owner = owners.owner and o.status = statuses.status and {where}
                {sort_key.build_order_and_limit(request)}
            ) page
    """


def _select_by_refund_status(
    where: Where, query: OrderQuery, statuses: Sequence[RefundStatus], request: PageRequest
) -> str:
    """Select one page for each refund status."""
    sort_key = SortKey("f.order_id", descending=True)
    sort_key.add_cursor_condition(where, request.after)
    where.add(build_index_prefix_condition(where, query.scope, query.statuses))
    return " union ".join(
        f"""(
            select distinct f.order_id as id from refunds f join orders o on o.id = f.order_id
            where f.status = {where.bind(status)} and {where} {sort_key.build_order_and_limit(request)}
        )"""
        for status in sorted(set(statuses))
    )


def _select_by_search(
    where: Where, query: OrderQuery, search_query: SearchQuery, request: PageRequest
) -> str:
    """Select one page for each interpretation of the text, because one term can match many orders."""
    sort_key = SortKey("candidate.id", descending=True)
    sort_key.add_cursor_condition(where, request.after)
    where.add_scope("o.owner = {}", query.scope)
    where.add_optional("o.status = any({})", query.statuses or None)
    where.add_optional(
        "exists (select from refunds f where f.order_id = o.id and f.status = any({}))",
        query.refund_statuses or None,
    )
    select_by_term = (
        "select subject_id as id from search_terms where term = {} and subject_id < 'whk_'".format
    )
    branches = [(select_by_term(where.bind(term)), "true") for term in search_query.terms]
    branches.append((_select_by_ids(where, search_query), "true"))
    if search_query.phone:
        is_same_phone = f"is_same_phone(o.customer_phone, {where.bind(search_query.phone)})"
        branches.append((select_by_term(where.bind(search_query.phone_term)), is_same_phone))
    contacts = filter(None, (search_query.email, search_query.phone))
    branches += [(select_by_webhook_contact(where, contact), "true") for contact in contacts]
    return " union ".join(
        f"""(
            select candidate.id from ({candidates}) candidate join orders o on o.id = candidate.id
            where {condition} and {where} {sort_key.build_order_and_limit(request)}
        )"""
        for candidates, condition in branches
    )


def select_by_webhook_contact(where: Where, contact: str) -> str:
    """Select the ids of the orders that have a webhook with the normalized email address or phone number."""
    condition = "true"
    if not is_email(contact):
        condition = f"""exists (
            select from string_to_table(contacts, ' ') c
            where c not like '%@%' and is_same_phone(c, {where.bind(contact)})
        )"""
    return f"""
        select distinct order_id as id from webhooks where {condition} and id = any(array(
            select subject_id from search_terms
            where term = {where.bind(build_contact_term(contact))} and subject_id > 'whk_'
        ))
    """


def _select_by_ids(where: Where, search_query: SearchQuery) -> str:
    event_id = where.bind(search_query.text)
    branches = [
        f'select distinct order_id as id from webhooks where lower(event_id) collate "C" = lower({event_id})'
    ]
    if search_query.bare_id:
        bare_id = f'{where.bind(search_query.bare_id)}::text collate "C"'
        branches.append(f"select 'ord_' || {bare_id}")
        branches += [
            f"select order_id from {table} where id = '{prefix}_' || {bare_id}"
            for prefix, table in _TABLES_BY_ID_PREFIX.items()
        ]
    return " union ".join(branches)
