"""Write batches reuse generic plans, so a plan made for an empty table must also suit a large one."""

import json
import re

import pytest

from paystate.db.core.planner import BEGIN_WRITE_BATCH
from paystate.db.orders import writes
from paystate.db.orders.aggregates import NO_ORDER, load_batch_data, lock_orders

SELECT_PREPARED = """
select name, cardinality(parameter_types) from pg_prepared_statements
where statement ~ 'unnest|aggregates' and statement !~ 'pg_'
"""
SELECT_FIRST_INDEX_COLUMN = "select pg_get_indexdef($1::text::regclass, 1, false)"


def walk_plan(plan):
    yield plan
    for child in plan.get("Plans", ()):
        yield from walk_plan(child)


async def list_batch_scans(connection):
    await connection.execute(BEGIN_WRITE_BATCH)
    await lock_orders(connection, [NO_ORDER])
    await load_batch_data(connection, set(), [], [], [])
    arguments = [None for step in writes._STEPS.values() for _ in step.columns.sql_types]
    await connection.fetch(writes._build_statement(tuple(writes._STEPS), False), *arguments)
    scans = []
    for name, parameter_count in await connection.fetch(SELECT_PREPARED):
        arguments = ", ".join(["null"] * parameter_count)
        plan = await connection.fetchval(f"explain (format json) execute {name}({arguments})")
        nodes = walk_plan(json.loads(plan)[0]["Plan"])
        scans += [node for node in nodes if "Scan" in node["Node Type"] and "Relation Name" in node]
    return scans


async def is_index_lookup(connection, scan):
    if "Index Cond" not in scan:
        return False
    first_column = await connection.fetchval(SELECT_FIRST_INDEX_COLUMN, scan["Index Name"])
    return bool(re.search(rf"\({first_column} = ", scan["Index Cond"]))


@pytest.mark.parametrize("maintenance_sql", ["select", "vacuum analyze"])
@pytest.mark.parametrize("order_count", [0, 40])
async def test_write_batch_uses_only_index_lookups(engine_driver, maintenance_sql, order_count):
    for _ in range(order_count):
        await engine_driver.create_captured_payment()
    connection = await engine_driver.database.connect()
    await connection.execute(maintenance_sql)

    scans = await list_batch_scans(connection)
    full_scans = [
        scan.get("Index Name", scan) for scan in scans if not await is_index_lookup(connection, scan)
    ]
    await connection.close()

    assert {"orders", "refunds", "parked_reports", "webhooks"} <= {scan["Relation Name"] for scan in scans}
    assert full_scans == []
