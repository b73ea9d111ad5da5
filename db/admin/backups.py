"""Creates and restores backups in pg_dump's custom archive format."""

import asyncio
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from paystate.db.core.connection import MIN_POSTGRES_VERSION, open_direct_connection
from paystate.db.core.errors import OperatorError
from paystate.db.embedded.binaries import find_clients

# These let any role restore the archive on any server.
_PORTABLE_OPTIONS = ("--no-owner", "--no-privileges", "--no-tablespaces", "--no-comments")
# A restore must not revive a console session that was ended after the backup.
_DUMP_OPTIONS = ("--format=custom", "--exclude-table-data=console_sessions", *_PORTABLE_OPTIONS)
_SCRIPT_OPTIONS = ("--single-transaction", "--file=-")
_POSTGRES_17_SETTING = b"\nSET transaction_timeout = 0;\n"
_HEADER_BYTES = 2048
_SELECT_TABLES = """
select array(
    select tablename::text from pg_tables where schemaname not in ('pg_catalog', 'information_schema')
)
"""


def create_backup(url: str, archive: Path) -> None:
    """Write the database to `archive` atomically. Only the file's owner can read it."""
    major, _tables = asyncio.run(_inspect_database(url))
    if os.path.lexists(archive):
        raise OperatorError(f"{archive} already exists; choose another name.")
    pg_dump = find_clients("pg_dump", major)[0]
    try:
        with tempfile.NamedTemporaryFile(dir=archive.parent, prefix=f".{archive.name}.") as temporary_file:
            with _run_program(pg_dump, url, f"--file={temporary_file.name}", *_DUMP_OPTIONS) as dump:
                dump.wait()
            os.link(temporary_file.name, archive)
        directory_fd = os.open(archive.parent, os.O_DIRECTORY)
        try:
            os.fsync(directory_fd)
        finally:
            os.close(directory_fd)
    except OSError as error:
        raise OperatorError(f"Cannot write {archive}: {error.strerror}.") from None


def restore_backup(url: str, archive: Path) -> None:
    """Restore `archive` into an empty database, in one transaction."""
    _major, tables = asyncio.run(_inspect_database(url))
    if tables:
        raise OperatorError("This database is not empty; restore into a new database or a new --data-dir.")
    pg_restore = find_clients("pg_restore", MIN_POSTGRES_VERSION)[-1]  # Reads older archives too.
    archive = archive.absolute()  # A relative path could be parsed as an option.
    with _run_program(pg_restore, None, "--list", archive, stdout=subprocess.PIPE) as listing:
        contents, _ = listing.communicate()
    if b" TABLE DATA public delivery_endpoints " not in contents:
        raise OperatorError(f"{archive} is not a backup of Paystate.")
    _execute_archive(pg_restore, archive, url)
    with suppress(OperatorError):  # The restore is committed, and autovacuum also analyzes.
        asyncio.run(_analyze_database(url))


async def _inspect_database(url: str) -> tuple[int, list[str]]:
    async with open_direct_connection(url) as connection:
        return connection.get_server_version().major, await connection.fetchval(_SELECT_TABLES)


async def _analyze_database(url: str) -> None:
    async with open_direct_connection(url) as connection:
        await connection.execute("analyze")


def _execute_archive(pg_restore: Path, archive: Path, url: str) -> None:
    """Pipe the archive's SQL through psql, so that older servers accept it. A failure skips COMMIT."""
    psql = pg_restore.with_name("psql")
    with (
        _run_program(psql, url, "-Xq", "--set=ON_ERROR_STOP=1", stdin=subprocess.PIPE) as psql_process,
        _run_program(
            pg_restore, None, *_SCRIPT_OPTIONS, *_PORTABLE_OPTIONS, archive, stdout=subprocess.PIPE
        ) as script,
    ):
        assert psql_process.stdin
        assert script.stdout
        try:
            psql_process.stdin.write(
                script.stdout.read(_HEADER_BYTES).replace(_POSTGRES_17_SETTING, b"\n", 1)
            )
            shutil.copyfileobj(script.stdout, psql_process.stdin)
            psql_process.stdin.flush()
        except BrokenPipeError:
            script.kill()  # psql has exited, and its error is raised.


@contextmanager
def _run_program(
    program: Path,
    url: str | None,
    *arguments: str | Path,
    stdin: int | None = None,
    stdout: int = subprocess.DEVNULL,
) -> Iterator[subprocess.Popen[bytes]]:
    """Start `program`. On exit from the block, wait for it and raise OperatorError if it failed."""
    environment = dict(os.environ)
    if url:
        url, password = _split_password(url)
        arguments = ("--no-password", f"--dbname={url}", *arguments)
        if password:
            environment["PGPASSWORD"] = password
    with tempfile.TemporaryFile() as stderr_file:
        process = subprocess.Popen(
            [program, *arguments], env=environment, stdin=stdin, stdout=stdout, stderr=stderr_file
        )
        with suppress(BrokenPipeError), process:
            try:
                yield process
            except KeyboardInterrupt:
                process.kill()  # Otherwise psql would execute its buffered input, which may end with COMMIT.
                raise
        if process.wait():
            stderr_file.seek(0)
            # Later lines may quote rows.
            cause = re.split(r"(?i)error: +", stderr_file.readline().decode(errors="replace"))[-1].rstrip(
                ".\n"
            )
            if cause.startswith("unsupported version"):
                cause += "; install a newer PostgreSQL client, or Paystate's `embedded` extra"
            raise OperatorError(f"{program.name} failed, and nothing was changed: {cause}.")


def _split_password(url: str) -> tuple[str, str]:
    """Return `url` without its password, and the password. Process arguments are visible to all users."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    query_password = query.pop("password", "")
    user = f"{parts.username}@" if parts.username else ""
    location = f"{user}{parts.netloc.rpartition('@')[2]}{parts.path}"
    password = unquote(parts.password or "") or query_password
    return f"postgresql://{location}?{urlencode(query, quote_via=quote)}", password
