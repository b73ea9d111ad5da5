"""The temporary directory through which worker processes share their Prometheus metrics."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


def get_metrics_directory() -> str | None:
    """Return the shared directory, or None if this is the only worker."""
    return os.environ.get(_VARIABLE)


@contextmanager
def create_metrics_directory() -> Iterator[None]:
    """Create the directory, and export its path to the processes that start inside the block."""
    with tempfile.TemporaryDirectory(prefix="paystate-metrics-") as directory:
        file_descriptor = os.open(directory, os.O_DIRECTORY)
        fcntl.flock(file_descriptor, fcntl.LOCK_SH)  # systemd-tmpfiles skips locked directories.
        os.environ[_VARIABLE] = directory
        try:
            yield
        finally:
            del os.environ[_VARIABLE]
            os.close(file_descriptor)
