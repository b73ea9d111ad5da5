"""The Event type."""

from datetime import datetime

import strawberry

from paystate.domain import events
from paystate.domain.feed import Checkpoint, CursorCipher
from paystate.schema.core.enums import EventSubject
from paystate.schema.core.fields import stored
from paystate.schema.core.pagination import encode_feed_cursor
from paystate.schema.core.scalars import JSON


@strawberry.type(description="An immutable entry in an order's history.")
class Event:
    row: strawberry.Private[events.Event]
    cipher: strawberry.Private[CursorCipher]

    id: strawberry.ID = stored("The event ID. It is the same in queries, subscriptions and deliveries.")
    order_id: strawberry.ID = stored("The ID of the order that the event belongs to.")
    order_reference: str = stored("The order's reference.")
    version: int = stored("The sequence number within the order. It starts at 1 and has no gaps.")
    type: str = stored("The event type, such as order.paid, payment.captured or refund.succeeded.")
    subject: EventSubject = stored("The type of object that the event describes.")
    subject_id: strawberry.ID = stored("The ID of the object that the event describes.")
    from_status: str | None = stored("The subject's previous status. Null on creation or if unchanged.")
    to_status: str | None = stored("The subject's new status, as an enum value name. Null if unchanged.")
    source: str = stored(
        "The origin of the change: webhook, status_poll, checkout, checkout_verify, reconciliation, system, "
        "api:NAME or ops:NAME."
    )
    source_event_id: str | None = stored("The gateway's or reporter's ID for the report.")
    details: JSON | None = stored("Amounts, reasons and related IDs. The keys depend on the event type.")
    created_at: datetime = stored("When the event was recorded.")

    @strawberry.field(description="The event's opaque position in the event feed.")
    def cursor(self) -> str:
        return encode_feed_cursor(self.cipher, Checkpoint(self.row.position, self.row.token))
