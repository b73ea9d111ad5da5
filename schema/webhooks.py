"""The Webhook type."""

from datetime import datetime

import strawberry

from paystate.domain.core import models
from paystate.schema.core.enums import Outcome
from paystate.schema.core.errors import ApiError
from paystate.schema.core.fields import stored


@strawberry.type(description="A signed webhook request received from a gateway.")
class Webhook:
    row: strawberry.Private[models.Webhook]

    id: strawberry.ID = stored("Paystate's ID for the webhook.")
    gateway: str = stored("The name of the gateway account that sent the webhook.")
    event_id: str | None = stored("The gateway's event ID.")
    event_type: str | None = stored("The gateway's event type.")
    outcome: Outcome = stored("The result of processing the webhook.")
    received_at: datetime = stored("When the webhook was received.")

    @strawberry.field(description="The raw request body. Partner keys cannot read it.")
    def body(self) -> str:
        body: bytes | None = getattr(self.row, "body", None)
        if body is None:
            raise ApiError("FORBIDDEN", "This API key does not have permission to read Webhook.body.")
        return body.decode(errors="replace")
