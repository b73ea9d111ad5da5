"""Root fields for the endpoints that receive outbound webhooks."""

import strawberry

from paystate.db.deliveries.endpoints import list_endpoints
from paystate.domain.auth import Permission, Principal
from paystate.domain.core.enums import Outcome
from paystate.domain.deliveries import Endpoint
from paystate.engine.deliveries.service import EndpointChanges
from paystate.engine.deliveries.url_validation import get_origin, parse_endpoint_url, strip_credentials
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.mutations import mutation
from paystate.resolvers.core.validation import (
    InvalidInputError,
    normalize_id,
    parse_event_types,
    parse_optional_text,
    parse_required_text,
)
from paystate.schema.deliveries import (
    DeliveryEndpoint,
    DeliveryEndpointActionInput,
    DeliveryEndpointCreateInput,
    DeliveryEndpointPayload,
    DeliveryEndpointRotateSecretInput,
    DeliveryEndpointUpdateInput,
    DeliverySecretPayload,
)


@strawberry.type
class Query:
    @strawberry.field(description="Delivery endpoints, oldest first. Not available to partners.")
    async def delivery_endpoints(self, info: Info) -> list[DeliveryEndpoint]:
        principal = await info.context.require(Permission.READ_WEBHOOKS)
        return [
            _build_endpoint(principal, row) for row in await list_endpoints(info.context.services.database)
        ]


@strawberry.type
class Mutation:
    @mutation("Registers an endpoint, which receives the events that occur from now on.")
    async def delivery_endpoint_create(
        self, info: Info, input: DeliveryEndpointCreateInput
    ) -> DeliverySecretPayload:
        principal = await info.context.require(Permission.ADMINISTER)
        endpoint, secret = await info.context.services.endpoints.create(
            url=_parse_url(info, input.url),
            description=parse_optional_text("description", input.description),
            event_types=parse_event_types("eventTypes", input.event_types),
            # A blank name is rejected: treated as absent, it would send one partner the events of all.
            partner=None if input.partner is None else parse_required_text("partner", input.partner),
        )
        return DeliverySecretPayload(**vars(build_endpoint_payload(principal, endpoint)), secret=secret)

    @mutation("Updates, disables or enables an endpoint.")
    async def delivery_endpoint_update(
        self, info: Info, input: DeliveryEndpointUpdateInput
    ) -> DeliveryEndpointPayload:
        principal = await info.context.require(Permission.ADMINISTER)
        changes = EndpointChanges()
        if input.url is not None:
            changes["url"] = _parse_url(info, input.url)
        if input.event_types is not None:
            changes["event_types"] = parse_event_types("eventTypes", input.event_types)
        if input.description is not None:
            changes["description"] = parse_optional_text("description", input.description)
        if input.enabled is not None:
            changes["enabled"] = input.enabled
        endpoint = await info.context.services.endpoints.update(normalize_id(input.endpoint_id), changes)
        return build_endpoint_payload(principal, endpoint)

    @mutation("Deletes an endpoint with its secrets and deliveries, including pending ones.")
    async def delivery_endpoint_delete(
        self, info: Info, input: DeliveryEndpointActionInput
    ) -> DeliveryEndpointPayload:
        principal = await info.context.require(Permission.ADMINISTER)
        await info.context.services.endpoints.delete(normalize_id(input.endpoint_id))
        return build_endpoint_payload(principal, None)

    @mutation("Generates a new secret. During the overlap, deliveries are also signed with the previous one.")
    async def delivery_endpoint_rotate_secret(
        self, info: Info, input: DeliveryEndpointRotateSecretInput
    ) -> DeliverySecretPayload:
        principal = await info.context.require(Permission.ADMINISTER)
        endpoint, secret = await info.context.services.endpoints.rotate_secret(
            normalize_id(input.endpoint_id), input.overlap_hours
        )
        return DeliverySecretPayload(**vars(build_endpoint_payload(principal, endpoint)), secret=secret)


def build_endpoint_payload(principal: Principal, row: Endpoint | None) -> DeliveryEndpointPayload:
    endpoint = _build_endpoint(principal, row) if row else None
    return DeliveryEndpointPayload(endpoint=endpoint, outcome=Outcome.APPLIED, user_errors=[])


def _build_endpoint(principal: Principal, row: Endpoint) -> DeliveryEndpoint:
    url = strip_credentials(row.url) if principal.has_permission(Permission.ADMINISTER) else None
    return DeliveryEndpoint(row=row, origin=get_origin(row.url), url=url)


def _parse_url(info: Info, text: str) -> str:
    try:
        return parse_endpoint_url(text, info.context.services.delivery_networks)
    except ValueError as error:
        raise InvalidInputError("url", str(error)) from None
