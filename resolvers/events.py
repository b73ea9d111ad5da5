"""Root fields for the event feed."""

import fnmatch
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

import strawberry

from paystate.db.core.scope import get_scope
from paystate.db.events import get_feed_head, read_feed
from paystate.domain.auth import Permission
from paystate.domain.events import ALL_TYPES, EVENT_TYPES
from paystate.domain.feed import FEED_START, Checkpoint
from paystate.engine.subscriptions.events import HistoryDivergedError
from paystate.resolvers.core.context import Info
from paystate.resolvers.core.pagination import LostCursorError, parse_page_size, validate_checkpoint
from paystate.resolvers.core.validation import parse_event_types
from paystate.schema.core.pagination import Connection, PageInfo, decode_feed_cursor, encode_feed_cursor
from paystate.schema.events import Event

MAX_FEED_PAGE_SIZE = 1_000


@strawberry.type
class Query:
    @strawberry.field(
        description="The feed, oldest first. Pagination skips no event, and an empty page keeps its cursor."
    )
    async def events(
        self,
        info: Info,
        first: Annotated[int, strawberry.argument(description=f"1 to {MAX_FEED_PAGE_SIZE:,}.")] = 100,
        after: Annotated[str | None, strawberry.argument(description="The last cursor processed.")] = None,
    ) -> Connection[Event]:
        principal, services = await info.context.require(Permission.READ), info.context.services
        cipher, database = services.cursor_cipher, services.database
        start = decode_feed_cursor(cipher, after) if after and after.strip() else FEED_START
        limit = parse_page_size(first, MAX_FEED_PAGE_SIZE) + 1
        rows = await read_feed(database, after=start.position, limit=limit, scope=get_scope(principal))
        await validate_checkpoint(database, start)
        page = rows[:first]
        end = Checkpoint(page[-1].position, page[-1].token) if page else start
        page_info = PageInfo(has_next_page=len(rows) > first, end_cursor=encode_feed_cursor(cipher, end))
        return Connection(nodes=[Event(row=row, cipher=cipher) for row in page], page_info=page_info)


@strawberry.type
class Subscription:
    @strawberry.subscription(
        description="The feed, from the cursor or from now. `types` filters by patterns such as "
        "order.paid or refund.*. After a disconnect, resubscribe with the last cursor received."
    )
    async def events(
        self, info: Info, after: str | None = None, types: list[str] | None = None
    ) -> AsyncGenerator[Event]:
        services, principal = info.context.services, await info.context.require(Permission.READ)
        event_types = None if types is None else _expand_event_types(types)
        if after is None:
            start = await get_feed_head(services.database)
        else:
            start = decode_feed_cursor(services.cursor_cipher, after)
        with info.context.open_subscriber(principal) as subscriber:
            events = services.subscriptions.feed.subscribe(
                subscriber, start, get_scope(principal), event_types
            )
            try:
                async with aclosing(events):
                    async for event in events:
                        yield Event(row=event, cipher=services.cursor_cipher)
            except HistoryDivergedError:
                raise LostCursorError from None


def _expand_event_types(types: list[str]) -> frozenset[str] | None:
    """Return the event types that match the patterns in `types`, or None for all types."""
    patterns = parse_event_types("types", types)
    if ALL_TYPES in patterns:
        return None
    return frozenset(name for pattern in patterns for name in fnmatch.filter(EVENT_TYPES, pattern))
