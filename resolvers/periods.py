"""Root fields for closing accounting periods. Partners cannot use them."""

from datetime import datetime
from typing import Annotated

import strawberry

from paystate.db.ledger.periods import get_closed_before, list_period_closes
from paystate.domain import periods
from paystate.domain.auth import Permission
from paystate.domain.core.enums import Outcome
from paystate.engine.ledger import close_period
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.mutations import mutation
from paystate.resolvers.core.validation import InvalidInputError, parse_required_reason, parse_timestamp
from paystate.schema.periods import PeriodClose, PeriodCloseInput, PeriodClosePayload

MAX_CLOSES = 1_000


@strawberry.type
class Query:
    @strawberry.field(description="The time before which every period is closed. Null if none is closed.")
    async def closed_before(self, info: Info) -> datetime | None:
        await info.context.require(Permission.READ_SETTLEMENTS)
        return await get_closed_before(info.context.services.database)

    @strawberry.field(description="The records of periodClose, newest first.")
    async def period_closes(
        self,
        info: Info,
        first: Annotated[int, strawberry.argument(description=f"From 1 to {MAX_CLOSES:,}.")] = 50,
    ) -> list[PeriodClose]:
        await info.context.require(Permission.READ_SETTLEMENTS)
        if not 1 <= first <= MAX_CLOSES:
            raise InvalidInputError("first", f"first must be from 1 to {MAX_CLOSES:,}, not {first}.")
        closes = await list_period_closes(info.context.services.database, first)
        return [PeriodClose(**close._asdict()) for close in closes]


@strawberry.type
class Mutation:
    @mutation(
        "Permanently freezes the totals, the journal and the trial balance before a time. "
        "A later entry that belongs before that time takes effect at it. Requires an admin key."
    )
    async def period_close(self, info: Info, input: PeriodCloseInput) -> PeriodClosePayload:
        principal, services = await info.context.require(Permission.ADMINISTER), info.context.services
        before, reason, now = input.before, parse_required_reason(input.reason), services.clock.now()
        parse_timestamp("before", before)
        if before > now:
            raise InvalidInputError(
                "before", f"before must not be in the future, but is {before.isoformat()}."
            )
        close = periods.PeriodClose(before, reason, principal.source, now)
        previous_end = await close_period(services.database, close)
        if previous_end and before < previous_end:
            raise InvalidInputError(
                "before",
                f"before is {before.isoformat()}, but the periods before {previous_end.isoformat()} "
                "are already closed, and cannot be reopened.",
            )
        outcome = Outcome.DUPLICATE if before == previous_end else Outcome.APPLIED
        return PeriodClosePayload(outcome=outcome, user_errors=[], closed_before=before)
