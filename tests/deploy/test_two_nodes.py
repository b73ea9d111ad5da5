"""Two nodes behind nginx, on one PostgreSQL through PgBouncer."""

import asyncio
import json
from contextlib import suppress

import httpx
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from paystate.server.webhooks import MAX_BODY_BYTES
from tests.support.api_client import ApiClient, generate_unique
from tests.support.waiting import wait_until_async
from tests.support.webhook_only import WebhookOnlyRazorpay

BUYER_COUNT = 8
ORDERS_BETWEEN_RESTARTS = 40
ORDER_DELAY_SECONDS = 0.15  # Leaves CPU time for a restarting node.
FEED_SUBSCRIPTION = "subscription ($after: String) { events(after: $after) { id cursor } }"


class Workload:
    """Buyers who pay by report and by webhook, and two subscribers to the event feed."""

    def __init__(self, api, nginx, gateway):
        self.api, self.nginx, self.gateway = api, nginx, gateway
        self.paid_order_ids = []
        self.retry_count = 0
        self.is_running = True
        self.received_event_ids = {"websocket": [], "sse": []}

    async def mutate(self, name, **input):
        """Run a mutation, and retry it once after a 502, as a client should."""
        try:
            payload = await self.api.mutate(name, **input)
        except json.JSONDecodeError as error:
            if "502 Bad Gateway" not in error.doc:
                raise
            self.retry_count += 1
            payload = await self.api.mutate(name, **input)
        assert not payload["userErrors"], payload
        return payload

    async def post_webhook(self, body, headers):
        return await self.api.http.post(f"{self.nginx.url}/webhooks/razorpay", content=body, headers=headers)

    async def run_buyer(self, by_webhook):
        while self.is_running:
            created = await self.mutate(
                "orderCreate", reference=generate_unique("order"), amount=1000, currency="INR"
            )
            order_id = created["order"]["id"]
            if by_webhook:
                gateway_order_id = self.gateway.open_order(1000)
                await self.mutate(
                    "paymentAttach", orderId=order_id, gateway="razorpay", gatewayOrderId=gateway_order_id
                )
                self.gateway.pay(gateway_order_id)
                for webhook in self.gateway.drain_webhooks():
                    assert (await self.post_webhook(*webhook)).status_code == 200
            else:
                started = await self.mutate(
                    "paymentStart", orderId=order_id, gateway="external", idempotencyKey=order_id
                )
                payment_id = started["payment"]["id"]
                await self.mutate("paymentReport", paymentId=payment_id, status="CAPTURED", eventId=order_id)
            self.paid_order_ids.append(order_id)
            await asyncio.sleep(ORDER_DELAY_SECONDS)

    async def run_subscriber(self, transport, cursor):
        while True:
            with suppress(ConnectionClosed, httpx.TransportError):
                request = {"query": FEED_SUBSCRIPTION, "variables": {"after": cursor}}
                async for result in getattr(self, f"_stream_{transport}")(request):
                    cursor = result["data"]["events"]["cursor"]
                    self.received_event_ids[transport].append(result["data"]["events"]["id"])

    async def _stream_websocket(self, request):
        options = {"subprotocols": ["graphql-transport-ws"], "ssl": self.nginx.tls, "proxy": None}
        async with connect(self.nginx.websocket_url, **options) as socket:
            init_message = {"type": "connection_init", "payload": {"authorization": self.api.token}}
            await socket.send(json.dumps(init_message))
            await socket.recv()
            await socket.send(json.dumps({"type": "subscribe", "id": "1", "payload": request}))
            async for frame in socket:
                yield json.loads(frame)["payload"]

    async def _stream_sse(self, request):
        headers = {"Accept": "text/event-stream", "Authorization": f"Bearer {self.api.token}"}
        async with self.api.http.stream(
            "POST", self.nginx.graphql_url, json=request, headers=headers
        ) as response:
            async for line in response.aiter_lines():
                if line.startswith("data:"):
                    yield json.loads(line.removeprefix("data:"))

    async def wait_for_more_orders(self):
        target_count = len(self.paid_order_ids) + ORDERS_BETWEEN_RESTARTS
        await wait_until_async(lambda: len(self.paid_order_ids) >= target_count)


async def fetch_all_events(api):
    query = "query ($after: String) { events(first: 500, after: $after) { nodes { id cursor } } }"
    events = []
    while page := (await api.query(query, after=events[-1]["cursor"] if events else None))["events"]["nodes"]:
        events += page
    return events


async def test_rolling_restart_under_load_loses_no_orders_or_events(
    start_node, start_nginx, make_key, database_url, connection, paystate
):
    gateway = WebhookOnlyRazorpay()
    env = {"PAYSTATE_GATEWAYS__RAZORPAY__WEBHOOK_SECRET": gateway.webhook_secret}
    nodes = [start_node(env=env), start_node("--workers", 2, env=env)]
    nginx = start_nginx(*nodes)
    async with httpx.AsyncClient(verify=nginx.tls, trust_env=False, timeout=60) as http:
        api = ApiClient(http, nginx, database_url, await make_key("backend"))
        workload = Workload(api, nginx, gateway)
        await api.create_order()
        [first] = await fetch_all_events(api)

        async with asyncio.TaskGroup() as tasks:
            subscribers = [
                tasks.create_task(workload.run_subscriber(transport, first["cursor"]))
                for transport in workload.received_event_ids
            ]
            buyers = [
                tasks.create_task(workload.run_buyer(by_webhook=index % 2)) for index in range(BUYER_COUNT)
            ]
            for node in nodes:
                await workload.wait_for_more_orders()
                assert await asyncio.to_thread(node.stop) == 0
                await asyncio.to_thread(node.start)
            await workload.wait_for_more_orders()
            workload.is_running = False
            await asyncio.wait(buyers)
            feed = [event["id"] for event in await fetch_all_events(api)][1:]
            await wait_until_async(
                lambda: all(feed[-1] in event_ids for event_ids in workload.received_event_ids.values())
            )
            for subscriber in subscribers:
                subscriber.cancel()

        largest = await workload.post_webhook(*gateway.sign(b'{"event": "other"}'.ljust(MAX_BODY_BYTES)))
        assert largest.status_code == 200
        await wait_until_async(lambda: largest.headers["x-request-id"] in nginx.access_log.read_text())
        assert (await workload.post_webhook(*gateway.sign(b" " * (MAX_BODY_BYTES + 1)))).status_code == 413
        assert (await http.get(f"{nginx.url}/metrics")).status_code == 404

    assert workload.received_event_ids == {"websocket": feed, "sse": feed}
    paid = await connection.fetchval("select array_agg(id order by id) from orders where status = 'PAID'")
    assert paid == sorted(workload.paid_order_ids)
    # Only a connection made just as a node closes its port can fail.
    assert workload.retry_count <= BUYER_COUNT
    assert not any('"level": "error"' in node.log for node in nodes)
    verified = paystate("verify", env=nodes[0].env)
    assert verified.returncode == 0, verified.stdout + verified.stderr
    assert f"Orders replayed: {len(paid) + 1:,}." in verified.stdout
