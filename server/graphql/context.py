"""The interface that the transports require of the resolver context."""

from collections.abc import Callable
from typing import Protocol


class TransportContext(Protocol):
    """The context of one HTTP request, or of all operations on one WebSocket."""

    authorization: str | None

    async def authenticate(self) -> object:
        """Raise ApiError unless `authorization` identifies a principal."""


type ContextFactory = Callable[[str | None], TransportContext]
