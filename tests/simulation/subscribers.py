"""Event consumers: subscribers that stall and resume, and a partner's unreliable endpoint."""

import asyncio
import sys
from collections import defaultdict
from contextlib import aclosing, asynccontextmanager, suppress
from itertools import count

import aiohttp
import msgspec
from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from tests.simulation.client import RETRYABLE_STATUS, GraphQLError, UnexpectedResponseError
from tests.simulation.tasks import wait_until

EVENT_FIELDS = "id orderId version type subjectId cursor"
EVENTS_QUERY = f"query($after: String) {{ events(after: $after) {{ nodes {{ {EVENT_FIELDS} }} }} }}"
EVENTS_SUBSCRIPTION = f"subscription($after: String) {{ events(after: $after) {{ {EVENT_FIELDS} }} }}"
ORDER_SUBSCRIPTION = """subscription($id: ID!, $version: Int, $eventId: ID) {
    orderUpdates(orderId: $id, afterVersion: $version, afterEventId: $eventId) {
        events { id orderId version type subjectId }
    }
}"""
DELIVERY_FAILURE_RATE = 0.03


async def stream_websocket(session, url, key, request):
    async with session.ws_connect(url, protocols=["graphql-transport-ws"]) as socket:
        await socket.send_json({"type": "connection_init", "payload": {"authorization": key}})
        async for frame in socket:
            if frame.type is not aiohttp.WSMsgType.TEXT:
                return
            message = msgspec.json.decode(frame.data)
            if message["type"] == "connection_ack":
                await socket.send_json({"type": "subscribe", "id": "1", "payload": request})
            elif message["type"] == "next":
                yield message["payload"]
            elif message["type"] == "error":
                yield {"errors": message["payload"]}
            elif message["type"] == "complete":
                return


async def stream_sse(session, url, key, request):
    headers = {"accept": "text/event-stream", "authorization": f"Bearer {key}"}
    async with session.post(url, json=request, headers=headers) as response:
        if response.status not in (200, RETRYABLE_STATUS):
            raise UnexpectedResponseError(f"an SSE request returned HTTP {response.status}")
        async for line in response.content:
            if line.startswith(b"data:") and line.endswith(b"\n") and line[5:].strip():
                yield msgspec.json.decode(line[5:])


async def stream_with_reconnect(environment, transport, key, query, variables):
    """Yield results indefinitely, resubscribing with the current `variables` after each disconnection."""
    while True:
        if server := environment.client.choose_server():
            url, request = f"http://127.0.0.1:{server.port}/graphql", {"query": query, "variables": variables}
            with suppress(aiohttp.ClientError, ConnectionError):
                async with aclosing(transport(environment.session, url, key, request)) as results:
                    async for result in results:
                        if errors := result.get("errors"):
                            if (error := GraphQLError(query, errors)).code != "UNAVAILABLE":
                                raise error
                            break
                        yield next(iter(result["data"].values()))
            environment.counts["subscriptions resumed"] += 1
        await asyncio.sleep(0.1)


async def restart_after_divergence(environment, read_history):
    """Await `read_history()` again after each HISTORY_DIVERGED, which each loss of commits may cause once."""
    for restart_count in count():
        try:
            await read_history()
        except GraphQLError as error:
            loss_count = environment.counts["database restores"] + environment.counts["lossy failovers"]
            if error.code != "HISTORY_DIVERGED" or restart_count >= loss_count:
                raise
        environment.counts["diverged readers restarted"] += 1


