"""Schedules faults in the servers, the database, the clocks and the clients."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from functools import partial
from itertools import cycle

import aiohttp

from tests.simulation.actors import create_order
from tests.simulation.greedy_partner import flood_until_throttled
from tests.simulation.restores import BackupRestorer, fail_over_to_outdated_standby
from tests.simulation.tasks import wait_until

MINUTE, HOUR = 60, 3600
FREEZE_SECONDS = 5.5, 0.5, 2
"""The first exceeds the leases, which the simulation shortens."""
MAX_ORDERS_AFTER_BACKUP = 300


class FaultSchedule:
    """Schedules faults by order index, so that they do not depend on the machine's speed."""

    def __init__(self, environment, order_count, kill_count):
        self._environment, self._rng = environment, environment.create_rng("faults")
        self._faults_by_index = defaultdict(list)
        self._forward_commit, self._freeze_seconds = cycle([False, True]), cycle(FREEZE_SECONDS)
        self._server_lock, self._database_lock = asyncio.Lock(), asyncio.Lock()
        for name, fault, count, lock in self._list_faults(kill_count):
            for index in range(count):
                fraction = 0.05 + 0.9 * (index + self._rng.random()) / count
                self._faults_by_index[int(fraction * order_count)].append((name, fault, lock))
        self._exclusive_faults_by_index = defaultdict(list)
        self._schedule_commit_losses(order_count, kill_count // 33 + 1)

    def _list_faults(self, kill_count):
        """Return (name, coroutine function, count, lock) tuples."""
        environment, database = self._environment, self._environment.database
        server_lock, database_lock, default_lock = self._server_lock, self._database_lock, asyncio.Lock()
        flood_server = partial(flood_until_throttled, environment)
        return (
            ("server kills", self._kill_server, kill_count, server_lock),
            ("server freezes", self._freeze_server, kill_count // 5 + 1, server_lock),
            ("server clock reversals", self._reverse_clock_skew, kill_count // 5 + 1, server_lock),
            ("database kills", database.crash_primary, max(kill_count // 12, 1), database_lock),
            ("database failovers", database.fail_over, max(kill_count // 33, 1), database_lock),
            ("database read-only periods", self._reject_writes, kill_count // 12 + 1, database_lock),
            ("database disconnections", self._abort_connections, kill_count // 2 + 1, default_lock),
            ("commit faults queued", self._queue_commit_fault, kill_count + 6, default_lock),
            ("subscriber stalls", self._stall_subscriber, kill_count // 10 + 1, default_lock),
            # During an outage every caller gets 503, so the flood would prove nothing.
            ("greedy partner floods", flood_server, kill_count // 10 + 1, database_lock),
            ("clock jumps", self._advance_clock, kill_count // 5 + 1, default_lock),
            (
                "clock jumps of a day",
                partial(self._advance_clock, 25 * HOUR),
                kill_count // 100 + 1,
                default_lock,
            ),
        )

    def _schedule_commit_losses(self, order_count, range_count):
        """Schedule a lossy failover, a backup and its restore in each of `range_count` ranges of indexes."""
        range_length, restorer = order_count / range_count, BackupRestorer(self._environment)
        backup = "database backups", restorer.create_backup, self._database_lock
        restore = "database restores", restorer.restore_backup
        failover = "lossy failovers", partial(fail_over_to_outdated_standby, self._environment)
        for index in range(range_count):
            failover_index = int(range_length * (index + self._rng.uniform(0.05, 0.45)))
            backup_index = int(range_length * (index + self._rng.uniform(0.5, 0.75)))
            restore_index = backup_index + min(int(range_length * 0.15), MAX_ORDERS_AFTER_BACKUP)
            self._exclusive_faults_by_index[failover_index].append(failover)
            self._faults_by_index[backup_index].append(backup)
            self._exclusive_faults_by_index[restore_index].append(restore)

    async def start_due_faults(self, order_index):
        """Start the faults for `order_index`. Faults that share a lock are serialized; the others overlap.

        An exclusive fault is awaited, so no order starts during it.
        """
        for name, fault, lock in self._faults_by_index.pop(order_index, ()):
            await lock.acquire()
            self._environment.record_fault(name)
            task = self._environment.actor_tasks.start_task(fault())
            task.add_done_callback(lambda _, lock=lock: lock.release())
        for name, fault in self._exclusive_faults_by_index.pop(order_index, ()):
            async with self._server_lock, self._database_lock:
                self._environment.record_fault(name)
                await fault()

    async def _kill_server(self):
        await asyncio.sleep(self._rng.uniform(0, 0.05))
        server = self._rng.choice(self._environment.servers)
        if server.has_crashed:
            self._environment.record_violation("logs", f"a server crashed; see {server.log_path.name}")
        await server.aclose()
        await server.start()

    async def _freeze_server(self):
        """Freeze one server, at least until the other has committed a write."""
        environment = self._environment
        await asyncio.sleep(self._rng.uniform(0, 0.05))
        reference = f"freeze-{environment.counts['server freezes']}"
        scenario = environment.add_scenario(reference, environment.external_gateway, "backend")
        with self._rng.choice(environment.servers).freeze():
            await asyncio.gather(create_order(scenario), asyncio.sleep(next(self._freeze_seconds)))

    async def _reverse_clock_skew(self):
        self._rng.choice(self._environment.servers).reverse_clock_skew()

    async def _reject_writes(self):
        """Make the database read-only, at least until /readyz reports that."""
        await self._environment.database.set_read_only(is_read_only=True)
        try:
            await asyncio.gather(self._wait_for_readiness(503), asyncio.sleep(self._rng.uniform(0.5, 1.5)))
        finally:
            await self._environment.database.set_read_only(is_read_only=False)
        await self._wait_for_readiness(200)

    async def _wait_for_readiness(self, expected_status):
        async def has_expected_status():
            if server := self._environment.client.choose_server():
                with suppress(aiohttp.ClientError, ConnectionError):
                    url = f"http://127.0.0.1:{server.port}/readyz"
                    async with self._environment.session.get(url) as response:
                        return response.status == expected_status
            return False

        await wait_until(has_expected_status, f"/readyz to return {expected_status}", 0.1, 30)

    async def _abort_connections(self):
        self._environment.proxy.abort_connections()

    async def _queue_commit_fault(self):
        self._environment.proxy.commit_faults.append(next(self._forward_commit))

    async def _stall_subscriber(self):
        self._rng.choice(self._environment.feed_subscribers).stall_seconds = self._rng.uniform(2, 6)

    async def _advance_clock(self, seconds=None):
        seconds = seconds or self._rng.choice([20, MINUTE, 10 * MINUTE, 2 * HOUR])
        self._environment.actor_tasks.start_task(self._environment.advance_clock(seconds))
