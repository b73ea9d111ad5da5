"""The endpoint service, which manages delivery endpoints and replays their deliveries."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TypedDict

from paystate.db.core.pool import Database
from paystate.db.deliveries import endpoints, queries
from paystate.db.owners import find_owner
from paystate.domain.core.enums import ErrorCode
from paystate.domain.core.ids import IdPrefix, parse_delivery_number
from paystate.domain.deliveries import MAX_ENDPOINTS, MAX_SECRETS, Delivery, Endpoint
from paystate.domain.feed import Checkpoint
from paystate.engine.core.clock import Clock
from paystate.engine.core.errors import RefusedError
from paystate.engine.core.ids import generate_id
from paystate.engine.deliveries.payloads import generate_secret

MAX_OVERLAP_HOURS = 720


class EndpointChanges(TypedDict, total=False):
    """The fields of an endpoint to update."""

    url: str
    event_types: list[str]
    description: str | None
    enabled: bool


class EndpointService:
    """Methods that change an endpoint return its new state, or None if it was deleted concurrently."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock

    async def create(
        self, *, url: str, description: str | None, event_types: list[str], partner: str | None
    ) -> tuple[Endpoint, str]:
        """Register an endpoint, and return it with its signing secret."""
        owner = None if partner is None else await find_owner(self._database, partner)
        if partner is not None and owner is None:
            text = f"No key is named {partner!r}. Create the partner's key first."
            raise RefusedError.from_text("partner", text, ErrorCode.NOT_FOUND)
        endpoint = Endpoint(
            id=generate_id(IdPrefix.ENDPOINT),
            url=url,
            description=description,
            event_types=event_types,
            partner=owner,
            created_at=self._clock.now(),
        )
        secret = generate_secret()
        if not await endpoints.create_endpoint(self._database, endpoint, secret):
            text = f"There can be at most {MAX_ENDPOINTS} endpoints. Delete one first."
            raise RefusedError.from_text("url", text)
        return endpoint, secret

    async def update(self, endpoint_id: str, changes: EndpointChanges) -> Endpoint | None:
        with _refuse_unknown_endpoint(endpoint_id):
            await endpoints.update_endpoint(self._database, self._clock.now(), endpoint_id, dict(changes))
        return await self._find_endpoint(endpoint_id)

    async def delete(self, endpoint_id: str) -> None:
        with _refuse_unknown_endpoint(endpoint_id):
            await endpoints.delete_endpoint(self._database, self._clock.now(), endpoint_id)

    async def rotate_secret(self, endpoint_id: str, overlap_hours: int) -> tuple[Endpoint | None, str]:
        """Generate a signing secret. Previous secrets remain active for at most `overlap_hours`."""
        if not 0 <= overlap_hours <= MAX_OVERLAP_HOURS:
            text = f"The overlap must be from 0 to {MAX_OVERLAP_HOURS} hours, not {overlap_hours}."
            raise RefusedError.from_text("overlap_hours", text)
        secret, overlap = generate_secret(), timedelta(hours=overlap_hours)
        with _refuse_unknown_endpoint(endpoint_id):
            if not await endpoints.rotate_secret(
                self._database, self._clock.now(), endpoint_id, secret, overlap
            ):
                text = (
                    f"{MAX_SECRETS} secrets are already active. Wait for an overlap to end, or use 0 hours."
                )
                raise RefusedError.from_text("overlap_hours", text)
        return await self._find_endpoint(endpoint_id), secret

    async def replay_delivery(self, delivery_id: str) -> Delivery:
        delivery = await self._get_delivery(delivery_id)
        with _refuse_unknown_endpoint(delivery.endpoint_id):
            await queries.replay_delivery(self._database, self._clock.now(), delivery)
        return await self._get_delivery(delivery_id)

    async def retry_deliveries(self, endpoint_id: str) -> Endpoint | None:
        with _refuse_unknown_endpoint(endpoint_id):
            await queries.retry_failing_deliveries(self._database, self._clock.now(), endpoint_id)
        return await self._find_endpoint(endpoint_id)

    async def replay_events(self, endpoint_id: str, start: datetime | Checkpoint) -> Endpoint | None:
        """Resend the events since the timestamp `start`, or after the checkpoint `start`."""
        now = self._clock.now()
        if isinstance(start, datetime):
            if start > now:
                raise RefusedError.from_text("since", f"since is in the future: {start.isoformat()}.")
            position = await queries.find_position_before(self._database, start)
        else:
            position = start.position
        with _refuse_unknown_endpoint(endpoint_id):
            await queries.replay_events_after(self._database, now, endpoint_id, position)
        return await self._find_endpoint(endpoint_id)

    async def _find_endpoint(self, endpoint_id: str) -> Endpoint | None:
        return next(iter(await endpoints.list_endpoints(self._database, endpoint_id)), None)

    async def _get_delivery(self, delivery_id: str) -> Delivery:
        number = parse_delivery_number(delivery_id)
        if number is not None and (
            rows := await queries.list_deliveries(self._database, limit=1, number=number)
        ):
            return rows[0]
        text = f"There is no such delivery: {delivery_id!r}."
        raise RefusedError.from_text("delivery_id", text, ErrorCode.NOT_FOUND)


@contextmanager
def _refuse_unknown_endpoint(endpoint_id: str) -> Iterator[None]:
    try:
        yield
    except endpoints.EndpointNotFoundError:
        text = f"There is no such endpoint: {endpoint_id!r}."
        raise RefusedError.from_text("endpoint_id", text, ErrorCode.NOT_FOUND) from None
