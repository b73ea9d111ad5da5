"""`paystate serve` as real processes: startup, workers and shutdown."""

import json
import os
import signal
from importlib.metadata import version

import httpx
import pytest

from tests.support.processes import list_descendants, wait_until_gone
from tests.support.servers import get_error_message
from tests.support.waiting import wait_until


def get_worker_pids(server):
    return {pid for pid, command in list_descendants(server.process.pid).items() if "spawn_main" in command}


def is_ready(server):
    return httpx.get(f"{server.url}/readyz", timeout=30).status_code == 200


def test_root_path_redirects_to_console(start_server):
    response = httpx.get(f"{start_server().url}/", follow_redirects=True, timeout=30)
    assert (response.status_code, response.url.path) == (200, "/console/sign-in")


def test_version_option_prints_version(paystate):
    assert paystate("--version").stdout == f"paystate {version('paystate')}\n"


def test_data_directory_in_use_allows_key_creation_but_no_second_server(start_server, paystate):
    server = start_server(database_url=None)
    assert get_error_message(paystate("serve", "--port", 0)).startswith("Another Paystate server is using")
    key = paystate("key", "create", "shop", "--role", "backend").stdout.strip()
    response = httpx.post(
        server.graphql_url,
        json={"query": '{ order(reference: "none") { id } }'},
        headers={"Authorization": f"Bearer {key}"},
    )
    assert response.json() == {"data": {"order": None}}
    assert "psk_" not in server.log


@pytest.mark.parametrize(
    ("workers", "signal_number", "send_signal"),
    [(1, signal.SIGTERM, os.kill), (2, signal.SIGTERM, os.kill), (2, signal.SIGINT, os.killpg)],
    ids=["one worker", "two workers", "Ctrl-C"],
)
def test_shutdown_signal_exits_cleanly(start_server, tmp_path, workers, signal_number, send_signal):
    server = start_server("--workers", workers, database_url=None)
    assert is_ready(server)
    descendants = list_descendants(server.process.pid)
    send_signal(server.process.pid, signal_number)
    assert server.process.wait(60) == 0
    wait_until_gone(descendants)
    assert {json.loads(line)["level"] for line in server.log.splitlines()} == {"info"}
    assert "database system is shut down" in (tmp_path / ".paystate" / "postgres.log").read_text()


def test_killed_worker_is_replaced_while_other_serves(start_server):
    server = start_server("--workers", 2)
    first_pid, second_pid = get_worker_pids(server)
    os.kill(first_pid, signal.SIGKILL)
    wait_until_gone([first_pid])
    assert is_ready(server)
    wait_until(lambda: get_worker_pids(server) - {second_pid}, "a replacement")
    os.kill(second_pid, signal.SIGKILL)
    wait_until_gone([second_pid])
    assert is_ready(server)
    assert "worker_exited" in server.log


def test_killed_server_leaves_no_orphans_and_restarts_on_same_port(start_server):
    server = start_server("--workers", 2, database_url=None)
    descendants = list_descendants(server.process.pid)
    server.kill()
    wait_until_gone(descendants)
    assert is_ready(server.start())
