"""The routes under /pay. All orders share one page, and the checkout token never reaches these routes."""

from collections.abc import Iterable, Sequence

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from paystate.domain.core.money import EXPONENTS
from paystate.web.assets import build_static_mount
from paystate.web.headers import SecurityHeadersMiddleware
from paystate.web.pay.csp import build_csp
from paystate.web.templating import render_template

BASE_PATH = "/pay"

# Browsers' currency data differs from ISO 4217, which would shift the decimal point.
_EXPONENT_OVERRIDES = {currency: exponent for currency, exponent in EXPONENTS.items() if exponent != 2}


def build_pay_routes(
    gateway_kinds: Iterable[str], allowed_origins: Sequence[str], *, sandbox: bool
) -> list[BaseRoute]:
    # A gateway may validate the referrer, so send the origin, but not the path.
    headers = {"content-security-policy": build_csp(gateway_kinds), "referrer-policy": "strict-origin"}
    static_mount = build_static_mount()

    async def serve_page(_request: Request) -> Response:
        response = render_template("pay/page.html", sandbox=sandbox, exponents=_EXPONENT_OVERRIDES)
        response.headers.update(headers)
        return response

    async def serve_client(request: Request) -> Response:
        assert isinstance(static_mount.app, StaticFiles)
        return await static_mount.app.get_response("pay/client.js", request.scope)

    security_middleware = [Middleware(SecurityHeadersMiddleware)]
    cors_middleware = [Middleware(CORSMiddleware, allow_origins=allowed_origins)]
    routes = [
        Route("/", serve_page),
        Route("/client.js", serve_client, middleware=cors_middleware),
        static_mount,
    ]
    return [
        Route(BASE_PATH, serve_page, middleware=security_middleware),
        Mount(BASE_PATH, routes=routes, middleware=security_middleware),
    ]
