"""Root fields for the operators' work queues."""

from datetime import datetime
from typing import Annotated

import strawberry

from paystate.db.core.scope import get_scope
from paystate.db.queues import count_queues, list_pending_payments, list_stuck_refunds
from paystate.domain.auth import Permission
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.loaders import OrderLoader, load_nodes
from paystate.resolvers.core.pagination import After, First, Paginator
from paystate.resolvers.core.validation import InvalidInputError, parse_timestamp
from paystate.schema.core.enums import RefundStatus
from paystate.schema.core.pagination import Connection
from paystate.schema.payments import Payment
from paystate.schema.queues import QueueSizes
from paystate.schema.refunds import Refund


@strawberry.type
class Query:
    @strawberry.field(description="Pending payment attempts, longest pending first.")
    async def pending_payments(
        self, info: Info, first: First = 50, after: After = None
    ) -> Connection[Payment]:
        principal, database = await info.context.require(Permission.READ), info.context.services.database
        paginator = Paginator("pending payments", first, after, timed=True)
        page = await list_pending_payments(database, get_scope(principal), paginator.request)
        nodes = await load_nodes(info, principal, page, OrderLoader.build_payment)
        return paginator.build_connection(page, nodes)

    @strawberry.field(
        description="Refunds that have not reached the customer, oldest first. "
        "A failed refund is listed until its anomaly is closed."
    )
    async def stuck_refunds(
        self,
        info: Info,
        statuses: Annotated[
            list[RefundStatus] | None,
            strawberry.argument(description="Any of REQUESTED (owed but not sent), PENDING and FAILED."),
        ] = None,
        created_before: Annotated[
            datetime | None,
            strawberry.argument(description="Excludes refunds created at or after this time."),
        ] = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[Refund]:
        principal, database = await info.context.require(Permission.READ), info.context.services.database
        if {RefundStatus.SUCCEEDED, RefundStatus.WITHDRAWN}.intersection(statuses or ()):
            raise InvalidInputError("statuses", "statuses may contain only REQUESTED, PENDING or FAILED.")
        paginator = Paginator("stuck refunds", first, after)
        before = parse_timestamp("createdBefore", created_before)
        page = await list_stuck_refunds(database, get_scope(principal), statuses, before, paginator.request)
        nodes = await load_nodes(info, principal, page, OrderLoader.build_refund)
        return paginator.build_connection(page, nodes)

    @strawberry.field(description="The number of items in each work queue.")
    async def queue_sizes(self, info: Info) -> QueueSizes:
        principal = await info.context.require(Permission.READ)
        return QueueSizes(**await count_queues(info.context.services.database, get_scope(principal)))