class FeedSubscriber:
    """Records the event feed that `owner` can read. If `transport` is None, it polls the `events` query."""

    def __init__(self, environment, owner, key, transport):
        self.name, self.owner = f"the {owner}'s feed {'subscriber' if transport else 'reader'}", owner
        self.received_events = defaultdict(list)
        """(version, type) pairs in arrival order, by order id."""
        self.event_count = 0
        self.stall_seconds = 0
        self._environment, self._key, self._transport = environment, key, transport

    async def consume_events(self):
        await restart_after_divergence(self._environment, self._read_from_start)

    async def _read_from_start(self):
        self.received_events.clear()
        self.event_count = 0
        environment, key, variables = self._environment, self._key, {"after": None}
        # A subscription without a cursor starts at the feed's head, so a query reads the first page.
        while not (self._transport and variables["after"]):
            page, _ = await environment.client.execute_graphql(key, EVENTS_QUERY, variables)
            for event in page["nodes"]:
                await self._record_event(event, variables)
            await asyncio.sleep(0 if page["nodes"] else 0.2)
        stream = stream_with_reconnect(environment, self._transport, key, EVENTS_SUBSCRIPTION, variables)
        async with aclosing(stream):
            async for event in stream:
                await self._record_event(event, variables)

    async def _record_event(self, event, variables):
        self._environment.record_event_id(event)
        self.received_events[event["orderId"]].append((event["version"], sys.intern(event["type"])))
        variables["after"] = event["cursor"]
        self.event_count += 1
        if self.stall_seconds:
            seconds, self.stall_seconds = self.stall_seconds, 0
            await asyncio.sleep(seconds)


class OrderSubscriber:
    """Records the `orderUpdates` events of one order, from its first version."""

    def __init__(self, scenario):
        self.received_events = []
        """(version, type) pairs in arrival order."""
        self._scenario, self._transport = scenario, scenario.rng.choice([stream_websocket, stream_sse])
        scenario.order_subscribers.append(self)
        self.task = scenario.environment.subscriber_tasks.start_task(self._consume_updates())

    async def wait_for_latest_version(self):
        version = (await self._scenario.read_order("version"))["version"]
        await wait_until(
            lambda: len(self.received_events) >= version or self.task.done(),
            f"the update to version {version}",
        )

    async def _consume_updates(self):
        with self._scenario.record_errors():
            await restart_after_divergence(self._scenario.environment, self._read_from_start)

    async def _read_from_start(self):
        scenario, environment = self._scenario, self._scenario.environment
        key, variables = environment.keys[scenario.owner], {"id": scenario.order_id, "version": 0}
        self.received_events.clear()
        stream = stream_with_reconnect(environment, self._transport, key, ORDER_SUBSCRIPTION, variables)
        async with aclosing(stream):
            async for update in stream:
                for event in update["events"]:
                    environment.record_event_id(event)
                    self.received_events.append((event["version"], event["type"]))
                    variables.update(version=None, eventId=event["id"])


@asynccontextmanager
async def subscribe_to_order(scenario):
    """Subscribe to the order during the block, then wait until its latest version has been received."""
    subscriber = OrderSubscriber(scenario)
    try:
        yield
        await subscriber.wait_for_latest_version()
    finally:
        subscriber.task.cancel()


class PartnerEndpoint:
    """A webhook receiver that fails at random. It records an event only when it responds with HTTP 200."""

    name, owner = "the partner's endpoint", "partner"

    def __init__(self, environment):
        self.received_events = defaultdict(set)
        self._environment, self._rng = environment, environment.create_rng("endpoint")

    async def start(self):
        self._runner = web.ServerRunner(
            web.Server(self._handle_delivery, access_log=None), shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/hook"

    def set_secret(self, secret):
        self._verifier = Webhook(secret)

    def discard_lost_events(self, restored_versions):
        """Discard the events above `restored_versions[order_id]`, and those of orders without an entry."""
        for order_id, events in self.received_events.items():
            events.difference_update(
                [event for event in events if event[0] > restored_versions.get(order_id, 0)]
            )

    async def aclose(self):
        await self._runner.cleanup()

    async def _handle_delivery(self, request):
        try:
            event = self._verifier.verify(await request.read(), dict(request.headers))["data"]
        except ConnectionError:
            return web.Response(status=400)
        except WebhookVerificationError as error:
            self._environment.record_violation("event delivery", f"a delivery failed verification: {error}")
            return web.Response(status=400)
        self._environment.record_event_id(event)
        if self._environment.faults_enabled and self._rng.random() < DELIVERY_FAILURE_RATE:
            if self._rng.random() < 0.5 and request.transport:
                request.transport.abort()
            return web.Response(status=500)
        self.received_events[event["orderId"]].add((event["version"], sys.intern(event["type"])))
        self._environment.counts["deliveries accepted"] += 1
        return web.Response()
