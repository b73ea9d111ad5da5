"""Authentication of console sessions."""

from datetime import timedelta
from typing import override

from paystate.db.core.pool import Database
from paystate.db.sessions import find_session_principal
from paystate.domain.auth import Principal
from paystate.engine.auth.key_cache import KeyCache
from paystate.engine.auth.service import AuthenticationError, Authenticator
from paystate.engine.core.clock import Clock


class SessionToken(str):
    """A console cookie's value. No Authorization header has this type, so the API never accepts a cookie."""

    __slots__ = ()


class SessionAuthenticator(Authenticator):
    """Also resolves a `SessionToken`. Sessions are not cached, so sign-out applies at once on every node."""

    def __init__(
        self, database: Database, keys: KeyCache, clock: Clock, token_secret: bytes, token_grace: timedelta
    ) -> None:
        super().__init__(keys, clock, token_secret, token_grace)
        self._database = database

    @override
    async def authenticate_header(self, authorization: str | None) -> Principal:
        if not isinstance(authorization, SessionToken):
            return await super().authenticate_header(authorization)
        if principal := await find_session_principal(self._database, authorization):
            return principal
        raise AuthenticationError("This console session has ended.")
