"""Generates the state diagrams in docs/concepts.md: `python -m tests.domain.diagrams`."""

import re
from collections import defaultdict
from pathlib import Path

from paystate.domain.core.enums import (
    CAPTURED_PAYMENT,
    PAID_ORDER,
    TIMED_OUT_ORDER,
    UNPAID_ORDER,
    DisputeStatus,
    EventSubject,
)
from paystate.domain.core.state_machines import STATE_MACHINES

PAGE = Path(__file__).parents[2] / "docs" / "concepts.md"
START = "[*]"
# Statuses with mostly identical transitions share a node.
STATUS_GROUPS = {
    EventSubject.ORDER: {
        "open": UNPAID_ORDER - TIMED_OUT_ORDER,
        "timed_out": TIMED_OUT_ORDER,
        "funded": PAID_ORDER,
    },
    EventSubject.PAYMENT: {"funded": CAPTURED_PAYMENT},
    EventSubject.DISPUTE: {"any": frozenset(DisputeStatus)},
}


def get_node(machine, status):
    """Return the name and the statuses of the node that contains `status`."""
    for name, statuses in STATUS_GROUPS.get(machine.subject, {}).items():
        if status in statuses:
            return name, statuses
    return status.lower() if status else START, frozenset({status})


def get_edges(machine):
    """Return `(sources, targets, triggers)` for each edge. Together the edges equal the transition table."""
    reached = defaultdict(set)
    for (source, target), triggers in machine.transitions.items():
        for trigger in triggers:
            reached[source, get_node(machine, target), trigger].add(target)
    starts = defaultdict(set)
    for (source, (_, group), trigger), targets in reached.items():
        targets_and_source = targets | {source}
        starts[
            get_node(machine, source), group if targets_and_source == group else frozenset(targets), trigger
        ].add(source)
    triggers = defaultdict(list)
    for (_, targets, trigger), sources in starts.items():
        triggers[frozenset(sources), targets].append(trigger)
    return [(sources, targets, sorted(values)) for (sources, targets), values in triggers.items()]


def join_statuses(statuses, separator):
    return separator.join(status.lower() for status in type(min(statuses)) if status in statuses)


def render_diagram(machine):
    lines = [
        f'state "{join_statuses(statuses, "<br>")}" as {name}'
        for name, statuses in STATUS_GROUPS.get(machine.subject, {}).items()
    ]
    labels = defaultdict(list)
    for sources, targets, triggers in get_edges(machine):
        (start, all_sources), (end, all_targets) = (
            get_node(machine, min(statuses)) for statuses in (sources, targets)
        )
        label = ", ".join(triggers)
        if sources != all_sources:
            use_exclusion = len(all_sources - sources) < len(sources) - 1
            label += (
                f" from all but {join_statuses(all_sources - sources, ', ')}"
                if use_exclusion
                else f" from {join_statuses(sources, ', ')}"
            )
        if targets != all_targets:
            label += f" to {join_statuses(targets, ', ')}"
        labels[start, end].append(label)
    lines += sorted(
        f"{start} --> {end}: {'<br>'.join(sorted(texts))}" for (start, end), texts in labels.items()
    )
    return "\n    ".join(["stateDiagram-v2", *lines])


def update_diagrams(page):
    for machine in STATE_MACHINES:
        marker = f"%% {machine.subject.lower()}, drawn by python -m tests.domain.diagrams\n"
        page, match_count = re.subn(re.escape(marker) + "[^`]*", f"{marker}{render_diagram(machine)}\n", page)
        assert match_count == 1, marker
    return page


if __name__ == "__main__":
    PAGE.write_text(update_diagrams(PAGE.read_text()))
