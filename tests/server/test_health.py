import asyncio
import os
import signal
from contextlib import AsyncExitStack

import pytest
from structlog.testing import capture_logs

from paystate.db.admin.probe import WriteProbe
from paystate.db.core.pool import POOL_SIZE
from tests.server.test_metrics import scrape_metrics, wait_for_metric
from tests.support.api_client import expect_api_error
from tests.support.waiting import wait_until_async

SET_PLPGSQL_LIBRARY = "update pg_proc set probin = '{}' where proname = 'plpgsql_call_handler'"
DISCONNECT_SERVER = """
select pg_terminate_backend(pid, 10000) from pg_stat_activity
where datname = current_database() and application_name = 'paystate'
"""
# The statement that causes each fault, the statement that ends it, and the expected cause.
FAULTS = {
    "read_only": (
        "alter database {database} set default_transaction_read_only = on",
        "alter database {database} reset all",
        "read-only transaction",
    ),
    "missing_plpgsql": (
        SET_PLPGSQL_LIBRARY.format("$libdir/missing"),
        SET_PLPGSQL_LIBRARY.format("$libdir/plpgsql"),
        "$libdir/missing",
    ),
    "invalid_plpgsql": (
        SET_PLPGSQL_LIBRARY.format("$libdir/dict_snowball"),
        SET_PLPGSQL_LIBRARY.format("$libdir/plpgsql"),
        "could not find function",
    ),
}


async def get_readiness_status(api):
    return (await api.http.get(f"{api.server.url}/readyz")).status_code


async def wait_until_ready(api):
    await wait_for_metric(api.server, api.token, "database_up", 1)
    assert await get_readiness_status(api) == 200


async def assert_not_ready(api, expected_cause):
    with capture_logs() as logs:
        assert await get_readiness_status(api) == 503
    [cause] = [entry["cause"] for entry in logs if entry["event"] == "database_not_writable"]
    assert expected_cause in cause
    assert (await scrape_metrics(api.server, api.token))["database_up"] == 0


@pytest.mark.parametrize("fault", FAULTS)
async def test_unwritable_database_fails_readiness_and_writes_until_recovery(api, connection, fault):
    inject_sql, repair_sql, expected_cause = FAULTS[fault]
    database = await connection.fetchval("select current_database()")
    await api.create_order()
    await connection.execute(inject_sql.format(database=database))
    await assert_not_ready(api, expected_cause)

    await connection.execute(DISCONNECT_SERVER)
    assert (await expect_api_error(api.create_order())).response.status_code == 503

    await connection.execute(repair_sql.format(database=database))
    await wait_until_ready(api)
    await api.create_order()


async def test_probe_requires_free_disk_space(api, connection):
    database = await connection.fetchval("select current_database()")
    await connection.execute(f"alter database {database} set temp_file_limit = 0")

    await assert_not_ready(api, "temp_file_limit")


async def test_frozen_database_fails_readiness_until_it_resumes(api, connection):
    await api.create_order()
    pid_file = await connection.fetchval("select pg_read_file('postmaster.pid')")
    postmaster_pid = int(pid_file.split()[0])
    os.kill(postmaster_pid, signal.SIGSTOP)
    try:
        await assert_not_ready(api, "no response")
    finally:
        os.kill(postmaster_pid, signal.SIGCONT)

    await wait_until_ready(api)


async def test_concurrent_requests_share_one_probe_outside_the_pool(api, monkeypatch):
    probes, original_run, all_waiting = [], WriteProbe.run, asyncio.Event()
    health = api.server.app._database_health

    async def record_run(probe, timeout_seconds):
        probes.append(probe)
        await all_waiting.wait()
        return await original_run(probe, timeout_seconds)

    monkeypatch.setattr(WriteProbe, "run", record_run)
    async with AsyncExitStack() as stack:
        for _ in range(POOL_SIZE):
            await stack.enter_async_context(api.server.app.services.database.connection())
        checks = asyncio.gather(*[health.is_writable() for _ in range(20)])
        await wait_until_async(lambda: probes)
        all_waiting.set()

        assert await checks == [True] * 20
    assert len(probes) == 1
