"""The suites and groups, by their command-line names."""

from bench.suites import (
    commands,
    console,
    deliveries,
    fairness,
    mutations,
    queries,
    scale,
    stress,
    subscriptions,
    throughput,
)

DEFAULT_SUITES = {
    "captures": throughput.measure_captures,
    "reads": throughput.measure_reads,
    "single-client": throughput.measure_single_client,
    "slow-disk": throughput.measure_slow_disk,
    "latency": subscriptions.measure_update_latency,
    "idle": subscriptions.measure_idle_checkouts,
    "fan-out": subscriptions.measure_fan_out,
}
EXTENDED_SUITES = {
    "mutations": mutations.measure_mutations,
    "queries": queries.measure_queries,
    "console": console.measure_pages,
    "commands": commands.measure_commands,
    "deliveries": deliveries.measure_deliveries,
    "stress": stress.measure_stress,
    "fairness": fairness.measure_fairness,
    "workers": stress.measure_workers,
}
SUITES = DEFAULT_SUITES | {"scale": scale.measure_scale} | EXTENDED_SUITES
GROUPS = {"default": DEFAULT_SUITES, "extended": EXTENDED_SUITES, "all": SUITES}
