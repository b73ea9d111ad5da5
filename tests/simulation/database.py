"""A PostgreSQL primary with a synchronous standby, behind a symlink to the current primary."""

import asyncio
import os
import shutil
import signal
import tempfile
import time
from contextlib import aclosing, asynccontextmanager, suppress
from itertools import count
from pathlib import Path

import asyncpg
import psutil

from paystate.db.embedded.binaries import find_binaries
from paystate.db.embedded.cluster import PORT, USER, Cluster
from paystate.db.embedded.data_directory import RUN_DIRS
from tests.simulation.tasks import wait_until

CANCEL_REPLICATION_WAITS = """
select count(pg_cancel_backend(pid)) from pg_stat_activity where wait_event = 'SyncRep'
"""
EXTRA_CONFIGURATION = """
checkpoint_timeout = 30s
wal_keep_size = 1GB
wal_retrieve_retry_interval = 50ms
dynamic_shared_memory_type = mmap
"""


def build_url(socket_directory, database_name="postgres"):
    return f"postgresql://{USER}@/{database_name}?host={socket_directory}&port={PORT}"


@asynccontextmanager
async def open_connection(url):
    connection = await asyncpg.connect(url)
    try:
        yield connection
    finally:
        connection.terminate()


class Node:
    """One PostgreSQL server."""

    def __init__(self, directory, socket_directory):
        self.directory, self.socket_directory = directory, socket_directory
        self._process = None
        directory.mkdir()
        socket_directory.mkdir()
        self._directory_fd = os.open(directory, os.O_RDONLY)

    @property
    def is_running(self):
        return self._process is not None

    async def initialize(self, primary=None):
        data_directory = self.directory / "postgres"
        if primary:
            backup = await asyncio.create_subprocess_exec(
                find_binaries(None).directory / "pg_basebackup",
                *("-D", data_directory, "-h", primary.socket_directory, "-p", str(PORT), "-U", USER),
                *("--checkpoint=fast", "--write-recovery-conf", "--no-sync", "--no-manifest"),
            )
            assert await backup.wait() == 0, "pg_basebackup failed"
        self._cluster = await asyncio.to_thread(
            Cluster, self.directory, self.socket_directory, self._directory_fd
        )
        if not primary:
            with (data_directory / "postgresql.conf").open("a") as configuration:
                configuration.write(EXTRA_CONFIGURATION)

    async def start(self):
        self._process = self._cluster.launch()

        def is_ready():
            assert self._process.poll() is None, (
                f"PostgreSQL exited:\n{self._cluster.log.read_text()[-2000:]}"
            )
            return self._cluster.is_ready(self._process.pid)

        await wait_until(is_ready, "PostgreSQL to start")

    async def kill(self, signal_number=signal.SIGKILL):
        """Kill the backends, and signal the postmaster. With SIGQUIT it frees its shared memory."""
        process, self._process = self._process, None
        if process is None or process.poll() is not None:
            return
        process.send_signal(signal.SIGSTOP)
        children = psutil.Process(process.pid).children(recursive=True)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.send_signal(signal_number)
        process.send_signal(signal.SIGCONT)
        await wait_until(
            lambda: process.poll() is not None and all(map(_has_exited, children)), "PostgreSQL to exit"
        )
        process.stdin.close()

    async def fetch_value(self, sql):
        async with open_connection(build_url(self.socket_directory)) as connection:
            return await connection.fetchval(sql)

    async def set_parameter(self, name, value):
        await self.fetch_value(f"alter system set {name} = '{value}'")
        await self.fetch_value("select pg_reload_conf()")

    async def aclose(self):
        await self.kill(signal.SIGQUIT)
        os.close(self._directory_fd)


class ReplicatedDatabase:
    """A primary and its standby. `url` stays valid across failovers."""

    def __init__(self, directory):
        self._directory = directory
        self._socket_root = Path(tempfile.mkdtemp(prefix="simulation-", dir=RUN_DIRS))
        self._socket_root.chmod(0o711)
        self._nodes, self._node_numbers = [], count(1)
        self._primary_link = self._socket_root / "primary"
        self.url = build_url(self._primary_link)
        self.socket_path = f"{self._primary_link}/.s.PGSQL.{PORT}"

    async def start(self):
        self._primary = await self._add_node()
        self._link_primary(self._primary)
        await self._add_standby()

    async def crash_primary(self):
        await self._primary.kill()
        await self._primary.start()
        await self._wait_for_standby()

    async def kill_standby(self):
        await self._standby.kill(signal.SIGQUIT)

    async def cancel_replication_waits(self, seconds):
        """For `seconds`, cancel each commit's wait for the standby.

        The commits become visible on the primary, as they do after its restart. `fail_over` then loses them.
        """
        deadline = time.monotonic() + seconds
        async with open_connection(self.url) as connection:
            while time.monotonic() < deadline:
                await connection.execute(CANCEL_REPLICATION_WAITS)
                await asyncio.sleep(0.02)

    async def fail_over(self, on_promoted=None):
        """Destroy the primary and its data, promote the standby, and add a new standby.

        `on_promoted` is awaited with the URL of the new primary, before the servers can connect to it.
        """
        old_primary, self._primary = self._primary, self._standby
        self._nodes.remove(old_primary)
        async with aclosing(old_primary):
            await old_primary.kill(signal.SIGQUIT)
        if not self._primary.is_running:
            await self._primary.start()
        await self._primary.set_parameter("synchronous_standby_names", "")
        # A statement that waited would hold a snapshot, which can block the replay of the remaining WAL.
        assert await self._primary.fetch_value("select pg_promote(wait => false)")
        await wait_until(lambda: self._primary.fetch_value("select not pg_is_in_recovery()"), "the promotion")
        if on_promoted:
            await on_promoted(build_url(self._primary.socket_directory))
        self._link_primary(self._primary)
        await asyncio.to_thread(shutil.rmtree, old_primary.directory / "postgres")
        await self._add_standby()

    async def set_read_only(self, *, is_read_only):
        await self._primary.set_parameter("default_transaction_read_only", is_read_only)

    async def recreate_database(self):
        async with open_connection(build_url(self._primary_link, "template1")) as connection:
            await connection.execute("drop database postgres with (force)")
            await connection.execute("create database postgres template template0")

    async def aclose(self):
        for node in self._nodes:
            await node.aclose()
        shutil.rmtree(self._socket_root)

    async def _add_node(self, primary=None):
        name = f"postgres-{next(self._node_numbers)}"
        node = Node(self._directory / name, self._socket_root / name)
        node.socket_directory.chmod(0o700)
        self._nodes.append(node)
        await node.initialize(primary)
        await node.start()
        return node

    async def _add_standby(self):
        self._standby = await self._add_node(self._primary)
        await self._primary.set_parameter("synchronous_standby_names", "*")
        await self._wait_for_standby()

    async def _wait_for_standby(self):
        """Wait until the standby has every commit that is visible on the primary."""
        sql = "select count(*) from pg_stat_replication where sync_state = 'sync'"
        await wait_until(lambda: self._primary.fetch_value(sql), "the standby to connect")
        flush_lsn = await self._primary.fetch_value("select pg_current_wal_flush_lsn()::text")
        await wait_until(
            lambda: self._primary.fetch_value(f"{sql} and flush_lsn >= '{flush_lsn}'"),
            "the standby to catch up",
        )

    def _link_primary(self, node):
        temporary_link = self._socket_root / "temporary_link"
        temporary_link.symlink_to(node.socket_directory)
        temporary_link.replace(self._primary_link)


def _has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
