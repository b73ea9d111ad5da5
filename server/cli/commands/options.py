"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from paystate.db.core.errors import OperatorError
lazy from paystate.domain.core.money import EXPONENTS

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="Data directory of the embedded PostgreSQL, used when PAYSTATE_DATABASE_URL is not set.",
        show_default=".paystate",
    ),
]
Host = Annotated[str, typer.Option(help="Address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65_535, help="Port to listen on; 0 selects a free port.")]
Workers = Annotated[int, typer.Option(min=1, max=64, help="Number of worker processes.")]


@contextmanager
def report_option_errors(option: str) -> Iterator[None]:
    """Convert a ValueError to an OperatorError that names `option`."""
    try:
        yield
    except ValueError as error:
        raise OperatorError(f"{option}: {error}") from None


def parse_currency_option(argument: str | None) -> str | None:
    code = None if argument is None else argument.strip().upper()
    if code is not None and code not in EXPONENTS:
        raise OperatorError(f"--currency: {argument!r} is not an ISO 4217 code, such as INR.")
    return code
