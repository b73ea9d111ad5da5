"""Server-sent events that tell a page to refresh itself. The events contain no order data."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from starlette.background import BackgroundTask
from starlette.responses import Response, StreamingResponse

from paystate.resolvers import api
from paystate.web.console.request_context import RequestContext

HEARTBEAT_SECONDS = 15
"""The maximum delay between refreshes: unchanged polls, deliveries and unmatched webhooks emit no event."""
ORDER_THROTTLE_SECONDS = 0.2
FEED_THROTTLE_SECONDS = 1.0

_ORDER_SUBSCRIPTION = "subscription ($id: ID!) { orderUpdates(orderId: $id) { order { version } } }"
_FEED_SUBSCRIPTION = "subscription { events { version } }"


class RefreshStreams:
    """Serves refresh streams. A stream ends on disconnect, on a subscription error or on shutdown."""

    def __init__(self) -> None:
        self._shutdown = asyncio.Event()

    def begin_shutdown(self) -> None:
        self._shutdown.set()

    async def open_stream(self, context: RequestContext) -> Response:
        """Stream refresh events for the `order` query parameter, or for all orders without it."""
        events = self._generate_events(context)

        # StreamingResponse does not close a generator that is suspended when the client disconnects.
        async def close_events() -> None:
            await events.aclose()

        return StreamingResponse(
            events,
            headers={"x-accel-buffering": "no"},
            media_type="text/event-stream",
            background=BackgroundTask(close_events),
        )

    async def _generate_events(self, context: RequestContext) -> AsyncGenerator[bytes]:
        wakeup = asyncio.Event()
        subscription = asyncio.create_task(_watch_changes(context, wakeup))
        tasks = (subscription, asyncio.create_task(self._shutdown.wait()))
        for task in tasks:
            task.add_done_callback(lambda _: wakeup.set())
        try:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(wakeup.wait(), HEARTBEAT_SECONDS)
                if any(task.done() for task in tasks):
                    break
                wakeup.clear()
                yield b"data: refresh\n\n"
                await asyncio.wait(
                    tasks, timeout=_get_throttle_seconds(context), return_when=asyncio.FIRST_COMPLETED
                )
            if subscription.done():
                subscription.result()  # Propagates an unexpected exception.
        finally:
            for task in tasks:
                task.cancel()


def _get_throttle_seconds(context: RequestContext) -> float:
    """Return the minimum delay between refreshes. A page that is expensive to render sets `slow`."""
    if context.get_query_param("slow"):
        return HEARTBEAT_SECONDS
    return ORDER_THROTTLE_SECONDS if context.get_query_param("order") else FEED_THROTTLE_SECONDS


async def _watch_changes(context: RequestContext, wakeup: asyncio.Event) -> None:
    """Set `wakeup` on each subscription result, until the subscription ends or fails."""
    order_id = context.get_query_param("order")
    if not order_id:
        wakeup.set()  # The feed has no initial result, and the page may have missed earlier events.
    document = _ORDER_SUBSCRIPTION if order_id else _FEED_SUBSCRIPTION
    results = await api.schema.stream(document, {"id": order_id}, context.graphql_context)
    async with aclosing(results):
        async for result in results:
            if result.errors:
                return
            wakeup.set()
