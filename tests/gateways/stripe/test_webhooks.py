import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paystate.domain.core.money import EXPONENTS, MAX_AMOUNT
from paystate.gateways.base import RejectedError
from paystate.gateways.stripe.amounts import from_stripe_amount, to_stripe_amount
from tests.gateways.published_samples import parametrize_samples
from tests.gateways.stripe.builders import (
    CHARGE_CREATED_AT,
    CURRENT_VERSION,
    EVENT_CREATED_AT,
    LEGACY_VERSION,
    build_adapter,
    build_charge,
    build_dispute,
    build_event,
    build_intent,
    build_refund,
    parse_document,
    summarize_reports,
)

seeded_settings = settings(derandomize=True, database=None, deadline=None, max_examples=200)
EXPECTED_REPORTS = {
    "charge.captured": ["payment CAPTURED 100"],
    "charge.dispute.closed-lost-v2026": ["dispute LOST 2200"],
    "charge.dispute.closed-won": ["dispute WON 1000"],
    "charge.dispute.created-inquiry-with-intent": ["dispute OPEN 1000"],
    "charge.dispute.created-inquiry": ["dispute OPEN 100"],
    "charge.dispute.created-needs-response": ["dispute OPEN 1000"],
    "charge.dispute.funds_reinstated": ["dispute OPEN 25000"],
    "charge.dispute.funds_withdrawn": ["dispute OPEN 25000"],
    "charge.dispute.updated": ["dispute OPEN 1000"],
    "charge.failed-b": ["payment FAILED"],
    "charge.failed": ["payment FAILED"],
    "charge.refund.updated": ["refund SUCCEEDED 100"],
    "charge.refunded-with-intent": ["payment CAPTURED 2500", "refund SUCCEEDED 2500"],
    "charge.refunded": ["payment CAPTURED 100", "refund SUCCEEDED 100"],
    "charge.succeeded-b": ["payment CAPTURED 3000"],
    "charge.succeeded": ["payment CAPTURED 2000"],
    "payment_intent.amount_capturable_updated": ["payment AUTHORIZED 2000"],
    "payment_intent.canceled": ["payment VOIDED"],
    "payment_intent.created": [],
    "payment_intent.payment_failed": ["payment FAILED"],
    "payment_intent.processing": ["payment PENDING"],
    "payment_intent.requires_action": ["payment FAILED"],  # From its embedded declined charge.
    "payment_intent.succeeded": ["payment CAPTURED 2000"],
    "radar.early_fraud_warning.created": [],
    "refund.created": ["refund SUCCEEDED 1000"],
    "refund.failed-status-mismatch": ["refund SUCCEEDED 1000"],
    "refund.updated": ["refund SUCCEEDED 1000"],
}


@pytest.mark.published_samples
@parametrize_samples("stripe/*.json")
def test_published_sample_is_parsed(path):
    document = json.loads(path.read_bytes())
    entity = document["data"]["object"]
    parsed = build_adapter().parse_webhook(path.read_bytes(), {})
    assert (parsed.event_id, parsed.event_type, parsed.live) == (document["id"], document["type"], False)
    assert summarize_reports(parsed.reports) == EXPECTED_REPORTS[path.stem]
    for report in parsed.reports:
        if entity["object"] == "payment_intent":
            charges = entity["charges"]["data"]
            ids = entity["id"], charges[0]["id"] if charges else None
        else:
            ids = entity.get("payment_intent"), entity.get("charge", entity.get("id"))
        assert (report.gateway_order_id, report.gateway_payment_id) == ids
        assert (report.currency, report.unknown_status) == (entity["currency"].upper(), None)
        if entity["object"] == "dispute":
            assert report.kind == ("INQUIRY" if "inquiry" in path.stem else "CHARGEBACK")


UNCAPTURED = {"captured": False, "amount_captured": 0}
RELEASE = {"refunds": {"data": [build_refund(amount=1000)]}, "refunded": True}


