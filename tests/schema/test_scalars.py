from datetime import UTC, datetime

import pytest
from graphql import GraphQLError
from hypothesis import given, settings
from hypothesis import strategies as st

from paystate.schema.core.scalars import parse_amount, parse_datetime


@pytest.mark.parametrize(
    "text",
    [
        "2030-01-31T13:00:00Z",
        " 2030-01-31t13:00:00z ",
        "2030-01-31 13:00Z",
        "2030-01-31T18:30:00+05:30",
        "2030-01-31T18:30:00.000+0530",
        "2030-01-31  18:30:00 +05:30",
        "2030-01-31 08:00:00-05",
        "2030/01/31 13:00:00 UTC",
        "2030-01-31 18:30 GMT+05:30",
        "20300131T130000Z",
        "Thu, 31 Jan 2030 13:00:00 GMT",
        "31 Jan 2030 18:30 +0530",
    ],
)
def test_parse_datetime_accepts_equivalent_formats(text):
    assert parse_datetime(text) == datetime(2030, 1, 31, 13, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2030-01-31T13:00:00",
        "2030-01-31 13:00",
        "2030-01-31",
        "2030-01-31+05:30",
        "2030-01-31 -05",
        "31 Jan 2030 13:00",
        "31 Jan 2030 13:00 CST",
    ],
)
def test_parse_datetime_rejects_missing_offset(text):
    with pytest.raises(GraphQLError, match="ambiguous"):
        parse_datetime(text)


@pytest.mark.parametrize(
    "value",
    [
        "",
        "tomorrow",
        "01/02/2030 13:00Z",
        "2030-02-30T00:00Z",
        "0001-01-01T00:00+05:30",
        "31 Jan 2030 1:00 PM +0530",
        1896094800,
        True,
    ],
)
def test_parse_datetime_rejects_invalid_value_with_example(value):
    with pytest.raises(GraphQLError, match="such as 2026"):
        parse_datetime(value)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text() | st.text("0123456789-+:TZ /.,JAN"))
def test_parse_datetime_returns_utc_or_error_for_any_text(text):
    try:
        outcome = parse_datetime(text).tzinfo
    except GraphQLError as error:
        outcome = "such as" in error.message
    assert outcome in (UTC, True)


@pytest.mark.parametrize(("value", "amount"), [(0, 0), (-5, -5), (1000.0, 1000), (2**53 - 1, 2**53 - 1)])
def test_parse_amount_accepts_integers(value, amount):
    assert repr(parse_amount(value)) == repr(amount)


@pytest.mark.parametrize("value", [10.5, "1000", True, 2**53, -(2**53), 1e300, float("inf"), [1]])
def test_parse_amount_rejects_other_values(value):
    with pytest.raises(GraphQLError, match="Amount must"):
        parse_amount(value)
