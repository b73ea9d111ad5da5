"""The processes, clients and recorded results of one simulation run."""

import time
import traceback
from collections import Counter
from random import Random
from typing import NamedTuple

import aiohttp

from tests.simulation.client import RetryingClient
from tests.simulation.database import ReplicatedDatabase
from tests.simulation.gateway import ExternalProcessor, UnreliableGateway
from tests.simulation.proxy import DatabaseProxy
from tests.simulation.scenario import Scenario
from tests.simulation.servers import Server, start_fork_server
from tests.simulation.subscribers import FeedSubscriber, PartnerEndpoint, stream_sse, stream_websocket
from tests.simulation.tasks import TIMEOUT_SECONDS, TaskPool
from tests.support.postgres import make_key

CLOCK_SKEW_SECONDS = 5.5 * 3600
CREATE_ENDPOINT = """mutation($url: String!) {
    deliveryEndpointCreate(input: {url: $url, partner: "partner"}) { secret }
}"""


class Violation(NamedTuple):
    invariant: str
    message: str
    scenario: Scenario | None


class Environment:
    """Two servers, a replicated database, three gateways and the subscribers, with the run's results."""

    def __init__(self, seed, directory):
        self.seed, self.directory = seed, directory
        self.faults_enabled = False
        self.counts = Counter()
        self.violations, self.fault_log = [], []
        self.scenarios = {}
        """By order reference."""
        self.actor_tasks, self.subscriber_tasks = TaskPool(self.record_error), TaskPool(self.record_error)
        self.scenario_tasks = TaskPool(self.record_error)
        """The actors that send mutations. A restore waits for them."""
        self.started_at_unix_time, self._started_at = time.time(), time.monotonic()
        self._event_hashes = {}

    @property
    def elapsed_seconds(self):
        return time.monotonic() - self._started_at

    @property
    def timeout_seconds(self):
        """The timeout for work that grows with the order count. It is shorter after a violation."""
        return (15 if self.violations else TIMEOUT_SECONDS) + len(self.scenarios) / 200

    def create_rng(self, name):
        return Random(f"{self.seed} {name}")

    def add_scenario(self, reference, gateway, owner):
        scenario = self.scenarios[reference] = Scenario(self, reference, gateway, owner)
        return scenario

    def record_event_id(self, event):
        """Record a violation if any consumer has received another event with the same id."""
        fields = event["orderId"], event["version"], event["type"], event["subjectId"]
        if self._event_hashes.setdefault(event["id"], hash(fields)) != hash(fields):
            self.record_violation("unique event ids", f"id {event['id']} was reused for {fields}")

    def record_violation(self, invariant, message, scenario=None):
        self.violations.append(Violation(invariant, message, scenario))

    def record_error(self, error):
        self.record_violation("simulation", "".join(traceback.format_exception(error)))

    def record_fault(self, name):
        self.counts[name] += 1
        self.fault_log.append((self.elapsed_seconds, f"* {name}"))

    async def advance_clock(self, seconds):
        query = "mutation($seconds: Int!) { sandboxAdvance(seconds: $seconds) }"
        await self.client.execute_graphql(self.keys["admin"], query, {"seconds": seconds}, retry=False)

    async def start(self, stack, bug):
        """Start every component, and register its cleanup on `stack`. `bug` is a key of BUGS, or None."""

        def register_cleanup(component):
            stack.push_async_callback(component.aclose)
            return component

        start_fork_server()
        self.database = register_cleanup(ReplicatedDatabase(self.directory))
        await self.database.start()
        self.proxy, self.endpoint = DatabaseProxy(self.database.socket_path), PartnerEndpoint(self)
        for component in (self.proxy, self.endpoint):
            await component.start()
            register_cleanup(component)
        self.api_gateway = await stack.enter_async_context(UnreliableGateway(self, "api", has_api=True))
        self.webhook_gateway = await stack.enter_async_context(
            UnreliableGateway(self, "attached", has_api=False)
        )
        self.external_gateway = ExternalProcessor()
        self.gateways = self.api_gateway, self.webhook_gateway, self.external_gateway
        self.settings = {
            "PAYSTATE_DATABASE_URL": self.database.url,
            "PAYSTATE_DELIVERY_NETWORKS": "127.0.0.1",
            **self.api_gateway.build_settings(),
            **self.webhook_gateway.build_settings(),
        }
        self.servers = [
            register_cleanup(
                Server(
                    self.directory / f"{name}.log", self.settings | {"PAYSTATE_DATABASE_URL": url}, bug, skew
                )
            )
            for name, url, skew in (
                ("direct", self.database.url, CLOCK_SKEW_SECONDS),
                ("proxied", self.proxy.url, -CLOCK_SKEW_SECONDS),
            )
        ]
        self.client = RetryingClient(self.servers, self.create_rng("network"), self.counts)
        self.session = await stack.enter_async_context(
            aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout())
        )
        for task_pool in (self.subscriber_tasks, self.actor_tasks, self.scenario_tasks):
            register_cleanup(task_pool)
        for server in self.servers:
            await server.start()
        await self._start_subscribers()

    async def _start_subscribers(self):
        roles = "admin", "backend", "partner", "support"
        self.keys = {role: await make_key(self.database.url, role) for role in roles}
        self.keys["greedy"] = await make_key(self.database.url, "partner", "greedy")
        variables = {"url": self.endpoint.url}
        payload, _ = await self.client.execute_graphql(self.keys["admin"], CREATE_ENDPOINT, variables)
        self.endpoint.set_secret(payload["secret"])
        # Streaming is charged to the key's name, so under the name "backend" it would delay the writes.
        feed_key = await make_key(self.database.url, "backend", "feed")
        self.feed_subscribers = [
            FeedSubscriber(self, "backend", feed_key, stream_websocket),
            FeedSubscriber(self, "partner", self.keys["partner"], stream_sse),
            FeedSubscriber(self, "partner", self.keys["partner"], None),
        ]
        for subscriber in self.feed_subscribers:
            self.subscriber_tasks.start_task(subscriber.consume_events())
