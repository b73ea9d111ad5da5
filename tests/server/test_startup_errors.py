"""Every startup failure is reported as a one-line error message."""

import socket

import pytest

from paystate.db.admin.installation import initialize_installation
from paystate.db.core.errors import OperatorError
from paystate.server.process.worker import Worker
from paystate.server.settings.models import Settings
from tests.support.servers import get_error_message


@pytest.fixture
def get_startup_error(paystate):
    def get_startup_error(*arguments, url=""):
        return get_error_message(
            paystate("serve", "--port", 0, *arguments, env={"PAYSTATE_DATABASE_URL": url})
        )

    return get_startup_error


def test_port_in_use_is_reported(get_startup_error):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert get_startup_error("--port", port).startswith(f"Port {port} is in use")


def test_data_directory_of_other_postgresql_version_is_reported_and_unchanged(get_startup_error, tmp_path):
    directory = tmp_path / "old" / "postgres"
    directory.mkdir(parents=True)
    (directory / "PG_VERSION").write_text("12\n")
    assert "written by PostgreSQL 12, which is not installed" in get_startup_error("--data-dir", "old")
    assert [path.name for path in directory.iterdir()] == ["PG_VERSION"]


def test_file_as_data_directory_is_rejected(get_startup_error, tmp_path):
    (tmp_path / "file").touch()
    assert get_startup_error("--data-dir", "file").endswith("file: it is not a directory.")


def test_unreachable_database_error_omits_password(get_startup_error):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        message = get_startup_error(
            url=f"postgresql://me:hunter2@127.0.0.1:{unlistening_socket.getsockname()[1]}/shop"
        )
    assert "no PostgreSQL could be reached" in message
    assert "hunter2" not in message


def test_malformed_url_error_omits_password(get_startup_error):
    message = get_startup_error(url="postgresql://me@127.0.0.1:hunter2/shop")
    assert "it should look like postgresql://USER:PASSWORD@HOST" in message
    assert "hunter2" not in message


def test_missing_database_and_unknown_user_have_distinct_errors(get_startup_error, postgres):
    assert "the database that it names does not exist" in get_startup_error(
        url=postgres.get_database_url("absent")
    )
    unknown_user_url = postgres.get_database_url("postgres").replace("//paystate@", "//stranger@")
    assert "refused that user name or password" in get_startup_error(url=unknown_user_url)


async def test_database_of_newer_release_is_rejected(get_startup_error, connection, database_url):
    await connection.execute("insert into schema_migrations values (9999, '9999_future', '')")
    assert "written by a newer Paystate" in get_startup_error(url=database_url)


async def test_live_database_is_rejected_in_sandbox_mode(get_startup_error, connection, database_url):
    await initialize_installation(connection, sandbox=False)
    assert get_startup_error("--sandbox", url=database_url).startswith(
        "This database is live; leave out --sandbox"
    )


async def test_sandbox_database_is_rejected_in_live_mode(get_startup_error, connection, database_url):
    await initialize_installation(connection, sandbox=True)
    assert get_startup_error(url=database_url).startswith("This database is a sandbox; add --sandbox")


def test_listen_url_must_connect_to_same_database(paystate, postgres, database_url):
    def get_startup_error(listen_database):
        env = {
            "PAYSTATE_DATABASE_URL": database_url,
            "PAYSTATE_LISTEN_URL": postgres.get_database_url(listen_database),
        }
        return get_error_message(paystate("serve", "--port", 0, env=env))

    assert get_startup_error("absent").startswith(
        "Cannot use PAYSTATE_LISTEN_URL: the database that it names"
    )
    assert get_startup_error("postgres").endswith("must lead to the same database.")


async def test_database_outage_during_worker_startup_logs_no_traceback(proxy, caplog):
    proxy.refuse()
    worker = Worker(Settings(database_url=proxy.url), on_ready=pytest.fail)

    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(OperatorError):
        await worker.serve([listener])

    assert "The database cannot be reached" in caplog.text
    assert "Traceback" not in caplog.text
