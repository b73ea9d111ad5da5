"""GET /metrics: this node's counters, and cluster-wide gauges from the database."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from itertools import count

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from paystate.db.admin.metrics import load_database_metrics, load_key_expiries
from paystate.db.auth import hash_key
from paystate.db.core.pool import UnavailableError
from paystate.db.deliveries.queries import get_backlog, get_oldest_due_time
from paystate.domain.auth import Permission, list_roles
from paystate.domain.core.enums import AnomalyKind
from paystate.engine import metrics
from paystate.engine.auth.service import AuthenticationError
from paystate.engine.core.clock import get_real_time
from paystate.engine.core.tasks import TaskRegistry, run_in_background
from paystate.engine.services import Services
from paystate.server.health import DatabaseHealth
from paystate.server.process.metrics_directory import get_metrics_directory

# Applies to authentication and to the gauges. The write probe runs concurrently with the former.
DATABASE_TIMEOUT_SECONDS = 2
SAMPLE_INTERVAL_SECONDS = 1
SAMPLES_PER_KEY_REFRESH = 30
_AUTHORIZED_ROLES = list_roles(Permission.READ_METRICS)


class MetricsEndpoint:
    """Serves Prometheus metrics, including during a database outage."""

    def __init__(self, services: Services, database_health: DatabaseHealth) -> None:
        self._services = services
        self._database_health = database_health
        self._database_reads: TaskRegistry[list[Metric]] = TaskRegistry()
        self._key_expiries: dict[bytes, datetime | None] = {}
        """The expiry of each authorized key by its hash, for authentication during a database outage."""
        self._keys_are_stale = True
        services.runner.after_commit.append(metrics.count_changes)
        services.notifications.on("keys", self._invalidate_keys)
        metrics.initialize_counters(services.gateways)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with run_in_background(self._sample_periodically()):
                yield
        finally:
            await self._database_reads.close()

    async def handle_request(self, request: Request) -> Response:
        try:
            is_authorized, is_writable = await asyncio.gather(
                self._is_authorized(request.headers.get("authorization", "")),
                self._database_health.is_writable(),
            )
            if not is_authorized:
                return JSONResponse({"error": "Metrics require an API key with the metrics role."}, 403)
        except AuthenticationError as error:
            return JSONResponse({"error": str(error)}, 401, {"WWW-Authenticate": "Bearer"})
        except UnavailableError as error:
            return JSONResponse({"error": str(error)}, 503, {"Retry-After": "1"})
        families = await self._get_database_gauges() if is_writable else []
        database_up = GaugeMetricFamily(
            "paystate_database_up", "Whether the database accepts writes.", is_writable
        )
        self._sample_subscriber_count()
        text = generate_latest(_ScrapeCollector([database_up, *families]))
        return Response(text, headers={"Cache-Control": "no-store"}, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def _is_authorized(self, authorization: str) -> bool:
        try:
            async with asyncio.timeout(DATABASE_TIMEOUT_SECONDS):
                principal = await self._services.authenticator.authenticate_header(authorization)
                return principal.has_permission(Permission.READ_METRICS)
        except UnavailableError, TimeoutError:
            now = get_real_time()
            expires_at = self._key_expiries.get(hash_key(authorization.split()[-1]), now)
            if expires_at is None or expires_at > now:
                return True
            raise UnavailableError from None

    async def _get_database_gauges(self) -> list[Metric]:
        # Concurrent scrapes share one read, so that queries do not accumulate on a stalled database.
        read_task = self._database_reads.get("gauges") or self._database_reads.start(
            "gauges", self._load_database_gauges()
        )
        try:
            return await asyncio.wait_for(asyncio.shield(read_task), DATABASE_TIMEOUT_SECONDS)
        except UnavailableError, TimeoutError:
            return []

    async def _load_database_gauges(self) -> list[Metric]:
        services = self._services
        fetchable_gateways = [
            name for name, gateway in services.gateways.items() if gateway.capabilities.can_fetch
        ]
        database_metrics = await load_database_metrics(
            services.database, [*services.gateways], fetchable_gateways
        )
        backlog = await get_backlog(services.database)
        database_metrics.due_since["deliveries"] = await get_oldest_due_time(services.database)
        now = services.clock.now()

        def get_age_seconds(timestamp: datetime | None) -> float:
            return max((now - (timestamp or now)).total_seconds(), 0)

        lag = GaugeMetricFamily("paystate_due_lag_seconds", "The age of the oldest due job.", labels=["work"])
        for queue_name, timestamp in database_metrics.due_since.items():
            lag.add_metric([queue_name], get_age_seconds(timestamp))
        anomalies = GaugeMetricFamily(
            "paystate_open_anomalies", "Anomalies that require operator action.", labels=["kind"]
        )
        for kind in AnomalyKind:
            anomalies.add_metric([kind.lower()], database_metrics.open_anomalies.get(kind, 0))
        unlabeled = [
            (
                "oldest_pending_seconds",
                "The age of the oldest pending attempt.",
                get_age_seconds(database_metrics.pending_since),
            ),
            ("pending_deliveries", "Outbound webhooks that are pending delivery.", backlog.pending),
            ("failing_endpoints", "Delivery endpoints that are failing.", backlog.failing_endpoints),
        ]
        gauges = [
            GaugeMetricFamily(f"paystate_{name}", description, value)
            for name, description, value in unlabeled
        ]
        return [lag, anomalies, *gauges]

    def _sample_subscriber_count(self) -> None:
        metrics.SUBSCRIBERS.set(self._services.subscriptions.subscriber_count)

    def _invalidate_keys(self, _payloads: list[str] | None) -> None:
        self._keys_are_stale = True

    async def _sample_periodically(self) -> None:
        for sample_index in count():
            self._sample_subscriber_count()
            if self._keys_are_stale or sample_index % SAMPLES_PER_KEY_REFRESH == 0:
                self._keys_are_stale = False
                with suppress(UnavailableError):
                    self._key_expiries = await load_key_expiries(self._services.database, _AUTHORIZED_ROLES)
            await asyncio.sleep(SAMPLE_INTERVAL_SECONDS)


class _ScrapeCollector:
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> Iterator[Metric]:
        yield from self._families
        if get_metrics_directory():
            yield from MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]
        else:
            yield from metrics.REGISTRY.collect()
