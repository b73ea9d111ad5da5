"""Assigns each request an id, for its log lines and its X-Request-Id response header."""

import re
from collections.abc import Awaitable
from itertools import count

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from paystate.server.logs import PROCESS_ID, request_id

_HEADER = b"x-request-id"
_VALID_ID = re.compile(rb"[\w.:=-]{1,100}")
_RESPONSE_START_TYPES = ("http.response.start", "websocket.accept", "websocket.http.response.start")


class RequestIdMiddleware:
    """Uses the request's X-Request-Id header if it is valid, and generates an id otherwise."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._generated_ids = map((PROCESS_ID.encode() + b"-%d").__mod__, count(1))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        client_id = dict(scope["headers"]).get(_HEADER)
        assigned_id = client_id if client_id and _VALID_ID.fullmatch(client_id) else next(self._generated_ids)
        # Each request runs in its own task, so the context variable needs no reset.
        request_id.set(assigned_id)

        def send_with_id(message: Message) -> Awaitable[None]:
            if message["type"] in _RESPONSE_START_TYPES:
                message = {**message, "headers": [*message.get("headers", ()), (_HEADER, assigned_id)]}
            return send(message)

        return await self._app(scope, receive, send_with_id)
