"""The principal and wake-up signal of one open subscription."""

import asyncio
from datetime import datetime
from functools import partial

from paystate.domain.auth import Principal
from paystate.engine.auth.service import Authenticator
from paystate.engine.core.retry import retry_until_available


class Subscriber:
    """One open subscription. It has no message queue, so a slow consumer uses no extra memory."""

    __slots__ = (
        "_authenticator",
        "_authorization",
        "_is_woken",
        "_needs_authentication",
        "_waiter",
        "principal",
        "wake_at",
    )

    def __init__(self, authenticator: Authenticator, authorization: str | None, principal: Principal) -> None:
        self.principal = principal
        self.wake_at: datetime | None = principal.expires_at
        self._authenticator = authenticator
        self._authorization = authorization
        self._needs_authentication = True
        self._is_woken = False
        self._waiter: asyncio.Future[None] | None = None

    def wake(self) -> None:
        self._is_woken = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def require_authentication(self) -> None:
        """Authenticate the API key again before the next message is sent."""
        self._needs_authentication = True
        self.wake()

    def schedule_wakeup(self, deadlines: list[datetime]) -> None:
        """Schedule a wake-up at the earliest of `deadlines` and the token's expiry."""
        self.wake_at = min(filter(None, (*deadlines, self.principal.expires_at)), default=None)

    async def wait_until_woken(self) -> None:
        """Wait for `wake`. Return immediately if it was called since the previous wait."""
        if not self._is_woken:
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter
        self._is_woken = False

    async def verify_credentials(self) -> None:
        """Raise `AuthenticationError` if the API key is revoked or the checkout token has expired."""
        if self.principal.role is None:
            self._authenticator.check_expiry(self.principal)
            return
        while self._needs_authentication:
            self._needs_authentication = False
            await retry_until_available(partial(self._authenticator.authenticate_header, self._authorization))
