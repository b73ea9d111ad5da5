"""The PostgreSQL server that all targets share: Paystate's embedded one, with its default settings."""

import asyncio
import hashlib
import re
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import asyncpg

from bench.fill import fill_database
from bench.installation import ROOT
from bench.load.calls import expect_equal
from paystate.db.admin.migrate import migrate
from paystate.db.core.connection import open_direct_connection
from paystate.db.embedded.data_directory import serve_embedded_database
from tests.support.postgres import Postgres

_RELOAD_SECONDS = 0.2
_TEMPLATE_SOURCES = ("bench/fill.py", "bench/lifecycles.py")


class Cluster(Postgres):
    """A running PostgreSQL server, with helpers for seeding and instrumentation."""

    def __init__(self, url: str, data_directory: Path) -> None:
        super().__init__(url)
        self.pid = int((data_directory / "postgres" / "postmaster.pid").read_text().split()[0])
        self._log_path = data_directory / "postgres.log"

    @asynccontextmanager
    async def open_database(
        self, template: str = "template0"
    ) -> AsyncIterator[tuple[str, asyncpg.Connection]]:
        """Yield the URL of a new database and a connection to it, and drop it on exit."""
        name = f"bench_{secrets.token_hex(4)}"
        self.execute(f"create database {name} template {template} strategy file_copy")
        connection = await asyncpg.connect(url := self.get_database_url(name))
        try:
            for setting in ("fsync", "synchronous_commit"):
                expect_equal(await connection.fetchval(f"show {setting}"), "on", setting)
            yield url, connection
        finally:
            connection.terminate()
            self.execute(f"drop database {name} with (force)")

    async def ensure_template(self, order_count: int) -> str:
        """Return the name of a migrated database with `order_count` orders, cached by its sources' hash."""
        sources = [(ROOT / path).read_bytes() for path in _TEMPLATE_SOURCES]
        name = f"filled_{order_count}_{hashlib.sha256(b''.join(sources)).hexdigest()[:8]}"
        async with open_direct_connection(self._url) as connection:
            is_cached = await connection.fetchval("select true from pg_database where datname = $1", name)
        if is_cached:
            async with open_direct_connection(self.get_database_url(name)) as connection:
                await migrate(connection)
            return name
        self.execute("drop database if exists filling with (force)")
        self.execute("create database filling")
        async with open_direct_connection(url := self.get_database_url("filling")) as connection:
            await migrate(connection)
        await fill_database(url, order_count)
        self.execute(f"alter database filling rename to {name}")
        return name

    @asynccontextmanager
    async def override_settings(self, **settings: object) -> AsyncIterator[None]:
        await self._alter_system([f"set {name} = '{value}'" for name, value in settings.items()])
        try:
            yield
        finally:
            await self._alter_system([f"reset {name}" for name in settings])

    async def count_statements(self, seconds: float) -> int:
        """Count the statements that are logged in the next `seconds`.

        The statistics views lag, and not every PostgreSQL build has pg_stat_statements.
        """
        async with self.override_settings(log_statement="all"):
            offset = self._log_path.stat().st_size
            await asyncio.sleep(seconds)
            return len(re.findall(rb"LOG:  (?:statement|execute)", self._log_path.read_bytes()[offset:]))

    async def _alter_system(self, clauses: list[str]) -> None:
        self.execute(*(f"alter system {clause}" for clause in clauses), "select pg_reload_conf()")
        await asyncio.sleep(_RELOAD_SECONDS)


@contextmanager
def run_cluster(data_directory: Path) -> Iterator[Cluster]:
    # A killed run may have left setting overrides in a reused data_directory.
    (data_directory / "postgres" / "postgresql.auto.conf").unlink(missing_ok=True)
    with serve_embedded_database(data_directory) as url:
        yield Cluster(url, data_directory)
