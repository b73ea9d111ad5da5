"""Root fields for gateway webhooks and their unmatched reports."""

from typing import Annotated

import strawberry

from paystate.db.orders.snapshots import load_webhooks
from paystate.db.queues import list_unmatched_reports
from paystate.db.webhooks import list_webhooks
from paystate.domain.auth import Permission, Principal
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.loaders import get_includes
from paystate.resolvers.core.pagination import After, First, Paginator
from paystate.resolvers.core.validation import Id, normalize_id, parse_search
from paystate.schema.core.enums import Outcome
from paystate.schema.core.pagination import Connection
from paystate.schema.reports import UnmatchedReport
from paystate.schema.webhooks import Webhook


@strawberry.type
class Query:
    @strawberry.field(description="Webhooks received from gateways, newest first. Not available to partners.")
    async def webhooks(
        self,
        info: Info,
        outcomes: Annotated[list[Outcome] | None, strawberry.argument(description="Any of these.")] = None,
        unmatched: Annotated[
            bool | None, strawberry.argument(description="Whether the webhook is parked without an order.")
        ] = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[Webhook]:
        principal = await info.context.require(Permission.READ_WEBHOOKS)
        paginator = Paginator("webhooks", first, after)
        page = await list_webhooks(info.context.services.database, outcomes, unmatched, paginator.request)
        webhooks = await _load_webhooks(info, principal, page.ids)
        return paginator.build_connection(page, [webhooks[webhook_id] for webhook_id in page.ids])

    @strawberry.field(description="One webhook. Not available to partners.")
    async def webhook(self, info: Info, id: Id) -> Webhook | None:
        principal, webhook_id = await info.context.require(Permission.READ_WEBHOOKS), normalize_id(id)
        return (await _load_webhooks(info, principal, [webhook_id])).get(webhook_id)

    @strawberry.field(description="Reports that match no payment, newest first. Not available to partners.")
    async def unmatched_reports(
        self,
        info: Info,
        search: Annotated[
            str | None, strawberry.argument(description="A gateway id or a bank reference.")
        ] = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[UnmatchedReport]:
        principal = await info.context.require(Permission.READ_WEBHOOKS)
        paginator, database = Paginator("unmatched reports", first, after), info.context.services.database
        page = await list_unmatched_reports(database, parse_search(search), paginator.request)
        rows = [item.record for item in page.items]
        webhooks = await _load_webhooks(info, principal, [row.webhook_id for row in rows if row.webhook_id])
        nodes = [
            UnmatchedReport(row=row, webhook=webhooks.get(row.webhook_id), templates=info.context.templates)
            for row in rows
        ]
        return paginator.build_connection(page, nodes)


async def _load_webhooks(info: Info, principal: Principal, ids: list[str]) -> dict[str, Webhook]:
    rows = await load_webhooks(info.context.services.database, ids, get_includes(info, principal))
    return {webhook_id: Webhook(row=row) for webhook_id, row in rows.items()}
