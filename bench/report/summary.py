"""Renders the headline tables of docs/performance.md."""

from msgspec.structs import replace

from bench import workloads
from bench.report.goals import SCALABILITY_GOALS
from bench.report.result import Measurement, Result
from bench.report.tables import format_number, render_environment_table, render_load_table, render_table

HEADLINE_WORKLOADS = (
    workloads.CAPTURE,
    workloads.WEBHOOK,
    workloads.READ_ORDER,
    workloads.READ_PAGE,
    workloads.SINGLE_CLIENT_CAPTURE,
    workloads.SINGLE_CLIENT_WEBHOOK,
    workloads.UPDATE_LATENCY,
    workloads.IDLE_CHECKOUTS,
    workloads.FAN_OUT,
    workloads.WORKERS_CAPTURE,
    workloads.WORKERS_WEBHOOK,
)
HEADLINE_METRICS = ("p50_ms", "p99_ms", "memory_mib")


def select_headline_measurements(result: Result) -> list[Measurement]:
    """Return the published measurements in display order. They exclude the --against target."""
    return [
        measurement
        for workload in HEADLINE_WORKLOADS
        for measurement in result.measurements
        if measurement.workload == workload and measurement.target != result.reference_target
    ]


def render_summary(result: Result) -> str:
    idle_label = f"{workloads.UPDATE_LATENCY}, {result.options.idle_checkouts:,} idle checkouts"
    measurements = [
        replace(measurement, workload=idle_label)
        if measurement.workload == workloads.IDLE_CHECKOUTS
        else measurement
        for measurement in select_headline_measurements(result)
    ]
    scalability_rows = [
        [goal.workload, goal.format_description(result.options), format_number(value)]
        for goal in SCALABILITY_GOALS
        if (value := goal.compute_value(result)) is not None
    ]
    tables = [
        render_environment_table(result),
        render_load_table(measurements, HEADLINE_METRICS),
        render_table(["Workload", "Measurement", "Result"], scalability_rows),
    ]
    return "\n\n".join(filter(None, tables))
