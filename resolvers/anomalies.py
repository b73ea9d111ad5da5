"""Root fields for anomalies."""

from collections.abc import Sequence
from typing import Annotated

import strawberry

from paystate.db.core.scope import get_scope
from paystate.db.orders.snapshots import Include, load_webhooks
from paystate.db.queues import list_anomalies
from paystate.db.settlements.queries import load_summaries
from paystate.domain.auth import Permission, Principal
from paystate.domain.core import models
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.loaders import get_includes, load_orders
from paystate.resolvers.core.mutations import build_user_errors, load_result, mutation
from paystate.resolvers.core.pagination import After, First, Paginator
from paystate.resolvers.core.validation import normalize_id, parse_required_reason
from paystate.resolvers.execution.schema import get_selected_fields
from paystate.schema.anomalies import Anomaly, AnomalyPayload, AnomalyResolveInput
from paystate.schema.core.pagination import Connection
from paystate.schema.settlements import Settlement

IsOpen = Annotated[
    bool | None, strawberry.argument(name="open", description="Only open or only closed ones.")
]
SettlementId = Annotated[strawberry.ID | None, strawberry.argument(description="Only those of this payout.")]
OrderId = Annotated[
    strawberry.ID | None, strawberry.argument(description="Only the settlement mismatches of this order.")
]


@strawberry.type
class Query:
    @strawberry.field(description="Anomalies, newest first. A partner sees only those of its own orders.")
    async def anomalies(
        self,
        info: Info,
        is_open: IsOpen = None,
        settlement_id: SettlementId = None,
        mismatched_order_id: OrderId = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[Anomaly]:
        principal, database = await info.context.require(Permission.READ), info.context.services.database
        paginator = Paginator("anomalies", first, after)
        settlement = normalize_id(settlement_id) if settlement_id else None
        order = normalize_id(mismatched_order_id) if mismatched_order_id else None
        page = await list_anomalies(
            database, get_scope(principal), is_open, paginator.request, settlement, order
        )
        nodes = await _load_anomalies(info, principal, [item.record for item in page.items])
        return paginator.build_connection(page, nodes)


@strawberry.type
class Mutation:
    @mutation("Closes an anomaly, unless it concerns funds that neither pay an order nor are refunded.")
    async def anomaly_resolve(self, info: Info, input: AnomalyResolveInput) -> AnomalyPayload:
        principal = await info.context.require(Permission.RESOLVE)
        anomaly_id, reason = normalize_id(input.anomaly_id), parse_required_reason(input.reason)
        result, without_order = await info.context.services.anomalies.resolve(principal, anomaly_id, reason)
        anomaly: Anomaly | None
        if without_order:
            [anomaly] = await _load_anomalies(info, principal, [without_order])
        else:
            loader = await load_result(info, principal, result, Include.ANOMALIES)
            anomaly = loader.build_anomaly(anomaly_id) if loader else None
        return AnomalyPayload(
            anomaly=anomaly, outcome=result.outcome, user_errors=build_user_errors(info, result)
        )


async def _load_anomalies(info: Info, principal: Principal, rows: Sequence[models.Anomaly]) -> list[Anomaly]:
    """Load the orders and webhooks of `rows`, which must already be limited to the principal's scope."""
    loaders = await load_orders(info, principal, (row.related_order_id for row in rows))
    webhook_ids = [row.webhook_id for row in rows if row.webhook_id]
    webhooks = {}
    if webhook_ids and "Anomaly.webhook" in get_selected_fields(info):
        database = info.context.services.database
        webhooks = await load_webhooks(database, webhook_ids, get_includes(info, principal))
    settlement_ids = [row.settlement_id for row in rows if row.settlement_id]
    summaries = await load_summaries(info.context.services.database, settlement_ids)
    settlements = {summary.id: Settlement(row=summary) for summary in summaries.values()}
    return [
        Anomaly(
            row=row,
            view=loaders.get(row.related_order_id or ""),
            webhook_row=webhooks.get(row.webhook_id or ""),
            templates=info.context.templates,
            settlement=settlements.get(row.settlement_id or ""),
        )
        for row in rows
    ]
