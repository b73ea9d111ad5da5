"""Root fields for disputes."""

from typing import Annotated

import strawberry

from paystate.db.core.scope import get_scope
from paystate.db.queues import list_disputes
from paystate.domain.auth import Permission
from paystate.domain.reports.models import DisputeReport
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.loaders import OrderLoader, load_nodes
from paystate.resolvers.core.mutations import build_user_errors, load_result, mutation
from paystate.resolvers.core.pagination import After, First, Paginator
from paystate.resolvers.core.validation import (
    normalize_id,
    parse_amount,
    parse_optional_reason,
    parse_required_text,
    parse_timestamp,
)
from paystate.schema.core.pagination import Connection
from paystate.schema.disputes import Dispute, DisputePayload, DisputeReportInput

IsOpen = Annotated[
    bool | None, strawberry.argument(name="open", description="Only open or only closed ones.")
]


@strawberry.type
class Query:
    @strawberry.field(description="Disputes, earliest deadline first. Those without a deadline come last.")
    async def disputes(
        self, info: Info, is_open: IsOpen = None, first: First = 50, after: After = None
    ) -> Connection[Dispute]:
        principal, database = await info.context.require(Permission.READ), info.context.services.database
        paginator = Paginator("disputes", first, after, timed=True)
        page = await list_disputes(database, get_scope(principal), is_open, paginator.request)
        nodes = await load_nodes(info, principal, page, OrderLoader.build_dispute)
        return paginator.build_connection(page, nodes)


@strawberry.type
class Mutation:
    @mutation("Reports the status of a dispute. A report that precedes its capture is PARKED until then.")
    async def dispute_report(self, info: Info, input: DisputeReportInput) -> DisputePayload:
        principal = await info.context.require(Permission.SELL)
        report = DisputeReport(
            payment_id=normalize_id(input.payment_id),
            gateway_dispute_id=parse_required_text("gatewayDisputeId", input.gateway_dispute_id),
            status=input.status,
            kind=input.kind,
            amount=parse_amount(input.amount),
            occurred_at=parse_timestamp("occurredAt", input.occurred_at),
            respond_by=parse_timestamp("respondBy", input.respond_by),
            reason=parse_optional_reason(input.reason),
        )
        event_id = parse_required_text("eventId", input.event_id)
        result = await info.context.services.disputes.report(principal, report, event_id)
        loader = await load_result(info, principal, result)
        return DisputePayload(
            dispute=loader.build_dispute(result.subject_id) if loader else None,
            outcome=result.outcome,
            user_errors=build_user_errors(info, result),
        )
