"""Creates and starts the PostgreSQL cluster in a data directory."""

import os
import pwd
import shutil
import subprocess
import sys
from pathlib import Path

from paystate.db.core.errors import OperatorError
from paystate.db.embedded.binaries import find_binaries

USER = "paystate"
PORT = 5432
CLUSTER_DIRECTORY_NAME = "postgres"

# Written once into postgresql.conf, where an operator may change them.
_DEFAULT_CONFIGURATION = """
max_connections = 200
shared_buffers = 256MB
max_wal_size = 2GB
checkpoint_timeout = 15min
random_page_cost = 1.1
jit = off
timezone = 'UTC'
log_timezone = 'UTC'
log_checkpoints = off
log_error_verbosity = terse
"""

# Runs the server with a watchdog that requests a fast shutdown when standard input closes. The kernel closes
# that pipe whenever Paystate exits, so even SIGKILL leaves no orphaned server.
_WATCHDOG_SCRIPT = '{ (read -r _ <&1; kill -INT 0) & } 1<&0; exec "$@"'


class Cluster:
    """A PostgreSQL cluster, which is created if it does not exist.

    `lock` is the locked descriptor of `data_dir`. Child processes inherit it and hold it until they exit.
    """

    def __init__(self, data_dir: Path, run_dir: Path, lock: int) -> None:
        self.directory = data_dir / CLUSTER_DIRECTORY_NAME
        self.log = data_dir / "postgres.log"
        self._run_dir = run_dir
        self._lock = lock
        version = self.directory / "PG_VERSION"
        self._binaries = find_binaries(int(version.read_text()) if version.exists() else None)
        self._account = _find_unprivileged_account(self.directory, data_dir) if os.geteuid() == 0 else None
        if self._account and self._binaries.bundled:
            # The unprivileged account usually cannot read root's site-packages.
            self._binaries = self._binaries.copy_bundle(run_dir)
        self._change_owner(run_dir)
        if not self.directory.exists():
            self._run_initdb()
        self._change_owner(self.directory)

    def launch(self) -> subprocess.Popen[bytes]:
        """Start the server. It stops when the returned process's `stdin` is closed."""
        return self._spawn(
            self.directory,
            ["/bin/sh", "-c", _WATCHDOG_SCRIPT, "sh", str(self._binaries.directory / "postgres")],
            ["-k", str(self._run_dir), "-p", str(PORT), "-c", "listen_addresses="],
        )

    def is_ready(self, pid: int) -> bool:
        try:
            lines = (self.directory / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return False
        # In a container, a stale file can have the same pid, but not the same socket directory.
        return lines[:1] == [str(pid)] and str(self._run_dir) in lines and lines[-1].strip() == "ready"

    def _run_initdb(self) -> None:
        # Initialize a staging directory and rename it, so that an interruption leaves no partial cluster.
        staging_directory = self.directory.with_suffix(".new")
        if staging_directory.exists():
            shutil.rmtree(staging_directory)
        staging_directory.mkdir(mode=0o700)
        self._change_owner(staging_directory)
        ctype = "UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        options = [f"--username={USER}", "--auth-local=trust", "--auth-host=reject", "--data-checksums"]
        options += ["--encoding=UTF8", "--locale=C", f"--lc-ctype={ctype}"]
        with self._spawn(staging_directory, [str(self._binaries.directory / "initdb")], options) as initdb:
            try:
                exit_code = initdb.wait()
            finally:
                initdb.wait()  # After an interrupt, it must not write to a directory that is being deleted.
            if exit_code != 0:
                raise OperatorError(f"initdb failed for the embedded PostgreSQL; see {self.log}.")
        with (staging_directory / "postgresql.conf").open("a") as configuration:
            configuration.write(_DEFAULT_CONFIGURATION)
            configuration.flush()
            os.fsync(configuration.fileno())
        staging_directory.rename(self.directory)
        os.fsync(self._lock)

    def _spawn(self, directory: Path, command: list[str], options: list[str]) -> subprocess.Popen[bytes]:
        account = self._account
        directory_fd = os.open(directory, os.O_RDONLY)
        log = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o600)
        try:
            if account:
                os.fchown(log, account.pw_uid, account.pw_gid)
            # The descriptor gives the account access without permission on the parent directories.
            path = f"/proc/self/fd/{directory_fd}" if account else str(directory)
            return subprocess.Popen(
                [*command, "-D", path, *options],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd="/",
                env={"PATH": os.defpath, "LC_ALL": "C"},
                pass_fds=(directory_fd, self._lock),
                start_new_session=True,  # Only Paystate may receive Ctrl-C: it stops the database last.
                user=account.pw_uid if account else None,
                group=account.pw_gid if account else None,
                extra_groups=[] if account else None,
            )
        finally:
            os.close(directory_fd)
            os.close(log)

    def _change_owner(self, directory: Path) -> None:
        if self._account and directory.stat().st_uid != self._account.pw_uid:
            for path in (*directory.rglob("*"), directory):
                os.lchown(path, self._account.pw_uid, self._account.pw_gid)


def _find_unprivileged_account(*directories: Path) -> pwd.struct_passwd:
    """Return the owner of the data, or else a system account. PostgreSQL refuses to run as root."""
    accounts = [account for account in pwd.getpwall() if account.pw_uid != 0]
    owners = [directory.stat().st_uid for directory in directories if directory.exists()]
    candidates = [account for owner in owners for account in accounts if account.pw_uid == owner]
    candidates += [
        account for name in ("postgres", "nobody") for account in accounts if account.pw_name == name
    ]
    if not candidates:
        raise OperatorError("PostgreSQL cannot run as root; add an account named postgres for it.")
    return candidates[0]
