import json
from datetime import UTC, datetime, timedelta

import pytest
import razorpay

from paystate.domain.core.enums import CaptureMode, DisputeKind, PaymentStatus
from paystate.gateways.base import Account, GatewayUnavailableError, RejectedError
from paystate.gateways.razorpay.adapter import Razorpay
from tests.gateways.adapter_driver import (
    AMOUNT,
    index_disputes,
    index_payments,
    index_refunds,
    open_driver,
    skip_rate_limit,
)
from tests.gateways.fakes.razorpay import FakeRazorpay


@pytest.fixture
def fake_gateway_class():
    return FakeRazorpay


def parse_modified_webhook(driver, entity, **changes):
    """Parse the latest webhook with `changes` applied to its `entity`, and return the reports."""
    event = json.loads(driver.fake_gateway.outbox[-1].body)
    event["payload"][entity]["entity"] |= changes
    return driver.gateway.parse_webhook(json.dumps(event).encode(), {}).reports


@pytest.mark.parametrize("text", ["{}", '{"note": "₹ नमस्ते"}\n', ""])
@pytest.mark.parametrize("secret", [FakeRazorpay.webhook_secret, "another"])
async def test_verification_matches_official_sdk(driver, fake_gateway, text, secret):
    body, headers = fake_gateway.sign(text.encode(), secret)
    verify_with_sdk = razorpay.Utility().verify_webhook_signature
    try:
        sdk_result = verify_with_sdk(text, headers["x-razorpay-signature"], fake_gateway.webhook_secret)
    except razorpay.errors.SignatureVerificationError:
        sdk_result = False
    assert driver.gateway.verify_signature(body, headers) == sdk_result == (secret != "another")


async def test_create_returns_checkout_options(driver, fake_gateway):
    fixture = await driver.create_order()
    expected = {
        "kind": "razorpay",
        "key": fake_gateway.key_id,
        "order_id": fixture.id,
        "amount": AMOUNT,
        "currency": "INR",
        "description": "Order A-1",
    }
    assert fixture.create_response.client_params == expected


@pytest.mark.parametrize(
    ("order", "description"),
    [
        ({"description": "** Tea\nset"}, "Tea set"),
        ({"description": "क" * 200}, "क" * 85),
        ({"description": "!!", "reference": "₹" * 255}, "Order " + "₹" * 83),
    ],
    ids=["control_characters", "multibyte", "unusable"],
)
async def test_checkout_options_fit_limits(driver, fake_gateway, order, description):
    options = (await driver.create_order(**order)).create_response.client_params
    fake_gateway.validate_checkout_options(options)
    assert options["description"] == description


@pytest.mark.parametrize("mode", CaptureMode)
async def test_order_capture_mode_overrides_account_default(driver, fake_gateway, mode):
    fixture = await driver.create_order(capture_mode=mode, reference="x" * 300)
    assert fake_gateway.state.orders[fixture.id].request_body["payment"]["capture"] == mode.lower()


async def test_unsupported_amounts_are_rejected(driver, fake_gateway):
    with pytest.raises(RejectedError, match=r"INR 1\.00"):
        await driver.create_order(amount=99)
    with pytest.raises(RejectedError, match=r"99\.991 KWD"):
        await driver.create_order(amount=99_991, currency="KWD")
    fixture = await driver.create_paid_order(amount=99_990, currency="KWD")
    with pytest.raises(RejectedError, match="third decimal"):
        await driver.gateway.refund(fixture.payment, fixture.add_refund(1_005))
    assert fake_gateway.state.refunded == 0


