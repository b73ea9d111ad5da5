"""The base class of the targets, and their server processes."""

import os
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import asyncpg

from bench.load.calls import TargetError
from bench.postgres import Cluster
from bench.usage import wait_until_idle
from tests.support.waiting import wait_until

AMOUNT = 49_900
CURRENCY = "INR"
PAGE_SIZE = 50
_STOP_TIMEOUT_SECONDS = 60
_SMALL_TABLES = "select relid::regclass::text from pg_stat_user_tables where n_live_tup < 200000"


@dataclass(slots=True)
class Order:
    id: str
    payment_id: str = ""
    gateway_order_id: str = ""
    checkout_token: str = ""


@dataclass
class Server:
    """A subprocess that listens on a loopback `port`. `env` extends the current environment."""

    command: list[str]
    port: int
    working_directory: Path
    env: dict[str, str]
    log_path: Path
    process: subprocess.Popen | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def start(self) -> None:
        """Start the process, and wait until it accepts connections."""
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.working_directory, env=os.environ | self.env, stdout=log, stderr=log
            )
        wait_until(self._is_listening, f"{self.command[0]} to listen")

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(_STOP_TIMEOUT_SECONDS)
            finally:
                self.process.kill()

    def _is_listening(self) -> bool:
        if self.process.poll() is not None:
            raise TargetError(f"{self.command[0]} exited: {self.log_path.read_text()[-2000:]}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@dataclass
class Target:
    """A server under test, and a connection to its database."""

    cluster: Cluster
    database: asyncpg.Connection
    server: Server

    @property
    def pid(self) -> int:
        return self.server.process.pid

    @property
    def port(self) -> int:
        return self.server.port

    async def prepare_round(self) -> None:
        """Analyze the seeded rows, as autovacuum would within a minute, and wait for the server to idle."""
        tables = ", ".join(name for (name,) in await self.database.fetch(_SMALL_TABLES))
        await self.database.execute(f"analyze {tables}")
        await wait_until_idle(self.pid)


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
