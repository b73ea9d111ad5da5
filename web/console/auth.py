"""Sign-in with a personal API key, and sign-out."""

import re

from starlette.responses import Response

from paystate.domain.auth import Role
from paystate.engine.auth.service import AuthenticationError
from paystate.web.console.isolation import is_unprotected_browser
from paystate.web.console.request_context import RequestContext, redirect_to
from paystate.web.console.session import BASE_PATH

SIGN_IN_PATH = f"{BASE_PATH}/sign-in"
_OPERATOR_ROLES = (Role.VIEWER, Role.SUPPORT, Role.ADMIN)


async def sign_in(context: RequestContext) -> Response:
    if context.request.method != "POST":
        return _render_form(context)
    key_input = (await context.read_form()).get("key", "")
    if is_unprotected_browser(context.request):
        return _render_form(context, "Open the console over HTTPS or on localhost, in a current browser.")
    api_key = re.sub(r"(?i)^bearer\s+", "", key_input.strip().strip("\"'`"))
    try:
        principal = await context.services.authenticator.authenticate_header(api_key)
    except AuthenticationError:
        return _render_form(
            context, "This key is incomplete, unknown or revoked. Paste the full key, or request a new one."
        )
    if principal.role not in _OPERATOR_ROLES:
        return _render_form(
            context, "This key is for API access only. Sign in with your own viewer, support or admin key."
        )
    await context.session.sign_in(api_key)
    next_url = context.get_query_param("next")
    if not next_url.startswith(f"{BASE_PATH}/"):
        next_url = f"{BASE_PATH}/orders"
    return context.session.save_cookie(redirect_to(next_url))


async def sign_out(context: RequestContext) -> Response:
    await context.read_form(accept_sign_out_token=True)
    await context.session.sign_out()
    return context.session.save_cookie(redirect_to(SIGN_IN_PATH))


def _render_form(context: RequestContext, error: str | None = None) -> Response:
    return context.session.save_cookie(context.render_page("sign_in", 400 if error else 200, error=error))
