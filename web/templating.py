"""The Jinja environment. Values are autoescaped, and an undefined variable raises an error."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from paystate.web.money import format_money

_environment = Environment(
    loader=PackageLoader("paystate.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters["money"] = format_money


def render_template(name: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_environment.get_template(name).render(values), status_code)
