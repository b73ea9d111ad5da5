from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paystate.schema.core.errors import ApiError
from paystate.schema.core.pagination import FEED, Key, Position, decode_cursor, encode_cursor

seeded_settings = settings(derandomize=True, max_examples=200, deadline=None)


@seeded_settings
@given(st.integers(0, 2**63 - 1))
def test_cursor_round_trips_with_whitespace_and_padding(position):
    assert decode_cursor(FEED, f" {encode_cursor(FEED, position)}==\n", Position) == position


def test_composite_position_round_trips_with_types():
    position = datetime(2030, 1, 1, tzinfo=UTC), "dsp_1"
    assert decode_cursor("disputes", encode_cursor("disputes", position), tuple[datetime, Key]) == position


def test_cursor_of_another_list_is_rejected():
    with pytest.raises(ApiError, match="another list"):
        decode_cursor(FEED, encode_cursor("orders", 5), Position)


@pytest.mark.parametrize(
    ("position", "position_type"), [(-1, Position), (2**63, Position), ("5", Position), ("a\0", Key)]
)
def test_position_that_database_cannot_store_is_rejected(position, position_type):
    with pytest.raises(ApiError, match="not a cursor"):
        decode_cursor(FEED, encode_cursor(FEED, position), position_type)


@seeded_settings
@given(st.text(st.characters()))
def test_arbitrary_text_is_rejected(text):
    with pytest.raises(ApiError, match="not a cursor"):
        decode_cursor(FEED, text, Position)
