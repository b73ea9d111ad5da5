"""`python -m bench [SUITE]...`"""

import os
import resource
import signal
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from time import perf_counter
from typing import Annotated

import typer
import uvloop
from typer import Option

from bench.installation import ROOT, InstallationError, prepare_installation
from bench.options import Options
from bench.postgres import run_cluster
from bench.report.environment import describe_environment
from bench.report.result import Result
from bench.report.tables import render_report
from bench.run import Run
from bench.suites.registry import GROUPS, SUITES

RESULTS_DIRECTORY = ROOT / ".bench"
CHOICES = ", ".join([*SUITES, *GROUPS])
DEFAULTS = Options()


def main(
    suites: Annotated[list[str] | None, typer.Argument(help=f"Any of: {CHOICES}.")] = None,
    seconds: Annotated[float, Option(min=0.01, max=60, help="Duration of a round.")] = DEFAULTS.seconds,
    rounds: Annotated[int, Option(min=1, max=50, help="Rounds per measurement.")] = DEFAULTS.rounds,
    against: Annotated[
        str | None,
        Option(metavar="REVISION", help="Also measure this git revision, or the checkout at this path."),
    ] = None,
    vendure: Annotated[bool, Option("--vendure", help="Also measure Vendure; requires npm.")] = False,
    only: Annotated[str, Option(help="Run only the workloads whose names contain this text.")] = "",
    idle_checkouts: Annotated[int, Option(min=1, help="Idle checkout count.")] = DEFAULTS.idle_checkouts,
    idle_seconds: Annotated[
        float, Option(min=0, help="Duration of the idle period.")
    ] = DEFAULTS.idle_seconds,
    subscribers: Annotated[int, Option(min=1, help="Subscribers to one order.")] = DEFAULTS.subscribers,
    small: Annotated[int, Option(min=1_000, help="Orders in the small database.")] = DEFAULTS.small,
    large: Annotated[int, Option(min=1_000, help="Orders in the large database.")] = DEFAULTS.large,
    output: Annotated[Path | None, Option(dir_okay=False, help="JSON file; default: one in .bench.")] = None,
    data_directory: Annotated[
        Path | None, Option(help="PostgreSQL's directory, which keeps seeded databases for later runs.")
    ] = None,
) -> None:
    """Benchmark Paystate against its baselines. Exits with 1 if a response or a stored row is incorrect."""
    suite_names = _parse_suite_names(suites or ["default"])
    options = Options(seconds, rounds, vendure, idle_checkouts, idle_seconds, subscribers, small, large, only)
    output = output or RESULTS_DIRECTORY / f"{datetime.now(UTC):%Y%m%d-%H%M%S}.json"
    _prepare_process()
    try:
        reference = prepare_installation(against) if against else None
    except InstallationError as error:
        raise typer.BadParameter(str(error), param_hint="--against") from None
    result = Result(describe_environment(), options, reference and reference.name)
    # Not under /tmp, which may be a tmpfs, where a flush costs nothing.
    RESULTS_DIRECTORY.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=RESULTS_DIRECTORY) as directory,
        run_cluster(data_directory.resolve() if data_directory else Path(directory, "data")) as cluster,
    ):
        _run_suites(Run(options, cluster, Path(directory), result, reference), suite_names, output)
    if not result.measurements and not result.failures:
        sys.exit(f"Nothing was measured: --only {only!r} matches no workload of these suites.")
    durations = ", ".join(f"{name} {duration:.0f} s" for name, duration in result.suite_seconds.items())
    print(f"{render_report(result)}\n\nDurations: {durations}.\nSaved to {output}")
    raise typer.Exit(bool(result.failures))


def _run_suites(run: Run, suite_names: list[str], output: Path) -> None:
    for name in suite_names:
        print(name, file=sys.stderr)
        started_at = perf_counter()
        with run.record_failure(name):
            uvloop.run(SUITES[name](run))
        run.result.suite_seconds[name] = round(perf_counter() - started_at, 1)
        run.result.save(output)


def _parse_suite_names(arguments: list[str]) -> list[str]:
    names = " ".join(arguments).lower().replace(",", " ").replace("_", "-").split()
    if unknown_names := [name for name in names if name not in SUITES | GROUPS]:
        raise typer.BadParameter(f"{unknown_names[0]} is not a suite. Choose from: {CHOICES}.")
    return list(dict.fromkeys(suite for name in names for suite in GROUPS.get(name, [name])))


def _prepare_process() -> None:
    """Set the environment and the open file limit that the servers inherit."""
    # With PYTHONPATH, this checkout's directories could shadow the packages of the --against revision.
    for name in [name for name in os.environ if name.upper().startswith(("PAYSTATE_", "PYTHONPATH"))]:
        del os.environ[name]
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft_limit = 65_536 if hard_limit == resource.RLIM_INFINITY else hard_limit
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft_limit, hard_limit))
    # SIGTERM must raise, so that the context managers stop the servers and drop their databases.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


if __name__ == "__main__":
    typer.run(main)
