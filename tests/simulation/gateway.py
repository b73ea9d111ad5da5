"""Fake Razorpay gateways with fault injection, and with indexed state that scales to many orders."""

import asyncio
from bisect import bisect_left, bisect_right
from collections import defaultdict
from contextlib import suppress

from aiohttp import web

from paystate.domain.core.enums import RefundStatus
from tests.gateways.fakes.base import FakeApiError
from tests.gateways.fakes.razorpay import FakeRazorpay
from tests.gateways.fakes.state import GatewayState
from tests.simulation.scenario import AcknowledgedWebhook

CALL_FAILURE_RATE, RESPONSE_LOSS_RATE = 0.02, 0.02
REFUND_DELAY_RATE = 0.4
WEBHOOK_LOSS_RATE, WEBHOOK_DUPLICATION_RATE, WEBHOOK_DELAY_RATE = 0.25, 0.08, 0.1
# A webhook-only account cannot be polled, so it may lose only webhooks that a later one supersedes.
SUPERSEDED_EVENT_TYPES = ("payment.authorized", "order.paid", "refund.created")
SUPERSEDED_WEBHOOK_LOSS_RATE = 0.7


class _IndexedDict(dict):
    """Entries by id, also indexed by `get_parent_key(entry)` and by insertion order."""

    def __init__(self, get_parent_key):
        self.by_parent = defaultdict(list)
        self.entries = []
        self._get_parent_key = get_parent_key

    def __setitem__(self, id, entry):
        super().__setitem__(id, entry)
        self.by_parent[self._get_parent_key(entry)].append(entry)
        self.entries.append(entry)


def _get_reference(order):
    return order.request_body["notes"]["reference"]


class IndexedGatewayState(GatewayState):
    """A GatewayState whose lookups do not scan."""

    def __init__(self):
        super().__init__(
            orders=_IndexedDict(_get_reference),
            payments=_IndexedDict(lambda payment: payment.order.id),
            refunds=_IndexedDict(lambda refund: refund.payment.id),
            disputes=_IndexedDict(lambda dispute: dispute.payment.id),
        )

    def get_attempts(self, order):
        return self.payments.by_parent.get(order.id, [])

    def get_refunds(self, payment):
        return self.refunds.by_parent.get(payment.id, [])

    def get_disputes(self, payment):
        return self.disputes.by_parent.get(payment.id, [])

    def get_attempts_by_reference(self, reference):
        orders = self.orders.by_parent.get(reference, ())
        return [payment for order in orders for payment in self.get_attempts(order)]


class ExternalProcessor(FakeRazorpay):
    """A processor without API or webhooks. The actors report its state changes by mutation."""

    name = "external"

    def __init__(self):
        super().__init__()
        self.state = IndexedGatewayState()

    def queue_webhooks(self, entry):
        pass


