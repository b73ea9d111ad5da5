"""Creates test databases on one embedded PostgreSQL server."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import asyncpg

from paystate.db.auth import create_key
from paystate.domain.auth import Role
from paystate.server.cli.database import run_with_connection

TEMPLATE = "migrated"
_SHARED_MEMORY = Path("/dev/shm")


def create_scratch_directory():
    """Create a temporary directory, on tmpfs if 4 GiB are free: each database is hundreds of files."""
    has_capacity = _SHARED_MEMORY.is_dir() and shutil.disk_usage(_SHARED_MEMORY).free > 4 * 2**30
    return TemporaryDirectory(prefix="paystate-tests-", dir=_SHARED_MEMORY if has_capacity else None)


class Postgres:
    """Creates and drops databases. Synchronous, so that fixtures of any scope can use it."""

    def __init__(self, url):
        self._url = url
        self._sequence = itertools.count(1)

    def get_database_url(self, name):
        return self._url.replace("@/postgres?", f"@/{name}?")

    def execute(self, *statements):
        async def execute_statements(connection):
            for statement in statements:
                await connection.execute(statement)

        with ThreadPoolExecutor(1) as executor:
            executor.submit(run_with_connection, self._url, execute_statements).result()

    @contextmanager
    def database(self, template=TEMPLATE):
        """Yield the URL of a new database: migrated, or empty with `template="template0"`."""
        name = f"test_{next(self._sequence)}"
        self.execute(f"create database {name} template {template} strategy file_copy")
        try:
            yield self.get_database_url(name)
        finally:
            self.execute(f"drop database {name} with (force)")


async def make_key(database_url, role="admin", name=None, gateways=()):
    """Create an API key and return its secret. `name` defaults to the role."""
    connection = await asyncpg.connect(database_url)
    try:
        return await create_key(connection, name or role.lower(), Role(role.upper()), gateways)
    finally:
        await connection.close()
