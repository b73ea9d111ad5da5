"""POST /webhooks/NAME.

On any status other than 200 a gateway retries the webhook, and may eventually disable the endpoint.
"""

import structlog
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from paystate.db.core.pool import UnavailableError
from paystate.domain.core.enums import Outcome
from paystate.engine.metrics import count_webhook
from paystate.engine.services import Services
from paystate.engine.webhooks.inbox import InvalidSignatureError

PREFIX = "/webhooks/"
MAX_BODY_BYTES = 1024 * 1024

_RESPONSES_BY_OUTCOME = {outcome: JSONResponse({"outcome": outcome}) for outcome in Outcome}

log = structlog.get_logger()


class WebhookEndpoint:
    """The ASGI application that receives gateway webhooks of up to MAX_BODY_BYTES."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._app = RequestBodyLimitMiddleware(self._handle_request, MAX_BODY_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

    async def _handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._receive_webhook(scope, receive)
        except ClientDisconnect:
            return
        await response(scope, receive, send)

    async def _receive_webhook(self, scope: Scope, receive: Receive) -> Response:
        name = scope["path"].removeprefix(PREFIX).strip("/").lower()
        gateway = self._services.gateways.get(name)
        if gateway is None:
            return _build_error_response(404, f"No gateway account is named {name!r}.")
        if scope["method"] != "POST":
            message = f"Method {scope['method']} is not allowed; use POST."
            return _build_error_response(405, message, {"Allow": "POST"})
        headers = {key.decode("latin-1"): value.decode("latin-1") for key, value in scope["headers"]}
        body = await Request(scope, receive).body()
        try:
            outcome = await self._services.webhooks.receive(gateway, body, headers)
        except InvalidSignatureError:
            count_webhook(name, "bad_signature")
            log.warning("webhook_signature_invalid", gateway=name)
            message = f"The signature does not match the body and the webhook secret of account {name!r}."
            return _build_error_response(401, message)
        except UnavailableError as error:
            count_webhook(name, "unavailable")
            return _build_error_response(503, str(error), {"Retry-After": "1"})
        count_webhook(name, outcome)
        self._services.admission.record_request(("gateway", name))
        return _RESPONSES_BY_OUTCOME[outcome]


def _build_error_response(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": message}, status, headers)
