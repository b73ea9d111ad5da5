"""Compares `paystate import` with the same orders through the API: `python -m bench.imports 1000000`."""

import asyncio
import csv
import os
import random
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import batched, islice
from operator import sub
from pathlib import Path
from typing import Annotated, NamedTuple

import psutil
import typer
import uvloop

from bench.installation import CURRENT_INSTALLATION, ROOT
from bench.load.calls import TargetError, expect_equal
from bench.load.http import connect_clients, validate_responses
from bench.options import Options
from bench.postgres import run_cluster
from bench.report.result import Result
from bench.run import Run
from bench.targets.paystate import MAX_VERIFIED_ORDERS, Cli, open_paystate
from bench.usage import get_cpu_seconds, get_resident_bytes
from paystate.domain.core.enums import OrderStatus
from paystate.domain.imports.statuses import parse_legacy_status

START, PERIOD = datetime(2022, 1, 1, tzinfo=UTC), timedelta(days=3 * 365)
STATUS_WEIGHTS = {
    **dict.fromkeys(["success", "SUCCESS", "paid", "captured", "completed", "done"], 13),
    **dict.fromkeys(
        ["refunded", "success_but_refunded", "cancelled", "canceled", "pending", "in_progress"], 2
    ),
    **dict.fromkeys(["failed", "failure"], 5),
}
API_CLIENT_COUNT = 32
API_CHUNK_SIZE = 2_000
POLL_SECONDS = 0.1

# Each table without its generated ids, and the times of the import itself.
_ORDER_ROWS = "select (o.reference, {})::text from {} t join orders o on o.id = t.{}"
_COMPARED_ROWS = {
    table: _ORDER_ROWS.format(", ".join(f"t.{name}" for name in columns.split()), table, order_id_column)
    for table, order_id_column, columns in [
        ("orders", "id", "fingerprint status version amount created_at paid_at due_at import_restriction"),
        ("payments", "order_id", "status gateway_payment_id amount_captured amount_refunded captured_at"),
        ("gateway_orders", "order_id", "gateway_order_id closed next_check_at"),
        ("refunds", "order_id", "status amount succeeded_at"),
        ("events", "order_id", "version type from_status to_status source created_at"),
        ("ledger_entries", "order_id", "version type account amount effective_at"),
        ("search_terms", "subject_id", "term"),
    ]
} | {"rollups": "select r::text from rollups r"}


class Usage(NamedTuple):
    order_count: int
    seconds: float
    cpu_seconds: float
    database_cpu_seconds: float
    resident_bytes: int

    @property
    def rate(self):
        return self.order_count / self.seconds

    def __str__(self):
        scale = 1e6 / self.order_count
        return (
            f"{self.order_count:,} orders at {self.rate:,.0f}/s, in {self.resident_bytes / 2**20:.0f} MiB. "
            f"CPU per order: Paystate {self.cpu_seconds * scale:,.0f} µs, "
            f"PostgreSQL {self.database_cpu_seconds * scale:,.0f} µs."
        )


def generate_rows(row_count):
    """Yield the rows of a shop's orders table over three years, oldest first."""
    generator = random.Random(0)
    for number in range(row_count):
        [status] = generator.choices(list(STATUS_WEIGHTS), list(STATUS_WEIGHTS.values()))
        meaning = parse_legacy_status(status)
        created_at = START + timedelta(seconds=int(PERIOD.total_seconds() * number / row_count))
        is_refunded = meaning is OrderStatus.REFUNDED
        is_paid = is_refunded or meaning is OrderStatus.PAID
        customer = generator.randrange(row_count // 3 + 1)
        yield {
            "reference": f"ORD-{number:08}",
            "amount": f"{generator.randrange(99, 25_000)}.00",
            "currency": "INR",
            "status": status,
            "created_at": created_at.isoformat(),
            "paid_at": (created_at + timedelta(seconds=90)).isoformat() if is_paid else "",
            "refunded_at": (created_at + timedelta(days=6)).isoformat() if is_refunded else "",
            "gateway_payment_id": f"txn_{generator.getrandbits(56):014x}",
            "customer_email": f"customer{customer}@shop.example",
            "customer_phone": f"+91{9_700_000_000 + customer}",
        }


def write_table(path, row_count):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(next(generate_rows(1))))
        writer.writeheader()
        writer.writerows(generate_rows(row_count))


async def send_rows(target, rows):
    """Make the API calls for `rows`, and return the seconds spent waiting for the server."""
    seconds = 0.0

    async def send_mutations(name, inputs, selection=""):
        nonlocal seconds
        calls = [target.build_mutation(name, fields, selection) for fields in inputs]
        async with connect_clients(target.port, API_CLIENT_COUNT) as pool:
            started_at = time.perf_counter()
            responses = await pool.send_calls(calls)
            seconds += time.perf_counter() - started_at
        return validate_responses(calls, responses)

    orders = await send_mutations("orderCreate", map(_build_creation, rows), "order { id }")
    starts = [{"orderId": payload["order"]["id"], "gateway": "external"} for payload in orders]
    payments = await send_mutations("paymentStart", starts, "payment { id }")
    reports, refunds = [], []
    for row, payload in zip(rows, payments, strict=True):
        ids = {"paymentId": payload["payment"]["id"], "eventId": row["reference"]}
        status = "CAPTURED" if row["paid_at"] else "FAILED"
        reports.append(ids | {"status": status, "gatewayPaymentId": row["gateway_payment_id"]})
        if row["refunded_at"]:
            refund_id = f"refund-{row['reference']}"
            refund = {"gatewayRefundId": refund_id, "eventId": refund_id, "status": "SUCCEEDED"}
            refunds.append(ids | refund | {"amount": _build_creation(row)["amount"]})
    await send_mutations("paymentReport", reports)
    await send_mutations("refundReport", refunds)
    return seconds


