"""Strawberry's graphql-transport-ws view, extended with authentication and limits."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import msgspec
from starlette import status
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocketState
from strawberry.asgi import ASGIWebSocketAdapter, GraphQL
from strawberry.http.exceptions import WebSocketDisconnected
from strawberry.subscriptions import GRAPHQL_TRANSPORT_WS_PROTOCOL
from strawberry.subscriptions.protocols.graphql_transport_ws.handlers import BaseGraphQLTransportWSHandler
from strawberry.subscriptions.protocols.graphql_transport_ws.types import ConnectionInitMessage, Message
from strawberry.types.unset import UNSET, UnsetType

from paystate.resolvers.execution.schema import Api
from paystate.schema.core.errors import ApiError
from paystate.server.graphql.connections import Connection, ConnectionRegistry, send_final_message
from paystate.server.graphql.context import ContextFactory, TransportContext
from paystate.server.graphql.requests import MAX_BODY_BYTES

MAX_OPERATIONS_PER_SOCKET = 100

_FORBIDDEN_CLOSE_CODE = 4403
_MAX_REASON_BYTES = 123


class _CloseConnectionError(Exception):
    """Closes the WebSocket with `code` and `reason`."""

    def __init__(self, code: int, reason: str) -> None:
        self.message = {"type": "websocket.close", "code": code, "reason": reason}


class _WebSocketAdapter(ASGIWebSocketAdapter):
    async def send_json(self, message: Mapping[str, object]) -> None:
        if self.ws.application_state is WebSocketState.DISCONNECTED:
            raise WebSocketDisconnected
        await super().send_json(message)

    async def close(self, code: int, reason: str) -> None:
        # Some reasons include client input, which can exceed the size limit of a close frame.
        await super().close(code, reason.encode()[:_MAX_REASON_BYTES].decode(errors="ignore"))


class _ProtocolHandler(BaseGraphQLTransportWSHandler[TransportContext, None]):
    async def handle_connection_init(self, message: ConnectionInitMessage) -> None:
        payload = message.get("payload")
        if isinstance(payload, dict) and not self.connection_init_received:
            for key, value in payload.items():
                if key.lower() == "authorization" and isinstance(value, str):
                    self.context.authorization = value
        await super().handle_connection_init(message)
        # The canceled task would retain its stack frames until the socket closes.
        self.connection_init_timeout_task = None

    async def send_message(self, message: Message) -> None:
        # Strawberry's subscription limit error is the only error without a code.
        if message["type"] == "error" and "extensions" not in message["payload"][0]:
            error_message = f"A connection allows at most {MAX_OPERATIONS_PER_SOCKET} concurrent operations."
            message["payload"] = [ApiError("TOO_MANY_SUBSCRIPTIONS", error_message).formatted]
        await self.websocket.send_json(message)

    async def handle_task_exception(self, error: Exception) -> None:
        if not isinstance(error, WebSocketDisconnected):
            await super().handle_task_exception(error)


class WebSocketView(GraphQL[TransportContext, None]):
    """Serves GraphQL over WebSocket, and authenticates each connection at `connection_init`."""

    websocket_adapter_class = _WebSocketAdapter
    graphql_transport_ws_handler_class = _ProtocolHandler

    def __init__(
        self,
        api: Api,
        create_context: ContextFactory,
        connections: ConnectionRegistry,
        allowed_origins: Sequence[str],
        auth_timeout_seconds: float,
    ) -> None:
        super().__init__(
            api,
            subscription_protocols=[GRAPHQL_TRANSPORT_WS_PROTOCOL],
            connection_init_wait_timeout=timedelta(seconds=auth_timeout_seconds),
            allowed_origins=allowed_origins,
            max_subscriptions_per_connection=MAX_OPERATIONS_PER_SOCKET,
        )
        self._api = api
        self._create_context = create_context
        self._connections = connections

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with Connection(self._connections, send) as connection:
                await super().__call__(scope, receive, connection.send)
            if connection.is_stalled:
                raise _CloseConnectionError(status.WS_1013_TRY_AGAIN_LATER, "Client too slow")
            if self._connections.is_stopping:
                raise _CloseConnectionError(status.WS_1012_SERVICE_RESTART, "Server restarting")
        except _CloseConnectionError as error:
            await send_final_message(send, error.message)

    async def get_context(self, request: Any, response: Any) -> TransportContext:
        return self._create_context(request.headers.get("authorization"))

    async def on_ws_connect(self, context: TransportContext) -> UnsetType:
        deadline = asyncio.timeout(self.connection_init_wait_timeout.total_seconds())
        try:
            async with deadline:
                await context.authenticate()
        except Exception as exception:
            if deadline.expired():
                raise _CloseConnectionError(
                    status.WS_1013_TRY_AGAIN_LATER, "Authentication timed out"
                ) from None
            error = self._api.to_api_error(exception)
            if error.http_status in (429, 503):
                raise _CloseConnectionError(status.WS_1013_TRY_AGAIN_LATER, error.code) from None
            if error.code in ("UNAUTHENTICATED", "FORBIDDEN"):
                raise _CloseConnectionError(_FORBIDDEN_CLOSE_CODE, error.code) from None
            raise _CloseConnectionError(status.WS_1011_INTERNAL_ERROR, error.code) from None
        return UNSET  # type: ignore[no-any-return]

    def decode_json(self, data: str | bytes) -> object:
        if len(data.encode() if isinstance(data, str) else data) > MAX_BODY_BYTES:
            raise _CloseConnectionError(status.WS_1009_MESSAGE_TOO_BIG, "REQUEST_TOO_LARGE")
        return msgspec.json.decode(data)

    def encode_json(self, data: object) -> str:
        # Bytes would be sent as a binary frame.
        return msgspec.json.encode(data).decode()
