import time

import pytest
import stripe
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gateways.stripe.builders import build_adapter

seeded_settings = settings(derandomize=True, database=None, deadline=None, max_examples=150)
SECRETS = ("whsec_current", "whsec_previous")
sign = stripe.WebhookSignature.generate_signature_header


def verify_with_adapter(body, header, secrets=SECRETS):
    return build_adapter(webhook_secrets=secrets).verify_signature(body, {"stripe-signature": header})


def verify_with_sdk(body, header):
    try:
        stripe.WebhookSignature.verify_header(body, header, SECRETS[0], stripe.Webhook.DEFAULT_TOLERANCE)
    except stripe.SignatureVerificationError:
        return False
    return True


@seeded_settings
@given(st.text(), st.sampled_from([0, 240, 360, -360]), st.sampled_from(["", " "]), st.booleans())
def test_verification_matches_official_sdk(text, age, suffix, is_valid_secret):
    header = sign(text, SECRETS[0] if is_valid_secret else "whsec_other", int(time.time()) - age)
    body = (text + suffix).encode()
    expected = is_valid_secret and not suffix and age < 300
    assert verify_with_adapter(body, header) == verify_with_sdk(body, header) == expected


@pytest.mark.parametrize(
    ("layout", "accepted"),
    [
        ("t={t},v1={invalid},v1={valid},v0={invalid}", True),
        ("v1={valid},t={t}", True),
        ("t={t},v0={valid}", False),
        ("t={t}1,v1={valid}", False),
        ("t={t},v1=", False),
        ("v1={valid}", False),
        ("", False),
    ],
)
def test_header_layouts_match_official_sdk(layout, accepted):
    now = int(time.time())
    header = layout.format(t=now, valid=sign("{}", SECRETS[0], now)[-64:], invalid="0" * 64)
    assert verify_with_adapter(b"{}", header) == verify_with_sdk(b"{}", header) == accepted


def test_previous_secret_is_accepted_until_removed():
    header = sign("{}", SECRETS[1])
    assert verify_with_adapter(b"{}", header)
    assert not verify_with_adapter(b"{}", header, SECRETS[:1])


@pytest.mark.parametrize("secrets", [(), ("",)])
def test_missing_secret_rejects_all_signatures(secrets):
    assert not verify_with_adapter(b"{}", sign("{}", ""), secrets)


HEADER_FRAGMENTS = ["t=", "v1=", ",", "=", "9" * 11, "9" * 5000, "-", "\x00", "\ud800", "é", "٣", "a" * 64]


@seeded_settings
@given(
    st.binary(),
    st.lists(st.sampled_from(HEADER_FRAGMENTS)).map("".join),
    st.sampled_from(["", "t=99999999999,v1="]),
)
def test_malformed_header_is_rejected_without_exception(body, suffix, prefix):
    assert verify_with_adapter(body, prefix + suffix) is False
