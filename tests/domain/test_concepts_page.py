import re
from itertools import product

import pytest

from paystate.domain import ledger
from paystate.domain.core.enums import AnomalyKind, OrderStatus, Outcome, PostingType
from paystate.domain.core.state_machines import STATE_MACHINES
from tests.domain.diagrams import PAGE, get_edges, update_diagrams


def test_diagrams_are_up_to_date():
    page = PAGE.read_text()
    assert page == update_diagrams(page), "Run: python -m tests.domain.diagrams"


@pytest.mark.parametrize("machine", STATE_MACHINES, ids=lambda machine: machine.subject)
def test_diagram_edges_equal_transition_table(machine):
    drawn = {
        transition
        for edge in get_edges(machine)
        for transition in product(*edge)
        if transition[0] is not transition[1]
    }
    assert drawn == {
        (*pair, trigger) for pair, triggers in machine.transitions.items() for trigger in triggers
    }


def test_statuses_outcomes_and_anomaly_kinds_are_documented():
    rows = set(re.findall(r"^\| `(\w+)` \|", PAGE.read_text(), re.MULTILINE))
    assert {*OrderStatus, *Outcome, *AnomalyKind} - rows == set()


def test_accounts_and_posting_types_are_documented():
    accounts = [value for name, value in vars(ledger).items() if name.isupper() and isinstance(value, str)]
    first_cells = re.findall(r"^\| (.+?) \|", PAGE.with_name("accounting.md").read_text(), re.MULTILINE)
    assert ledger.SALES in accounts
    assert {*accounts, *PostingType} - set(re.findall(r"`(\w+)`", " ".join(first_cells))) == set()


def test_emitted_event_types_are_documented():
    source = "".join(path.read_text() for path in (PAGE.parents[1] / "domain").rglob("*.py"))
    types = set(re.findall(r'"((?:order|payment|refund|dispute|anomaly)\.[a-z_]+)"', source))
    assert (
        types and {event_type for event_type in types if f"`{event_type}`" not in PAGE.read_text()} == set()
    )