async def test_refund_retry_finds_refund_on_later_page_after_key_expiry(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    refund = fixture.add_refund(500)
    await driver.gateway.refund(fixture.payment, refund)
    for _ in range(100):
        fake_gateway.create_dashboard_refund(fixture.payment.gateway_payment_id, 100)
    fake_gateway.refund_keys.clear()
    await driver.gateway.refund(fixture.payment, refund)
    assert len(fake_gateway.state.refunds) == len(index_refunds(await fixture.fetch())) == 101


async def test_rejected_refund_lookup_is_indeterminate(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    fake_gateway.inject_error(on="GET", status=400)
    with pytest.raises(GatewayUnavailableError, match="outcome is unknown"):
        await driver.gateway.refund(fixture.payment, fixture.add_refund(500))


async def test_refund_of_authorization_is_reported_as_void(driver, fake_gateway):
    fixture = await driver.create_authorized_order()
    fake_gateway.expire_authorization(fixture.payment.gateway_payment_id)
    for status in ("refunded", "authorized"):
        assert [report.status for report in parse_modified_webhook(driver, "payment", status=status)] == [
            PaymentStatus.VOIDED
        ]


async def test_refund_event_reports_capture_first(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    fake_gateway.create_dashboard_refund(fixture.payment.gateway_payment_id, AMOUNT)
    assert [report.status for report in driver.receive_webhooks()] == ["CAPTURED", "PENDING"]


async def test_list_transactions_includes_refunds_with_refunded_capture(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    fake_gateway.create_dashboard_refund(fixture.payment.gateway_payment_id, AMOUNT)
    report_lists = await driver.list_transactions()
    assert report_lists and all(
        index_payments(reports) and index_refunds(reports) for reports in report_lists
    )


async def test_list_transactions_includes_dispute_opened_before_period(driver, fake_gateway):
    dispute_id = fake_gateway.open_dispute((await driver.create_paid_order()).payment.gateway_payment_id)
    fake_gateway.state.disputes[dispute_id].created_at -= timedelta(days=60)
    fake_gateway.resolve_dispute(dispute_id, "LOST")
    assert index_disputes((await driver.list_transactions())[-1])[dispute_id].status == "LOST"


async def test_lost_dispute_uses_amount_deducted(driver, fake_gateway):
    fake_gateway.open_dispute((await driver.create_paid_order()).payment.gateway_payment_id, 9000)
    report = parse_modified_webhook(driver, "dispute", status="lost", phase="fraud", amount_deducted=4000)[-1]
    assert (report.kind, report.amount) == (DisputeKind.CHARGEBACK, 4000)


def get_amounts(report):
    return report.amount, report.amount_discount, report.amount_surcharge


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"discount": 1000}, (9000, 1000, 0)),
        ({"surcharge": 236}, (10_236, 0, 236)),
        ({"amount": 10_100}, (10_100, 0, 100)),  # A share of the fee.
        ({"amount": 9000}, (9000, None, None)),
        ({"amount": 11_000}, (11_000, None, None)),
    ],
)
async def test_difference_is_explained_only_by_offer_or_fee(driver, fake_gateway, details, expected):
    fixture = await driver.create_order(amount=10_000)
    fake_gateway.pay(fixture.id, **details)
    _, captured, order_paid = driver.receive_webhooks()
    [polled] = await fixture.fetch()
    assert get_amounts(captured) == (expected[0], None, None)
    assert get_amounts(order_paid) == get_amounts(polled) == expected


async def test_discount_is_relative_to_gateway_order(driver, fake_gateway):
    fixture = await driver.create_order(amount=5000)
    fixture.payment.amount = 10_000
    fake_gateway.authorize(fixture.id, discount=500)
    assert [get_amounts(report) for report in await fixture.fetch()] == [(4500, 500, 0)]


async def test_partial_payment_is_not_a_discount(driver, fake_gateway):
    fake_gateway.pay(fake_gateway.open_order(10_000), discount=1000)
    [report] = parse_modified_webhook(driver, "order", partial_payment=True)
    assert get_amounts(report) == (9000, None, None)


async def test_ordinary_purchase_makes_four_requests(driver, fake_gateway):
    await (await driver.create_paid_order()).fetch()
    assert driver.endpoints == [
        "GET orders",
        "POST orders",
        "GET orders/{id}/payments",
        "GET payments/{id}/refunds",
    ]


async def test_capture_of_unexplained_fee_falls_back_to_order_amount(driver, fake_gateway):
    fixture = await driver.create_order(amount=10_000, capture_mode=CaptureMode.MANUAL)
    fixture.payment.gateway_payment_id = fake_gateway.authorize(fixture.id, surcharge=236)
    fixture.payment.amount_authorized = fixture.payment.capture_requested = 10_236
    [report] = await driver.gateway.capture(fixture.payment)
    assert (report.status, report.amount) == ("CAPTURED", 10_236)


@pytest.mark.parametrize("success_count", [1, 2])
async def test_failed_order_or_refund_request_keeps_capture(driver, fake_gateway, success_count):
    fixture = await driver.create_order()
    fake_gateway.pay(fixture.id, discount=1000)
    fake_gateway.inject_error(after=success_count)
    with pytest.raises(GatewayUnavailableError) as exc_info:
        await fixture.fetch()
    assert [report.status for report in exc_info.value.reports] == ["CAPTURED"]


@pytest.mark.parametrize(
    ("action", "status"), [(None, "PENDING"), ("settle_refund", "SUCCEEDED"), ("fail_refund", "FAILED")]
)
async def test_event_type_supplies_missing_refund_status(driver, fake_gateway, action, status):
    refund_id = fake_gateway.create_dashboard_refund(fake_gateway.pay(fake_gateway.open_order(500)), 100)
    if action:
        getattr(fake_gateway, action)(refund_id)
    report = parse_modified_webhook(driver, "refund", status=None, payment_id=None, receipt=7)[-1]
    assert (report.status, report.unknown_status, report.amount) == (status, None, 100)


async def test_invalid_embedded_payment_does_not_fail_refund_or_dispute(driver, fake_gateway):
    payment_id = fake_gateway.pay(fake_gateway.open_order(500))
    for create_entry in (fake_gateway.create_dashboard_refund, fake_gateway.open_dispute):
        create_entry(payment_id, 100)
        [report] = parse_modified_webhook(driver, "payment", amount="500")
        assert (report.gateway_payment_id, report.amount) == (payment_id, 100)


