"""Applies the numbered SQL files in `db/migrations`.

A migration library would add SQLAlchemy or a second driver. This runner needs only asyncpg, is safe when
several servers start together, and rejects a newer or modified schema.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import asyncpg

from paystate.db.core.errors import OperatorError

MIGRATIONS = Path(__file__).parent.parent / "migrations"
ADVISORY_LOCK = int.from_bytes(b"paystate")

_CREATE_HISTORY_TABLE = """
create table if not exists schema_migrations (
    number integer primary key,
    name text not null,
    checksum bytea not null,
    applied_at timestamptz not null default now()
)
"""


@dataclass(frozen=True)
class Migration:
    number: int
    name: str
    sql: str

    @property
    def checksum(self) -> bytes:
        return hashlib.sha256(self.sql.encode()).digest()


async def migrate(connection: asyncpg.Connection, directory: Path = MIGRATIONS) -> list[str]:
    """Apply the pending migrations, each in its own transaction, and return their names."""
    migrations = _read_migrations(directory)
    if not await has_tables(connection):
        await _execute_locked(connection, _CREATE_HISTORY_TABLE)
    applied = []
    while pending := await _find_pending(connection, migrations):
        if await _apply_migration(connection, pending[0]):
            applied.append(pending[0].name)
    return applied


async def has_tables(connection: asyncpg.Connection) -> bool:
    return bool(await connection.fetchval("select to_regclass('schema_migrations')"))


def _read_migrations(directory: Path) -> list[Migration]:
    return [
        Migration(int(path.name[:4]), path.stem, path.read_text(encoding="utf-8"))
        for path in sorted(directory.glob("[0-9][0-9][0-9][0-9]_*.sql"))
    ]


async def _execute_locked(connection: asyncpg.Connection, sql: str) -> None:
    """Lock, execute `sql` and commit in one message, so that a frozen client cannot hold any lock."""
    # The lock belongs to the transaction, not the session, so that it also holds behind a pooler.
    lock_sql = f"select pg_advisory_xact_lock({ADVISORY_LOCK})"
    await connection.execute(f"set transaction isolation level read committed; {lock_sql}; {sql}")


async def _apply_migration(connection: asyncpg.Connection, migration: Migration) -> bool:
    """Apply `migration`. Returns False if another process applied it first."""
    insert_history = f"""
        insert into schema_migrations (number, name, checksum)
        values ({migration.number}, $name${migration.name}$name$, decode('{migration.checksum.hex()}', 'hex'))
    """
    try:
        await _execute_locked(connection, f"{insert_history}; {migration.sql}")
    except asyncpg.PostgresError as error:
        if getattr(error, "constraint_name", None) == "schema_migrations_pkey":
            return False
        raise OperatorError(
            f"Migration {migration.name} failed and changed nothing: {error.args[0]}."
        ) from error
    return True


async def _find_pending(connection: asyncpg.Connection, migrations: list[Migration]) -> list[Migration]:
    checksums = {migration.number: migration.checksum for migration in migrations}
    rows = await connection.fetch("select number, name, checksum from schema_migrations order by number")
    for number, name, checksum in rows:
        if number not in checksums:
            raise OperatorError(
                f"The database was written by a newer Paystate (it has migration {name}); upgrade this one."
            )
        if checksum != checksums[number]:
            raise OperatorError(
                f"Migration {name} has changed since it was applied to this database; "
                "run the release of Paystate that applied it."
            )
    applied_numbers = {row["number"] for row in rows}
    return [migration for migration in migrations if migration.number not in applied_numbers]
