"""Commands report a wrong data directory or URL instead of creating a database."""

import pytest

from paystate.db.admin.migrate import has_tables
from paystate.db.embedded.cluster import CLUSTER_DIRECTORY_NAME
from paystate.server.cli.database import run_with_connection
from tests.support.servers import get_error_message

COMMANDS_REQUIRING_DATA = [
    "verify",
    "export orders",
    "reconcile",
    "backup new",
    "key list",
    "key rotate a",
    "key revoke a",
]


@pytest.mark.parametrize("command", COMMANDS_REQUIRING_DATA)
def test_mistyped_data_directory_is_not_created(paystate, tmp_path, command):
    message = get_error_message(paystate(*command.split(), "--data-dir", "mistyped"))
    assert message.startswith(f"There is no database in {tmp_path / 'mistyped'};")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", COMMANDS_REQUIRING_DATA)
def test_foreign_database_is_not_migrated(paystate, empty_database_url, command):
    process = paystate(*command.split(), env={"PAYSTATE_DATABASE_URL": empty_database_url})
    assert "has no Paystate data" in get_error_message(process)
    assert not run_with_connection(empty_database_url, has_tables)


@pytest.mark.parametrize("command", ["verify", "restore .env", "serve --port 0"])
def test_data_directory_conflicting_with_url_is_rejected(paystate, database_url, tmp_path, command):
    (tmp_path / "restored" / CLUSTER_DIRECTORY_NAME).mkdir(parents=True)
    (tmp_path / ".env").write_text(f"PAYSTATE_DATABASE_URL={database_url}\n")
    assert get_error_message(paystate(*command.split(), "--data-dir", "restored")).endswith(
        "remove one of them."
    )


def test_first_key_creation_reports_new_database(paystate, tmp_path):
    first, second = (paystate("key", "create", name, "--role", "viewer") for name in ("asha", "ravi"))
    assert first.stdout.startswith("psk_")
    assert first.stderr == f"Created a new database in {tmp_path / '.paystate'}.\n"
    assert (second.returncode, second.stderr) == (0, "")
