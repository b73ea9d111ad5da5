"""Reads the CPU time and memory usage of a process tree."""

import asyncio
from contextlib import suppress

import psutil


def _list_process_tree(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def get_cpu_seconds(pid: int) -> float:
    """Return user plus system time, including that of exited children."""
    while True:
        # A child that exits during the sum transfers its time to its parent, so retry.
        with suppress(psutil.NoSuchProcess):
            return sum(sum(process.cpu_times()[:4]) for process in _list_process_tree(pid))
        psutil.Process(pid)  # Raises if the root process has exited.


def get_resident_bytes(pid: int) -> int:
    return sum(process.memory_info().rss for process in _list_process_tree(pid))


async def wait_until_idle(pid: int) -> None:
    """Wait up to 10 seconds for a server's background work to end, so that it does not slow a trial."""
    for _ in range(100):
        initial_cpu_seconds = get_cpu_seconds(pid)
        await asyncio.sleep(0.1)
        if get_cpu_seconds(pid) - initial_cpu_seconds < 0.015:
            return
