"""The ASGI application for /graphql, which selects a transport for each request.

Only WebSockets use Strawberry's view. Over HTTP it adds more than 10% to the CPU time of a mutation, and over
SSE it doubles the CPU time per event and the memory per stream. Starlette's body limit middleware would
replace the REQUEST_TOO_LARGE error with plain text.
"""

from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send
from strawberry.http.ides import get_graphql_ide_html
from strawberry.types.execution import PreExecutionError
from strawberry.types.graphql import OperationType

from paystate.resolvers.execution.schema import Api
from paystate.schema.core.errors import ApiError
from paystate.server.graphql.connections import ConnectionRegistry
from paystate.server.graphql.context import ContextFactory
from paystate.server.graphql.requests import read_request
from paystate.server.graphql.responses import send_result
from paystate.server.graphql.sse import send_events
from paystate.server.graphql.websocket import WebSocketView

_SAFE_OPERATIONS = (OperationType.QUERY, OperationType.SUBSCRIPTION)
# A script on /pay must not open this page and read a key. "same-origin" would group it with the console.
_GRAPHIQL_HEADERS = {
    "cross-origin-opener-policy": "same-origin-allow-popups",
    "content-security-policy": "frame-ancestors 'none'",
}


class GraphQLEndpoint:
    """Serves GraphQL over HTTP, SSE and WebSocket.

    Over HTTP the resolvers authenticate, so introspection needs no API key.
    """

    def __init__(
        self,
        api: Api,
        *,
        create_context: ContextFactory,
        allowed_origins: Sequence[str],
        enable_graphiql: bool = False,
        auth_timeout_seconds: float = 10,
        send_timeout_seconds: float = 30,
    ) -> None:
        self._api = api
        self._create_context = create_context
        self._connections = ConnectionRegistry(send_timeout_seconds)
        self._websocket = WebSocketView(
            api, create_context, self._connections, allowed_origins, auth_timeout_seconds
        )
        self._http_with_cors = CORSMiddleware(
            self._handle_http,
            # Reuse the WebSocket view's normalized origins, so that both transports allow the same ones.
            allow_origins=list(self._websocket.allowed_origins),
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After", "X-Request-Id"],
        )
        self._enable_graphiql = enable_graphiql

    def begin_shutdown(self) -> None:
        """End all subscriptions so that their clients reconnect. Must be called on the event loop."""
        self._connections.begin_shutdown()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await self._websocket(scope, receive, send)
        elif b"origin" in dict(scope["headers"]):
            await self._http_with_cors(scope, receive, send)
        else:
            await self._handle_http(scope, receive, send)

    async def _handle_http(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        accept = headers.get(b"accept", b"").lower()
        is_get = scope["method"] == "GET"
        if is_get and b"text/html" in accept:
            return await _build_browser_response(self._enable_graphiql)(scope, receive, send)
        try:
            request = await read_request(scope, headers, receive)
        except ApiError as error:
            return await send_result(send, PreExecutionError(None, [error]), accept)
        except ClientDisconnect:
            return None
        authorization = headers.get(b"authorization")
        context = self._create_context(None if authorization is None else authorization.decode("latin-1"))
        arguments = (request.query, request.variables, context, None, request.operation_name)
        allowed_types = _SAFE_OPERATIONS if is_get else None
        if b"text/event-stream" in accept:
            results = await self._api.stream(*arguments, allowed_operation_types=allowed_types)
            return await send_events(results, self._connections, receive, send)
        result = await self._api.execute(*arguments, allowed_operation_types=allowed_types)
        return await send_result(send, result, accept)


def _build_browser_response(enable_graphiql: bool) -> Response:
    """Return GraphiQL, or 406 if it is disabled.

    Its scripts load from a CDN. They are pinned by hash, but should still never have access to a live key.
    """
    if not enable_graphiql:
        message = "Send GraphQL requests with POST. GraphiQL requires sandbox mode: try `paystate demo`."
        return PlainTextResponse(message, 406)
    # By default the page stores the Authorization header, an API key, in the browser's local storage.
    page = get_graphql_ide_html(graphql_ide="graphiql")
    page = page.replace("shouldPersistHeaders: true", "shouldPersistHeaders: false")
    return HTMLResponse(page, headers=_GRAPHIQL_HEADERS)
