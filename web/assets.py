"""Static files. Each site mounts them under its own path, so that a proxy can expose only one site."""

from typing import Any

from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles


class _RevalidatedStaticFiles(StaticFiles):
    """Makes browsers revalidate cached files, so that no stale script runs after an upgrade."""

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["cache-control"] = "no-cache"
        return response


def build_static_mount() -> Mount:
    return Mount("/static", _RevalidatedStaticFiles(packages=[("paystate.web", "static")]))