@pytest.mark.parametrize(
    ("type", "entity", "expected"),
    [
        ("payment_intent.created", build_intent("requires_payment_method", latest_charge=None), []),
        ("payment_intent.requires_action", build_intent("requires_action"), []),
        ("payment_intent.processing", build_intent("processing"), ["payment PENDING"]),
        (
            "payment_intent.amount_capturable_updated",
            build_intent("requires_capture"),
            ["payment AUTHORIZED 1000"],
        ),
        (
            "payment_intent.succeeded",
            build_intent("succeeded", amount_received=600),
            ["payment CAPTURED 600"],
        ),
        (
            "payment_intent.payment_failed",
            build_intent("requires_payment_method", last_payment_error={"code": "insufficient_funds"}),
            ["payment FAILED"],
        ),
        ("payment_intent.canceled", build_intent("canceled"), ["payment VOIDED"]),
        ("charge.pending", build_charge("pending"), ["payment PENDING"]),
        ("charge.succeeded", build_charge(**UNCAPTURED), ["payment AUTHORIZED 1000"]),
        ("charge.captured", build_charge(amount_captured=600), ["payment CAPTURED 600"]),
        ("charge.expired", build_charge(**UNCAPTURED), ["payment VOIDED"]),
        ("charge.refunded", build_charge(**UNCAPTURED, **RELEASE), ["payment VOIDED"]),
        ("charge.refunded", build_charge(amount_refunded=400), ["payment CAPTURED 1000"]),
        ("charge.updated", build_charge(), []),
        ("refund.created", build_refund(reason="expired_uncaptured_charge"), ["payment VOIDED"]),
        ("refund.created", build_refund("pending"), ["refund PENDING 400"]),
        ("refund.updated", build_refund("requires_action"), ["refund PENDING 400"]),
        ("refund.updated", build_refund("canceled"), ["refund FAILED 400"]),
        ("refund.failed", build_refund("failed"), ["refund FAILED 400"]),
        ("invoice.paid", {"amount": "any shape"}, []),
    ],
)
def test_event_maps_to_expected_reports(type, entity, expected):
    reports = parse_document(build_event(type, entity)).reports
    assert summarize_reports(reports) == expected
    for report in reports:
        assert (report.gateway_order_id, report.gateway_payment_id, report.unknown_status) == (
            "pi_1",
            "ch_1",
            None,
        )


@pytest.mark.parametrize(
    ("status", "balance_amounts", "expected"),
    [
        ("warning_under_review", [], "INQUIRY OPEN"),
        ("warning_closed", [], "INQUIRY CLOSED"),
        ("prevented", [], "INQUIRY CLOSED"),
        ("prevented", [-400], "CHARGEBACK LOST"),
        ("appeal_needs_response", [-400], "CHARGEBACK OPEN"),
        ("won", [-400, 400], "CHARGEBACK WON"),
        ("unrecognized", [], "INQUIRY OPEN"),
        ("unrecognized", [-400], "CHARGEBACK OPEN"),
    ],
)
def test_dispute_status_maps_to_kind_and_status(status, balance_amounts, expected):
    entity = build_dispute(status, balance_transactions=[{"amount": amount} for amount in balance_amounts])
    [report] = parse_document(build_event("charge.dispute.updated", entity)).reports
    assert f"{report.kind} {report.status}" == expected


@pytest.mark.parametrize(
    ("type", "build_entity", "status"),
    [
        ("payment_intent.x", build_intent, "PENDING"),
        ("charge.x", build_charge, "PENDING"),
        ("refund.x", build_refund, "PENDING"),
        ("charge.dispute.x", build_dispute, "OPEN"),
    ],
)
def test_unknown_status_maps_to_non_terminal_status(type, build_entity, status):
    [report] = parse_document(build_event(type, build_entity("unrecognized"))).reports
    assert (report.status, report.unknown_status) == (status, "unrecognized")


def test_failed_authentications_get_distinct_attempt_ids():
    def parse_failure(method):
        error = {"code": "payment_intent_authentication_failure", "payment_method": {"id": method}}
        entity = build_intent("requires_payment_method", last_payment_error=error)
        [report] = parse_document(build_event("payment_intent.payment_failed", entity)).reports
        return report.status, report.gateway_payment_id

    assert [parse_failure("pm_a"), parse_failure("pm_b")] == [
        ("FAILED", "pi_1:pm_a"),
        ("FAILED", "pi_1:pm_b"),
    ]


@pytest.mark.parametrize(
    ("method", "is_delayed"), [("sepa_debit", True), ("us_bank_account", True), ("card", False)]
)
def test_bank_debits_are_delayed_methods(method, is_delayed):
    charge_event = build_event(
        "charge.pending", build_charge("pending", payment_method_details={"type": method})
    )
    intent_event = build_event(
        "payment_intent.processing", build_intent("processing", payment_method_types=[method])
    )
    assert [
        parse_document(document).reports[0].is_delayed_method for document in (charge_event, intent_event)
    ] == [is_delayed, is_delayed]


@pytest.mark.parametrize(
    ("version", "metadata", "refund_id", "may_be_release"),
    [
        (LEGACY_VERSION, {}, None, True),
        ("2025-02-24.acacia", None, None, True),
        ("2025-03-31.basil", {}, None, False),
        (CURRENT_VERSION, {"paystate_refund_id": "external"}, None, False),
        (LEGACY_VERSION, {"paystate_refund_id": "ref_" + "a" * 32}, "ref_" + "a" * 32, False),
    ],
)
def test_only_external_refund_in_legacy_version_may_be_release(version, metadata, refund_id, may_be_release):
    [report] = parse_document(build_event("refund.created", build_refund(metadata=metadata), version)).reports
    assert (report.refund_id, report.may_be_release) == (refund_id, may_be_release)


