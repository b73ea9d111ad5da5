"""Replies and readiness with a real primary and its synchronous standby."""

import asyncio
import signal
from contextlib import aclosing
from pathlib import Path

import httpx
import pytest

from paystate.db.admin.migrate import migrate
from paystate.db.anomalies import resolve_anomaly_without_order
from paystate.db.core import replication
from paystate.db.core.pool import UnavailableError
from paystate.db.orders.writes import Writes
from paystate.domain.core.enums import AnomalyKind, Outcome
from paystate.domain.core.models import Anomaly
from paystate.domain.messages.models import Message
from paystate.engine.core.jobs import build_idempotency_record
from tests.simulation.database import ReplicatedDatabase, open_connection
from tests.support.engine_driver import open_engine_driver
from tests.support.postgres import create_scratch_directory
from tests.support.servers import run_app
from tests.support.waiting import wait_until_async

WAITING_BACKENDS = "from pg_stat_activity where wait_event = 'SyncRep'"


@pytest.fixture
async def cluster():
    with create_scratch_directory() as directory:
        async with aclosing(ReplicatedDatabase(Path(directory))) as cluster:
            await cluster.start()
            async with open_connection(cluster.url) as connection:
                await migrate(connection)
            yield cluster


async def store_anomaly(driver):
    writes = Writes()
    fields = {"kind": AnomalyKind.UNMATCHED_REPORT, "open": True, "source": "webhook"}
    writes.put(
        Anomaly.from_message(
            Message.from_text("No order."), id="ano_1", created_at=driver.clock.now(), **fields
        )
    )
    async with driver.database.connection() as connection:
        await writes.store(connection)


async def test_duplicates_are_acknowledged_only_after_replication(cluster, monkeypatch):
    primary, standby = cluster._primary, cluster._standby
    async with open_engine_driver(cluster.url) as driver:
        payment = await driver.create_attempt()
        await store_anomaly(driver)
        record = build_idempotency_record("shop", "idempotencyKey", "key")

        async def resolve_anomaly():
            return await resolve_anomaly_without_order(driver.database, "ano_1", driver.clock.now(), "a", "b")

        requests = [
            lambda: driver.capture_payment(payment),
            lambda: driver.create_refund(payment, 100, idempotency_record=record),
            lambda: driver.create_order("repeated"),
        ]

        await standby.kill(signal.SIGQUIT)
        # Canceling the wait makes a commit visible without the standby, as a restart of the primary does.
        for request in [*requests, resolve_anomaly]:
            reply = asyncio.ensure_future(request())
            while not reply.done():
                await primary.fetch_value(f"select pg_cancel_backend(pid) {WAITING_BACKENDS}")
            assert isinstance(reply.exception(), UnavailableError)
        assert await primary.fetch_value("select count(*) from orders where status = 'PAID'") == 1

        with monkeypatch.context() as patch:
            patch.setattr(replication, "COMMIT_TIMEOUT_SECONDS", 0.1)
            for request in [*requests, resolve_anomaly]:
                with pytest.raises(UnavailableError):
                    await request()
        await wait_until_async(lambda: primary.fetch_value(f"select count(*) = 0 {WAITING_BACKENDS}"))

        retries = asyncio.gather(*[request() for request in requests], resolve_anomaly())
        await standby.start()
        *results, (anomaly, was_resolved) = await retries

    assert [result.outcome for result in results] == [Outcome.DUPLICATE] * 3
    assert (anomaly.open, was_resolved) == (False, False)
    await primary.kill(signal.SIGQUIT)
    assert await standby.fetch_value("select pg_promote()")
    assert await standby.fetch_value("select count(*) from orders where status = 'PAID'") == 1
    assert await standby.fetch_value("select count(*) from refunds") == 1


async def test_node_is_not_ready_without_standby(cluster):
    primary, standby = cluster._primary, cluster._standby
    async with run_app(cluster.url) as server, httpx.AsyncClient(trust_env=False, timeout=30) as http:

        async def is_ready():
            return (await http.get(f"{server.url}/readyz")).status_code == 200

        await standby.kill(signal.SIGQUIT)
        assert not await is_ready()
        await wait_until_async(lambda: primary.fetch_value(f"select count(*) = 0 {WAITING_BACKENDS}"))

        await standby.start()
        await wait_until_async(is_ready)
