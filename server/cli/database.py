"""Opens the embedded or external database for a CLI command."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import asyncpg

from paystate.db.admin.migrate import has_tables, migrate
from paystate.db.core.connection import check_same_database, open_direct_connection
from paystate.db.core.errors import OperatorError
from paystate.db.embedded.data_directory import (
    contains_database,
    open_embedded_database,
    serve_embedded_database,
)
from paystate.server.settings.models import Settings, load_settings

type DatabaseOperation[Result] = Callable[[asyncpg.Connection], Awaitable[Result]]


def open_database(settings: Settings, *, serving: bool = False) -> AbstractContextManager[str]:
    """Yield the database's direct URL, and run the embedded PostgreSQL if there is no database URL."""
    if settings.database_url and settings.listen_url:
        pooled_url, direct_url = (
            settings.database_url.get_secret_value(),
            settings.listen_url.get_secret_value(),
        )
        if pooled_url != direct_url:
            asyncio.run(check_same_database(pooled_url, direct_url))
        return nullcontext(direct_url)
    return (serve_embedded_database if serving else open_embedded_database)(settings.data_dir)


@contextmanager
def open_migrated_database(settings: Settings, *, serving: bool = False) -> Iterator[str]:
    with open_database(settings, serving=serving) as url:
        run_with_connection(url, migrate)
        yield url


@contextmanager
def open_existing_database(settings: Settings) -> Iterator[str]:
    """Yield the direct URL of a database that already has Paystate's tables.

    A mistyped directory or URL must not create an empty database, on which every check would pass.
    """
    if is_embedded_database_missing(settings):
        raise OperatorError(
            f"There is no database in {settings.data_dir.absolute()}; "
            "pass --data-dir, or set PAYSTATE_DATABASE_URL."
        )
    with open_database(settings) as url:
        if not run_with_connection(url, has_tables):
            location = "The database of PAYSTATE_DATABASE_URL" if settings.database_url else settings.data_dir
            raise OperatorError(f"{location} has no Paystate data.")
        yield url


def is_embedded_database_missing(settings: Settings) -> bool:
    return not (settings.database_url or contains_database(settings.data_dir))


def run_with_connection[Result](url: str, operation: DatabaseOperation[Result]) -> Result:
    async def run_operation() -> Result:
        async with open_direct_connection(url) as connection:
            return await operation(connection)

    return asyncio.run(run_operation())


def run_on_database[Result](data_dir: Path | None, operation: DatabaseOperation[Result]) -> Result:
    """Load the settings, migrate the existing database, and run `operation` on one connection."""
    with open_existing_database(load_settings(data_dir=data_dir)) as url:
        run_with_connection(url, migrate)
        return run_with_connection(url, operation)
