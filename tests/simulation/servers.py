"""Runs `paystate` processes from a fork server with preloaded modules, so that restarts are fast."""

import importlib
import multiprocessing.forkserver
import os
import re
import signal
import sys
import threading
import time
from contextlib import contextmanager
from datetime import timedelta

import time_machine

from tests.simulation.injected_bugs import BUGS
from tests.simulation.tasks import TIMEOUT_SECONDS, wait_until

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    ["paystate.server.cli.main", "paystate.server.process.main", "paystate.server.process.worker", __name__]
)


def start_fork_server():
    multiprocessing.forkserver.ensure_running()


class CliProcess:
    """A `paystate` command that appends its output to `log_path`."""

    def __init__(self, log_path, env, *arguments, bug=None, clock_skew_seconds=0):
        log_path.touch()
        self._log_path, self._log_offset = log_path, log_path.stat().st_size
        self.process = _context.Process(
            target=_run_cli, args=(log_path, env, arguments, bug, clock_skew_seconds)
        )
        self.process.start()

    @property
    def output(self):
        return self._log_path.read_bytes()[self._log_offset :].decode()

    async def wait_for_exit(self, timeout_seconds=TIMEOUT_SECONDS):
        await wait_until(
            lambda: self.process.exitcode is not None, "a process to exit", timeout_seconds=timeout_seconds
        )
        return self.process.exitcode


class Server:
    """A `paystate serve` process that has a skewed wall clock, and can be frozen, killed and restarted."""

    def __init__(self, log_path, env, bug, clock_skew_seconds):
        self.log_path = log_path
        self.port = None
        """None while the server is down. Each start binds a new port."""
        self.idle_connections = []
        self.is_frozen = False
        self._env, self._options = env, {"bug": bug, "clock_skew_seconds": clock_skew_seconds}
        self._command = None

    @property
    def has_crashed(self):
        return self.port and not self._command.process.is_alive()

    async def start(self):
        """Start the server, retrying as a supervisor would, because it exits if the database is down."""

        def find_port():
            if self._command and "Traceback" in self._command.output:
                raise RuntimeError(f"A server crashed at startup:\n{self._command.output}")
            if self._command is None or not self._command.process.is_alive():
                arguments = "serve", "--sandbox", "--port", "0"
                self._command = CliProcess(self.log_path, self._env, *arguments, **self._options)
            return re.search(r'"address": "http://[^"]+:(\d+)"', self._command.output)

        self.port = int(
            (await wait_until(find_port, f"a server to start (see {self.log_path.name})", 0.05))[1]
        )

    @contextmanager
    def freeze(self):
        """Suspend the process during the block. Its connections stay open, and it keeps its locks."""
        pid, self.is_frozen = self._command.process.pid, True
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)
            self.is_frozen = False

    def reverse_clock_skew(self):
        """Make the wall clock of the running process jump to the opposite skew."""
        os.kill(self._command.process.pid, signal.SIGUSR2)

    async def aclose(self):
        self.port = None
        if self._command:
            self._command.process.kill()
            await self._command.wait_for_exit()
            self._command = None
        while self.idle_connections:
            self.idle_connections.pop().transport.abort()


def _run_cli(log_path, env, arguments, bug, clock_skew_seconds):
    from paystate.server.cli.main import main

    log_fd = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    os.dup2(log_fd, 1)
    os.dup2(log_fd, 2)
    os.chdir(log_path.parent)
    for name in [name for name in os.environ if name.upper().startswith("PAYSTATE_")]:
        del os.environ[name]
    os.environ.update(env)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _shorten_leases()
    if clock_skew_seconds:
        _skew_clock(clock_skew_seconds)
    if bug:
        BUGS[bug].inject()
    sys.argv = ["paystate", *map(str, arguments)]
    main()


def _shorten_leases():
    """Shorten the leases of killed servers. They expire by wall time, which sandboxAdvance cannot change."""
    for module_name, name, seconds in (
        ("paystate.domain.gateway_orders.sync", "LEASE_DURATION", 5),
        ("paystate.engine.gateway_orders.sync", "_LEASE_MARGIN", 1),
        ("paystate.db.scheduler", "LEASE_DURATION", 4),
    ):
        module = importlib.import_module(module_name)
        assert hasattr(module, name), f"{module_name} has no {name}"
        setattr(module, name, timedelta(seconds=seconds))


def _skew_clock(skew_seconds):
    traveler = time_machine.travel(time.time() + skew_seconds).start()
    time.time()  # The skewed clock starts to tick at its first read.

    def reverse_skew(*_):
        nonlocal skew_seconds
        skew_seconds = -skew_seconds
        traveler.shift(2 * skew_seconds)

    signal.signal(signal.SIGUSR2, reverse_skew)


def _exit_with_parent():
    multiprocessing.parent_process().join()
    os._exit(1)
