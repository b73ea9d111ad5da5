"""Runs trials in rounds and collects their measurements."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.installation import Installation
from bench.options import Options
from bench.postgres import Cluster
from bench.report.result import Measurement, Result, Sample
from bench.trials import Trial

WARM_UP_FRACTIONS = (0, 0.25)


@dataclass
class Run:
    """The state that all suites of a run share. `reference` is the version that --against selects."""

    options: Options
    cluster: Cluster
    directory: Path
    result: Result
    reference: Installation | None

    async def measure(self, trials: dict[tuple[str, str], Trial], *, warm_up: bool = True) -> None:
        """Run `trials`, keyed by (workload, target), rotating the order of the targets in each round."""
        seconds = self.options.seconds
        workloads = [name for name in dict.fromkeys(key[0] for key in trials) if self.includes_workload(name)]
        keys = [key for workload in workloads for key in trials if key[0] == workload]
        for key in keys if warm_up else ():
            for fraction in WARM_UP_FRACTIONS:
                await trials[key](seconds * fraction)
        samples: dict[tuple[str, str], list[Sample]] = {key: [] for key in keys}
        for round_index in range(self.options.rounds):
            for workload in workloads:
                targets = [key[1] for key in keys if key[0] == workload]
                offset = round_index % len(targets)
                for target in targets[offset:] + targets[:offset]:
                    samples[workload, target].append(await trials[workload, target](seconds))
                    print(f"  {workload}: {target}, round {round_index + 1}", file=sys.stderr)
        self.result.measurements += [Measurement(*key, samples[key]) for key in keys]

    def includes_workload(self, workload: str) -> bool:
        return self.options.only.lower() in workload.lower()

    @contextmanager
    def record_failure(self, name: str) -> Iterator[None]:
        """Record an exception under `name`, discard the block's measurements, and continue the run."""
        measurement_count = len(self.result.measurements)
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            del self.result.measurements[measurement_count:]
            self.result.failures[name] = f"{type(error).__name__}: {error}"
