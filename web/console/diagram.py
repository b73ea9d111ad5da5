"""Lays out a state diagram in three columns, with the transitions of one order or payment."""

from dataclasses import dataclass
from itertools import pairwise
from textwrap import wrap

from paystate.domain.core import state_machines
from paystate.domain.core.state_machines import StateMachine, TransitionTrigger
from paystate.web.console import labels
from paystate.web.console.request_context import Node

BOX_WIDTH, BOX_HEIGHT = 100, 32
_LEFT_MARGIN, _TOP_MARGIN, _COLUMN_WIDTH, _ROW_HEIGHT = 40, 24, 134, 44
_MAX_LINE_LENGTH = 14
_CORRECTIVE_TRIGGERS = {TransitionTrigger.CORRECTION, TransitionTrigger.SHORTFALL}

COLUMNS = {
    state_machines.ORDER: {
        "Unpaid": (
            "PENDING_PAYMENT PARTIALLY_PAID PAYMENT_PENDING PAYMENT_FAILED AUTHORIZED "
            "FAILED_FINAL EXPIRED CANCELLED"
        ),
        "Paid": "PAID PARTIALLY_REFUNDED REFUNDED DISPUTED DISPUTE_LOST",
        "After payment": "FULFILLED RETURNED CANCELLED_AFTER_PAYMENT",
    },
    state_machines.PAYMENT: {
        "Not captured": "CREATED PENDING AUTHORIZED FAILED VOIDED",
        "Captured": "CAPTURED PARTIALLY_REFUNDED REFUNDED",
        "Disputes": "DISPUTED DISPUTE_WON DISPUTE_LOST",
    },
}


@dataclass
class Box:
    status: str
    x: int
    y: int
    lines: list[str]
    css_class: str
    """One of current, visited, reachable and other."""


@dataclass
class Arrow:
    curve: str
    x: float
    y: float
    number: int
    """The transition's position in the path. A repeated transition keeps its first number."""


@dataclass
class Diagram:
    headings: dict[str, int]
    boxes: list[Box]
    arrows: list[Arrow]
    path: list[str]
    width: int
    height: int


def build_diagram(state_machine: StateMachine, subject_id: str, events: list[Node]) -> Diagram:
    path = [event["toStatus"] for event in events if event["subjectId"] == subject_id and event["toStatus"]]
    css_classes: dict[str, str] = {
        target: "reachable"
        for (source, target), triggers in state_machine.transitions.items()
        if source == path[-1] and triggers - _CORRECTIVE_TRIGGERS
    }
    css_classes |= dict.fromkeys(path, "visited") | {path[-1]: "current"}
    headings, boxes = {}, {}
    for column, (heading, statuses) in enumerate(COLUMNS[state_machine].items()):
        x = headings[heading] = _LEFT_MARGIN + column * _COLUMN_WIDTH
        for row, status in enumerate(statuses.split()):
            lines = wrap(labels.get_label(status), _MAX_LINE_LENGTH)
            boxes[status] = Box(
                status, x, _TOP_MARGIN + row * _ROW_HEIGHT, lines, css_classes.get(status, "other")
            )
    arrows: dict[tuple[str, str], Arrow] = {}
    for number, (source, target) in enumerate(pairwise(path), 1):
        arrows.setdefault((source, target), _build_arrow(boxes[source], boxes[target], number))
    width = max(headings.values()) + _COLUMN_WIDTH
    height = max(box.y for box in boxes.values()) + BOX_HEIGHT + 2
    return Diagram(headings, list(boxes.values()), list(arrows.values()), path, width, height)


def _build_arrow(source: Box, target: Box, number: int) -> Arrow:
    # Arrows start below a box's center and end above it, so that their endpoints never overlap.
    y1, y2 = source.y + BOX_HEIGHT // 2 + 6, target.y + BOX_HEIGHT // 2 - 6
    if source.x == target.x:
        if source.x == _LEFT_MARGIN:
            x1 = x2 = source.x
            control_x1 = control_x2 = x1 - (22 if target.y > source.y else 43)
        else:
            x1 = x2 = source.x + BOX_WIDTH
            control_x1 = control_x2 = x1 + (15 if target.y > source.y else 34)
    else:
        x1, x2 = (source.x + BOX_WIDTH, target.x) if source.x < target.x else (source.x, target.x + BOX_WIDTH)
        control_x1, control_x2 = x1 + (x2 - x1) * 3 // 4, x1 + (x2 - x1) // 8
    curve = f"M{x1} {y1} C{control_x1} {y1} {control_x2} {y2} {x2} {y2}"
    return Arrow(curve, (x1 + 3 * control_x1 + 3 * control_x2 + x2) / 8, (y1 + y2) / 2, number)
