"""The base class of the fake gateways: local HTTP servers with a common test interface."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import ClassVar, NamedTuple

import httpx
from aiohttp import web

from paystate.domain.core.enums import DisputeStatus, PaymentStatus, RefundStatus
from paystate.gateways.base import Account, Gateway
from tests.gateways.fakes.payouts import PayoutSimulator
from tests.gateways.fakes.state import FakeDispute, FakeOrder, FakePayment, FakeRefund, GatewayState


class Webhook(NamedTuple):
    body: bytes
    headers: dict[str, str]


class FakeApiError(Exception):
    """Raised by a route handler, and returned in the gateway's error format."""

    def __init__(self, status, message):
        self.status, self.message = status, message


@dataclass
class InjectedFault:
    kind: str
    times: int
    on: str
    status: int = 500
    retry_after: int | None = None
    response: dict | None = None


class FakeGateway(PayoutSimulator, ABC):
    """A fake gateway. `async with` serves it, and asserts on exit that no request violated the API spec."""

    kind: ClassVar[str]
    adapter: ClassVar[type[Gateway]]
    key_id: str | None
    key_secret: str
    webhook_secret: str
    currency = "INR"
    retry_header = "retry-after"
    fetch_finds_disputes = True
    """Whether `Gateway.fetch` returns disputes that Paystate has not stored yet."""
    rate_limits: ClassVar[dict[str, int]] = {}
    """The documented requests per `rate_window_seconds`, by route, such as "GET /v1/orders/{id}"."""
    rate_window_seconds = 60

    def __init__(self, *, live=False):
        super().__init__()
        self.live = live
        self.state = GatewayState()
        self.outbox: list[Webhook] = []
        self.requests: list[str] = []
        """The received requests, such as "POST /v1/orders"."""
        self.violations: list[str] = []
        self.completes_refunds_immediately = False
        self.enforces_rate_limits = False
        self.clock_offset = timedelta()
        self._faults: list[InjectedFault] = []
        self._request_times = defaultdict(deque)

    def get_time(self):
        return datetime.now(UTC) + self.clock_offset

    async def __aenter__(self):
        app = web.Application(middlewares=[self._handle_request])
        app.add_routes(self.build_routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        assert not self.violations, self.violations

    # Settings for Paystate.

    def account(self, **changes):
        keys = {
            "key_id": self.key_id,
            "key_secret": self.key_secret,
            "webhook_secrets": (self.webhook_secret,),
        }
        return Account(**{"name": self.kind, "live": self.live, "base_url": self.url, **keys, **changes})

    def build_env(self, name=None, **changes):
        """Return the account's environment variables, with `changes` applied. None omits a variable."""
        values = {
            "kind": self.kind,
            "key_id": self.key_id,
            "key_secret": self.key_secret,
            "webhook_secret": self.webhook_secret,
            "base_url": self.url,
            "mode": "live" if self.live else "test",
        } | changes
        prefix = f"PAYSTATE_GATEWAYS__{(name or self.kind).upper()}__"
        return {prefix + key.upper(): value for key, value in values.items() if value is not None}

    # Customer actions. Each creates an attempt, or transitions `payment_id`, and returns the payment id.
    # `details` are fields of a new FakePayment, such as `discount` and `surcharge`.

    def pay(self, order_id, payment_id=None, **details):
        return self._simulate_attempt(order_id, payment_id, PaymentStatus.CAPTURED, **details)

    def authorize(self, order_id, payment_id=None, **details):
        return self._simulate_attempt(order_id, payment_id, PaymentStatus.AUTHORIZED, **details)

    def decline_payment(self, order_id, payment_id=None, **details):
        return self._simulate_attempt(order_id, payment_id, PaymentStatus.FAILED, **details)

    def start_payment(self, order_id, payment_id=None, **details):
        return self._simulate_attempt(order_id, payment_id, PaymentStatus.PENDING, **details)

    # Dashboard and bank actions.

    def open_order(self, amount, currency=None, *, id=None, **details):
        """Create a gateway order outside Paystate, as for paymentAttach, and return its id."""
        order = FakeOrder(
            id=id or self.generate_id(FakeOrder), amount=amount, currency=currency or self.currency, **details
        )
        self.state.orders[order.id] = order
        return order.id

    def expire_authorization(self, payment_id):
        self.transition(self.state.payments[payment_id], PaymentStatus.VOIDED)

    def create_dashboard_refund(self, payment_id, amount):
        return self.add_refund(self.state.payments[payment_id], amount).id

    def settle_refund(self, refund_id):
        self.transition(self.state.refunds[refund_id], RefundStatus.SUCCEEDED)

    def fail_refund(self, refund_id):
        self.transition(self.state.refunds[refund_id], RefundStatus.FAILED)

    def open_dispute(self, payment_id, amount=None, *, inquiry=False):
        payment = self.state.payments[payment_id]
        dispute = FakeDispute(
            id=self.generate_id(FakeDispute),
            payment=payment,
            amount=amount or payment.captured,
            inquiry=inquiry,
        )
        self.state.disputes[dispute.id] = dispute
        self.queue_webhooks(dispute)
        return dispute.id

    def resolve_dispute(self, dispute_id, status):
        self.transition(self.state.disputes[dispute_id], DisputeStatus(status))

    # Webhooks are queued in `outbox` until a test delivers them.

    def drain_webhooks(self):
        webhooks, self.outbox = self.outbox, []
        return webhooks

    async def deliver(self, url, webhooks=None):
        """POST `webhooks` (by default the whole outbox) to `url`, and return the HTTP statuses."""
        webhooks = self.drain_webhooks() if webhooks is None else webhooks
        async with httpx.AsyncClient(verify=False, trust_env=False, timeout=30) as client:
            return [
                (await client.post(url, content=body, headers=headers)).status_code
                for body, headers in webhooks
            ]

    # Fault injection. A fault applies to the next `times` requests whose "METHOD /path" contains `on`.

    def drop_response(self, times=1, on="POST"):
        """Process the request, then abort the connection before responding."""
        self._faults.append(InjectedFault("lose", times, on))

    def inject_rate_limit(self, times=1, on="", retry_after=1):
        self._faults.append(InjectedFault("error", times, on, 429, retry_after))

    def inject_error(self, times=1, on="", status=500, after=0):
        """Respond with HTTP `status`, once `after` matching requests have succeeded."""
        self._faults += [InjectedFault("pass", after, on), InjectedFault("error", times, on, status)]

    def inject_response(self, times=1, on="", **response):
        """Respond with `web.Response(**response)`, without processing the request."""
        self._faults.append(InjectedFault("response", times, on, response=response))

    def inject_hang(self, times=1, on=""):
        self._faults.append(InjectedFault("hang", times, on))

    def clear_faults(self):
        self._faults.clear()

    # Implemented by each fake.

    @abstractmethod
    def build_routes(self) -> list[web.RouteDef]: ...

    @abstractmethod
    def is_authenticated(self, request) -> bool: ...

    @abstractmethod
    def build_error_body(self, status, message) -> dict: ...

    @abstractmethod
    def generate_id(self, kind: type) -> str:
        """Generate an id for a FakeOrder, FakePayment, FakeRefund, FakeDispute or FakePayout."""

    @abstractmethod
    def queue_webhooks(self, entry) -> None:
        """Queue the webhooks that the gateway sends when `entry` reaches its current status."""

    @abstractmethod
    def queue_payout_webhooks(self, payout) -> None: ...

    @abstractmethod
    def sign(self, body: bytes, secret: str | None = None) -> Webhook: ...

    def validate_checkout_options(self, options):
        """Assert that the gateway's browser script accepts `options`, the `clientParams` of a payment."""
        assert options["kind"] == self.kind

    # Helpers for route handlers.

    def transition(self, entry, status, captured=None):
        entry.status = status
        if isinstance(entry, FakePayment):
            entry.was_authorized |= status is PaymentStatus.AUTHORIZED
            entry.captured = (captured or entry.amount) if status is PaymentStatus.CAPTURED else 0
        self.queue_webhooks(entry)

    def add_refund(self, payment, amount, **details):
        if not 0 < amount <= payment.captured - self.state.get_refunded_amount(payment):
            raise FakeApiError(400, "The refund amount is more than the refundable amount.")
        refund = FakeRefund(id=self.generate_id(FakeRefund), payment=payment, amount=amount, **details)
        self.state.refunds[refund.id] = refund
        self.transition(
            refund, RefundStatus.SUCCEEDED if self.completes_refunds_immediately else RefundStatus.PENDING
        )
        return refund

    def require(self, condition, rule):
        """Record a violation of `rule` and return HTTP 400 unless `condition` is true."""
        if not condition:
            self.violations.append(rule)
            raise FakeApiError(400, rule)

    def require_fields(self, fields, required=(), optional=()):
        self.require(
            set(required) <= set(fields),
            f"{sorted(required)} are required, but the request has {sorted(fields)}",
        )
        self.require(set(fields) <= {*required, *optional}, f"{sorted(fields)} includes an unexpected field")

    def _simulate_attempt(self, order_id, payment_id, status, **details):
        if payment_id is None:
            order, payment_id = self.state.orders[order_id], self.generate_id(FakePayment)
            amount = order.amount - details.get("discount", 0) + details.get("surcharge", 0)
            details = {"amount": amount} | details
            self.state.payments[payment_id] = FakePayment(id=payment_id, order=order, **details)
        self.transition(self.state.payments[payment_id], status)
        return payment_id

    def _find_rate_limit_fault(self, request):
        """Count the request in its route's sliding window, or return a 429 fault if the window is full."""
        resource = request.match_info.route.resource
        route = f"{request.method} {resource.canonical if resource else ''}"
        if not self.enforces_rate_limits or route not in self.rate_limits:
            return None
        now, request_times = time.monotonic(), self._request_times[route]
        while request_times and request_times[0] <= now - self.rate_window_seconds:
            request_times.popleft()
        if len(request_times) < self.rate_limits[route]:
            request_times.append(now)
            return None
        return InjectedFault("error", 1, "", 429, int(request_times[0] + self.rate_window_seconds - now) + 1)

    @web.middleware
    async def _handle_request(self, request, handler):
        request_line = f"{request.method} {request.path}"
        self.requests.append(request_line)
        fault = next(
            (candidate for candidate in self._faults if candidate.times and candidate.on in request_line),
            None,
        ) or self._find_rate_limit_fault(request)
        if fault:
            fault.times -= 1
            if fault.kind == "hang":
                await asyncio.Event().wait()
            if fault.kind == "response":
                return web.Response(**fault.response)
            if fault.kind == "error":
                headers = {self.retry_header: str(fault.retry_after)} if fault.retry_after else {}
                body = self.build_error_body(fault.status, "The service is temporarily unavailable.")
                return web.json_response(body, status=fault.status, headers=headers)
        try:
            self.require(
                request.match_info.http_exception is None, f"{request_line} is not a documented call"
            )
            if not self.is_authenticated(request):
                raise FakeApiError(401, "Authentication failed")
            response = await handler(request)
        except FakeApiError as error:
            response = web.json_response(
                self.build_error_body(error.status, error.message), status=error.status
            )
        except Exception as error:
            self.violations.append(f"{request_line} raised {error!r}")
            raise
        if fault and fault.kind == "lose":
            request.transport.abort()
        return response
