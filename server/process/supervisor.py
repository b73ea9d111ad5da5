"""Runs workers as child processes, restarts any that exits, and stops them at shutdown."""

import multiprocessing
import os
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import structlog
from prometheus_client.multiprocess import mark_process_dead

from paystate.db.core.errors import OperatorError
from paystate.server.logs import configure_logging
from paystate.server.process.gc_tuning import raise_gc_thresholds
from paystate.server.process.metrics_directory import create_metrics_directory, get_metrics_directory
from paystate.server.settings.models import Settings

# Only the workers load the application, which saves the supervisor's memory and startup time.
lazy from paystate.server.process.worker import run_worker

RESTART_DELAY_SECONDS = 1

log = structlog.get_logger()
# A forked child would inherit the data directory's locks and the pipe that keeps PostgreSQL running.
_spawn_context = multiprocessing.get_context("spawn")


def exit_on_signals() -> None:
    """Make the first SIGTERM or SIGINT raise SystemExit(0), and ignore later ones during cleanup."""

    def handle_signal(*_: object) -> None:
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, lambda *_: None)
        sys.exit(0)

    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, handle_signal)


@create_metrics_directory()
def run_workers(
    settings: Settings, listener: socket.socket, worker_count: int, on_ready: Callable[[], object]
) -> None:
    """Run `worker_count` workers until a signal handler raises SystemExit."""
    workers: list[BaseProcess] = []

    def start_worker() -> Connection:
        reader, writer = _spawn_context.Pipe(duplex=False)
        with writer:
            worker = _spawn_context.Process(target=_run_worker_process, args=(settings, listener, writer))
            worker.start()
        workers.append(worker)
        return reader

    try:
        if not all(_wait_until_ready(pipe) for pipe in [start_worker() for _ in range(worker_count)]):
            raise OperatorError("A worker failed to start; see the log above.")
        on_ready()
        while True:
            exited_sentinels = wait([worker.sentinel for worker in workers])
            for worker in [worker for worker in workers if worker.sentinel in exited_sentinels]:
                worker.join()
                workers.remove(worker)
                mark_process_dead(worker.pid)  # type: ignore[no-untyped-call]
                time.sleep(RESTART_DELAY_SECONDS)
                log.error("worker_exited", pid=worker.pid, exit_code=worker.exitcode)
                _wait_until_ready(start_worker())
    finally:
        listener.close()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


def _wait_until_ready(pipe: Connection) -> bool:
    with pipe:
        try:
            return bool(pipe.recv())
        except EOFError:
            return False


def _run_worker_process(settings: Settings, listener: socket.socket, parent: Connection) -> None:
    raise_gc_thresholds()
    exit_on_signals()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    configure_logging(settings.log_level)
    try:
        run_worker(settings, listener, on_ready=lambda: parent.send(True))
    except OperatorError as error:
        log.error(str(error))
        sys.exit(1)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        if metrics_directory := get_metrics_directory():
            shutil.rmtree(metrics_directory, ignore_errors=True)
        # Exit immediately to free the port for a restart. Every acknowledged write is committed.
        os._exit(1)
