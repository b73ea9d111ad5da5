"""Builds the services of a process from its settings."""

import asyncio

from msgspec.structs import replace

from paystate.db.core.errors import OperatorError
from paystate.db.core.pool import Database
from paystate.db.sandbox import SandboxStore
from paystate.domain.core.models import SANDBOX
from paystate.domain.core.policy import Policy
from paystate.engine.rate_limits import GatewayRateLimiter
from paystate.engine.services import Services
from paystate.gateways.base import Account, AcquireRateLimit, Gateway
from paystate.gateways.cashfree.adapter import Cashfree
from paystate.gateways.razorpay.adapter import Razorpay
from paystate.gateways.sandbox import Sandbox
from paystate.gateways.stripe.adapter import Stripe
from paystate.server.settings.models import GatewaySettings, Settings

ADAPTERS: dict[str, type[Gateway]] = {"razorpay": Razorpay, "cashfree": Cashfree, "stripe": Stripe}


def build_services(settings: Settings) -> Services:
    """Build the services without starting them. `settings` must have a database URL."""
    assert settings.database_url
    assert settings.listen_url
    is_pooled = settings.listen_url != settings.database_url
    database = Database(settings.database_url.get_secret_value(), pooled=is_pooled)
    gateways: dict[str, Gateway] = {}
    rate_limiters = {}
    for name, account in settings.gateways.items():
        rate_limiters[name] = _build_rate_limiter(database, name, account)
        gateways[name] = _build_gateway(name, account, rate_limiters[name].acquire)
    if settings.sandbox:
        rate_limiters[SANDBOX] = GatewayRateLimiter(database, SANDBOX, Sandbox.calls_per_second)
        gateways[SANDBOX] = Sandbox(SandboxStore(database), rate_limiters[SANDBOX].acquire)
    return Services(
        database=database,
        delivery_networks=settings.delivery_networks,
        key_requests_per_second=settings.key_requests_per_second,
        listen_url=settings.listen_url.get_secret_value(),
        policy=_build_policy(settings, gateways),
        gateway_kinds=tuple(ADAPTERS),
        rate_limiters=rate_limiters,
        gateways=gateways,
    )


def validate_gateways(settings: Settings) -> None:
    """Raise OperatorError for an invalid gateway account, without using the database or the network."""

    async def reject_call(endpoint: str) -> None:
        raise AssertionError("validation must not call the gateway")

    for name, account in settings.gateways.items():
        asyncio.run(_build_gateway(name, account, reject_call).aclose())


def _build_rate_limiter(database: Database, name: str, account: GatewaySettings) -> GatewayRateLimiter:
    """Build the limiter with the adapter's limits, all scaled by the ratio of the configured rate."""
    adapter = ADAPTERS[account.kind]
    rate = account.calls_per_second or adapter.calls_per_second
    scale = rate / adapter.calls_per_second
    endpoint_limits = {endpoint: limit * scale for endpoint, limit in adapter.endpoint_limits.items()}
    return GatewayRateLimiter(database, name, rate, endpoint_limits)


def _build_gateway(name: str, account: GatewaySettings, acquire_rate_limit: AcquireRateLimit) -> Gateway:
    try:
        gateway = ADAPTERS[account.kind](_build_account(name, account), acquire_rate_limit)
    except ValueError as error:
        raise OperatorError(str(error)) from None
    gateway.capabilities = replace(gateway.capabilities, poll_intervals=account.check_after)
    return gateway


def _build_policy(settings: Settings, gateways: dict[str, Gateway]) -> Policy:
    return Policy(
        gateways={name: gateway.capabilities for name, gateway in gateways.items()},
        stock_reservation=settings.stock_hold,
        expiry=settings.order_expiry,
        payment_timeout=settings.give_up_after,
        delayed_payment_timeout=settings.give_up_slow_after,
        token_grace=settings.checkout_token_grace,
        reconcile_every=settings.reconcile_every,
        reconcile_over=settings.reconcile_over,
        settlement_timeout=settings.settlement_timeout,
        data_retention=settings.data_retention,
    )


def _build_account(name: str, settings: GatewaySettings) -> Account:
    secrets = (settings.webhook_secret, settings.old_webhook_secret)
    return Account(
        name=name,
        live=settings.mode == "live",
        key_id=settings.key_id,
        key_secret=settings.key_secret.get_secret_value() if settings.key_secret else None,
        webhook_secrets=tuple(secret.get_secret_value() for secret in secrets if secret),
        base_url=settings.base_url,
        observe_only=settings.observe_only,
    )
