"""The result of a run, and its JSON file."""

from pathlib import Path
from statistics import median

import msgspec

from bench.options import Options

type Sample = dict[str, float]
"""The metrics of one round, by name."""


class Measurement(msgspec.Struct):
    """The samples of one workload on one target, in round order."""

    workload: str
    target: str
    samples: list[Sample]

    def get_values(self, metric: str) -> list[float]:
        return [sample[metric] for sample in self.samples if metric in sample]

    def get_median(self, metric: str) -> float | None:
        return median(values) if (values := self.get_values(metric)) else None


class Result(msgspec.Struct):
    """The measurements and failures of a run, with the conditions that produced them."""

    environment: dict[str, str]
    options: Options
    reference_target: str | None = None
    """The name of the target that --against added."""
    measurements: list[Measurement] = []
    suite_seconds: dict[str, float] = {}
    failures: dict[str, str] = {}
    unmeasured_fields: list[str] = []
    """GraphQL root fields that have no workload."""

    def find_measurement(self, workload: str, target: str | None) -> Measurement | None:
        for measurement in self.measurements:
            if (measurement.workload, measurement.target) == (workload, target):
                return measurement
        return None

    def get_median(self, workload: str, target: str, metric: str) -> float | None:
        measurement = self.find_measurement(workload, target)
        return measurement and measurement.get_median(metric)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)))


def load_result(path: Path) -> Result:
    return msgspec.json.decode(path.read_bytes(), type=Result)
