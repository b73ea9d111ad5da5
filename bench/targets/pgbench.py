"""Runs the baseline's statements with pgbench, to measure PostgreSQL without an application server."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.baseline.statements import CAPTURE
from bench.load.calls import TargetError
from bench.load.http import CLIENT_COUNT, TIMEOUT_SECONDS
from bench.report.result import Sample
from bench.targets.base import AMOUNT
from bench.targets.baseline import BaselineDatabase
from bench.trials import compute_percentiles, measure_block
from paystate.db.embedded.binaries import find_binaries

# pgbench reconnects for each round, so longer rounds amortize the cost of cold connections.
DURATION_FACTOR = 2
MIN_TRANSACTIONS_PER_CLIENT = 50
LOW_CLIENT_COUNT = 4

# Variables persist across transactions, so each client iterates over a disjoint set of orders.
SCRIPT = "\n".join(
    [
        r"\set order :first_id + :iteration * :client_count + :client_id",
        r"\set payment :order",
        r"\set event :order",
        r"\set iteration :iteration + 1",
        "begin;",
        *(f"{statement.sql};" for statement in CAPTURE),
        "commit;",
    ]
)


@dataclass
class PgbenchTrial:
    """One pgbench run per round, calibrated from the previous round's rate."""

    store: BaselineDatabase
    client_count: int = CLIENT_COUNT
    _rate: float = 0

    async def __call__(self, seconds: float) -> Sample:
        calibrated_count = round(self._rate * seconds * DURATION_FACTOR / self.client_count)
        transactions_per_client = max(calibrated_count, MIN_TRANSACTIONS_PER_CLIENT)
        orders = await self.store.create_unpaid_orders(transactions_per_client * self.client_count)
        await self.store.database.execute("analyze")
        command = self._build_command(min(int(order.id) for order in orders), transactions_per_client)
        options = {"input": SCRIPT, "capture_output": True, "text": True, "timeout": TIMEOUT_SECONDS}
        with tempfile.TemporaryDirectory() as log_directory:
            with measure_block(len(orders), None, self.store.cluster.pid) as sample:
                process = subprocess.run(command, cwd=log_directory, check=False, **options)
            if process.returncode:
                raise TargetError(f"pgbench failed: {process.stderr[-1000:]}")
            lines = [line for log in Path(log_directory).iterdir() for line in log.read_text().splitlines()]
        await self.store.verify_paid(orders)
        # pgbench's own rate excludes the connection time.
        self._rate = sample["rate"] = float(re.search(r"tps = ([\d.]+)", process.stdout)[1])
        del sample["client_cpu_us"]
        return sample | compute_percentiles([int(line.split()[2]) / 1e6 for line in lines])

    def _build_command(self, first_id: int, transactions_per_client: int) -> list[str | Path]:
        variables = {"first_id": first_id, "iteration": 0, "client_count": self.client_count}
        variables |= {"amount": AMOUNT, "payment_status": "CREATED", "order_status": "PENDING_PAYMENT"}
        command = [find_binaries(None).directory / "pgbench", "--no-vacuum", "--protocol=prepared", "--log"]
        command += ["--file=-", f"--client={self.client_count}", f"--transactions={transactions_per_client}"]
        return [*command, *(f"--define={name}={value}" for name, value in variables.items()), self.store.url]
