"""The embedded PostgreSQL, without a Paystate server."""

import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from paystate.db.core.errors import OperatorError
from paystate.db.embedded.cluster import Cluster
from paystate.db.embedded.data_directory import open_embedded_database, serve_embedded_database
from paystate.server.cli.database import run_with_connection
from tests.support.processes import get_postmaster_pid, list_descendants, wait_until_gone
from tests.support.waiting import wait_until

SERVE_SCRIPT = """
import pathlib, sys
from paystate.db.embedded.data_directory import serve_embedded_database
with serve_embedded_database(pathlib.Path(sys.argv[1])) as url:
    print(url, flush=True)
    sys.stdin.read()
"""


def fetch_value(url, sql):
    return run_with_connection(url, lambda connection: connection.fetchval(sql))


def insert_marker(url):
    fetch_value(url, "create table markers as select 'committed' as marker")


def read_marker(url):
    with suppress(OperatorError):
        return fetch_value(url, "select marker from markers")


@contextmanager
def serve_in_subprocess(data_dir):
    command = [sys.executable, "-c", SERVE_SCRIPT, data_dir]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process, process.stdout.readline().strip()


def test_durability_settings_are_enabled(tmp_path):
    """Uses its own server, because the shared one has fsync disabled."""
    with serve_embedded_database(tmp_path) as url:
        for setting in ("fsync", "synchronous_commit", "full_page_writes", "data_checksums"):
            assert fetch_value(url, f"show {setting}") == "on"


def test_server_listens_only_on_private_socket(database_url):
    assert fetch_value(database_url, "show listen_addresses") == ""
    socket_directory = Path(fetch_value(database_url, "show unix_socket_directories")).stat()
    assert stat.S_IMODE(socket_directory.st_mode) == 0o700
    assert socket_directory.st_uid != 0


def test_restart_under_long_private_path_preserves_data_and_permissions(tmp_path):
    parent = tmp_path / "it's a $private directory, é"
    parent.mkdir(mode=0o700)
    data_dir = parent / ("long" * 50) / "data"
    with serve_embedded_database(data_dir) as url:
        insert_marker(url)
        child_pids = list_descendants(get_postmaster_pid(data_dir))
        run_dir = (data_dir / "run").resolve()
    wait_until_gone(child_pids)
    assert not run_dir.exists()
    with serve_embedded_database(data_dir) as url:
        assert read_marker(url) == "committed"
    assert [stat.S_IMODE(directory.stat().st_mode) for directory in (parent, data_dir)] == [0o700, 0o700]


def test_server_runs_as_data_owner_instead_of_root(tmp_path):
    owner = os.geteuid() or pwd.getpwnam("nobody").pw_uid
    os.chown(tmp_path, owner, -1)
    with serve_embedded_database(tmp_path) as url:
        insert_marker(url)
        assert {path.stat().st_uid for path in (tmp_path / "postgres").iterdir()} == {owner}


def test_killed_parent_leaves_no_orphan_and_preserves_data(tmp_path):
    with serve_in_subprocess(tmp_path) as (process, url):
        insert_marker(url)
        child_pids = list_descendants(process.pid)
        assert get_postmaster_pid(tmp_path) in child_pids
        run_dir = (tmp_path / "run").resolve()
        process.kill()
        wait_until_gone(child_pids)
    with serve_embedded_database(tmp_path) as url:
        assert read_marker(url) == "committed"
    assert not run_dir.exists()


def test_killed_server_restarts_at_same_url_with_committed_data(tmp_path):
    with serve_embedded_database(tmp_path) as url:
        insert_marker(url)
        killed_pid = get_postmaster_pid(tmp_path)
        os.kill(killed_pid, signal.SIGKILL)
        assert wait_until(lambda: read_marker(url)) == "committed"
        assert get_postmaster_pid(tmp_path) != killed_pid


def test_stale_pid_file_is_not_reported_as_ready(tmp_path):
    directory, run_dir = tmp_path / "data" / "postgres", tmp_path / "run"
    directory.mkdir(parents=True)
    run_dir.mkdir()
    cluster = Cluster(directory.parent, run_dir, lock=-1)
    for socket_directory, ready in ((tmp_path / "earlier", False), (run_dir, True)):
        (directory / "postmaster.pid").write_text(
            f"7\n{directory}\n0\n5432\n{socket_directory}\n\n1 1\nready   \n"
        )
        assert cluster.is_ready(7) is ready


def test_locked_directory_accepts_command_and_rejects_second_server(tmp_path):
    with serve_in_subprocess(tmp_path) as (_, url):
        insert_marker(url)
        with open_embedded_database(tmp_path) as shared_url:
            assert read_marker(shared_url) == "committed"
        with pytest.raises(OperatorError, match="Another Paystate server is using"):
            serve_embedded_database(tmp_path).__enter__()
        assert read_marker(url) == "committed"


def test_interrupted_initialization_is_restarted(tmp_path):
    (tmp_path / "postgres.new").mkdir()
    (tmp_path / "postgres.new" / "half-written").touch()
    with open_embedded_database(tmp_path) as url:
        assert fetch_value(url, "select 1") == 1


def test_copy_of_stopped_data_directory_is_usable(tmp_path):
    with open_embedded_database(tmp_path / "data") as url:
        insert_marker(url)
    shutil.copytree(tmp_path / "data", tmp_path / "restored")
    with open_embedded_database(tmp_path / "restored") as url:
        assert read_marker(url) == "committed"
