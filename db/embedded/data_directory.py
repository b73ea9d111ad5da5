"""Locks a data directory. One process runs its PostgreSQL, and commands can connect to a server's."""

import fcntl
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tenacity import RetryError, Retrying, retry_if_result, stop_after_delay, wait_fixed

from paystate.db.core.errors import OperatorError
from paystate.db.embedded.cluster import CLUSTER_DIRECTORY_NAME, PORT, USER, Cluster
from paystate.db.embedded.supervisor import POLL_INTERVAL_SECONDS, supervise_cluster

LOCK_TIMEOUT_SECONDS = 60
# A socket's path is limited to about 100 bytes, so it cannot be in the data directory or $TMPDIR.
RUN_DIRS = Path("/tmp")
RUN_DIR_PREFIX = "paystate-"

SERVER_LOCK = "server.lock"
RUN_LINK = "run"
SHARED_LINK = "socket"
RESTORE_DIRECTORY_NAME = "restore.partial"


@contextmanager
def serve_embedded_database(data_dir: Path) -> Iterator[str]:
    """Run the embedded PostgreSQL for a server, and yield its URL. Commands can connect to it too."""
    data_dir = data_dir.absolute()
    with ExitStack() as stack:
        with _translate_os_errors(data_dir):
            directory_fd = _open_directory(stack, data_dir)
            if not _try_lock(_open_descriptor(stack, data_dir / SERVER_LOCK, os.O_CREAT)):
                raise OperatorError(
                    f"Another Paystate server is using {data_dir}; stop it, or choose another --data-dir."
                )
            _wait_for_directory(data_dir, lambda: _try_lock(directory_fd))
            run_dir = _start_cluster(stack, data_dir, directory_fd)
            _create_link(stack, data_dir / SHARED_LINK, run_dir)
        yield _build_url(run_dir)


@contextmanager
def open_embedded_database(data_dir: Path) -> Iterator[str]:
    """Yield the URL of a running server's PostgreSQL, or start PostgreSQL for the duration of the block."""
    data_dir = data_dir.absolute()
    with ExitStack() as stack:
        with _translate_os_errors(data_dir):
            directory_fd = _open_directory(stack, data_dir)

            def try_start_or_connect() -> Path | None:
                if _try_lock(directory_fd):
                    return _start_cluster(stack, data_dir, directory_fd)
                shared_run_dir = (data_dir / SHARED_LINK).resolve()
                return shared_run_dir if _is_listening(shared_run_dir) else None

            run_dir = _wait_for_directory(data_dir, try_start_or_connect)
        yield _build_url(run_dir)


@contextmanager
def stage_embedded_database(data_dir: Path) -> Iterator[str]:
    """Yield the URL of a new database, which moves into `data_dir` only if the block succeeds.

    Otherwise it is deleted, with the directories that were created for it.
    """
    data_dir = data_dir.absolute()
    staging_directory = data_dir / RESTORE_DIRECTORY_NAME
    with ExitStack() as stack:
        with _translate_os_errors(data_dir):
            for directory in reversed((data_dir, *data_dir.parents)):
                if not directory.exists():
                    stack.callback(_remove_if_empty, directory)
            directory_fd = _open_directory(stack, data_dir)
            _wait_for_directory(data_dir, lambda: _try_lock(directory_fd))
            if contains_database(data_dir):
                raise OperatorError(
                    f"Another command created a database in {data_dir}; use a new --data-dir."
                )
            _remove_stale_files(staging_directory)
            shutil.rmtree(staging_directory, ignore_errors=True)
            stack.callback(shutil.rmtree, staging_directory, ignore_errors=True)
            staging_directory.mkdir(mode=0o700)
        with ExitStack() as cluster_stack:
            with _translate_os_errors(data_dir):
                if os.geteuid() == 0:  # The owner of the directory determines PostgreSQL's account.
                    os.chown(staging_directory, data_dir.stat().st_uid, -1)
                run_dir = _start_cluster(cluster_stack, staging_directory, directory_fd)
            yield _build_url(run_dir)
        with _translate_os_errors(data_dir):
            (staging_directory / CLUSTER_DIRECTORY_NAME).rename(data_dir / CLUSTER_DIRECTORY_NAME)
            os.fsync(directory_fd)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()


def contains_database(data_dir: Path) -> bool:
    with _translate_os_errors(data_dir):
        return (data_dir / CLUSTER_DIRECTORY_NAME).exists()


def _start_cluster(stack: ExitStack, data_dir: Path, directory_fd: int) -> Path:
    if (data_dir / RESTORE_DIRECTORY_NAME).exists() and not contains_database(data_dir):
        raise OperatorError(
            f"A restore into {data_dir} did not finish; run `paystate restore` again, "
            f"or delete {data_dir / RESTORE_DIRECTORY_NAME} to start with an empty database."
        )
    _remove_stale_files(data_dir)
    # The mode 0700 of this directory is the socket's only access control.
    run_dir = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=RUN_DIR_PREFIX, dir=RUN_DIRS)))
    _create_link(stack, data_dir / RUN_LINK, run_dir)
    stack.enter_context(supervise_cluster(Cluster(data_dir, run_dir, directory_fd)))
    return run_dir


def _remove_stale_files(data_dir: Path) -> None:
    """Remove the run directory and the links that a killed process left."""
    if (data_dir / RUN_LINK).is_symlink():
        run_dir = (data_dir / RUN_LINK).readlink()
        # In a copy of a running server's data directory, the link points to a socket that is in use.
        if (
            run_dir.parent == RUN_DIRS
            and run_dir.name.startswith(RUN_DIR_PREFIX)
            and not _is_listening(run_dir)
        ):
            shutil.rmtree(run_dir, ignore_errors=True)
    for name in (RUN_LINK, SHARED_LINK):
        (data_dir / name).unlink(missing_ok=True)


def _is_listening(run_dir: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(f"{run_dir}/.s.PGSQL.{PORT}")
        except OSError:
            return False
        return True


def _build_url(run_dir: Path) -> str:
    return f"postgresql://{USER}@/postgres?host={run_dir}&port={PORT}"


def _create_link(stack: ExitStack, link: Path, target: Path) -> None:
    link.symlink_to(target)
    stack.callback(link.unlink, missing_ok=True)


def _open_directory(stack: ExitStack, data_dir: Path) -> int:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    return _open_descriptor(stack, data_dir, os.O_DIRECTORY)


def _open_descriptor(stack: ExitStack, path: Path, flags: int) -> int:
    descriptor = os.open(path, os.O_RDONLY | flags, 0o644)
    stack.callback(os.close, descriptor)
    return descriptor


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _wait_for_directory[T](data_dir: Path, attempt: Callable[[], T | None]) -> T:
    """Call `attempt` until it returns a true value, for at most LOCK_TIMEOUT_SECONDS."""
    retrying = Retrying(
        retry=retry_if_result(lambda result: not result),
        wait=wait_fixed(POLL_INTERVAL_SECONDS),
        stop=stop_after_delay(LOCK_TIMEOUT_SECONDS),
    )
    try:
        result = retrying(attempt)
    except RetryError:
        raise OperatorError(
            f"Another Paystate command is still using {data_dir}; try again after it exits."
        ) from None
    assert result is not None
    return result


@contextmanager
def _translate_os_errors(data_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "it is not a directory" if isinstance(error, FileExistsError) else error
        raise OperatorError(f"Cannot use the data directory {data_dir}: {cause}.") from error
