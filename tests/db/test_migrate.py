import asyncio

import pytest

from paystate.db.admin.migrate import MIGRATIONS, migrate
from paystate.db.core.connection import open_direct_connection
from paystate.db.core.errors import OperatorError


@pytest.fixture
def run_migrations(empty_database_url):
    async def run_migrations(directory):
        async with open_direct_connection(empty_database_url) as connection:
            return await migrate(connection, directory)

    return run_migrations


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "0001_first.sql").write_text("create table first ();\n")
    (tmp_path / "0002_second.sql").write_text("create table second () inherits (first);\n")
    return tmp_path


async def test_migrations_are_applied_once_in_order(run_migrations, directory):
    assert await run_migrations(directory) == ["0001_first", "0002_second"]
    assert await run_migrations(directory) == []
    (directory / "0003_third.sql").write_text("create table third ();")
    assert await run_migrations(directory) == ["0003_third"]


async def test_concurrent_runs_apply_each_migration_once(run_migrations):
    applied = await asyncio.gather(*(run_migrations(MIGRATIONS) for _ in range(4)))
    expected = sorted(path.stem for path in MIGRATIONS.glob("*.sql"))
    assert expected
    assert sorted(name for names in applied for name in names) == expected


async def test_failed_migration_rolls_back_and_can_be_retried(run_migrations, directory):
    (directory / "0003_third.sql").write_text("create table third (); select 1 / 0;")
    with pytest.raises(OperatorError, match="0003_third failed and changed nothing: division by zero"):
        await run_migrations(directory)
    (directory / "0003_third.sql").write_text("create table third ();")
    assert await run_migrations(directory) == ["0003_third"]


async def test_modified_migration_is_rejected(run_migrations, directory):
    await run_migrations(directory)
    (directory / "0001_first.sql").write_text("create table first (id integer);")
    with pytest.raises(OperatorError, match="0001_first has changed since it was applied"):
        await run_migrations(directory)


async def test_checksum_ignores_line_endings(run_migrations, directory):
    await run_migrations(directory)
    (directory / "0001_first.sql").write_bytes(b"create table first ();\r\n")
    assert await run_migrations(directory) == []


async def test_unknown_applied_migration_is_rejected(run_migrations, directory):
    await run_migrations(directory)
    (directory / "0002_second.sql").unlink()
    with pytest.raises(OperatorError, match=r"written by a newer Paystate \(it has migration 0002_second\)"):
        await run_migrations(directory)
