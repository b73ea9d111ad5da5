"""Starts Paystate commands through fork servers, each of which runs one command at a time."""

import json
import os
import select
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

# The interpreter and the C library read these at startup, so a forked process cannot change them.
_STARTUP_VARIABLE_PREFIXES = ("PYTHON", "LANG", "LC_", "TZ")
_idle_fork_servers = defaultdict(list)
_exit_stack = ExitStack()


def stop_fork_servers():
    _idle_fork_servers.clear()
    _exit_stack.close()


def _start_fork_server(env):
    command = [sys.executable, "-P", Path(__file__).with_name("fork_server.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    fork_server = subprocess.Popen(command, env=env, bufsize=0, start_new_session=True, **pipes)
    _exit_stack.enter_context(fork_server)
    _exit_stack.callback(fork_server.kill)
    return fork_server


class ForkedProcess:
    """A Paystate command in a new session, with the methods of `Popen`. Appends to existing output files."""

    def __init__(self, arguments, cwd, env, stdout_path, stderr_path):
        self.args, self.returncode = [*map(str, arguments)], None
        startup_env = {name: env[name] for name in env if name.startswith(_STARTUP_VARIABLE_PREFIXES)}
        self._pool = _idle_fork_servers[frozenset(startup_env.items())]
        try:
            self._fork_server = self._pool.pop()
        except IndexError:
            self._fork_server = _start_fork_server(env)
        request = {"arguments": self.args, "cwd": cwd, "env": env}
        request |= {"stdout_path": stdout_path, "stderr_path": stderr_path}
        self._fork_server.stdin.write(json.dumps(request, default=os.fspath).encode() + b"\n")
        self.pid = int(self._fork_server.stdout.readline())

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._fork_server.stdout], [], [], timeout)[0]:
            self.returncode = int(self._fork_server.stdout.readline())
            self._pool.append(self._fork_server)
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, signal_number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal_number)

    def kill(self):
        self.send_signal(signal.SIGKILL)
