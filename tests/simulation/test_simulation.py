import re
import subprocess
import sys

# Includes every type of fault. `make simulate` runs the long simulation and the injected bugs.
SHORT_RUN_ARGUMENTS = "--seed", "1", "--orders", "500", "--kills", "3"
EXPECTED_COUNTERS = (
    "database kills",
    "database failovers",
    "lossy failovers",
    "database read-only periods",
    "database restores",
    "orders lost in restores",
    "refundCreate repeated after restores",
    "diverged readers restarted",
    "server freezes",
    "server clock reversals",
    "greedy requests throttled",
)
INJECT_ALL_BUGS = """
from tests.simulation.injected_bugs import BUGS
for bug in BUGS.values():
    bug.inject()
"""


def run_python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=900, check=False
    )


def test_invariants_hold_under_every_fault():
    process = run_python("-m", "tests.simulation", *SHORT_RUN_ARGUMENTS)

    assert process.returncode == 0, process.stdout + process.stderr
    counts = {name: int(count) for count, name in re.findall(r"(?m)^ +(\d+)  (.+)$", process.stdout)}
    assert (counts["orders"], counts["server kills"]) == (500, 3)
    assert set(EXPECTED_COUNTERS) <= {name for name, count in counts.items() if count}


def test_injected_bug_patches_apply():
    process = run_python("-c", INJECT_ALL_BUGS)

    assert process.returncode == 0, process.stderr
