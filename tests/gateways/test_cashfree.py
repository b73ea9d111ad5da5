import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paystate.domain.core.enums import PaymentStatus
from paystate.domain.core.money import MAX_AMOUNT
from paystate.gateways.base import Account, GatewayUnavailableError, RejectedError
from paystate.gateways.cashfree.adapter import Cashfree
from paystate.gateways.cashfree.amounts import from_cashfree_amount, to_cashfree_amount
from paystate.gateways.cashfree.polling import OPTIONAL_READS_PER_MINUTE
from paystate.gateways.cashfree.timestamps import parse_timestamp
from tests.gateways.adapter_driver import (
    AMOUNT,
    AdapterDriver,
    OrderFixture,
    index_disputes,
    index_payments,
    index_refunds,
    skip_rate_limit,
)
from tests.gateways.fakes.cashfree import FakeCashfree, encode


@pytest.fixture
def fake_gateway_class():
    return FakeCashfree


def parse_payment_webhook(order_amount=Decimal("100.00"), currency="INR", **payment):
    order = {"order_id": "order_1", "order_amount": order_amount, "order_currency": currency}
    payment = {"cf_payment_id": 5114910000001, "payment_status": "SUCCESS", "payment_amount": 100} | payment
    return parse_webhook("PAYMENT_SUCCESS_WEBHOOK", order=order, payment=payment)


def parse_refund_webhook(event_type="REFUND_STATUS_WEBHOOK", key="refund", **refund):
    ids = {"cf_refund_id": 7, "cf_payment_id": 5, "order_id": "order_1"}
    fields = {"refund_status": "SUCCESS", "refund_amount": 100, "refund_currency": "INR"}
    return parse_webhook(event_type, **{key: ids | fields | refund})


def parse_webhook(event_type, **data):
    body = encode({"type": event_type, "event_time": "2026-03-09T05:30:00+05:30", "data": data})
    return Cashfree(Account(name="cashfree"), skip_rate_limit).parse_webhook(body, {}).reports


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.integers(1, MAX_AMOUNT), st.sampled_from(["INR", "JPY"]))
def test_amount_conversion_round_trips(amount, currency):
    major_units = to_cashfree_amount(amount, currency)
    assert parse_payment_webhook(major_units, currency, payment_amount=major_units)[0].amount == amount


@pytest.mark.parametrize(
    ("text", "paise"), [("2", 200), ("1.8", 180), ("19.990", 1999), ("1e2", 10_000), ("0.29", 29)]
)
def test_amounts_are_parsed_exactly(text, paise):
    assert from_cashfree_amount(Decimal(text), "INR") == paise


@pytest.mark.parametrize(
    "text", ["1.005", "-1", "NaN", "sNaN", "Infinity", "1e999999999", "1e-999999999", "1." + "0" * 40 + "1"]
)
def test_inexact_or_out_of_range_amounts_are_rejected(text):
    with pytest.raises(ValueError, match=r"^Amount "):
        parse_payment_webhook(text)


@pytest.mark.parametrize(
    ("payment", "status", "amount", "is_capture_unconfirmed"),
    [
        ({"payment_amount": 50}, "CAPTURED", 5000, True),
        ({"payment_amount": Decimal("102.36"), "is_captured": True}, "CAPTURED", 10_236, False),
        ({"is_captured": True, "authorization": {"action": None}}, "CAPTURED", 10_000, False),
        ({"is_captured": False}, "AUTHORIZED", 10_000, False),
        ({"payment_message": "PRE_AUTH|Approved"}, "AUTHORIZED", 10_000, False),
        (
            {"is_captured": True, "authorization": {"action": "CAPTURE", "status": "PENDING"}},
            "AUTHORIZED",
            10_000,
            False,
        ),
        (
            {"authorization": {"action": "CAPTURE", "status": "SUCCESS", "captured_amount": 40}},
            "CAPTURED",
            4000,
            False,
        ),
        ({"authorization": {"action": "VOID", "status": "SUCCESS"}}, "VOIDED", 10_000, False),
        ({"payment_status": "PENDING"}, "PENDING", 10_000, False),
        ({"payment_status": "CANCELLED"}, "VOIDED", 10_000, False),
    ],
)
def test_success_event_maps_to_expected_status(payment, status, amount, is_capture_unconfirmed):
    [report] = parse_payment_webhook(**payment)
    assert (report.status, report.amount, report.is_capture_unconfirmed) == (
        status,
        amount,
        is_capture_unconfirmed,
    )


