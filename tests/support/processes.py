"""Inspects the processes that a test has started."""

import subprocess

from tests.support.waiting import wait_until


def _list_processes():
    output = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = [line.split(maxsplit=3) for line in output.splitlines()]
    return [(int(pid), int(parent), command) for pid, parent, state, command in rows if state[0] != "Z"]


def list_descendants(ancestor_pid):
    """Return `{pid: command line}` for the running descendants of `ancestor_pid`."""
    processes = _list_processes()
    descendants, parents = {}, {ancestor_pid}
    while children := {pid: command for pid, parent, command in processes if parent in parents}:
        descendants |= children
        parents = set(children)
    return descendants


def wait_until_gone(pids):
    wait_until(
        lambda: not set(pids) & {pid for pid, _, _ in _list_processes()}, f"processes {list(pids)} to exit"
    )


def get_postmaster_pid(data_dir):
    return int((data_dir / "postgres" / "postmaster.pid").read_text().split()[0])
