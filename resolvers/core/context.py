"""The request context: authentication, rate limiting and authorization."""

from collections.abc import Iterator
from contextlib import contextmanager

import strawberry

from paystate.domain.auth import PERMISSIONS, Permission, Principal
from paystate.domain.messages.models import MessageTemplates
from paystate.engine.auth.service import AuthenticationError
from paystate.engine.core.admission import Ticket
from paystate.engine.services import Services
from paystate.engine.subscriptions.orders import OrderNotFoundError
from paystate.engine.subscriptions.service import SubscriptionLimitError
from paystate.engine.subscriptions.subscriber import Subscriber
from paystate.schema.core.errors import ApiError
from paystate.schema.core.messages import API_TEMPLATES


class Context:
    """The services, credentials and message templates of a request.

    A WebSocket connection shares one context between operations, so the principal is never cached.
    """

    __slots__ = ("authorization", "services", "templates")

    def __init__(
        self, services: Services, authorization: str | None, templates: MessageTemplates = API_TEMPLATES
    ) -> None:
        self.services = services
        self.authorization = authorization
        self.templates = templates

    async def authenticate(self) -> Principal:
        try:
            return await self.services.authenticator.authenticate_header(self.authorization)
        except AuthenticationError as error:
            raise ApiError("UNAUTHENTICATED", str(error)) from None

    async def admit_operation(self) -> Ticket:
        """Wait for this caller's turn. Without valid credentials, the caller is the anonymous one."""
        try:
            principal = await self.authenticate()
        except ApiError:
            return await self.services.admission.admit_operation(None)
        name = principal.name
        caller_id = ("key", name) if principal.role else ("checkout", name, principal.owner_hash)
        return await self.services.admission.admit_operation(caller_id)

    async def require(self, permission: Permission) -> Principal:
        """Return the principal if it has `permission`. Each call counts against its rate limit."""
        principal, services = await self.authenticate(), self.services
        rate_limiter = services.key_rate_limiter if principal.role else services.checkout_rate_limiter
        if wait_seconds := rate_limiter.acquire(principal.name):
            message = f"Too many requests with this {'key' if principal.role else 'checkout token'}."
            raise ApiError("RATE_LIMITED", message, http_status=429, retry_after=wait_seconds)
        if not principal.has_permission(permission):
            raise ApiError("FORBIDDEN", _build_forbidden_message(principal, permission))
        return principal

    @contextmanager
    def open_subscriber(self, principal: Principal) -> Iterator[Subscriber]:
        """Register a subscriber for the block, and translate subscription errors into API errors."""
        try:
            with self.services.subscriptions.register_subscriber(self.authorization, principal) as subscriber:
                yield subscriber
        except AuthenticationError as error:
            raise ApiError("UNAUTHENTICATED", str(error)) from None
        except SubscriptionLimitError as error:
            raise ApiError("TOO_MANY_SUBSCRIPTIONS", str(error)) from None
        except OrderNotFoundError:
            raise ApiError("NOT_FOUND", "There is no order with this id.") from None


Info = strawberry.Info[Context, None]


def _build_forbidden_message(principal: Principal, permission: Permission) -> str:
    if principal.role is None:
        return "A checkout token authorizes only the checkout fields. This field requires an API key."
    if permission is Permission.CHECKOUT:
        return "This field requires an order's checkout token, not an API key."
    roles = ", ".join(role.lower() for role, granted in PERMISSIONS.items() if role and permission in granted)
    return f"A key with the {principal.role.lower()} role may not use this field. Allowed roles: {roles}."
