"""For any input, each parser returns a storable value or raises its own error type."""

import asyncio
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from graphql import GraphQLError
from hypothesis import given, settings
from hypothesis import strategies as st

from paystate.domain.core.money import MAX_AMOUNT
from paystate.domain.core.time_zones import parse_time_zone
from paystate.domain.events import parse_event_patterns
from paystate.domain.search import parse_search_query
from paystate.engine.auth.service import AuthenticationError, Authenticator
from paystate.engine.core.clock import Clock
from paystate.engine.deliveries.url_validation import get_origin, parse_endpoint_url
from paystate.resolvers.core.pagination import Paginator
from paystate.resolvers.core.validation import InvalidInputError, parse_optional_text, parse_web_url
from paystate.schema.core.errors import ApiError
from paystate.schema.core.pagination import FEED, Position, decode_cursor, encode_cursor
from paystate.schema.core.scalars import parse_datetime
from paystate.server.cli.dates import parse_date_argument
from paystate.server.settings.durations import MAX_DURATION, MIN_DURATION, parse_duration, parse_durations
from paystate.web.money import InvalidAmountError, parse_money

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def check_search(text):
    search_query = parse_search_query(parse_optional_text("search", " ".join(text.split())) or "")
    assert "\0" not in "".join([search_query.text, *search_query.terms, search_query.phone_term or ""])


def check_feed_cursor(text):
    assert 0 <= decode_cursor(FEED, text, Position) < 2**63


def check_page_cursor(text):
    position = Paginator("orders", 1, text, timed=True).request.after
    assert b"\0" not in position.id.encode() and position.timestamp.utcoffset() == timedelta(0)


def check_amount(text):
    for currency in ("INR", "JPY", "KWD"):
        with suppress(InvalidAmountError):
            assert 0 < parse_money(text, currency) <= MAX_AMOUNT


def check_durations(text):
    assert all(
        MIN_DURATION <= duration <= MAX_DURATION
        for duration in (*parse_durations(text), parse_duration(text))
    )


def check_api_timestamp(text):
    assert parse_datetime(text).tzinfo is UTC


def check_date_argument(text):
    assert 1899 <= parse_date_argument(text, ZoneInfo("Asia/Kolkata")).astimezone(UTC).year <= 9999


def check_event_types(text):
    assert parse_event_patterns([text])


def check_authorization(text):
    """No input is a complete key or a signed token, so none may reach the database lookup."""
    asyncio.run(Authenticator(None, Clock(), b"s" * 32, timedelta(days=1)).authenticate_header(text))
    raise AssertionError(f"authorization {text!r} was accepted")


def check_return_url(text):
    assert (parse_web_url("returnUrl", text) or "http://").startswith(("http://", "https://"))


def check_endpoint_url(text):
    assert get_origin(parse_endpoint_url(text, [])).startswith("https://")


PARSERS = {
    check_search: (InvalidInputError, ["+91 98765-43210", "Asha <asha@example.com>", "ord_" + "a" * 32]),
    check_feed_cursor: (ApiError, [encode_cursor(FEED, 12)]),
    check_page_cursor: (
        (ApiError, InvalidInputError),
        [encode_cursor("orders", ("ord_1", datetime(2030, 1, 1, tzinfo=UTC)))],
    ),
    check_amount: (InvalidAmountError, ["Rs. 1,23,456.50", "1.234,5", "¥1 000"]),
    check_durations: (ValueError, ["1h 30m", "[1.5 hours, 2d]"]),
    check_api_timestamp: (GraphQLError, ["9999-12-31 23:00 UTC+05:30", "Sat, 31 Jan 2026 13:00:00 GMT"]),
    check_date_argument: (ValueError, ["31 Jan 2027", "1900-01-01T00:00+23:59"]),
    parse_time_zone: (ValueError, ["asia/kolkata"]),
    check_event_types: (ValueError, ["order.paid, refund.*"]),
    check_authorization: (AuthenticationError, ["Bearer eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.e30.c2ln"]),
    check_return_url: (InvalidInputError, ["HTTPS://user@[::1]:8/a?b#c", "https://shop.example/"]),
    check_endpoint_url: (ValueError, ["https://user:secret@shop.example:8443/a?b"]),
}

fragments = st.text(st.characters(exclude_categories=()), max_size=3) | st.sampled_from(
    ["\0", "\ud800", "\udfff", "\u0663", "\u00b2", "\u200f", "9" * 30, "9" * 5000, *" \n.,:-+/[]%@="]
)


@pytest.mark.parametrize("parser", PARSERS, ids=lambda parser: parser.__name__)
@seeded
@given(data=st.data())
def test_mutated_input_is_parsed_or_rejected(parser, data):
    expected_error, samples = PARSERS[parser]
    text = data.draw(st.sampled_from(samples))
    for fragment in data.draw(st.lists(fragments, max_size=3)):
        start = data.draw(st.integers(0, len(text)))
        text = text[:start] + fragment + text[start + data.draw(st.integers(0, 4)) :]
    with suppress(expected_error):
        parser(text)


@seeded
@given(
    st.integers(1, 3649), st.integers(0, 23), st.sampled_from(["{}d{}h", " {} Days and {} HRS ", "{}d, {}h"])
)
def test_duration_equals_sum_of_its_terms(days, hours, template):
    assert parse_duration(template.format(days, hours)) == timedelta(days=days, hours=hours)


@seeded
@given(st.dates(date(1900, 1, 1), date(9998, 1, 1)), st.sampled_from(["%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]))
def test_formatted_date_round_trips(day, template):
    assert parse_date_argument(day.strftime(template), UTC).date() == day