def test_not_attempted_payment_yields_no_report():
    assert parse_payment_webhook(payment_status="NOT_ATTEMPTED") == []


def test_parse_timestamp_defaults_to_ist_and_ignores_invalid_text():
    assert parse_timestamp("2025-02-14 12:00:00") == datetime(2025, 2, 14, 6, 30, tzinfo=UTC)
    assert [parse_timestamp(text) for text in (None, "soon", "0001-01-01T00:00:00+05:30")] == [None] * 3


async def test_signature_covers_timestamp_and_body(fake_gateway):
    gateway = AdapterDriver(fake_gateway, webhook_secrets=()).gateway
    body, headers = fake_gateway.sign(b"{}")
    sent_at = headers["x-webhook-timestamp"]
    assert gateway.verify_signature(body, headers)
    assert not gateway.verify_signature(body, headers | {"x-webhook-timestamp": sent_at + "0"})
    assert not gateway.verify_signature(body[1:], headers | {"x-webhook-timestamp": sent_at + "{"})


@pytest.mark.parametrize(
    ("phone", "expected"),
    [
        ("+91 90000-00001", "9000000001"),
        ("\u202a+91 90000 12345\u202c", "9000012345"),
        ("09000000001", "9000000001"),
        ("9100000001", "9100000001"),
        ("+44 (20) 7946 0000", "+442079460000"),
    ],
)
async def test_phone_numbers_are_normalized(driver, fake_gateway, phone, expected):
    fixture = await driver.create_order(customer_phone=phone)
    assert (
        fake_gateway.state.orders[fixture.id].request_body["customer_details"]["customer_phone"] == expected
    )


async def test_unsupported_input_is_rejected_before_any_request(driver, fake_gateway):
    with pytest.raises(RejectedError, match=r"customer\.phone"):
        await driver.create_order(customer_phone=" ")
    with pytest.raises(RejectedError, match="two decimals"):
        await driver.create_order(amount=1_005, currency="KWD")
    assert fake_gateway.requests == []


async def test_customer_id_is_scoped_to_owner(driver, fake_gateway):
    for owner in ("a", "a", "b"):
        await driver.create_order(owner=owner, customer_id="user:7@shop")
    first, second, other = (
        order.request_body["customer_details"]["customer_id"] for order in fake_gateway.state.orders.values()
    )
    assert first == second != other


async def test_create_returns_session_and_sends_return_url(driver, fake_gateway):
    fixture = await driver.create_order(return_url="https://shop.example/thanks")
    assert fixture.create_response.client_params == {
        "kind": "cashfree",
        "mode": "sandbox",
        "paymentSessionId": f"session_{fixture.id}",
    }
    assert fake_gateway.state.orders[fixture.id].request_body["order_meta"] == {
        "return_url": "https://shop.example/thanks"
    }


async def test_discounted_authorization_is_captured_in_full(driver, fake_gateway):
    fixture = await driver.create_authorized_order()
    fake_gateway.state.payments[fixture.payment.gateway_payment_id].amount -= 5000
    [report] = await driver.gateway.capture(fixture.payment)
    assert (report.status, report.amount) == (PaymentStatus.CAPTURED, AMOUNT - 5000)
    assert report.amount_discount == 5000
    assert fake_gateway.state.captured == AMOUNT - 5000


