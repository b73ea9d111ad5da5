"""The connection type and its opaque cursors. A cursor is valid only for the list that issued it."""

import base64
from typing import Annotated, Any

import msgspec
import strawberry

from paystate.domain.feed import Checkpoint, CursorCipher
from paystate.schema.core.errors import ApiError
from paystate.schema.core.fields import described

FEED = "events"
"""The cursor kind of the event feed. Its cursors contain an encrypted checkpoint, or a `Position`."""

Position = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Key = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]

_MAX_CURSOR_LENGTH = 400
_NOT_ISSUED = "`after` is not a cursor issued by this Paystate installation."


@strawberry.type(description="Pagination state of a connection.")
class PageInfo:
    has_next_page: bool = described("Whether more items follow this page.")
    end_cursor: str | None = described("The cursor to pass as `after` to fetch the next page.")


@strawberry.type(description="One page of a paginated list.")
class Connection[Node]:
    """`Connection[Order]` is named `OrderConnection` in the SDL."""

    nodes: list[Node] = described("The items on this page.")
    page_info: PageInfo = described("The pagination state.")


def encode_cursor(kind: str, position: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode((kind, position)), padded=False).decode()


def decode_cursor(kind: str, cursor: str, position_type: Any) -> Any:
    """Return the position in `cursor`, or raise `ApiError` if it is malformed or of another `kind`.

    `position_type` is `Position`, `Key`, or a tuple such as `tuple[datetime, Key]`.
    """
    cursor = cursor.strip().rstrip("=")
    try:
        if len(cursor) > _MAX_CURSOR_LENGTH:
            raise ValueError
        encoded = base64.b64decode(cursor, b"-_", padded=False, ignorechars=b"")
        cursor_kind, position = msgspec.json.decode(encoded, type=tuple[str, msgspec.Raw])
        if cursor_kind != kind:
            raise ApiError("INVALID_INPUT", f"`after` is a cursor of another list; expected one of {kind}.")
        return msgspec.json.decode(position, type=position_type)
    except ValueError, msgspec.DecodeError:
        raise ApiError("INVALID_INPUT", _NOT_ISSUED) from None


def encode_feed_cursor(cipher: CursorCipher, checkpoint: Checkpoint) -> str:
    """Encode `checkpoint`. An event without a token keeps the cursor that release 0.1.0 issued for it."""
    return encode_cursor(
        FEED, cipher.encrypt_checkpoint(checkpoint) if checkpoint.token else checkpoint.position
    )


def decode_feed_cursor(cipher: CursorCipher, cursor: str) -> Checkpoint:
    content: int | bytes = decode_cursor(FEED, cursor, Position | bytes)
    checkpoint = Checkpoint(content, 0) if isinstance(content, int) else cipher.decrypt_checkpoint(content)
    if checkpoint is None:
        raise ApiError("INVALID_INPUT", _NOT_ISSUED)
    return checkpoint
