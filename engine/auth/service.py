"""Authenticates API keys and checkout tokens, and issues checkout tokens."""

import hmac
import re
from datetime import UTC, datetime, timedelta

import jwt

from paystate.db.auth import KEY_LENGTH, KEY_PREFIX, hash_key
from paystate.domain.auth import Principal
from paystate.domain.core.models import Order
from paystate.engine.auth.key_cache import KeyCache
from paystate.engine.core.clock import Clock

MIN_TOKEN_LIFETIME = timedelta(hours=1)

_ALGORITHM = "HS256"
_AUDIENCE = "checkout"
_MAX_EXPIRY = datetime(9000, 1, 1, tzinfo=UTC)
_KEY_PATTERN = re.compile(rf"{KEY_PREFIX}[A-Za-z0-9]{{{KEY_LENGTH}}}")
_TOKEN_PATTERN = re.compile(r"[\w-]{1,200}\.[\w-]{1,400}\.[\w-]{1,200}", re.ASCII)


class AuthenticationError(Exception):
    """The credentials are invalid. The message is safe to show, and never contains them."""


class Authenticator:
    """Resolves an Authorization header to a `Principal`."""

    def __init__(self, keys: KeyCache, clock: Clock, token_secret: bytes, token_grace: timedelta) -> None:
        self._token_grace = token_grace
        self._keys = keys
        self._clock = clock
        self._token_secret = token_secret
        self._secret = jwt.Key.from_secret(token_secret, _ALGORITHM)

    async def authenticate_header(self, authorization: str | None) -> Principal:
        parts = (authorization or "").split(maxsplit=2)
        if parts and parts[0].lower() == "bearer":
            del parts[0]
        if not parts:
            raise AuthenticationError("Send an API key or a checkout token as `Authorization: Bearer TOKEN`.")
        if len(parts) == 1 and _KEY_PATTERN.fullmatch(parts[0]):
            if principal := await self._keys.principals.get(hash_key(parts[0])):
                return principal
            raise AuthenticationError("This API key is unknown, revoked or expired.")
        if len(parts) == 1 and _TOKEN_PATTERN.fullmatch(parts[0]):
            return self._authenticate_token(parts[0])
        raise AuthenticationError("Authorization must be `Bearer` and a complete API key or checkout token.")

    def issue_checkout_token(self, order: Order) -> str:
        """Issue a token for `order` that is valid until the grace period after the order's expiry ends."""
        expires_at = max(
            min(order.expires_at, _MAX_EXPIRY) + self._token_grace,
            self._clock.now() + MIN_TOKEN_LIFETIME,
        )
        # The customer can decode the token, so it does not contain the owner's name.
        owner_hash = hmac.digest(self._token_secret, f"owner {order.owner}".encode(), "sha256")[:6].hex()
        claims = {"sub": order.id, "aud": _AUDIENCE, "exp": expires_at, "own": owner_hash}
        return jwt.encode(claims, self._secret, _ALGORITHM)

    def check_expiry(self, principal: Principal) -> None:
        if principal.expires_at and principal.expires_at <= self._clock.now():
            raise AuthenticationError("This checkout token has expired.")

    def _authenticate_token(self, token: str) -> Principal:
        try:
            # `check_expiry` verifies `exp`: the library would use the host's clock.
            claims = jwt.decode(
                token,
                self._secret,
                [_ALGORITHM],
                {"verify_exp": False, "require": ["sub", "exp"]},
                audience=_AUDIENCE,
            )
        except jwt.InvalidTokenError:
            raise AuthenticationError(
                "This checkout token is malformed, or has an invalid signature."
            ) from None
        expires_at = datetime.fromtimestamp(claims["exp"], UTC)
        principal = Principal(claims["sub"], None, expires_at=expires_at, owner_hash=claims.get("own", ""))
        self.check_expiry(principal)
        return principal
