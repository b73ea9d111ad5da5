"""The console's session cookie, and the tokens that only console pages contain."""

import hmac
import secrets
from datetime import timedelta

from starlette.requests import Request
from starlette.responses import Response

from paystate.db.sessions import create_session, delete_session
from paystate.engine.services import Services
from paystate.engine.sessions import SessionToken

BASE_PATH = "/console"
SESSION_TTL = timedelta(hours=12)

_COOKIE_NAME = "paystate_console"


class Session:
    """A browser's session cookie: a random value, which sign-in replaces with a signed one that has a row."""

    def __init__(self, request: Request, services: Services) -> None:
        self._secret = services.installation.token_secret
        self._database = services.database
        self._is_secure = request.url.scheme == "https" or request.headers.get("x-forwarded-proto") == "https"
        self._received_value = request.cookies.get(_COOKIE_NAME)
        self._value = self._received_value or secrets.token_hex(16)

    @property
    def token(self) -> SessionToken | None:
        """The cookie, if a sign-in issued it. The signature spares the database a query for any other."""
        nonce, _, signature = self._value.partition(".")
        return SessionToken(self._value) if _is_equal(signature, self._sign(f"cookie {nonce}")) else None

    @property
    def csrf_token(self) -> str:
        return self._sign(f"form {self._value}")

    @property
    def sign_out_token(self) -> str:
        """A token that all sessions share, so that a page from an earlier session can end the current one."""
        return self._sign("sign-out") if self.token else ""

    def is_valid_csrf_token(self, token: str) -> bool:
        return _is_equal(token, self.csrf_token)

    def is_valid_sign_out_token(self, token: str) -> bool:
        return _is_equal(token, self._sign("sign-out"))

    async def sign_in(self, api_key: str) -> None:
        """Start a session for `api_key`, and end the one that it replaces in this browser."""
        await self.sign_out()
        nonce = secrets.token_hex(32)
        self._value = f"{nonce}.{self._sign(f'cookie {nonce}')}"
        await create_session(self._database, self._value, api_key, SESSION_TTL)

    async def sign_out(self) -> None:
        if token := self.token:
            await delete_session(self._database, token)
        self._value = secrets.token_hex(16)

    def save_cookie(self, response: Response) -> Response:
        if self._value != self._received_value:
            # SameSite=Lax keeps the user signed in when following an order link from another site.
            response.set_cookie(
                _COOKIE_NAME,
                self._value,
                path=BASE_PATH,
                httponly=True,
                samesite="lax",
                secure=self._is_secure,
            )
        return response

    def _sign(self, message: str) -> str:
        return hmac.digest(self._secret, f"console {message}".encode(), "sha256").hex()[:40]


def _is_equal(actual: str, expected: str) -> bool:
    return hmac.compare_digest(actual.encode(), expected.encode())
