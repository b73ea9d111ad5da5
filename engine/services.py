"""Constructs the services of one process, and manages their lifecycle."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from paystate.db.admin.installation import Installation, load_installation
from paystate.db.auth import GRANTS_TOPIC
from paystate.db.core.pool import Database
from paystate.db.sandbox import CLOCK_TOPIC
from paystate.domain.core.models import SANDBOX
from paystate.domain.core.policy import Policy
from paystate.domain.feed import CursorCipher
from paystate.engine.anomalies import AnomalyService
from paystate.engine.auth.gateway_access import GatewayAccessLoader
from paystate.engine.auth.key_cache import KeyCache
from paystate.engine.auth.service import Authenticator
from paystate.engine.core.admission import AdmissionController
from paystate.engine.core.clock import Clock, get_real_time, synchronize_clock, synchronize_clock_forever
from paystate.engine.core.notifications import NotificationBus
from paystate.engine.core.runner import JobRunner
from paystate.engine.core.tasks import run_in_background
from paystate.engine.deliveries.dispatcher import Dispatcher
from paystate.engine.deliveries.service import EndpointService
from paystate.engine.deliveries.url_validation import Networks
from paystate.engine.disputes import DisputeService
from paystate.engine.gateway_orders.sync import GatewaySynchronizer
from paystate.engine.imports.service import ImportService
from paystate.engine.ledger import roll_up_forever
from paystate.engine.orders import OrderService
from paystate.engine.payments import PaymentService
from paystate.engine.privacy.erasure import ErasureService
from paystate.engine.privacy.orders import OrderEraser
from paystate.engine.privacy.retention import PrivacyJobs
from paystate.engine.rate_limits import (
    CHECKOUT_BURST,
    CHECKOUT_REQUESTS_PER_SECOND,
    KEY_REQUESTS_PER_SECOND,
    GatewayRateLimiter,
    TokenBucket,
)
from paystate.engine.reconciliation.service import ReconciliationService
from paystate.engine.refunds.service import RefundService
from paystate.engine.sandbox import SandboxService
from paystate.engine.scheduler.service import Scheduler
from paystate.engine.sessions import SessionAuthenticator
from paystate.engine.settlements.service import SettlementService
from paystate.engine.settlements.statements import StatementService
from paystate.engine.subscriptions.service import SubscriptionManager
from paystate.engine.webhooks.inbox import WebhookInbox
from paystate.gateways.base import Gateway
from paystate.gateways.sandbox import Sandbox


@dataclass(kw_only=True)
class Services:
    """The service container. The fields with `init=False` are set by `running`."""

    database: Database
    listen_url: str = field(repr=False)
    policy: Policy
    gateways: Mapping[str, Gateway]
    rate_limiters: Mapping[str, GatewayRateLimiter]
    gateway_kinds: tuple[str, ...] = ()
    delivery_networks: Networks = ()
    key_requests_per_second: int = KEY_REQUESTS_PER_SECOND
    clock: Clock = field(default_factory=Clock)
    installation: Installation = field(init=False)
    authenticator: Authenticator = field(init=False)
    cursor_cipher: CursorCipher = field(init=False)
    subscriptions: SubscriptionManager = field(init=False)

    def __post_init__(self) -> None:
        self.notifications = NotificationBus(self.listen_url)
        self.keys = KeyCache(self.database)
        self.notifications.on("keys", self.keys.clear)
        self.notifications.on(GRANTS_TOPIC, self.keys.clear_grants)
        self.gateway_access = GatewayAccessLoader(self.keys, self.policy)
        self.admission = AdmissionController()
        self.key_rate_limiter = TokenBucket(self.key_requests_per_second, burst=self.key_requests_per_second)
        self.checkout_rate_limiter = TokenBucket(CHECKOUT_REQUESTS_PER_SECOND, burst=CHECKOUT_BURST)
        database, clock = self.database, self.clock
        for adapter in self.gateways.values():
            adapter.get_time = clock.now if isinstance(adapter, Sandbox) else get_real_time
        self.runner = runner = JobRunner(database, clock, self.policy)
        synchronizers = {
            name: GatewaySynchronizer(database, runner, gateway, self.rate_limiters[name])
            for name, gateway in self.gateways.items()
            if gateway.capabilities.can_fetch
        }
        self.orders = OrderService(runner, self.gateway_access)
        self.payments = PaymentService(runner, self.gateways, synchronizers, self.gateway_access)
        self.refunds = RefundService(runner, synchronizers)
        self.imports = ImportService(database, clock, self.policy, runner, self.gateway_kinds)
        self.disputes = DisputeService(runner)
        self.anomalies = AnomalyService(database, clock, runner)
        eraser = OrderEraser(database, runner)
        self.erasure = ErasureService(database, clock, eraser)
        privacy_jobs = PrivacyJobs(database, clock, eraser, self.policy.data_retention)
        self.endpoints = EndpointService(database, clock)
        self.deliveries = Dispatcher(database, clock, self.notifications, self.delivery_networks)
        self.webhooks = WebhookInbox(database, runner, clock)
        self.settlements = SettlementService(database, clock, self.policy, self.gateways, self.rate_limiters)
        self.statements = StatementService(database, clock)
        self.reconciliation = ReconciliationService(
            database, clock, self.policy, runner, synchronizers, self.settlements
        )
        self.scheduler = Scheduler(
            database,
            clock,
            runner,
            self.webhooks,
            self.gateways,
            synchronizers,
            self.reconciliation,
            privacy_jobs,
        )
        self.sandbox: SandboxService | None = None
        if isinstance(gateway := self.gateways.get(SANDBOX), Sandbox):
            self.sandbox = SandboxService(database, clock, self.webhooks, self.scheduler, gateway)
            self.notifications.on(CLOCK_TOPIC, self.sandbox.handle_clock_notification)

    @asynccontextmanager
    async def running(self, *, serving: bool = True) -> AsyncIterator[None]:
        """Start the services, and stop them in reverse order. Background workers run only if `serving`."""
        async with AsyncExitStack() as stack:
            await self.database.open()
            stack.callback(self.database.close)
            await synchronize_clock(self.database)
            await stack.enter_async_context(run_in_background(synchronize_clock_forever(self.database)))
            async with self.database.connection() as connection:
                self.installation = await load_installation(connection, is_required=serving)
            if self.sandbox:
                await self.sandbox.load_clock()
                stack.callback(self.sandbox.close)
            secret = self.installation.token_secret
            self.authenticator = SessionAuthenticator(
                self.database, self.keys, self.clock, secret, self.policy.token_grace
            )
            self.cursor_cipher = CursorCipher(self.installation.token_secret)
            stack.push_async_callback(self.keys.close)
            self.subscriptions = SubscriptionManager(
                self.database, self.clock, self.runner, self.notifications, self.authenticator
            )
            await stack.enter_async_context(self.subscriptions.running())
            await stack.enter_async_context(self.notifications.running())
            for gateway in self.gateways.values():
                stack.push_async_callback(gateway.aclose)
            stack.push_async_callback(self.runner.close)
            stack.push_async_callback(self.payments.close)
            if serving:
                await stack.enter_async_context(self.scheduler.running())
                await stack.enter_async_context(self.deliveries.running())
                await stack.enter_async_context(run_in_background(roll_up_forever(self.database)))
            yield
