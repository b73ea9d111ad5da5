import asyncio

import pytest

from paystate.db.admin import audit
from tests.support.engine_driver import audit_database

DISABLE_TRIGGERS = "set session_replication_role = replica"
CORRUPTIONS = {
    "update orders set status = 'FULFILLED'": "has status FULFILLED, but its history says PAID",
    "update orders set amount = 1": "has amount 1, but its history says 10000",
    "update orders set paid_by = null": "has paid_by None",
    "update payments set amount_captured = 9000": "has amount_captured 9000, but its history says 10000",
    "update payments set amount_reserved = 0": "has amount_reserved 0, but its rows add up to 6000",
    "update payments set status = 'PAID'": "it cannot be read",
    "update refunds set amount = 1": "has amount 1, but its history says 6000",
    "delete from refunds": "is in the history, but not stored",
    "delete from events where version = 2": "do not cover each version once",
    "update events set from_status = 'EXPIRED' where type = 'order.paid'": "illegally",
    "delete from ledger_entries where amount < 0": "sums to 10000 INR",
    "update ledger_entries set amount = amount * 2": "sales is off by -10000 INR",
    "select roll_up(100); update rollups set amount = 0": "but its entries add up to 10000",
    "select roll_up(100); delete from rollups where width_minutes = 1440": "the 1440-minute rollup",
    "insert into rollup_queue values ('2020-01-01Z', 'shop', null, 'INR', null, null, 0, 1)": "paid orders",
    "delete from paid_order_changes": "is counted as paid 0 times",
    "update feed set position = 1": "the feed is at position 1",
    "delete from orders": "but is not stored",
}


@pytest.mark.parametrize(("statement", "expected_message"), CORRUPTIONS.items())
async def test_audit_detects_corruption(engine_driver, connection, database_url, statement, expected_message):
    await engine_driver.create_refund(await engine_driver.create_captured_payment(), 6_000)

    await connection.execute(f"{DISABLE_TRIGGERS}; {statement}")

    assert expected_message in "\n".join(await audit_database(database_url))


async def test_verify_reports_only_corrupted_order(engine_driver, connection, database_url, paystate):
    payments = await asyncio.gather(
        *[engine_driver.create_captured_payment() for _ in range(audit.PAGE_SIZE + 5)]
    )
    env = {"PAYSTATE_DATABASE_URL": database_url}
    before_corruption = paystate("verify", env=env)
    corrupted_id = payments[-2].order_id
    await connection.execute(f"{DISABLE_TRIGGERS}; update orders set amount = 1 where id = '{corrupted_id}'")

    after_corruption = paystate("verify", env=env)

    assert (before_corruption.returncode, after_corruption.returncode) == (0, 1)
    assert after_corruption.stdout.splitlines() == [
        f"{corrupted_id}: {corrupted_id} has amount 1, but its history says 10000",
        "Orders replayed: 205. Orders that differ: 1. Balances and the feed agree.",
    ]
