import signal
import stat
import subprocess

import asyncpg
import pytest

from paystate.db.admin.backups import _split_password
from paystate.db.admin.migrate import migrate
from paystate.db.core.connection import open_direct_connection
from paystate.db.core.errors import OperatorError
from paystate.db.embedded import binaries
from tests.db.releases import FIXTURE_DIRECTORY, load_dump, run_postgres_client
from tests.support.servers import PAYSTATE_COMMAND, get_error_message
from tests.support.waiting import TIMEOUT_SECONDS, wait_until


def build_env(url):
    return {"PAYSTATE_DATABASE_URL": url}


def assert_success(process):
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


async def list_tables(connection):
    rows = await connection.fetch("select tablename from pg_tables where schemaname = 'public'")
    return [name for (name,) in rows]


async def fetch_all_rows(url):
    async with open_direct_connection(url) as connection:
        tables = await list_tables(connection)
        return {name: await connection.fetch(f"select t::text from {name} t order by 1") for name in tables}


async def test_restore_as_database_owner_preserves_rows_and_triggers(
    paystate, postgres, empty_database_url, tmp_path
):
    load_dump(FIXTURE_DIRECTORY / "0.1.0.sql", empty_database_url)
    async with open_direct_connection(empty_database_url) as connection:
        await migrate(connection)
    assert_success(paystate("backup", "shop.dump", env=build_env(empty_database_url)))
    assert [(path.name, stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.iterdir()] == [
        ("shop.dump", 0o600)
    ]

    postgres.execute("create role database_owner login")
    postgres.execute("create database restored owner database_owner")
    url = postgres.get_database_url("restored").replace("//paystate@", "//database_owner:p%40ss@")
    assert_success(paystate("restore", "shop.dump", env=build_env(url)))

    assert await fetch_all_rows(url) == await fetch_all_rows(empty_database_url)
    async with open_direct_connection(url) as connection:
        with pytest.raises(asyncpg.CheckViolationError):
            await connection.execute("delete from events")
    assert "not empty" in get_error_message(paystate("restore", "shop.dump", env=build_env(url)))


def test_corrupt_or_foreign_backup_restores_nothing(paystate, database_url, empty_database_url, tmp_path):
    assert_success(paystate("backup", "complete", env=build_env(database_url)))
    (tmp_path / "truncated").write_bytes((tmp_path / "complete").read_bytes()[:-200])
    (tmp_path / "newer").write_bytes(b"PGDMP\x01\x63" + (tmp_path / "complete").read_bytes()[7:])
    (tmp_path / "text").write_text("id,amount\n")
    run_postgres_client("pg_dump", "--format=custom", f"--file={tmp_path / 'foreign'}", empty_database_url)

    def get_restore_error(name):
        return get_error_message(paystate("restore", name, env=build_env(empty_database_url)))

    assert get_restore_error("truncated").startswith(
        "pg_restore failed, and nothing was changed: could not read"
    )
    assert "pg_restore failed" in get_restore_error("text")
    assert "unsupported version (1.99) in file header; install a newer PostgreSQL" in get_restore_error(
        "newer"
    )
    assert get_restore_error("foreign").endswith("foreign is not a backup of Paystate.")
    assert get_restore_error("absent") == "Backup file absent does not exist."
    assert_success(paystate("restore", "complete", env=build_env(empty_database_url)))


@pytest.mark.parametrize("data_dir", ["new/nested", "existing"])
def test_failed_restore_leaves_no_files(paystate, database_url, tmp_path, data_dir):
    assert_success(paystate("backup", "complete", env=build_env(database_url)))
    (tmp_path / "truncated").write_bytes((tmp_path / "complete").read_bytes()[:-200])
    (tmp_path / "existing").mkdir()
    (tmp_path / "existing/notes").write_text("kept")
    paths = set(tmp_path.rglob("*"))

    assert "pg_restore failed" in get_error_message(paystate("restore", "truncated", "--data-dir", data_dir))

    assert set(tmp_path.rglob("*")) == paths


def test_interrupted_restore_leaves_no_database_to_serve(paystate, database_url, tmp_path):
    assert_success(paystate("backup", "complete", env=build_env(database_url)))

    def interrupt_restore(signal_number):
        with subprocess.Popen(
            [*PAYSTATE_COMMAND, "restore", "complete", "--data-dir", "new"], cwd=tmp_path
        ) as process:
            wait_until((tmp_path / "new/restore.partial/postgres/postmaster.pid").exists)
            process.send_signal(signal_number)
            assert process.wait(TIMEOUT_SECONDS) != 0

    interrupt_restore(signal.SIGTERM)
    assert not (tmp_path / "new").exists()

    interrupt_restore(signal.SIGKILL)
    assert "did not finish" in get_error_message(paystate("serve", "--port", 0, "--data-dir", "new"))
    assert_success(paystate("restore", "complete", "--data-dir", "new"))
    assert {path.name for path in (tmp_path / "new").iterdir()} == {"postgres", "server.lock"}


async def test_failed_restore_is_rolled_back(paystate, database_url, empty_database_url):
    assert_success(paystate("backup", "complete", env=build_env(database_url)))
    async with open_direct_connection(empty_database_url) as connection:
        await connection.execute("create view webhooks as select")
        message = get_error_message(paystate("restore", "complete", env=build_env(empty_database_url)))
        assert message == 'psql failed, and nothing was changed: relation "webhooks" already exists.'
        assert await list_tables(connection) == []


async def test_backup_excludes_console_sessions(
    paystate, make_key, connection, database_url, empty_database_url
):
    await make_key("support")
    await connection.execute("""
        insert into console_sessions (id, digest, name, role, key_id, expires_at)
        select 'session', digest, name, role, id, 'infinity' from api_keys
    """)

    assert_success(paystate("backup", "complete", env=build_env(database_url)))
    assert_success(paystate("restore", "complete", env=build_env(empty_database_url)))

    rows = await fetch_all_rows(empty_database_url)
    assert (len(rows["api_keys"]), rows["console_sessions"]) == (1, [])


def test_backup_does_not_overwrite_existing_file(paystate, database_url, tmp_path):
    (tmp_path / "old").write_text("kept")
    assert "already exists" in get_error_message(paystate("backup", "old", env=build_env(database_url)))
    assert "Cannot write no/new" in get_error_message(
        paystate("backup", "no/new", env=build_env(database_url))
    )
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old", "kept")]


@pytest.mark.parametrize(
    ("url", "expected_url"),
    [
        ("postgresql://me:p%40%20s@db:6/shop?sslmode=require", "postgresql://me@db:6/shop?sslmode=require"),
        ("postgresql:///shop?host=/run/a%20b&password=p%40%20s", "postgresql:///shop?host=%2Frun%2Fa%20b"),
    ],
)
def test_password_is_removed_from_url_argument(url, expected_url):
    assert _split_password(url) == (expected_url, "p@ s")


def test_missing_pg_dump_error_names_required_version():
    with pytest.raises(OperatorError, match="requires pg_dump of PostgreSQL 99"):
        binaries.find_clients("pg_dump", 99)