def _build_creation(row):
    return {
        "reference": row["reference"],
        "amount": int(row["amount"].replace(".", "")),
        "currency": row["currency"],
        "customer": {"email": row["customer_email"], "phone": row["customer_phone"]},
    }


async def measure_api(run, row_count, sample_count):
    """Send the table's first `sample_count` rows through the API."""
    async with open_paystate(run) as target:
        pids = target.server.process.pid, run.cluster.pid
        initial_cpu_seconds = list(map(get_cpu_seconds, pids))
        rows = islice(generate_rows(row_count), sample_count)
        seconds = [await send_rows(target, chunk) for chunk in batched(rows, API_CHUNK_SIZE, strict=False)]
        cpu_seconds = map(sub, map(get_cpu_seconds, pids), initial_cpu_seconds, strict=True)
        return Usage(sample_count, sum(seconds), *cpu_seconds, get_resident_bytes(pids[0]))


async def run_import(cli, path, connection, kill_at=None):
    """Run the command, and kill it once row `kill_at` is stored. Return its CPU time and peak memory."""
    command = [*cli.installation.command, "import", str(path), "--owner=shop"]
    log_path = path.with_suffix(".log")
    cpu_seconds = peak_bytes = 0
    with (
        log_path.open("w") as log,
        psutil.Popen(command, cwd=path.parent, env=os.environ | cli.env, stdout=log, stderr=log) as process,
    ):
        try:
            while process.poll() is None:
                cpu_seconds = sum(process.cpu_times()[:2])
                peak_bytes = max(peak_bytes, process.memory_info().rss)
                sql = "select exists (select from orders where reference = $1)"
                if kill_at and await connection.fetchval(sql, f"ORD-{kill_at:08}"):
                    return cpu_seconds, peak_bytes
                await asyncio.sleep(POLL_SECONDS)
        finally:
            if process.poll() is None:
                process.kill()
    if process.returncode or kill_at:
        raise TargetError(f"paystate import exited with {process.returncode}: {log_path.read_text()[-2000:]}")
    return cpu_seconds, peak_bytes


async def measure_import(run, path, row_count, *, interrupt=False):
    """Import `path` into a new database. Return the usage, and a checksum of each table."""
    async with run.cluster.open_database() as (url, connection):
        cli = Cli(CURRENT_INSTALLATION, run.directory, {"PAYSTATE_DATABASE_URL": url})
        cli.run_command("migrate")
        cli.run_command("key", "create", "shop", "--role", "backend")
        count_sql = "select count(*) from orders"
        if interrupt:
            await run_import(cli, path, connection, kill_at=row_count // 2)
            print(f"Killed an import at {await connection.fetchval(count_sql):,} orders.")
        started_at, initial_cpu_seconds = time.perf_counter(), get_cpu_seconds(run.cluster.pid)
        cpu_seconds, peak_bytes = await run_import(cli, path, connection)
        seconds = time.perf_counter() - started_at
        database_cpu_seconds = get_cpu_seconds(run.cluster.pid) - initial_cpu_seconds
        expect_equal(await connection.fetchval(count_sql), row_count, "order count")
        checksum_sql = "select count(*), sum(hashtextextended(value, 0)) from ({}) rows (value)"
        checksums = {
            table: tuple(await connection.fetchrow(checksum_sql.format(sql)))
            for table, sql in _COMPARED_ROWS.items()
        }
        if row_count <= MAX_VERIFIED_ORDERS:
            cli.run_command("verify")
    return Usage(row_count, seconds, cpu_seconds, database_cpu_seconds, peak_bytes), checksums


async def compare_rates(run, row_count, sample_count, interrupt):
    write_table(path := run.directory / "orders.csv", row_count)
    import_usage, checksums = await measure_import(run, path, row_count)
    print(f"Import: {import_usage}", flush=True)
    api_usage = await measure_api(run, row_count, sample_count)
    print(f"API, {API_CLIENT_COUNT} clients: {api_usage}")
    print(f"The import is {import_usage.rate / api_usage.rate:.1f} times as fast.", flush=True)
    if interrupt:
        _, resumed_checksums = await measure_import(run, path, row_count, interrupt=True)
        for table, expected in checksums.items():
            expect_equal(resumed_checksums[table], expected, f"{table} after an interruption")
        print("Run again, it ended with the same data.")


def main(
    row_count: Annotated[int, typer.Argument(min=5_000)],
    api_rows: Annotated[int, typer.Option(min=100, help="Rows to send through the API.")] = 20_000,
    interrupt: Annotated[bool, typer.Option(help="Also kill an import halfway, and run it again.")] = False,
):
    """Measure both rates on one PostgreSQL server. The import's time includes its startup."""
    # Not under /tmp, which may be a tmpfs, where a flush costs nothing.
    (parent := ROOT / ".bench").mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=parent) as directory,
        run_cluster(Path(directory, "data")) as cluster,
    ):
        run = Run(Options(), cluster, Path(directory), Result({}, Options(), None), None)
        uvloop.run(compare_rates(run, row_count, min(api_rows, row_count), interrupt))


if __name__ == "__main__":
    typer.run(main)
