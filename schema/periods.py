"""The types for closing accounting periods."""

from datetime import datetime

import strawberry

from paystate.schema.core.fields import described
from paystate.schema.core.mutations import Payload


@strawberry.type(description="The record of one periodClose.")
class PeriodClose:
    before: datetime = described("The end of the closed period, exclusive.")
    reason: str = described("The reason that was given.")
    closed_by: str = described("Who closed the period, in the format of Event.source.")
    created_at: datetime = described("When the period was closed.")


@strawberry.input(description="The input of periodClose.")
class PeriodCloseInput:
    before: datetime = described("The end of the period, exclusive. It must not be in the future.")
    reason: str = described("Why the period is closed. It is kept permanently, so omit personal data.")


@strawberry.type(description="The result of periodClose.")
class PeriodClosePayload(Payload):
    closed_before: datetime | None = described(
        "The end of the closed periods. Null if refused.", default=None
    )
