import re
from pathlib import Path

import pytest

from paystate import domain
from paystate.domain.events import EVENT_TYPES, parse_event_patterns


def test_emitted_event_types_are_registered():
    source = "".join(path.read_text() for path in Path(domain.__file__).parent.rglob("*.py"))
    emitted = set(re.findall(r'\.emit_event\([^"]+"(\w+\.\w+)"', source))
    assert "order.hold_released" in emitted
    assert emitted <= EVENT_TYPES


def test_patterns_ignore_case_and_separators():
    assert parse_event_patterns([" Order.Paid, REFUND.*", "", "order.paid"]) == ["order.paid", "refund.*"]


@pytest.mark.parametrize(
    ("texts", "error_pattern"),
    [(["order.payed"], 'mean "order.paid"'), (["orders.*"], r'mean "order\.\*"'), ([" "], "at least one")],
)
def test_unknown_pattern_is_rejected(texts, error_pattern):
    with pytest.raises(ValueError, match=error_pattern):
        parse_event_patterns(texts)
