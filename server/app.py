"""The ASGI application: routing, lifespan and health checks."""

import sys
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import Message, Receive, Scope, Send

from paystate.db.core.pool import UnavailableError
from paystate.engine.core.tasks import run_in_background
from paystate.engine.core.watchdog import release_stalled_locks
from paystate.resolvers import api
from paystate.resolvers.core.context import Context
from paystate.server import webhooks
from paystate.server.bootstrap import build_services
from paystate.server.graphql.endpoint import GraphQLEndpoint
from paystate.server.health import DatabaseHealth
from paystate.server.metrics import MetricsEndpoint
from paystate.server.process.gc_tuning import collect_garbage_periodically
from paystate.server.settings.models import Settings
from paystate.web.console.routes import Console
from paystate.web.pay.routes import build_pay_routes


class App:
    """The ASGI application of one worker."""

    def __init__(self, settings: Settings) -> None:
        self.services = build_services(settings)
        self._is_stopping = False
        self._graphql = GraphQLEndpoint(
            api.schema,
            create_context=partial(Context, self.services),
            allowed_origins=settings.allowed_origins,
            enable_graphiql=settings.sandbox,
        )
        self._webhooks = webhooks.WebhookEndpoint(self.services)
        routes: list[BaseRoute] = [Route("/healthz", self._get_health), Route("/readyz", self._get_readiness)]
        self._database_health = DatabaseHealth(self.services.database)
        self._metrics = MetricsEndpoint(self.services, self._database_health)
        routes.append(Route("/metrics", self._metrics.handle_request))
        self._console = Console(self.services)
        routes += self._console.routes
        get_capabilities = self.services.policy.get_capabilities
        gateway_kinds = {
            account.kind for name, account in settings.gateways.items() if get_capabilities(name).can_transact
        }
        routes += build_pay_routes(gateway_kinds, settings.allowed_origins, sandbox=settings.sandbox)
        self._starlette = Starlette(routes=routes, lifespan=self._run_lifespan)

    def begin_shutdown(self) -> None:
        """Fail the readiness check, and end all subscriptions and console streams."""
        self._is_stopping = True
        self._graphql.begin_shutdown()
        self._console.begin_shutdown()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The two high-traffic routes bypass Starlette's router and middleware.
        path = scope.get("path", "")
        if path in ("/graphql", "/graphql/"):
            await self._graphql(scope, receive, send)
        elif path.startswith(webhooks.PREFIX) and scope["type"] == "http":
            await self._webhooks(scope, receive, send)
        elif scope["type"] == "lifespan":
            await self._starlette(scope, receive, partial(_send_lifespan_message, send))
        else:
            await self._starlette(scope, receive, send)

    @asynccontextmanager
    async def _run_lifespan(self, _app: Starlette) -> AsyncIterator[None]:
        async with (
            self.services.running(),
            aclosing(self._database_health),
            self._metrics.running(),
            run_in_background(
                collect_garbage_periodically(),
                release_stalled_locks(self.services.database, self.services.runner),
            ),
        ):
            yield

    async def _get_health(self, _request: Request) -> Response:
        return JSONResponse({"status": "alive"})

    async def _get_readiness(self, _request: Request) -> Response:
        if self._is_stopping:
            return JSONResponse({"status": "stopping"}, 503)
        if not await self._database_health.is_writable():
            body = {"status": "unavailable", "error": str(UnavailableError())}
            return JSONResponse(body, 503, {"Retry-After": "1"})
        return JSONResponse({"status": "ready"})


async def _send_lifespan_message(send: Send, message: Message) -> None:
    """Send a lifespan message, replacing Starlette's traceback if the database is unavailable."""
    error = sys.exception()
    await send({**message, "message": str(error)} if isinstance(error, UnavailableError) else message)