async def test_refund_event_without_refund_requires_poll(driver, fake_gateway):
    fake_gateway.create_dashboard_refund(fake_gateway.pay(fake_gateway.open_order(500)), 100)
    event = json.loads(fake_gateway.outbox[-1].body)
    del event["payload"]["refund"]
    [report] = driver.gateway.parse_webhook(json.dumps(event).encode(), {}).reports
    assert (report.status, report.amount_refunded, report.requires_poll) == ("CAPTURED", 100, True)


async def test_requested_capture_is_not_dated_at_authorization(driver, fake_gateway):
    fixture = await driver.create_authorized_order()
    fake_gateway.state.payments[fixture.payment.gateway_payment_id].created_at -= timedelta(days=2)
    started_at = datetime.now(UTC)
    for [report] in (await driver.gateway.capture(fixture.payment), await fixture.fetch()):
        assert report.status == "CAPTURED" and report.occurred_at >= started_at


async def test_listed_entries_are_dated_at_creation_until_outcome(driver, fake_gateway):
    payment_id = fake_gateway.pay(fake_gateway.open_order(500))
    refund = fake_gateway.state.refunds[fake_gateway.create_dashboard_refund(payment_id, 100)]
    dispute = fake_gateway.state.disputes[fake_gateway.open_dispute(payment_id, 200)]
    started_at = datetime.now(UTC)
    refund.created_at = dispute.created_at = started_at.replace(microsecond=0) - timedelta(hours=9)

    async def list_dates():
        return [reports[-1].occurred_at for reports in (await driver.list_transactions())[-2:]]

    assert await list_dates() == [refund.created_at, dispute.created_at]
    fake_gateway.fail_refund(refund.id)
    fake_gateway.resolve_dispute(dispute.id, "LOST")
    assert min(await list_dates()) >= started_at


async def test_expired_authorization_and_refund_window_are_final(driver, fake_gateway):
    authorized, paid = await driver.create_authorized_order(), await driver.create_paid_order()
    fake_gateway.clock_offset = timedelta(days=200)
    assert [report.status for report in await driver.gateway.capture(authorized.payment)] == ["VOIDED"]
    with pytest.raises(RejectedError, match="6 months"):
        await driver.gateway.refund(paid.payment, paid.add_refund(500))


async def test_resolve_order_id_accepts_only_orders_and_their_payments(driver, fake_gateway):
    order_id = fake_gateway.open_order(500)
    payment_id = fake_gateway.pay(order_id)
    assert await driver.gateway.resolve_order_id(order_id) == order_id
    assert fake_gateway.requests == []
    assert await driver.gateway.resolve_order_id(payment_id) == order_id
    fake_gateway.state.orders[order_id].id = None
    reasons = {"plink_1": "not a Razorpay order", "pay_1": "No such id", payment_id: "made without"}
    for invalid_id, reason in reasons.items():
        with pytest.raises(RejectedError, match=reason):
            await driver.gateway.resolve_order_id(invalid_id)
    async with open_driver(fake_gateway, key_id=None, key_secret=None) as webhook_only:
        with pytest.raises(RejectedError, match="without API keys"):
            await webhook_only.gateway.resolve_order_id(payment_id)


async def test_zero_amount_is_ignored_and_emandate_is_delayed(driver, fake_gateway):
    fake_gateway.pay(fake_gateway.open_order(500))
    assert parse_modified_webhook(driver, "payment", amount=0) == []
    assert parse_modified_webhook(driver, "payment", method="emandate")[0].is_delayed_method


@pytest.mark.parametrize("payload", [{}, [], {"payment": {"entity": {"id": 7}}}])
async def test_only_handled_events_require_valid_payload(driver, payload):
    def parse_event(name):
        return driver.gateway.parse_webhook(json.dumps({"event": name, "payload": payload}).encode(), {})

    assert (parse_event("invoice.paid").event_type, parse_event("invoice.paid").reports) == (
        "invoice.paid",
        [],
    )
    with pytest.raises(ValueError, match=r"is invalid|is missing its entity"):
        parse_event("payment.captured")


@pytest.mark.parametrize(
    ("live", "valid_key", "invalid_key"),
    [(True, "rzp_live_1", "rzp_test_1"), (False, "rzp_test_1", "rzp_live_1")],
)
def test_key_of_other_mode_is_rejected(live, valid_key, invalid_key):
    assert Razorpay(
        Account(name="eu", live=live, key_id=valid_key, key_secret="s"), skip_rate_limit
    ).capabilities.can_transact
    with pytest.raises(ValueError, match="PAYSTATE_GATEWAYS__EU__MODE"):
        Razorpay(Account(name="eu", live=live, key_id=invalid_key, key_secret="s"), skip_rate_limit)
