"""For any webhook body, an adapter returns storable reports or raises ValueError."""

import json
import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict

from paystate.domain.core.money import MAX_AMOUNT
from paystate.gateways.base import Account
from paystate.gateways.parsing import MAX_TEXT_LENGTH, sanitize_text
from tests.gateways.adapter_driver import skip_rate_limit
from tests.gateways.fakes import FAKE_GATEWAYS

seeded_settings = settings(derandomize=True, database=None, deadline=None, max_examples=100)
parametrize_gateways = pytest.mark.parametrize("fake_class", FAKE_GATEWAYS, ids=lambda fake: fake.kind)
texts = st.text(st.characters(exclude_categories=()) | st.sampled_from("\0\ud800\udfff 1,=tv"))

EDGE_VALUES = [
    *("null", "true", "[]", "{}", "0", "-1", "1.5", "1e400", "1e-400", "1e99999999999999999999"),
    *(str(2**53), str(2**64), "9" * 5000, "[" * 20_000 + "]" * 20_000),
    *map(json.dumps, ["", " ", "\0", "a\ud800", "x" * 5000, "NaN", "9999-12-31T23:59:59-23:00"]),
]
ZERO_ALLOWED = {"amount_discount", "amount_surcharge", "amount_refunded"}
DELETED = object()
NEEDED_FIELD = re.compile(
    r"(\w+_)?(id|amount|currency|status)|amount_\w+|type|event|livemode|captured"
    r"|data|object|payload|entity|order(_details)?|payment(_intent)?|(latest_)?charge|refund|dispute"
)
"""The ids, amounts, statuses, event type and mode, and the objects that contain them."""


@cache
def build_adapter_and_webhooks(fake_class):
    """Return an adapter and one webhook of each event type."""
    fake_gateway = fake_class()
    order_id = fake_gateway.open_order(5000)
    fake_gateway.decline_payment(order_id)
    payment_id = fake_gateway.pay(order_id)
    fake_gateway.settle_refund(fake_gateway.create_dashboard_refund(payment_id, 100))
    fake_gateway.open_dispute(payment_id)
    gateway = fake_class.adapter(
        Account(name="any", webhook_secrets=(fake_gateway.webhook_secret,)), skip_rate_limit
    )
    return gateway, list(
        {gateway.parse_webhook(*webhook).event_type: webhook for webhook in fake_gateway.outbox}.values()
    )


def generate_templates(value):
    """Yield one copy of `value` per nested field, with that field replaced by a placeholder."""
    yield "PLACEHOLDER"
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: variant} for variant in generate_templates(part))


def assert_storable_or_rejected(gateway, body, headers=None):
    with suppress(ValueError):
        parsed = gateway.parse_webhook(body, headers or {})
        for name, value in (
            ("event_id", parsed.event_id),
            ("event_type", parsed.event_type),
            *(item for report in parsed.reports for item in asdict(report).items()),
        ):
            if isinstance(value, str):
                assert value == sanitize_text(value)
            elif isinstance(value, datetime):
                assert value.utcoffset() is not None
            elif type(value) is int:
                assert (0 if name in ZERO_ALLOWED else 1) <= value <= MAX_AMOUNT


@parametrize_gateways
def test_edge_value_in_any_field_is_storable_or_rejected(fake_class):
    gateway, webhooks = build_adapter_and_webhooks(fake_class)
    for webhook in webhooks:
        for template in map(json.dumps, generate_templates(json.loads(webhook.body))):
            for edge_value in EDGE_VALUES:
                assert_storable_or_rejected(gateway, template.replace('"PLACEHOLDER"', edge_value).encode())


def generate_variants(value, replacement, path=""):
    """Yield `(path, copy)` for each nested field, with that field set to `replacement` or deleted."""
    for key, part in value.items():
        others = {name: other for name, other in value.items() if name != key}
        yield f"{path}.{key}", others if replacement is DELETED else others | {key: replacement}
        if isinstance(part, dict):
            for part_path, variant in generate_variants(part, replacement, f"{path}.{key}"):
                yield part_path, others | {key: variant}


@parametrize_gateways
def test_unneeded_field_never_fails_webhook(fake_class):
    gateway, webhooks = build_adapter_and_webhooks(fake_class)
    failing_paths = set()
    for webhook, replacement in product(
        webhooks, [DELETED, None, True, -1, 1.5, "", "new", [], [1], {"a": 1}]
    ):
        for path, variant in generate_variants(json.loads(webhook.body), replacement):
            if not NEEDED_FIELD.fullmatch(path.rpartition(".")[2]):
                try:
                    gateway.parse_webhook(json.dumps(variant).encode(), webhook.headers)
                except ValueError:
                    failing_paths.add(path)
    assert sorted(failing_paths) == []


@parametrize_gateways
@seeded_settings
@given(data=st.data())
def test_corrupted_body_is_storable_or_rejected(fake_class, data):
    gateway, webhooks = build_adapter_and_webhooks(fake_class)
    body, headers = webhooks[data.draw(st.integers(0, len(webhooks) - 1))]
    offset, length = len(body) * data.draw(st.integers(0, 1000)) // 1000, data.draw(st.integers(0, 9))
    fuzzed_headers = dict.fromkeys(headers, data.draw(texts))
    assert_storable_or_rejected(
        gateway, body[:offset] + data.draw(st.binary()) + body[offset + length :], fuzzed_headers
    )


@parametrize_gateways
@pytest.mark.parametrize("note", [rb"\ud83d", rb"\udc00\\ud83d", rb"\u0000", b"\xff\xfe", rb"\ud83d\ude00"])
def test_invalid_text_in_unused_field_is_ignored(fake_class, note):
    gateway, webhooks = build_adapter_and_webhooks(fake_class)
    for body, _ in webhooks:
        modified_body = b'{"note": "' + note + b'",' + body[1:]
        assert gateway.parse_webhook(modified_body, {}) == gateway.parse_webhook(body, {})


@parametrize_gateways
@seeded_settings
@given(text=texts)
def test_arbitrary_signature_is_rejected(fake_class, text):
    gateway, [(body, headers), *_] = build_adapter_and_webhooks(fake_class)
    assert gateway.verify_signature(body, dict.fromkeys(headers, text)) is False
    assert (
        gateway.verify_signature(body, headers | {name: text for name in headers if "signature" in name})
        is False
    )


@seeded_settings
@given(texts)
def test_sanitize_text_returns_storable_text(text):
    for cleaned in filter(None, [sanitize_text(text), sanitize_text(text * 100)]):
        assert b"\0" not in cleaned.encode() and len(cleaned) <= MAX_TEXT_LENGTH


def test_sanitize_text_keeps_valid_text_and_drops_blanks():
    assert [sanitize_text(text) for text in (" ₹5 😀 ", "", " \n", None)] == ["₹5 😀", None, None, None]
