"""Measures the duration of each CLI command, and of server startup."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

import httpx

from bench.load.http import TIMEOUT_SECONDS
from bench.report.result import Sample
from bench.run import Run
from bench.targets.base import Server
from bench.targets.paystate import open_paystate
from paystate.domain.core.enums import ExportType

COMMANDS = [
    "--help",
    "schema",
    "migrate",
    "key create bench --role viewer",
    "key list",
    "verify",
    "reconcile",
    *(f"export {export_type} --output export.csv" for export_type in ExportType),
]


async def measure_commands(run: Run) -> None:
    database_label = f"{run.options.small:,} orders"
    async with open_paystate(run, "--sandbox", order_count=run.options.small) as paystate:
        trial = partial(_time_startup, paystate.server)
        await run.measure(
            {("paystate serve, until the first response", database_label): trial}, warm_up=False
        )
        for command in COMMANDS:
            workload = f"paystate {command.partition(' --')[0]}"
            trial = partial(_time_action, partial(paystate.cli.run_command, *command.split()))
            with run.record_failure(workload):
                await run.measure({(workload, database_label): trial}, warm_up=False)


async def _time_action(action: Callable[[], object], _seconds: float) -> Sample:
    started_at = perf_counter()
    action()
    return {"seconds": perf_counter() - started_at}


async def _time_startup(server: Server, seconds: float) -> Sample:
    def start_server() -> None:
        server.start()
        http.get(f"{server.url}/readyz").raise_for_status()

    server.stop()
    with httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=False) as http:
        return await _time_action(start_server, seconds)
