"""Isolates the console from other scripts on its origin, such as a gateway's script on /pay.

The browser sends the cookie with such a script's requests, and the script can forge `Referer`. So a page is
served only to a top-level navigation, whose window no other page can reference, or to a request with the
CSRF token, which only console pages contain.
"""

from starlette.requests import Request

from paystate.web.console.session import Session

# Another page with this opener policy could reference console windows, so no other page may use it.
ISOLATION_HEADERS = {"cross-origin-opener-policy": "same-origin"}


def is_request_allowed(request: Request, session: Session) -> bool:
    """Return whether `request` is a top-level navigation, or comes from a console page.

    A client that omits `Sec-Fetch-Dest` is allowed: if it is a browser, it cannot have signed in.
    """
    is_navigation = request.headers.get("sec-fetch-dest", "document") == "document"
    return is_navigation or session.is_valid_csrf_token(request.headers.get("x-csrf-token", ""))


def is_unprotected_browser(request: Request) -> bool:
    """Return whether a POST is from a browser that omits Fetch Metadata, as all do over remote plain HTTP."""
    return "origin" in request.headers and "sec-fetch-dest" not in request.headers
