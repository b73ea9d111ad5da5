import json

import pytest

from paystate.domain.contacts import PersonalDataMatcher, extract_contacts
from paystate.domain.redaction import ANY_CONTACT, redact_body


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"email":"Ann@Example.com"', True),
        ("Write to ann@example.com.", True),
        ("joann@example.com", False),
        ("jo.ann@example.com", False),
        ("ann@example.com.au", False),
        ('"+919876543210"', True),
        ('"09876543210"', True),
        ("98765 43210", True),
        ('"+19876543210"', False),
        ('"rrn":"449876543210"', False),
        ("98765432101", False),
        (r"Hello\n\u0061nn\u0040example.com", True),
        ("to=ann%40example.com", True),
        ("tel=%2B91+98765+43210", True),
        ("YW5uQGV4YW1wbGUuY29t", True),
        (b"9876543210".hex(), True),
    ],
)
def test_matcher_requires_complete_email_or_phone_number(text, expected):
    assert PersonalDataMatcher(["ann@example.com", None, "+91 98765-43210", "12"]).matches(text) is expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b'{"email":"Ann@Example.com","contact":"+919876543210"}', ["ann@example.com", "+919876543210"]),
        (b'{"customer_phone": "98765 43210", "created_at": 1700000000}', ["9876543210"]),
        (rb'{"notes":{"to":"Write to ann\u0040example.com."', ["ann@example.com"]),
        (b"\xff?to=ann%40example.com", ["ann@example.com"]),
        (rb'{"vpa":"ann@okbank","time":"2027-01-07T10:00:00+05:30","name":"\ud800\u0000"}', []),
        (b'{"email":"void@razorpay.com","contact":"+919999999999"}', []),
    ],
)
def test_extract_contacts_finds_addresses_and_numbers(body, expected):
    assert extract_contacts(body) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Asked by bob@example.org", True),
        ("Call (415) 555-0134.", True),
        ("Ticket 4711 of 2027-01-07 10:30", False),
        ("100000000.00 INR was captured", False),
        ("pay_0123456789012", False),
    ],
)
def test_any_contact_matches_by_form(text, expected):
    assert ANY_CONTACT.matches(text) is expected


def test_redact_body_keeps_ids_and_amounts():
    facts = {"id": "pay_1", "amount": 1000, "created_at": 1_700_000_000, "status": "captured"}
    personal = {"name": 'Ann "A" Lee', "note": "for ann@example.com", "mobile": 9876543210}
    redacted = redact_body(json.dumps(facts | personal).encode(), {"ann@example.com"})
    assert json.loads(redacted) == facts | dict.fromkeys(personal, "[erased]")
