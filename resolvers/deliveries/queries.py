"""Root fields that list and replay deliveries."""

import strawberry

from paystate.db.deliveries.queries import list_deliveries
from paystate.domain import deliveries
from paystate.domain.auth import Permission
from paystate.domain.core.enums import Outcome
from paystate.domain.feed import Checkpoint
from paystate.engine.deliveries.url_validation import get_origin
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.mutations import mutation
from paystate.resolvers.core.pagination import (
    After,
    First,
    build_connection,
    parse_cursor,
    parse_page_size,
    validate_checkpoint,
)
from paystate.resolvers.core.validation import InvalidInputError, normalize_id, parse_timestamp
from paystate.resolvers.deliveries.endpoints import build_endpoint_payload
from paystate.schema.core.pagination import Connection, Position, decode_feed_cursor
from paystate.schema.deliveries import (
    Delivery,
    DeliveryEndpointActionInput,
    DeliveryEndpointPayload,
    DeliveryEndpointReplayInput,
    DeliveryPayload,
    DeliveryReplayInput,
)

_CURSOR_KIND = "deliveries"


@strawberry.type
class Query:
    @strawberry.field(
        description="Outbound webhooks, newest first. With `failing`, only those that are being retried "
        "or have exhausted their retries. Not available to partners."
    )
    async def deliveries(
        self,
        info: Info,
        failing: bool = False,
        endpoint_id: strawberry.ID | None = None,
        order_id: strawberry.ID | None = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[Delivery]:
        await info.context.require(Permission.READ_WEBHOOKS)
        rows = await list_deliveries(
            info.context.services.database,
            limit=parse_page_size(first) + 1,
            before=parse_cursor(_CURSOR_KIND, after, Position),
            failing=failing,
            endpoint_id=endpoint_id and normalize_id(endpoint_id),
            order_id=order_id and normalize_id(order_id),
        )
        nodes = [_build_delivery(row) for row in rows[:first]]
        end_position = nodes[-1].row.number if nodes else None
        return build_connection(_CURSOR_KIND, nodes, end_position, has_next_page=len(rows) > first)


@strawberry.type
class Mutation:
    @mutation("Sends one delivery again, regardless of its status.")
    async def delivery_replay(self, info: Info, input: DeliveryReplayInput) -> DeliveryPayload:
        await info.context.require(Permission.ADMINISTER)
        row = await info.context.services.endpoints.replay_delivery(normalize_id(input.delivery_id))
        return DeliveryPayload(delivery=_build_delivery(row), outcome=Outcome.APPLIED, user_errors=[])

    @mutation("Immediately resends an endpoint's deliveries that are being retried or have failed.")
    async def delivery_endpoint_retry(
        self, info: Info, input: DeliveryEndpointActionInput
    ) -> DeliveryEndpointPayload:
        principal = await info.context.require(Permission.ADMINISTER)
        endpoint = await info.context.services.endpoints.retry_deliveries(normalize_id(input.endpoint_id))
        return build_endpoint_payload(principal, endpoint)

    @mutation("Sends an endpoint all matching events from a given point, even from before its registration.")
    async def delivery_endpoint_replay(
        self, info: Info, input: DeliveryEndpointReplayInput
    ) -> DeliveryEndpointPayload:
        principal, services = await info.context.require(Permission.ADMINISTER), info.context.services
        since = parse_timestamp("since", input.since)
        if bool(since) == bool(input.after):
            raise InvalidInputError("since", "Provide either since or after.")
        start = since or decode_feed_cursor(services.cursor_cipher, input.after or "")
        if isinstance(start, Checkpoint):
            await validate_checkpoint(services.database, start)
        endpoint = await services.endpoints.replay_events(normalize_id(input.endpoint_id), start)
        return build_endpoint_payload(principal, endpoint)


def _build_delivery(row: deliveries.Delivery) -> Delivery:
    return Delivery(row=row, endpoint_origin=get_origin(row.endpoint_url))