def test_refund_event_does_not_set_capture_time():
    reports = [
        parse_document(build_event(f"charge.{action}", build_charge())).reports[0]
        for action in ("captured", "refunded")
    ]
    assert [report.occurred_at.timestamp() for report in reports] == [EVENT_CREATED_AT, CHARGE_CREATED_AT]


@pytest.mark.parametrize(
    ("currency", "transactions", "expected"),
    [
        ("usd", [], "dispute LOST 10000"),
        ("usd", [(-10_000, None), (3000, None)], "dispute LOST 7000"),
        ("usd", [(-10_000, None), (10_000, None)], "dispute CLOSED 10000"),
        ("usd", [(-10_000, None), (10_000, None), (-10_000, None)], "dispute LOST 10000"),
        ("eur", [(-9000, 0.9)], "dispute LOST 10000"),
        ("eur", [(-9000, 0.9), (2850, 0.95)], "dispute LOST 7000"),
        ("eur", [(-9000, 0.9), (8500, 0.85)], "dispute CLOSED 10000"),
        ("eur", [(-9000, None), (2700, None)], "dispute LOST 7000"),
    ],
)
def test_lost_dispute_costs_net_of_balance_transactions(currency, transactions, expected):
    items = [{"amount": amount, "currency": currency, "exchange_rate": rate} for amount, rate in transactions]
    entity = build_dispute("lost", amount=10_000, balance_transactions=items)
    assert summarize_reports(parse_document(build_event("charge.dispute.closed", entity)).reports) == [
        expected
    ]


@pytest.mark.parametrize(
    ("version", "fields", "expected"),
    [
        (CURRENT_VERSION, {"amount_refunded": 400}, 400),
        (CURRENT_VERSION, {"amount_refunded": 400, "refunds": {"data": [{"id": "re_1"}]}}, 400),
        (CURRENT_VERSION, {"amount_refunded": 400, "amount_captured": 600}, 400),
        ("2023-10-16", {"amount_refunded": 400, "amount_captured": 600}, None),
        ("2023-10-16", {"amount_refunded": 500, "amount_captured": 600}, 100),
    ],
)
def test_refunded_total_excludes_uncaptured_remainder(version, fields, expected):
    [report] = parse_document(build_event("charge.refunded", build_charge(**fields), version)).reports
    assert report.amount_refunded == expected


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("verify_with_microdeposits", [("PENDING", True)]),
        ("display_bank_transfer_instructions", [("PENDING", True)]),
        *[
            (f"{name}_display_details", [("PENDING", True)])
            for name in ("boleto", "konbini", "multibanco", "oxxo")
        ],
        ("use_stripe_sdk", []),
        ("redirect_to_url", []),
    ],
)
def test_only_delayed_actions_are_pending(action, expected):
    entity = build_intent("requires_action", next_action={"type": action})
    reports = parse_document(build_event("payment_intent.requires_action", entity)).reports
    assert [(report.status, report.is_delayed_method) for report in reports] == expected


@pytest.mark.parametrize("value", [None, "", -1, 1.5, [1], {"type": 1, "charge": ""}])
@pytest.mark.parametrize(
    ("type", "entity", "names"),
    [
        ("charge.failed", build_charge("failed"), "created failure_message payment_method_details disputed"),
        ("payment_intent.processing", build_intent("processing"), "metadata last_payment_error next_action"),
        ("refund.updated", build_refund(), "created metadata reason destination_details"),
        ("charge.dispute.closed", build_dispute("lost"), "reason evidence_details balance_transactions"),
    ],
)
def test_invalid_optional_field_is_ignored(type, entity, names, value):
    parsed = parse_document(build_event(type, entity | dict.fromkeys(names.split(), value), created=value))
    assert summarize_reports(parsed.reports) == summarize_reports(
        parse_document(build_event(type, entity)).reports
    )


def test_refund_update_does_not_change_refund_time():
    [report] = parse_document(build_event("refund.updated", build_refund(created=CHARGE_CREATED_AT))).reports
    assert report.occurred_at.timestamp() == CHARGE_CREATED_AT


def test_thin_event_is_parsed_without_reports():
    parsed = parse_document(
        {"id": "evt_1", "type": "v2.core.ping", "created": "2026-01-01T00:00:00Z", "livemode": True}
    )
    assert (parsed.live, parsed.reports) == (True, [])


