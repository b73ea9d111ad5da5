"""The types, inputs and payloads for outbound webhooks."""

from datetime import datetime

import strawberry

from paystate.domain import deliveries
from paystate.domain.deliveries import DeliveryStatus
from paystate.domain.events import ALL_TYPES
from paystate.schema.core.enums import register_enum
from paystate.schema.core.fields import described, stored
from paystate.schema.core.mutations import Payload

_EVENT_TYPES = "Event types such as order.paid, patterns such as order.*, or * for all types."
_URL = "An https URL. Credentials in the URL are sent with HTTP Basic authentication."
_ORIGIN = "The scheme, host and port of the endpoint's URL."
_DESCRIPTION = "A free-text description."
_ENDPOINT_ID = "The endpoint ID."
_LAST_ERROR = "The error of the latest attempt, if it failed."

register_enum(
    DeliveryStatus,
    "The status of a delivery.",
    PENDING="Queued for a first attempt or a retry.",
    DELIVERED="The endpoint responded with a 2xx status.",
    FAILED="Retries stopped after three days. The delivery can be replayed.",
)


@strawberry.type(description="A URL that receives events, signed according to Standard Webhooks.")
class DeliveryEndpoint:
    row: strawberry.Private[deliveries.Endpoint]

    id: strawberry.ID = stored(_ENDPOINT_ID)
    origin: str = described(_ORIGIN)
    url: str | None = described("The URL without credentials. Null except for admin keys.")
    description: str | None = stored(_DESCRIPTION)
    event_types: list[str] = stored(_EVENT_TYPES)
    partner: str | None = stored("If set, the endpoint receives only events of this partner's orders.")
    enabled: bool = stored("While false, nothing is sent. The backlog is sent when it is enabled again.")
    disabled_reason: str | None = stored("Why Paystate disabled the endpoint. Null unless it did.")
    failing_since: datetime | None = stored("When the current series of failures began. Null if healthy.")
    last_error: str | None = stored(_LAST_ERROR)
    pending: int = stored("The number of pending deliveries.")
    created_at: datetime = stored("When the endpoint was created.")


@strawberry.type(description="One HTTP request for a delivery.")
class DeliveryAttempt:
    row: strawberry.Private[deliveries.DeliveryAttempt]

    at: datetime = stored("When the attempt finished.")
    http_status: int | None = stored("The response status code. Null if no response was received.")
    error: str | None = stored("The error message. Null if the attempt succeeded.")
    milliseconds: int = stored("The duration of the attempt.")


@strawberry.type(description="The delivery of one event to one endpoint.")
class Delivery:
    row: strawberry.Private[deliveries.Delivery]

    id: strawberry.ID = stored("The delivery ID.")
    endpoint_id: strawberry.ID = stored(_ENDPOINT_ID)
    endpoint_origin: str = described(_ORIGIN)
    event_id: strawberry.ID = stored("The event ID, sent in the webhook-id header of every attempt.")
    event_type: str = stored("The event type, such as order.paid.")
    order_id: strawberry.ID | None = stored("The order ID. Null for an anomaly without an order.")
    status: DeliveryStatus = stored("The current status.")
    next_attempt_at: datetime | None = stored(
        "The earliest time of the next attempt. Null unless it is pending and the endpoint is enabled."
    )
    last_error: str | None = stored(_LAST_ERROR)
    created_at: datetime = stored("When the event occurred.")

    @strawberry.field(description="The attempts, oldest first.")
    def attempts(self) -> list[DeliveryAttempt]:
        return [DeliveryAttempt(row=attempt) for attempt in self.row.attempts]


@strawberry.type(description="The result of an endpoint mutation.")
class DeliveryEndpointPayload(Payload):
    endpoint: DeliveryEndpoint | None = described("The endpoint. Null after deletion.", default=None)


@strawberry.type(description="The result of a mutation that generates a signing secret.")
class DeliverySecretPayload(DeliveryEndpointPayload):
    secret: str | None = described("The signing secret. It is returned only once.", default=None)


@strawberry.type(description="The result of deliveryReplay.")
class DeliveryPayload(Payload):
    delivery: Delivery | None = described("The requeued delivery.", default=None)


@strawberry.input(description="The input of deliveryEndpointCreate.")
class DeliveryEndpointCreateInput:
    url: str = described(_URL)
    event_types: list[str] = described(_EVENT_TYPES, default_factory=lambda: [ALL_TYPES])
    partner: str | None = described("Limits events to the orders of the API key with this name. Immutable.")
    description: str | None = described(_DESCRIPTION)


@strawberry.input(description="The input of deliveryEndpointUpdate. Omitted fields are unchanged.")
class DeliveryEndpointUpdateInput:
    endpoint_id: strawberry.ID = described(_ENDPOINT_ID)
    url: str | None = described(f"{_URL} Pending deliveries are sent to the new URL.")
    event_types: list[str] | None = described(f"{_EVENT_TYPES} Queued deliveries are not affected.")
    description: str | None = described(f"{_DESCRIPTION} A blank string clears it.")
    enabled: bool | None = described("Whether deliveries are sent.")


@strawberry.input(description="The input of a mutation on one endpoint.")
class DeliveryEndpointActionInput:
    endpoint_id: strawberry.ID = described(_ENDPOINT_ID)


@strawberry.input(description="The input of deliveryEndpointRotateSecret.")
class DeliveryEndpointRotateSecretInput:
    endpoint_id: strawberry.ID = described(_ENDPOINT_ID)
    overlap_hours: int = described(
        "The number of hours, from 0 to 720, during which previous secrets also sign deliveries.", default=24
    )


@strawberry.input(description="The input of deliveryEndpointReplay. Specify either since or after.")
class DeliveryEndpointReplayInput:
    endpoint_id: strawberry.ID = described(_ENDPOINT_ID)
    since: datetime | None = described("The start time. Events up to one minute earlier may be included.")
    after: str | None = described("An event cursor. Events after it are replayed.")


@strawberry.input(description="The input of deliveryReplay.")
class DeliveryReplayInput:
    delivery_id: strawberry.ID = described("The delivery ID.")
