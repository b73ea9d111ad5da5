"""Fixtures written by each released version, which every later version must be able to use.

NAME.sql is a database dump. NAME.json, where there is one, has requests to that database with the
responses that the release gave. Its credentials are valid only for that dump. Neither file ever changes.
cases/ has dumps of orders whose rules a later version changed. Each order's reference names its case.
"""

import subprocess
from pathlib import Path

from paystate.db.embedded.binaries import find_binaries

FIXTURE_DIRECTORY = Path(__file__).parent


def run_postgres_client(name, *arguments):
    return subprocess.check_output([find_binaries(None).directory / name, *arguments], text=True)


def load_dump(path, url):
    run_postgres_client("psql", "-Xq", "--single-transaction", "--set=ON_ERROR_STOP=1", f"--file={path}", url)


async def list_empty_tables(connection):
    tables = await connection.fetch("select tablename from pg_tables where schemaname = 'public'")
    return [name for (name,) in tables if not await connection.fetchval(f"select count(*) from {name}")]
