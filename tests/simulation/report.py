"""Formats the results of a run."""

from collections import defaultdict

MAX_VIOLATIONS_PER_INVARIANT = 3


def format_counts(environment):
    return "\n".join(f"{count:>10,}  {name}" for name, count in sorted(environment.counts.items()))


def format_violations(environment):
    """Format the first violations of each invariant, and the trace of the first affected order."""
    violations_by_invariant, lines = defaultdict(list), []
    for violation in environment.violations:
        violations_by_invariant[violation.invariant].append(violation)
    for invariant, violations in violations_by_invariant.items():
        lines.append(f"\nFAILED {invariant}: {len(violations):,}, with seed {environment.seed}")
        for _, message, scenario in violations[:MAX_VIOLATIONS_PER_INVARIANT]:
            lines.append(f"  {scenario.reference}: {message}" if scenario else f"  {message}")
        if scenario := next((violation.scenario for violation in violations if violation.scenario), None):
            lines += _format_trace(scenario)
    return "\n".join(lines)


def _format_trace(scenario):
    """Return the lines of the scenario's trace, merged with the faults of the same period."""
    start, end = scenario.trace[0][0] - 1, scenario.trace[-1][0] + 1
    entries = sorted(scenario.trace + scenario.environment.fault_log)
    details = f"{scenario.order_id}, {scenario.amount} on {scenario.gateway.name}"
    lines = [f"  {timestamp:8.3f}  {message}" for timestamp, message in entries if start <= timestamp <= end]
    return [f"  Trace of {scenario.reference} ({details}):", *lines]
