"""The origin of a change or a report."""

from enum import Enum, auto
from typing import Self

from msgspec import Struct

from paystate.domain.core.models import SYSTEM


class Freshness(Enum):
    """How a report was obtained, which determines whether it can override the recorded state."""

    PUSHED = auto()
    """Sent by a gateway or a caller, possibly late or out of order."""
    LISTED = auto()
    """Read from a gateway's transaction list, at an unknown order version."""
    POLLED = auto()
    """Fetched by a request that started at `Origin.polled_at_version`."""


class Origin(Struct, frozen=True, gc=False):
    """The source that events and anomalies are attributed to, and the freshness of its reports."""

    source: str
    source_event_id: str | None = None
    webhook_id: str | None = None
    freshness: Freshness = Freshness.PUSHED
    polled_at_version: int = 0

    @classmethod
    def listed(cls, source: str) -> Self:
        return cls(source, freshness=Freshness.LISTED)

    @classmethod
    def polled(cls, source: str, version: int) -> Self:
        return cls(source, freshness=Freshness.POLLED, polled_at_version=version)

    @property
    def is_pushed(self) -> bool:
        return self.freshness is Freshness.PUSHED

    @property
    def is_polled(self) -> bool:
        return self.freshness is Freshness.POLLED

    @property
    def is_caller(self) -> bool:
        """Whether the source is an API key, as `Principal.source` names it."""
        return self.source.startswith(("api:", "ops:"))

    @property
    def is_operator(self) -> bool:
        """Whether the source is a support or admin key."""
        return self.source.startswith("ops:")

    def is_polled_since(self, version: int) -> bool:
        """Return whether the report was requested when the order had already reached `version`."""
        return self.is_polled and version <= self.polled_at_version


SYSTEM_ORIGIN = Origin(SYSTEM)
