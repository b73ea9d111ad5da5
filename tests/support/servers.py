"""Runs Paystate on loopback sockets, as a subprocess or in the test's event loop."""

import asyncio
import os
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from tempfile import NamedTemporaryFile

from paystate.db.admin.installation import initialize_installation
from paystate.db.core.connection import open_direct_connection
from paystate.server.http.listener import get_listener_url, open_listener
from paystate.server.settings.models import Settings
from tests.support.forked_process import ForkedProcess
from tests.support.waiting import TIMEOUT_SECONDS, wait_until

PAYSTATE_COMMAND = [sys.executable, "-m", "paystate.server"]


def run_paystate(*arguments, cwd, env=None):
    """Run a CLI command and return its CompletedProcess, with the output as text."""
    with NamedTemporaryFile("r") as stdout, NamedTemporaryFile("r") as stderr:
        process = ForkedProcess(arguments, cwd, os.environ | (env or {}), stdout.name, stderr.name)
        try:
            exit_code = process.wait(TIMEOUT_SECONDS)
        finally:
            process.kill()
        return subprocess.CompletedProcess(process.args, exit_code, stdout.read(), stderr.read())


class ServerUrls:
    url: str

    @property
    def graphql_url(self):
        return f"{self.url}/graphql"

    @property
    def websocket_url(self):
        return self.graphql_url.replace("http", "ws", 1)


class ServerProcess(ServerUrls):
    """A `paystate serve` subprocess. Its methods block; call them through `asyncio.to_thread` if needed."""

    command = "serve"
    startup_pattern = r'"address": "(http://[^"]+:(\d+))"'

    def __init__(self, working_directory, log_path, arguments=(), env=None):
        self._working_directory = working_directory
        self._log_path = log_path
        self._arguments = [*map(str, arguments)]
        self.env = env or {}
        self.port = 0
        self.process = None

    @property
    def log(self):
        """The combined standard output and standard error, across restarts."""
        return self._log_path.read_text()

    def start(self):
        """Start the process and wait until it is listening. A restart reuses the port."""
        self._log_path.touch()
        log_offset = len(self.log)
        self.process = self._spawn_process(
            [self.command, "--port", str(self.port), *self._arguments], os.environ | self.env
        )

        def find_address():
            assert self.process.poll() is None, f"the server exited:\n{self.log}"
            return re.search(self.startup_pattern, self.log[log_offset:])

        address = wait_until(find_address, "the server to start")
        self.url, self.port = address[1], int(address[2])
        return self

    def stop(self, signal_number=signal.SIGTERM):
        """Send `signal_number`, wait for the process to exit, and return its exit code."""
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(TIMEOUT_SECONDS)
        finally:
            self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        self.stop()
        return self.start()

    def _spawn_process(self, arguments, env):
        with self._log_path.open("a") as log:
            return subprocess.Popen(
                [*PAYSTATE_COMMAND, *arguments],
                cwd=self._working_directory,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )


class ForkedServerProcess(ServerProcess):
    """Starts in half the CPU time, but shares memory with its fork server, so it is not for benchmarks."""

    def _spawn_process(self, arguments, env):
        return ForkedProcess(arguments, self._working_directory, env, self._log_path, self._log_path)


@dataclass
class RunningApp(ServerUrls):
    url: str
    app: object
    settings: Settings


@asynccontextmanager
async def run_app(database_url, **settings):
    """Serve the application in this event loop. Keywords are fields of `Settings`."""
    from paystate.server.process.worker import Worker

    settings = Settings(database_url=database_url, **settings)
    async with open_direct_connection(database_url) as connection:
        await initialize_installation(connection, sandbox=settings.sandbox)
    ready = asyncio.get_running_loop().create_future()
    worker = Worker(settings, on_ready=lambda: ready.set_result(None))
    worker.capture_signals = nullcontext  # pytest handles SIGINT.
    with open_listener("127.0.0.1", 0) as listener:
        server_task = asyncio.create_task(worker.serve([listener]))
        try:
            await asyncio.wait([ready, server_task], return_when=asyncio.FIRST_COMPLETED)
            if server_task.done():
                server_task.result()
            yield RunningApp(get_listener_url(listener), worker.app, settings)
        finally:
            worker.should_exit = True
            await server_task


def get_error_message(result):
    """Assert that a CLI command failed, and return the single line on its standard error."""
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    [message] = result.stderr.splitlines()
    return message
