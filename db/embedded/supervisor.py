"""Runs the embedded PostgreSQL, and restarts it if it exits."""

import logging
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from paystate.db.core.errors import OperatorError
from paystate.db.embedded.cluster import Cluster

POLL_INTERVAL_SECONDS = 0.01
RESTART_DELAY_SECONDS = 0.5

log = logging.getLogger(__name__)


@contextmanager
def supervise_cluster(cluster: Cluster) -> Iterator[None]:
    """Start the server and wait until it is ready. On exit from the block, wait for its shutdown."""
    server = cluster.launch()
    finished = threading.Event()

    def restart_on_exit() -> None:
        nonlocal server
        while not finished.wait(RESTART_DELAY_SECONDS):
            if server.poll() is not None:
                log.error("The embedded PostgreSQL stopped; starting it again. See %s.", cluster.log)
                _stop_server(server)
                try:
                    server = cluster.launch()
                except OSError as error:
                    log.error("The embedded PostgreSQL could not be started: %s", error)

    watcher = threading.Thread(target=restart_on_exit, name="postgres-watcher", daemon=True)
    try:
        # No timeout, because the duration of crash recovery is unbounded.
        while not cluster.is_ready(server.pid):
            if server.poll() is not None:
                raise OperatorError(f"The embedded PostgreSQL did not start; see {cluster.log}.")
            time.sleep(POLL_INTERVAL_SECONDS)
        watcher.start()
        yield
    finally:
        finished.set()
        if watcher.is_alive():
            watcher.join()
        _stop_server(server)


def _stop_server(server: subprocess.Popen[bytes]) -> None:
    if server.stdin:
        server.stdin.close()
    server.wait()
