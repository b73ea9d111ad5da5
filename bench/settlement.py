"""Measures taking in one large payout: `python -m bench.settlement 100000`.

It prints the time and the peak memory for a tenth of the lines, for all of them, and for a repeated fetch.
"""

import asyncio
import time
from datetime import UTC, datetime
from pathlib import Path

import psutil
import typer

from bench.load.calls import expect_equal
from bench.postgres import run_cluster
from paystate.db.core.pagination import stream_pages
from paystate.db.core.pool import Database
from paystate.db.settlements.audit import audit_settlements
from paystate.domain.settlements.reports import (
    SettlementLineReport,
    SettlementLineType,
    SettlementReport,
    SettlementStatus,
)
from paystate.engine.core.clock import Clock
from paystate.engine.core.tasks import run_in_background
from paystate.engine.settlements.ingestion import ingest_settlement
from tests.support.postgres import create_scratch_directory

GATEWAY = "razorpay"
GROSS, FEE, FEE_TAX = 10_000, 200, 36

# One line for each order: its capture if it has one, and otherwise a payment of another shop.
_SELECT_LINES = f"""
select o.id, coalesce(p.gateway_payment_id, o.id) as payment_id,
    case when p.currency = 'INR' then p.amount_captured else {GROSS} end as gross
from (select * from orders where id > $1 and id <= $2 order by id limit 1000) o
left join payments p on p.id = o.paid_by order by o.id
"""


async def list_line_pages(database, last_id):
    async for rows in stream_pages(lambda after: database.fetch(_SELECT_LINES, after, last_id)):
        yield [
            SettlementLineReport(
                key=key,
                type=SettlementLineType.PAYMENT,
                gateway_type="payment",
                gross=gross,
                fee=FEE,
                fee_tax=FEE_TAX,
                net=gross - FEE - FEE_TAX,
                currency="INR",
                gateway_payment_id=payment_id,
            )
            for key, payment_id, gross in rows
        ]


async def measure_ingestion(database, label, line_count):
    last_id = await database.fetch_value(
        "select id from orders order by id offset $1 limit 1", line_count - 1
    )
    net = sum([sum(line.net for line in page) async for page in list_line_pages(database, last_id)])
    report = SettlementReport(
        gateway_settlement_id="large",
        status=SettlementStatus.PAID,
        currency="INR",
        net=net,
        created_at=datetime.now(UTC),
    )
    process, clock = psutil.Process(), Clock()
    samples = [process.memory_info().rss]

    async def sample_memory():
        while True:
            await asyncio.sleep(0.02)
            samples.append(process.memory_info().rss)

    started_at = time.monotonic()
    async with run_in_background(sample_memory()):
        await ingest_settlement(
            database, clock, GATEWAY, report, list_line_pages(database, last_id), clock.now()
        )
    seconds = time.monotonic() - started_at
    [row] = await database.fetch("select line_count, difference, unmatched_line_count from settlements")
    expect_equal((row[0], row[1]), (line_count, 0), "line count and difference")
    typer.echo(
        f"{label}: {line_count:,} lines ({row[2]:,} unmatched) in {seconds:.1f} s. "
        f"Resident memory: {samples[0] / 2**20:.0f} MiB before, {max(samples) / 2**20:.0f} MiB at the peak."
    )


async def run_measurements(cluster, line_count):
    template = await cluster.ensure_template(line_count)
    for count, labels in ((line_count // 10, ["New"]), (line_count, ["New", "Repeated"])):
        async with cluster.open_database(template) as (url, connection):
            await connection.execute("update payments set gateway = $1 where gateway <> $1", GATEWAY)
            database = Database(url)
            await database.open()
            try:
                for label in labels:
                    await measure_ingestion(database, label, count)
            finally:
                database.close()
            expect_equal(await audit_settlements(connection), [], "audit")


def main(line_count: int):
    with create_scratch_directory() as directory, run_cluster(Path(directory)) as cluster:
        asyncio.run(run_measurements(cluster, line_count))


if __name__ == "__main__":
    typer.run(main)
