"""`make simulate ARGS="--seed 7"`. The seed determines the orders and the faults, but not their timing."""

import argparse
import gc
import secrets
import shutil
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from tests.simulation.injected_bugs import BUGS
from tests.simulation.report import format_counts, format_violations
from tests.simulation.run import run_simulation

DEFAULT_ORDER_COUNT, INJECTED_ORDER_COUNT = 100_000, 2_000


def main():
    parser = argparse.ArgumentParser(prog="simulate", description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1_000_000))
    parser.add_argument(
        "--orders", type=int, help=f"default: {DEFAULT_ORDER_COUNT}, or {INJECTED_ORDER_COUNT} with --inject"
    )
    parser.add_argument(
        "--kills", type=int, help="server kills, which scale the other faults; default: 1 per 1000 orders"
    )
    parser.add_argument(
        "--inject", choices=[*BUGS, "all"], help="inject a bug, and fail unless it is detected"
    )
    options = parser.parse_args()
    order_count = options.orders or (INJECTED_ORDER_COUNT if options.inject else DEFAULT_ORDER_COUNT)
    kill_count = max(order_count // 1_000, 3) if options.kills is None else options.kills
    # The scenarios are never freed, and a collection that traverses them would pause every client.
    gc.set_threshold(100_000, 50, 1_000)
    bugs = BUGS if options.inject == "all" else [options.inject]
    results = [run_and_report(options.seed, order_count, kill_count, bug) for bug in bugs]
    sys.exit(not all(results))


def run_and_report(seed, order_count, kill_count, bug):
    """Run one simulation, print its results, and return whether it passed."""
    started_at, directory = time.monotonic(), Path(tempfile.mkdtemp(prefix="paystate-simulation-"))

    def log(message):
        print(f"[{time.monotonic() - started_at:4.0f} s] {message}", flush=True)

    log(f"--seed {seed} --orders {order_count} --kills {kill_count}" + (f" --inject {bug}" if bug else ""))
    environment = uvloop.run(run_simulation(seed, directory, order_count, kill_count, bug, log))
    print(format_counts(environment), format_violations(environment), sep="\n")
    invariants = sorted({violation.invariant for violation in environment.violations})
    if bug:
        passed = BUGS[bug].violated_invariant in invariants
        log(f"{bug} was detected by: {', '.join(invariants)}." if passed else f"{bug} was NOT detected.")
    else:
        passed = not invariants
        log("All invariants hold." if passed else f"Seed {seed} violated: {', '.join(invariants)}.")
    if passed:
        shutil.rmtree(directory)
    else:
        log(f"The logs and the database are in {directory}.")
    return passed


if __name__ == "__main__":
    main()