def test_unstorable_text_is_sanitized():
    entity = build_charge("failed", failure_message="no\x00\ud83d", metadata={"\ud83d": "\x00"})
    assert parse_document(build_event("charge.failed", entity)).reports[0].reason == "no\ufffd\ufffd"


@pytest.mark.parametrize("amount", [0, -1, 1.5, "1000", True, 2**53, 10**400])
def test_invalid_capture_amount_raises_value_error(amount):
    with pytest.raises(ValueError, match=r"amount|JSON"):
        parse_document(
            build_event("payment_intent.succeeded", build_intent("succeeded", amount_received=amount))
        )


@pytest.mark.parametrize("opening", [b"[", b'{"data":', b'{"payment_intent":{"latest_charge":'])
def test_deep_nesting_raises_value_error(opening):
    body = json.dumps(build_event("charge.succeeded", "@")).encode().replace(b'"@"', opening * 50_000)
    with pytest.raises(ValueError, match="JSON"):
        build_adapter().parse_webhook(body, {})


EDGE_VALUES = st.sampled_from(
    ["\x00", "a\ud800", "", " ", "x" * 9000, 10**400, -1, 0, 1e308, 10**11, "succeeded"]
)
VALUES = st.recursive(
    EDGE_VALUES | st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "data"]), inner),
    max_leaves=3,
)
FULL_CHARGE = build_charge(
    failure_message="no",
    payment_method_details={"type": "card"},
    refunds={
        "data": [
            build_refund(metadata={"paystate_refund_id": ""}, created=CHARGE_CREATED_AT, reason="duplicate")
        ]
    },
)
EVENTS = [
    build_event(
        "payment_intent.succeeded",
        build_intent("succeeded", amount_received=5, charges={"data": [FULL_CHARGE]}),
    ),
    build_event(
        "payment_intent.x",
        build_intent("requires_action", last_payment_error={"message": "", "charge": None}),
    ),
    build_event("charge.refunded", FULL_CHARGE, LEGACY_VERSION),
    build_event(
        "refund.failed",
        build_refund("failed", failure_reason="", destination_details={"card": {"reference": ""}}),
    ),
    build_event(
        "charge.dispute.closed",
        build_dispute("lost", reason="", evidence_details={"due_by": EVENT_CREATED_AT}),
    ),
]


def walk_fields(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from walk_fields(node[key])


def assert_storable_or_rejected(body):
    try:
        parsed = build_adapter().parse_webhook(body, {})
    except ValueError:
        return
    assert b"\\u0000" not in msgspec.json.encode(parsed)
    assert all(report.amount is None or 0 < report.amount <= MAX_AMOUNT for report in parsed.reports)


@settings(seeded_settings, max_examples=600)
@given(st.sampled_from(EVENTS), st.integers(0, 999), VALUES)
def test_arbitrary_field_value_is_storable_or_rejected(document, index, value):
    document = json.loads(json.dumps(document))
    fields = list(walk_fields(document))
    node, key = fields[index % len(fields)]
    node[key] = value
    assert_storable_or_rejected(json.dumps(document).encode())


@seeded_settings
@given(st.sampled_from(EVENTS), st.integers(0, 700), st.integers(0, 3), st.binary(max_size=4))
def test_corrupted_body_is_storable_or_rejected(document, start, length, patch):
    body = json.dumps(document).encode()
    assert_storable_or_rejected(body[:start] + patch + body[start + length :])


@pytest.mark.parametrize(
    ("currency", "amount", "stripe_amount"),
    [
        ("USD", 1099, 1099),
        ("JPY", 100, 100),
        ("UGX", 5, 500),
        ("ISK", 5, 500),
        ("MGA", 500, 5),
        ("HUF", 1045, 1045),
        ("KWD", 5120, 5120),
    ],
)
def test_amounts_are_converted_per_currency(currency, amount, stripe_amount):
    assert to_stripe_amount(amount, currency) == stripe_amount
    entity = build_charge(currency=currency.lower(), amount_captured=stripe_amount)
    assert parse_document(build_event("charge.captured", entity)).reports[0].amount == amount


def test_inexact_amounts_are_rejected():
    with pytest.raises(RejectedError, match=r"5\.50 MGA"):
        to_stripe_amount(550, "MGA")
    with pytest.raises(ValueError, match="ISK"):
        from_stripe_amount(550, "ISK")


@seeded_settings
@given(st.sampled_from(sorted(EXPONENTS)), st.integers(1, MAX_AMOUNT // 100))
def test_amount_conversion_round_trips(currency, hundreds):
    assert from_stripe_amount(to_stripe_amount(hundreds * 100, currency), currency) == hundreds * 100
