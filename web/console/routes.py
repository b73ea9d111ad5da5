"""The console's routes and error pages."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route

from paystate.engine.services import Services
from paystate.resolvers import api
from paystate.schema.core.errors import ApiError
from paystate.web.assets import build_static_mount
from paystate.web.console import (
    actions,
    auth,
    funds_flow,
    order_list,
    order_page,
    overview,
    period_close,
    queues,
    report,
    settlements,
)
from paystate.web.console.downloads import Downloads
from paystate.web.console.isolation import ISOLATION_HEADERS, is_request_allowed
from paystate.web.console.request_context import PageError, RequestContext, redirect_to
from paystate.web.console.session import BASE_PATH
from paystate.web.console.sse import RefreshStreams
from paystate.web.headers import SecurityHeadersMiddleware

type Handler = Callable[[RequestContext], Awaitable[Response]]

_GET_OR_POST = ("GET", "POST")


class Console:
    """The support console: its routes and the refresh streams that they open."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._streams = RefreshStreams()
        routes = [
            build_static_mount(),
            self._build_route("/sign-in", auth.sign_in, _GET_OR_POST, is_public=True),
            self._build_route("/sign-out", auth.sign_out, ("POST",), is_public=True),
            self._build_route("/", _redirect_to_orders),
            self._build_route("/overview", overview.show_overview),
            self._build_route("/orders", order_list.show_orders),
            self._build_route("/orders/{id}", order_page.show_order),
            self._build_route("/report", report.show_report),
            self._build_route("/downloads/{name}.{format}", Downloads().send_file),
            self._build_route("/sales-to-bank", funds_flow.show_funds_flow),
            self._build_route("/sales-to-bank/close", period_close.handle_period_close, _GET_OR_POST),
            self._build_route("/settlements", settlements.show_settlements),
            self._build_route("/settlements/{id}", settlements.show_settlement),
            self._build_route("/queues/{name}", queues.show_queue),
            self._build_route("/webhooks/{id}", queues.show_webhook),
            self._build_route("/actions/{name}/{subject_id}", actions.handle_action, _GET_OR_POST),
            self._build_route("/live", self._streams.open_stream),
            self._build_route("/{rest:path}", _raise_not_found),
        ]
        self.routes: list[BaseRoute] = [
            Route("/", _redirect_to_orders),
            Route(BASE_PATH, _redirect_to_orders),
            Mount(
                BASE_PATH,
                routes=routes,
                middleware=[Middleware(SecurityHeadersMiddleware, ISOLATION_HEADERS)],
            ),
        ]

    def begin_shutdown(self) -> None:
        self._streams.begin_shutdown()

    def _build_route(
        self, path: str, handler: Handler, methods: tuple[str, ...] = ("GET",), is_public: bool = False
    ) -> Route:
        async def endpoint(request: Request) -> Response:
            context = RequestContext(request, self._services)
            if not is_request_allowed(request, context.session):
                return PlainTextResponse("The X-CSRF-Token header is missing or invalid.", 401)
            try:
                if not is_public:
                    context.principal = await context.graphql_context.authenticate()
                return await handler(context)
            except ClientDisconnect:
                return Response(status_code=400)
            except PageError as error:
                return _render_error(context, error)
            except Exception as exception:
                return _handle_api_error(context, api.schema.to_api_error(exception))

        return Route(path, endpoint, methods=methods)


async def _redirect_to_orders(_: Request | RequestContext) -> Response:
    return redirect_to(f"{BASE_PATH}/orders")


async def _raise_not_found(_context: RequestContext) -> Response:
    raise PageError(404, "Page not found", "Check the URL, or search for the order.")


def _handle_api_error(context: RequestContext, error: ApiError) -> Response:
    match error.code:
        case "UNAUTHENTICATED":
            return redirect_to(f"{auth.SIGN_IN_PATH}?{urlencode({'next': context.build_url()})}")
        case "FORBIDDEN":
            message = "Nothing was changed. This action requires a support or admin key."
            page_error = PageError(403, "Your key is read-only", message)
        case "INVALID_INPUT" | "NOT_FOUND":
            page_error = PageError(400, "Invalid URL", f"{error.message} Start again from the order list.")
        case _ if error.retry_after is not None:
            message = f"{error.message} No saved data is lost."
            page_error = PageError(503, "Paystate is temporarily unavailable", message)
        case _:
            message = f"{error.message} Try again, and contact your administrator if the error persists."
            page_error = PageError(500, "Internal error", message)
    return _render_error(context, page_error)


def _render_error(context: RequestContext, error: PageError) -> Response:
    return context.render_page("error", error.status_code, error=error)