class UnreliableGateway(FakeRazorpay):
    """A gateway that fails calls, and loses, duplicates and delays webhooks."""

    def __init__(self, environment, name, *, has_api):
        super().__init__()
        self.name, self.has_api = name, has_api
        self.state = IndexedGatewayState()
        self._environment, self._rng = environment, environment.create_rng(name)
        self._orders_by_receipt, self._refund_retry_events = defaultdict(list), {}

    def build_settings(self):
        if not self.has_api:
            return self.build_env(self.name, key_id=None, key_secret=None, base_url=None, mode="test")
        return self.build_env(self.name, calls_per_second="2000", check_after="1s, 2s, 30s, 10m, 1h")

    def open_order(self, amount, currency=None, **details):
        order = self.state.orders[super().open_order(amount, currency, **details)]
        if receipt := order.request_body.get("receipt"):
            self._orders_by_receipt[receipt].append(order)
        return order.id

    def add_refund(self, payment, amount, **details):
        refund = super().add_refund(payment, amount, **details)
        self._environment.actor_tasks.start_task(self._complete_refund(refund))
        return refund

    async def _complete_refund(self, refund):
        rng = self._get_scenario(refund.payment).rng
        await asyncio.sleep(rng.uniform(0, 1))
        succeeded, failed = RefundStatus.SUCCEEDED, RefundStatus.FAILED
        for status in rng.choices([[succeeded], [failed], [succeeded, failed]], [90, 5, 5])[0]:
            self.transition(refund, status)
            await asyncio.sleep(rng.uniform(0, 0.2))

    def _get_scenario(self, payment):
        return self._environment.scenarios[_get_reference(payment.order)]

    # Webhooks.

    def _queue_event(self, event_type, **entries):
        environment, scenario = self._environment, self._get_scenario(entries["payment"])
        subject = entries.get("refund") or entries.get("dispute") or entries["payment"]
        description, rng = f"{self.name}: {event_type} of {subject.id} for {subject.amount}", scenario.rng
        is_superseded = event_type in SUPERSEDED_EVENT_TYPES
        loss_rate = WEBHOOK_LOSS_RATE if self.has_api else SUPERSEDED_WEBHOOK_LOSS_RATE * is_superseded
        if rng.random() < loss_rate and environment.faults_enabled:
            environment.counts["webhooks lost"] += 1
            scenario.add_trace(f"{description}; webhook lost")
            return
        scenario.add_trace(description)
        super()._queue_event(event_type, **entries)
        webhook = self.outbox.pop()
        for _ in range(1 + (rng.random() < WEBHOOK_DUPLICATION_RATE)):
            is_delayed = rng.random() < WEBHOOK_DELAY_RATE
            delay_seconds = rng.uniform(0, 3 if is_delayed else 0.03)
            task = environment.actor_tasks.start_task(
                self.post_webhook(scenario, event_type, webhook, delay_seconds)
            )
            if not is_delayed:
                scenario.webhook_tasks.append(task)

    async def post_webhook(self, scenario, event_type, webhook, delay_seconds=0):
        await asyncio.sleep(delay_seconds)
        with scenario.record_errors():
            path, event_id = f"/webhooks/{self.name}", webhook.headers["x-razorpay-event-id"]
            _, attempt_count = await self._environment.client.post(path, webhook.headers, webhook.body)
            scenario.acknowledged_webhooks.append(
                AcknowledgedWebhook(self._environment.elapsed_seconds, event_type, webhook)
            )
            scenario.add_trace(f"webhook {event_type} ({event_id}) acknowledged on attempt {attempt_count}")
            self._environment.counts["webhooks acknowledged"] += 1

    # API calls.

    @web.middleware
    async def _handle_request(self, request, handler):
        environment, random_value = self._environment, self._rng.random()
        environment.counts["gateway calls"] += 1
        if environment.faults_enabled and random_value < CALL_FAILURE_RATE:
            return web.json_response(self.build_error_body(502, "The service is unavailable."), status=502)
        with suppress(ConnectionError):  # The calling server was killed.
            await request.read()
        if request.transport is None:
            return web.Response()
        response = await super()._handle_request(request, handler)
        self.requests.clear()
        if environment.faults_enabled and random_value > 1 - RESPONSE_LOSS_RATE and request.transport:
            request.transport.abort()
        return response

    async def _refund(self, request):
        """Abort some requests and execute them later: after a delay, or after Paystate's retry."""
        receipt = (await request.json())["receipt"]
        scenario = self._get_scenario(self.state.payments[request.match_info["id"]])
        scenario.add_trace(
            f"{self.name}: refund request {receipt}, key {request.headers['x-refund-idempotency']}"
        )
        if retry_event := self._refund_retry_events.get(receipt):
            retry_event.set()
        elif self._environment.faults_enabled and scenario.rng.random() < REFUND_DELAY_RATE:
            retry_event = self._refund_retry_events[receipt] = asyncio.Event()
            self._environment.actor_tasks.start_task(
                self._execute_delayed_refund(request, scenario, retry_event)
            )
            request.transport.abort()
            return web.Response()
        return await super()._refund(request)

    async def _execute_delayed_refund(self, request, scenario, retry_event):
        self._environment.counts["refund calls delayed"] += 1
        for _ in range(scenario.rng.choice([1, 5, 100, 100])):
            if self._environment.faults_enabled and not retry_event.is_set():
                await asyncio.sleep(0.2)
        scenario.add_trace(f"{self.name}: executing an aborted refund request")
        with suppress(FakeApiError):
            await super()._refund(request)

    # Indexed equivalents of FakeRazorpay's routes.

    def build_routes(self):
        collections = {"/v1/payments": self.state.payments, "/v1/disputes": self.state.disputes}
        overrides = [
            web.get(path, self._build_page_route(index.entries)) for path, index in collections.items()
        ]
        return [route for route in super().build_routes() if route.path not in collections] + overrides

    def _build_page_route(self, entries):
        def get_timestamp(entry):
            return int(entry.created_at.timestamp())

        async def list_page(request):
            query = {"from": 0, "to": 2**40} | {name: int(value) for name, value in request.query.items()}
            end = max(bisect_right(entries, query["to"], key=get_timestamp) - query["skip"], 0)
            start = max(bisect_left(entries, query["from"], key=get_timestamp), end - query["count"])
            return self._build_collection(entries[start:end])

        return list_page

    async def _find_orders(self, request):
        return self._build_collection(self._orders_by_receipt.get(request.query["receipt"], ()))

    def _get_payment_refunds(self, request):
        payment = self.state.payments[request.match_info["id"]]
        release = self._releases.get(payment.id)
        return [release] if release else self.state.get_refunds(payment)
