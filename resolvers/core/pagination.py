"""Pagination arguments, cursors and connections."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
import strawberry

from paystate.db.core.pagination import Page, PageCursor, PageRequest
from paystate.db.core.pool import Database
from paystate.db.events import find_lost_checkpoints
from paystate.domain.core.ids import parse_event_id
from paystate.domain.feed import FEED_START, Checkpoint
from paystate.resolvers.core.validation import InvalidInputError, normalize_id
from paystate.schema.core.errors import ApiError
from paystate.schema.core.pagination import FEED, Connection, Key, PageInfo, decode_cursor, encode_cursor

MAX_PAGE_SIZE = 500

First = Annotated[int, strawberry.argument(description=f"The page size: 1 to {MAX_PAGE_SIZE}.")]
After = Annotated[str | None, strawberry.argument(description="The endCursor of the previous page.")]

_AwareDatetime = Annotated[datetime, msgspec.Meta(tz=True)]


def parse_page_size(first: int, max_size: int = MAX_PAGE_SIZE) -> int:
    if not 1 <= first <= max_size:
        message = f"`first` must be from 1 to {max_size:,}, not {first}. Use `after` to read the next page."
        raise InvalidInputError("first", message)
    return first


def parse_cursor(kind: str, after: str | None, position_type: Any) -> Any:
    """Decode a cursor of the list `kind`. Return None if `after` is absent or blank."""
    return decode_cursor(kind, after, position_type) if after and after.strip() else None


class LostCursorError(ApiError):
    """The event that a feed cursor points to is not stored, so reading on would skip events."""

    def __init__(self) -> None:
        super().__init__(
            "HISTORY_DIVERGED",
            "The event that `after` points to was lost in a database restore or failover. "
            "Resume from `extensions.resumeCursor`, and skip the event ids that you have processed.",
        )
        self.extensions = {"code": self.code, "resumeCursor": encode_cursor(FEED, FEED_START.position)}


class LostVersionError(ApiError):
    """The order's history does not contain the last event that the subscriber received."""

    def __init__(self, version: int) -> None:
        super().__init__(
            "HISTORY_DIVERGED",
            f"The order is at version {version}, and an event that you received was lost in a database "
            "restore or failover. Resubscribe with `afterVersion: 0`.",
        )


def parse_order_position(
    order_id: str, after_version: int | None, after_event_id: str | None
) -> tuple[int | None, int | None]:
    """Return the version that a subscription starts after, and its event's token if that is known."""
    if after_version is not None and after_version < 0:
        raise InvalidInputError("afterVersion", f"afterVersion cannot be negative: {after_version}.")
    if not (after_event_id and after_event_id.strip()):
        return after_version, None
    if after_version is not None:
        raise InvalidInputError("afterEventId", "Provide either afterVersion or afterEventId, not both.")
    if position := parse_event_id(normalize_id(after_event_id), order_id):
        return position
    message = f"afterEventId is not the id of an event of this order: {after_event_id[:80]!r}."
    raise InvalidInputError("afterEventId", message)


async def validate_checkpoint(database: Database, checkpoint: Checkpoint) -> None:
    if await find_lost_checkpoints(database, [checkpoint]):
        raise LostCursorError


def build_connection[Node](
    kind: str, nodes: list[Node], end_position: object, *, has_next_page: bool
) -> Connection[Node]:
    cursor = None if end_position is None else encode_cursor(kind, end_position)
    return Connection(nodes=nodes, page_info=PageInfo(has_next_page=has_next_page, end_cursor=cursor))


class Paginator:
    """Keyset pagination of the list `kind`, which is sorted by id, or by timestamp and id if `timed`."""

    def __init__(self, kind: str, first: int, after: str | None, *, timed: bool = False) -> None:
        self._kind = kind
        position = parse_cursor(kind, after, tuple[Key, _AwareDatetime] if timed else tuple[Key, None])
        cursor = PageCursor(*position) if position else None
        # Issued cursors are in UTC. With an offset, the minimum and maximum years overflow.
        if cursor and cursor.timestamp and cursor.timestamp.utcoffset():
            raise InvalidInputError("after", "`after` is not a cursor that Paystate issued.")
        self.request = PageRequest(parse_page_size(first), cursor)

    def build_connection[Node](self, page: Page, nodes: list[Node]) -> Connection[Node]:
        end_position = page.items[-1].cursor if page.items else None
        return build_connection(self._kind, nodes, end_position, has_next_page=page.has_more)
