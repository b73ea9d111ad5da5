"""Paystate's performance goals."""

from dataclasses import dataclass

from bench import workloads
from bench.options import Options
from bench.report.result import Result
from bench.workloads import BASELINE, PAYSTATE, PGBENCH, VENDURE

type MetricKey = tuple[str, str, str]
"""(workload, target, metric)"""


@dataclass(frozen=True)
class Goal:
    """A bound on a metric, or on the ratio of two. `description` is a template for the run's options."""

    workload: str
    description: str
    numerator: MetricKey
    denominator: MetricKey | None
    bound: float
    is_upper_bound: bool = False
    size_options: tuple[str, ...] = ()
    """The options that must have their default values for the goal to apply."""

    def format_description(self, options: Options) -> str:
        return self.description.format_map(vars(options))

    def compute_value(self, result: Result) -> float | None:
        numerator = result.get_median(*self.numerator)
        denominator = result.get_median(*self.denominator) if self.denominator else 1
        return None if numerator is None or not denominator else numerator / denominator

    def get_status(self, result: Result) -> str:
        if (value := self.compute_value(result)) is None:
            return "not measured"
        status = "met" if (value <= self.bound if self.is_upper_bound else value >= self.bound) else "missed"
        options = result.options
        is_full_size = all(getattr(options, name) == getattr(Options, name) for name in self.size_options)
        return status if is_full_size and options.has_full_rounds else f"{status}, in a reduced run"


def _build_speedup_goal(workload: str, target: str, factor: float, *size_options: str) -> Goal:
    rates = (workload, PAYSTATE, "rate"), (workload, target, "rate")
    return Goal(workload, f"rate ÷ {target}'s", *rates, factor, size_options=size_options)


def _build_latency_goal(workload: str, *size_options: str) -> Goal:
    latencies = (workload, PAYSTATE, "p50_ms"), (workload, PAYSTATE, "round_trip_ms")
    description = "p50 ÷ the mutation's round trip"
    return Goal(workload, description, *latencies, 2, is_upper_bound=True, size_options=size_options)


def _build_idle_goal(description: str, metric: str, bound: float) -> Goal:
    key, size_options = (workloads.IDLE_CHECKOUTS, PAYSTATE, metric), ("idle_checkouts", "idle_seconds")
    return Goal(
        "Idle checkout", description, key, None, bound, is_upper_bound=True, size_options=size_options
    )


def _build_scale_goal(workload: str) -> Goal:
    rates = (workload, workloads.SMALL_DATABASE, "rate"), (workload, workloads.LARGE_DATABASE, "rate")
    description = "rate at {small:,} orders ÷ rate at {large:,}"
    return Goal(workload, description, *rates, 1.5, is_upper_bound=True, size_options=("small", "large"))


SCALABILITY_GOALS = (
    _build_idle_goal("KiB each", "kib_per_checkout", 60),
    # Statements that all checkouts share are allowed; one per checkout would give 1 or more.
    _build_idle_goal("statements each in {idle_seconds:g} s", "statements_per_checkout", 0.1),
    *map(_build_scale_goal, workloads.SCALE_WORKLOADS),
    Goal(
        workloads.SCALE_TOTALS,
        "p50 ÷ that of one order's read, at {large:,} orders",
        (workloads.SCALE_TOTALS, workloads.YEAR_TOTALS, "p50_ms"),
        (workloads.SCALE_TOTALS, workloads.ONE_ORDER, "p50_ms"),
        10,
        is_upper_bound=True,
        size_options=("large",),
    ),
    Goal(
        workloads.SLOW_DISK,
        "rate with 2 ms added per flush ÷ rate without",
        (workloads.SLOW_DISK, PAYSTATE, "rate"),
        (workloads.NORMAL_DISK, PAYSTATE, "rate"),
        0.5,
    ),
)
GOALS = (
    _build_speedup_goal(workloads.CAPTURE, BASELINE, 5),
    _build_speedup_goal(workloads.CAPTURE, VENDURE, 15),
    _build_speedup_goal(workloads.CAPTURE, PGBENCH, 0.65),
    _build_speedup_goal(workloads.READ_ORDER, VENDURE, 3),
    _build_speedup_goal(workloads.READ_PAGE, VENDURE, 5),
    _build_speedup_goal(workloads.SINGLE_CLIENT_CAPTURE, BASELINE, 1),
    _build_latency_goal(workloads.UPDATE_LATENCY),
    _build_latency_goal(workloads.IDLE_CHECKOUTS, "idle_checkouts"),
    _build_speedup_goal(workloads.FAN_OUT, BASELINE, 2, "subscribers"),
    *SCALABILITY_GOALS,
)