async def test_reversal_of_failed_debit_is_not_a_refund(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    failed_id = fake_gateway.pay(fixture.id)
    fake_gateway.create_dashboard_refund(failed_id, AMOUNT)
    fake_gateway.decline_payment(fixture.id, failed_id)
    assert index_refunds(await fixture.fetch()) == {}


async def test_rejected_refund_lookup_is_indeterminate(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    fake_gateway.inject_error(times=2, status=400)
    with pytest.raises(GatewayUnavailableError, match="outcome is unknown"):
        await driver.gateway.refund(fixture.payment, fixture.add_refund(500))


async def test_flat_reconciliation_rows_are_parsed(driver, fake_gateway):
    fake_gateway.groups_recon_rows = False
    payment_id = fake_gateway.pay(fake_gateway.open_order(1234))
    [reports] = await driver.list_transactions()
    assert index_payments(reports)[payment_id].amount == 1234
    assert fake_gateway.requests == ["POST /pg/recon"]


async def test_reconciliation_skips_rows_without_order(driver, fake_gateway):
    fake_gateway.extra_recon_rows = [
        {"event_type": "OTHER_ADJUSTMENT", "order_id": order_id, "cf_payment_id": ""}
        for order_id in (None, "", "N/A", "NA")
    ]
    payment_id = fake_gateway.pay(fake_gateway.open_order(1234))
    assert [list(index_payments(reports)) for reports in await driver.list_transactions()] == [[payment_id]]


async def test_unknown_event_type_accepts_any_payload(driver):
    parsed = driver.gateway.parse_webhook(
        json.dumps({"type": "PAYMENT_CHARGES_WEBHOOK", "data": [1]}).encode(), {}
    )
    assert (parsed.event_type, parsed.reports) == ("PAYMENT_CHARGES_WEBHOOK", [])


def test_mode_selects_host_and_rejects_other_mode_secret():
    urls = [Cashfree(Account(name="in", live=live), skip_rate_limit).api.url for live in (True, False)]
    assert urls == ["https://api.cashfree.com/pg", "https://sandbox.cashfree.com/pg"]
    with pytest.raises(ValueError, match="PAYSTATE_GATEWAYS__IN__MODE is live"):
        Cashfree(Account(name="in", webhook_secrets=("cfsk_ma_test_1",)), skip_rate_limit)


@pytest.mark.parametrize(
    ("payment", "expected"),
    [
        ({}, (10_000, 0, 0)),
        ({"payment_amount": 90}, (9000, 1000, 0)),
        ({"payment_amount": Decimal("102.36")}, (10_236, 0, 236)),
        ({"payment_amount": None}, (10_000, None, None)),
        ({"payment_amount": Decimal("1.25"), "payment_currency": "USD"}, (10_000, 0, 0)),
        ({"payment_amount": Decimal("0.375"), "payment_currency": "KWD"}, (10_000, 0, 0)),
    ],
)
def test_payment_amount_determines_discount_and_surcharge(payment, expected):
    [report] = parse_payment_webhook(**payment)
    assert (report.amount, report.amount_discount, report.amount_surcharge) == expected
    assert report.currency == "INR"


async def test_reconciliation_row_without_payment_amount_is_fetched(driver, fake_gateway):
    payment_id = fake_gateway.pay(fake_gateway.open_order(10_000), discount=1000)
    [reports] = await driver.list_transactions()
    report = index_payments(reports)[payment_id]
    assert (report.amount, report.amount_discount) == (9000, 1000)


def test_capture_is_dated_by_action_not_by_authorization():
    authorization = {"action": "CAPTURE", "status": "SUCCESS", "action_time": "2026-03-02T05:30:00"}
    [report] = parse_payment_webhook(
        authorization=authorization, payment_completion_time="2026-02-27T10:00:00"
    )
    assert report.occurred_at == datetime(2026, 3, 2, tzinfo=UTC)


@pytest.mark.parametrize(("status", "day"), [("SUCCESS", 1), ("FAILED", 9)])
def test_refund_is_dated_by_its_outcome(status, day):
    [report] = parse_refund_webhook(refund_status=status, processed_at="2026-03-01T05:30:00")
    assert report.occurred_at == datetime(2026, 3, day, tzinfo=UTC)


def test_refund_without_status_is_pending_and_polled():
    [report] = parse_refund_webhook(refund_status=None)
    assert (report.status, report.requires_poll, report.unknown_status) == ("PENDING", True, None)


@pytest.mark.parametrize(
    ("refund", "report_count"),
    [
        ({"refund_reason": "Multiple payments for one order"}, 1),
        ({"refund_reason": "Refunded for Dispute"}, 0),
        ({"refund_reason": "Credit for an incomplete payment"}, 0),
        ({"order_id": None, "cf_payment_id": ""}, 0),
    ],
)
def test_automatic_refund_is_reported_only_for_captured_money(refund, report_count):
    reports = parse_refund_webhook("AUTO_REFUND_STATUS_WEBHOOK", "auto_refund", **refund)
    assert [report.may_be_reversal for report in reports] == [True] * report_count


@pytest.mark.parametrize(
    ("event_type", "resolved_at", "status"),
    [
        ("DISPUTE_UPDATED", "9999-09-09T00:00:00", "OPEN"),
        ("DISPUTE_UPDATED", "2026-03-09T05:30:00", "LOST"),
        ("DISPUTE_CLOSED", None, "LOST"),
    ],
)
def test_insufficient_evidence_is_lost_once_resolved(event_type, resolved_at, status):
    dispute = {"dispute_id": 1, "dispute_status": "CHARGEBACK_INSUFFICIENT_EVIDENCE", "dispute_amount": 100}
    order = {"order_id": "order_1", "order_currency": "INR", "cf_payment_id": 5}
    [report] = parse_webhook(event_type, dispute=dispute | {"resolved_at": resolved_at}, order_details=order)
    assert (report.status, report.occurred_at) == (status, datetime(2026, 3, 9, tzinfo=UTC))


async def test_fetch_omits_automatic_refund_that_pays_out_chargeback(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    dispute_id = fake_gateway.open_dispute(fixture.payment.gateway_payment_id)
    fake_gateway.resolve_dispute(dispute_id, "LOST")
    fake_gateway.create_automatic_refund(fixture.payment.gateway_payment_id, None)
    reports = await fixture.fetch()
    assert index_refunds(reports) == {}
    assert index_disputes(reports)[dispute_id].occurred_at is not None

    fake_gateway.inject_rate_limit(on="disputes")
    with pytest.raises(GatewayUnavailableError) as exc_info:
        await fixture.fetch()
    assert [report.status for report in exc_info.value.reports] == ["CAPTURED"]


async def test_description_and_name_are_truncated(driver, fake_gateway):
    fixture = await driver.create_order(description="Tea\n" * 100, customer_name="Asha Rao " * 20)
    body = fake_gateway.state.orders[fixture.id].request_body
    assert body["order_note"] == ("Tea " * 50).strip()
    assert body["customer_details"]["customer_name"] == "Asha Rao " * 11 + "A"


@pytest.mark.parametrize("name", ["Om", "आशा राव", "Asha (Acme)"])
async def test_unsupported_name_is_omitted(driver, fake_gateway, name):
    fixture = await driver.create_order(description="Tea", customer_name=name)
    body = fake_gateway.state.orders[fixture.id].request_body
    assert (body["order_note"], "customer_name" in body["customer_details"]) == ("Tea", False)


@pytest.mark.parametrize(("minutes", "expected_minutes"), [(5, 20), (600, 600), (90 * 1440, 29 * 1440)])
async def test_order_expiry_is_clamped_to_supported_lifetime(driver, minutes, expected_minutes):
    fixture, now = OrderFixture(driver), datetime.now(UTC).replace(microsecond=0)
    driver.gateway.get_time = lambda: now
    fixture.order.expires_at = now + timedelta(minutes=minutes)
    await fixture.create()
    assert fixture.create_response.expires_at == now + timedelta(minutes=expected_minutes)


async def test_create_retry_rejects_expired_order(driver, fake_gateway):
    fixture = await driver.create_order()
    fake_gateway.state.orders[fixture.id].expires_at = fake_gateway.get_time()
    with pytest.raises(RejectedError, match="EXPIRED"):
        await fixture.create()


async def test_missing_payment_list_is_empty_only_for_known_order(driver, fake_gateway):
    fake_gateway.returns_404_for_empty_list = True
    fixture = await driver.create_order()
    assert await fixture.fetch() == []
    fake_gateway.state.orders.clear()
    with pytest.raises(RejectedError, match="no such order"):
        await fixture.fetch()


async def test_refund_read_limit_does_not_limit_new_captures(driver, fake_gateway):
    fake_gateway.enforces_rate_limits = True
    for _ in range(35):
        fixture = await driver.create_order()
        payment_id = fake_gateway.pay(fixture.id)
        assert [report.status for report in await fixture.fetch()] == ["CAPTURED"]
    assert driver.endpoints.count("GET orders/{id}/refunds") == OPTIONAL_READS_PER_MINUTE
    assert set(driver.endpoints) <= set(Cashfree.endpoint_limits)

    refund_id = fake_gateway.create_dashboard_refund(payment_id, 100)
    fixture.payment.gateway_payment_id, fixture.payment.status = payment_id, PaymentStatus.CAPTURED
    assert list(index_refunds(await fixture.fetch())) == [refund_id]


async def test_resolve_order_id_checks_only_format_without_keys(fake_gateway):
    gateway = AdapterDriver(fake_gateway, key_id=None, key_secret=None).gateway
    assert await gateway.resolve_order_id("order_1") == "order_1"
    with pytest.raises(RejectedError, match="payment_session_id"):
        await gateway.resolve_order_id("session_" + "x" * 100)
    assert fake_gateway.requests == []
