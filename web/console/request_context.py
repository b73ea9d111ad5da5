"""Per-request state of the console: the session, GraphQL execution and page rendering."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse

from paystate.db.queues import MAX_COUNT
from paystate.domain.auth import Principal
from paystate.engine.services import Services
from paystate.resolvers import api
from paystate.resolvers.core.context import Context
from paystate.schema.core.errors import ApiError
from paystate.web.console import labels
from paystate.web.console.messages import CONSOLE_TEMPLATES
from paystate.web.console.session import BASE_PATH, Session
from paystate.web.templating import render_template
from paystate.web.time_formatter import TimeFormatter, parse_time_zone_or_utc

type Node = dict[str, Any]
"""An object in a GraphQL response."""

PAGE_SIZE = 25
MAX_FORM_BYTES = 64 * 1024

_QUEUE_SIZES_QUERY = f"""{{
  queueSizes {{
    pending: pendingPayments anomalies: openAnomalies refunds: stuckRefunds disputes: openDisputes
    unmatched: unmatchedReports
  }}
  deliveries(failing: true, first: {PAGE_SIZE}) {{ nodes {{ id }} }}
}}"""


class PageError(Exception):
    """Aborts a request with an error page. `message` tells the user how to proceed."""

    def __init__(self, status_code: int, title: str, message: str) -> None:
        self.status_code, self.title, self.message = status_code, title, message


class RequestContext:
    """The request, session and services that a console handler works with."""

    def __init__(self, request: Request, services: Services) -> None:
        self.request = request
        self.services = services
        self.session = Session(request, services)
        self.graphql_context = Context(services, self.session.token, CONSOLE_TEMPLATES)
        self.principal: Principal | None = None
        time_zone = parse_time_zone_or_utc(unquote(request.cookies.get("paystate_zone", "")))
        self.time_formatter = TimeFormatter(time_zone, services.clock.now())

    def get_query_param(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    async def execute_graphql(self, document: str, **variables: Any) -> Node:
        """Execute `document` as the signed-in user, and return its data or raise its first error."""
        result = await api.schema.execute(document, variables, self.graphql_context)
        if result.errors:
            raise result.errors[0].original_error or result.errors[0]
        return result.data or {}

    async def read_form(self, *, accept_sign_out_token: bool = False) -> dict[str, str]:
        """Return the posted fields, after checking the body size, the origin and the CSRF token."""
        body = b""
        async for chunk in self.request.stream():
            body += chunk
            if len(body) > MAX_FORM_BYTES:
                raise PageError(413, "Input too long", "Nothing was changed. Shorten the text and try again.")
        fields = dict(parse_qsl(body.decode(errors="replace")))
        is_same_origin = self.request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
        has_valid_token = self.session.is_valid_csrf_token(fields.get("csrf_token", "")) or (
            accept_sign_out_token and self.session.is_valid_sign_out_token(fields.get("sign_out_token", ""))
        )
        if not (is_same_origin and has_valid_token):
            message = "Nothing was changed. Enable cookies, reload the page and try again."
            raise PageError(403, "Form expired", message)
        return fields

    def build_url(self, **overrides: str | None) -> str:
        """Return the current URL with `overrides` applied to its query. `None` removes a parameter."""
        params = {**self.request.query_params, "completed": None, **overrides}
        query = urlencode({name: value for name, value in params.items() if value})
        return f"{self.request.url.path}?{query}".rstrip("?")

    async def render_live_page(self, template: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
        """Render `template` with the current queue sizes in the navigation."""
        data = await self.execute_graphql(_QUEUE_SIZES_QUERY)
        sizes = {name: (size, MAX_COUNT) for name, size in data["queueSizes"].items()}
        sizes["deliveries"] = len(data["deliveries"]["nodes"]), PAGE_SIZE
        size_labels = {
            name: f"{size:,}{'+' * (size >= limit)}" for name, (size, limit) in sizes.items() if size
        }
        return self.render_page(template, status_code, queue_sizes=size_labels, **values)

    def render_page(self, template: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
        return render_template(
            f"console/{template}.html",
            status_code,
            context=self,
            time_formatter=self.time_formatter,
            labels=labels,
            base_path=BASE_PATH,
            **values,
        )


@contextmanager
def catch_invalid_input() -> Iterator[list[str]]:
    """Suppress an INVALID_INPUT error, and append its message to the yielded list."""
    messages: list[str] = []
    try:
        yield messages
    except ApiError as error:
        if error.code != "INVALID_INPUT":
            raise
        messages.append(error.message)


def redirect_to(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)
