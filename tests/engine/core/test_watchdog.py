import asyncio
import signal

import pytest

from paystate.db.admin.sessions import list_waiting_sessions, terminate_blockers
from paystate.db.core.pool import Database
from paystate.db.orders.writes import Writes
from paystate.domain.core.enums import Outcome
from paystate.engine.core.jobs import Job
from tests.support.engine_driver import audit_database
from tests.support.waiting import wait_until_async

LOCK_FEED = "begin; select from feed for update"


async def list_paystate_sessions(connection):
    return await wait_until_async(lambda: list_waiting_sessions(connection))


@pytest.mark.parametrize("needs_same_order", [False, True], ids=["feed", "order"])
async def test_writes_continue_while_lock_holder_is_frozen(
    start_server, open_api, connection, database_url, monkeypatch, needs_same_order
):
    # Less than the idle timeout, which also ends a session.
    monkeypatch.setattr(Job, "lock_timeout_seconds", 7)
    frozen_server = start_server("--workers", 1)
    frozen_api, api = await open_api(frozen_server), await open_api()
    payment = await frozen_api.start_payment()
    await connection.execute(LOCK_FEED)
    frozen_report = asyncio.create_task(frozen_api.report_payment(payment))
    await wait_until_async(lambda: connection.fetchval("select count(*) from pg_locks where not granted"))

    frozen_server.process.send_signal(signal.SIGSTOP)
    try:
        await connection.execute("rollback")
        # The frozen node now holds the order, the feed row and the balances.
        await list_paystate_sessions(connection)
        result = await api.report_payment(payment if needs_same_order else await api.start_payment())
    finally:
        frozen_server.process.send_signal(signal.SIGCONT)

    assert result["outcome"] == "APPLIED"
    assert (await frozen_report)["outcome"] == ("DUPLICATE" if needs_same_order else "APPLIED")
    assert await audit_database(database_url) == []


@pytest.mark.parametrize("step", ["idle", "sending", "reading"])
async def test_only_a_blocking_session_is_terminated(engine_driver, database_url, connection, step):
    order_id = (await engine_driver.create_order()).aggregate.order.id
    holder = await Database(database_url).connect()
    await holder.execute("begin; select from orders for no key update")
    if step == "sending":  # No timeout of PostgreSQL applies between Parse and Sync.
        await holder.prepare("select 1")
    elif step == "reading":
        holder._transport.pause_reading()
        sql = b"select repeat('x', 20000000)\0"
        holder._transport.write(b"Q" + (len(sql) + 4).to_bytes(4) + sql)
        await wait_until_async(
            lambda: connection.fetchval(
                "select count(*) from pg_stat_activity where wait_event = 'ClientWrite'"
            )
        )
    sessions = await list_paystate_sessions(connection)

    assert await terminate_blockers(connection, sessions, ["ord_other"]) == []
    assert await terminate_blockers(connection, sessions, [order_id]) == [holder.get_server_pid()]
    assert await connection.fetchval("select id from orders for update") == order_id
    holder.terminate()


async def test_session_that_made_progress_is_not_terminated(engine_driver, database_url, connection):
    order_id = (await engine_driver.create_order()).aggregate.order.id
    holder = await Database(database_url).connect()
    await holder.execute("begin; select from orders for no key update")
    sessions = await list_paystate_sessions(connection)

    await holder.execute("select")

    assert await terminate_blockers(connection, sessions, [order_id]) == []
    await holder.close()


async def test_batch_terminated_before_its_commit_is_retried(engine_driver, connection, monkeypatch):
    payment, original_store = await engine_driver.create_attempt(), Writes.store

    async def store_and_terminate(writes, batch_connection):
        monkeypatch.undo()
        transaction_id = await original_store(writes, batch_connection)
        await connection.execute("select pg_terminate_backend($1, 10000)", batch_connection.get_server_pid())
        return transaction_id

    monkeypatch.setattr(Writes, "store", store_and_terminate)

    assert (await engine_driver.capture_payment(payment)).outcome is Outcome.APPLIED
