"""Renders a complete result as Markdown, with columns padded for a terminal."""

from collections.abc import Iterable
from statistics import median

from bench.report.goals import GOALS
from bench.report.result import Measurement, Result
from bench.workloads import PAYSTATE

METRIC_HEADINGS = {
    "p50_ms": "p50 ms",
    "p99_ms": "p99 ms",
    "server_cpu_us": "Server µs",
    "postgres_cpu_us": "PostgreSQL µs",
    "client_cpu_us": "Client µs",
    "memory_mib": "MiB",
}
FAIRNESS_HEADINGS = {"idle_ms": "Idle p50 ms", "loaded_ms": "Loaded p50 ms", "slowdown": "Ratio"}
FAIRNESS_COUNT_HEADINGS = {"unavailable_count": "503s", "throttled_count": "429s"}
RATIO_METRICS = ("p50_ms", "server_cpu_us", "postgres_cpu_us", "memory_mib")


def render_report(result: Result) -> str:
    unmeasured_fields = ", ".join(f"`{name}`" for name in result.unmeasured_fields)
    sections = [
        render_environment_table(result),
        _render_goal_table(result),
        render_load_table(result.measurements, METRIC_HEADINGS),
        _render_ratio_table(result),
        _render_fairness_table(result.measurements),
        render_table(
            ["Command", "Database", "Seconds", "Range"], _build_rows(result.measurements, "seconds")
        ),
        unmeasured_fields and f"Not measured: {unmeasured_fields}.",
        "\n".join(f"- FAILED: {name}: {message}" for name, message in result.failures.items()),
    ]
    return "\n\n".join(filter(None, sections))


def render_environment_table(result: Result) -> str:
    rounds = f"{result.options.rounds} of {result.options.seconds:g} s"
    return render_table(["Setting", ""], [*map(list, result.environment.items()), ["Rounds", rounds]])


def render_load_table(measurements: list[Measurement], metrics: Iterable[str]) -> str:
    headings = ["Workload", "System", "Per second", "Range", *(METRIC_HEADINGS[name] for name in metrics)]
    return render_table(headings, _build_rows(measurements, "rate", metrics))


def render_table(headings: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines)


def format_number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _render_goal_table(result: Result) -> str:
    rows = [
        [
            goal.workload,
            goal.format_description(result.options),
            f"{'≤' if goal.is_upper_bound else '≥'} {goal.bound:g}",
            format_number(goal.compute_value(result)),
            goal.get_status(result),
        ]
        for goal in GOALS
    ]
    return render_table(["Workload", "Measurement", "Goal", "Result", "Status"], rows)


def _render_ratio_table(result: Result) -> str:
    rows = []
    for current in result.measurements:
        reference = result.find_measurement(current.workload, result.reference_target)
        if current.target == PAYSTATE and reference:
            rate_cells = _format_distribution(_compute_ratios(current, reference, "rate"))
            other_ratios = [_compute_ratios(current, reference, metric) for metric in RATIO_METRICS]
            other_cells = [format_number(median(ratios) if ratios else None) for ratios in other_ratios]
            rows.append([current.workload, *rate_cells, *other_cells])
    headings = ["Rate", "Range", "p50", "Server CPU", "PostgreSQL CPU", "Memory"]
    return render_table([f"{PAYSTATE} ÷ {result.reference_target}", *headings], rows)


def _render_fairness_table(measurements: list[Measurement]) -> str:
    rows = [
        [measurement.workload]
        + [format_number(measurement.get_median(metric)) for metric in FAIRNESS_HEADINGS]
        + [format_number(sum(measurement.get_values(metric))) for metric in FAIRNESS_COUNT_HEADINGS]
        for measurement in measurements
        if measurement.get_values("slowdown")
    ]
    headings = [*FAIRNESS_HEADINGS.values(), *FAIRNESS_COUNT_HEADINGS.values()]
    return render_table(["Greedy load: request of another caller", *headings], rows)


def _compute_ratios(current: Measurement, reference: Measurement, metric: str) -> list[float]:
    """Return one ratio per round. Pairing by round cancels slow drift in the machine's speed."""
    pairs = zip(current.get_values(metric), reference.get_values(metric), strict=True)
    return [numerator / denominator for numerator, denominator in pairs if denominator]


def _build_rows(
    measurements: list[Measurement], main_metric: str, other_metrics: Iterable[str] = ()
) -> list[list[str]]:
    return [
        [measurement.workload, measurement.target, *_format_distribution(values)]
        + [format_number(measurement.get_median(metric)) for metric in other_metrics]
        for measurement in measurements
        if (values := measurement.get_values(main_metric))
    ]


def _format_distribution(values: list[float]) -> list[str]:
    return [format_number(median(values)), f"{format_number(min(values))} to {format_number(max(values))}"]
