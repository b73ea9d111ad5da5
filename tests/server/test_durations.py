from datetime import timedelta

import pytest

from paystate.db.core.errors import OperatorError
from paystate.server.bootstrap import build_services
from paystate.server.settings.durations import parse_duration, parse_durations
from paystate.server.settings.models import load_settings
from tests.support.servers import get_error_message

ACCOUNT_VARIABLES = {
    "PAYSTATE_GATEWAYS__RAZORPAY__KEY_ID": "rzp_test_1",
    "PAYSTATE_GATEWAYS__RAZORPAY__KEY_SECRET": "s",
}


@pytest.fixture
def load_from(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def load_from(**variables):
        for name, value in (
            ACCOUNT_VARIABLES | {f"PAYSTATE_{name}": value for name, value in variables.items()}
        ).items():
            monkeypatch.setenv(name, value)
        return load_settings(sandbox=True, database_url="postgresql://unused")

    return load_from


@pytest.mark.parametrize(
    "text", ["90m", " 90 MIN ", "1h30m", "1.5 hours", "1 hour and 30 minutes", "1 hr, 1800s"]
)
def test_duration_formats_are_accepted(text):
    assert parse_duration(text) == timedelta(minutes=90)


@pytest.mark.parametrize(
    "text", ["15s,90s,1h", "15s 90 s 1 hour", "[15 sec; 1m 30s; 1h,]", '"15s", "90s", "1h"']
)
def test_duration_list_formats_are_accepted(text):
    assert [interval.total_seconds() for interval in parse_durations(text)] == [15, 90, 3600]


@pytest.mark.parametrize(
    "text", ["60", "1,5h", "-1h", "0s", "1 month", "500ms", "1h 30", "99999 days", "soon", "1:30", "1h/30m"]
)
def test_invalid_duration_error_names_variable(load_from, text):
    with pytest.raises(
        OperatorError, match=r"^PAYSTATE_STOCK_HOLD (must be a number with a unit|must be between)"
    ):
        load_from(STOCK_HOLD=text)


@pytest.mark.parametrize(
    ("name", "text"), [("CALLS_PER_SECOND", "0"), ("CALLS_PER_SECOND", "nan"), ("CHECK_AFTER", ",")]
)
def test_invalid_gateway_setting_error_names_variable(load_from, name, text):
    with pytest.raises(OperatorError, match=f"^PAYSTATE_GATEWAYS__RAZORPAY__{name} "):
        load_from(**{f"GATEWAYS__RAZORPAY__{name}": text})


async def test_durations_are_applied_to_policy(load_from):
    names = "STOCK_HOLD ORDER_EXPIRY GIVE_UP_AFTER GIVE_UP_SLOW_AFTER"
    names += " CHECKOUT_TOKEN_GRACE RECONCILE_EVERY RECONCILE_OVER"
    days = {name: f"{day_count}d" for day_count, name in enumerate(names.split(), 2)}
    policy = build_services(load_from(**days, GATEWAYS__RAZORPAY__CHECK_AFTER="5s, 1m")).policy
    fields = "stock_reservation expiry payment_timeout delayed_payment_timeout"
    fields += " token_grace reconcile_every reconcile_over"
    assert [getattr(policy, field).days for field in fields.split()] == list(range(2, 9))
    assert [
        policy.get_capabilities("razorpay").get_poll_interval(poll_count).seconds for poll_count in range(3)
    ] == [
        5,
        60,
        60,
    ]


def test_test_key_on_live_account_fails_startup(paystate):
    message = get_error_message(paystate("serve", "--port", 0, "--workers", 2, env=ACCOUNT_VARIABLES))
    assert message.startswith("PAYSTATE_GATEWAYS__RAZORPAY__MODE is live")


@pytest.mark.parametrize("text", ["1h 30m", "1h 30m,", "1 hour and 30 minutes", "15s 1m 30s 1h"])
def test_ambiguous_interval_list_is_rejected(load_from, text):
    with pytest.raises(OperatorError, match=r"^PAYSTATE_GATEWAYS__RAZORPAY__CHECK_AFTER is ambiguous"):
        load_from(GATEWAYS__RAZORPAY__CHECK_AFTER=text)


@pytest.mark.parametrize(
    ("text", "expected_minutes"),
    [("1h30m", [90]), ("1h, 30m", [60, 30]), ("5m, 1h 30m", [5, 90]), ("30m 1h", [30, 60])],
)
def test_unambiguous_interval_list_is_accepted(text, expected_minutes):
    assert [interval / timedelta(minutes=1) for interval in parse_durations(text)] == expected_minutes
