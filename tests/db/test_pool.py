import asyncio

import pytest

from paystate.db.core.pool import POOL_SIZE, Database, OverloadedError, UnavailableError


async def test_pool_serves_callers_in_fifo_order(engine_driver):
    await asyncio.gather(
        *[engine_driver.database.fetch_value("select pg_sleep(0.01)") for _ in range(POOL_SIZE)]
    )
    acquisition_order = []

    async def use_connection(number):
        async with engine_driver.database.connection():
            acquisition_order.append(number)
            for _ in range(2 * POOL_SIZE):
                await asyncio.sleep(0)

    async with asyncio.TaskGroup() as tasks:
        for number in range(500):
            tasks.create_task(use_connection(number))
            await asyncio.sleep(0)

    assert max(abs(index - number) for index, number in enumerate(acquisition_order)) <= POOL_SIZE


async def test_full_wait_queue_is_overloaded(engine_driver, monkeypatch):
    monkeypatch.setattr("paystate.db.core.pool.MAX_WAITING", 2)
    reads = [engine_driver.database.fetch_value("select 1") for _ in range(POOL_SIZE + 3)]
    first, *_, last = await asyncio.gather(*reads, return_exceptions=True)
    assert (first, type(last)) == (1, OverloadedError)


async def test_failed_connects_do_not_consume_pool_slots(proxy):
    database = Database(proxy.url)
    await database.open()
    proxy.refuse()
    for _ in range(2 * POOL_SIZE):
        with pytest.raises(UnavailableError):
            await database.fetch_value("select 1")
    proxy.restore()

    assert await database.fetch_value("select 1") == 1
    database.close()
