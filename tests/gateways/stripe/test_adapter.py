"""Stripe-specific adapter behavior. test_contract.py covers what all adapters share."""

import gzip
import subprocess
import sys
import traceback
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from paystate.gateways.base import Account, GatewayUnavailableError, RejectedError, call_once
from paystate.gateways.response_limit import MAX_RESPONSE_BYTES
from paystate.gateways.stripe.adapter import Stripe
from tests.gateways.adapter_driver import skip_rate_limit
from tests.gateways.fakes.stripe import FakeStripe
from tests.gateways.stripe.builders import (
    IntentFixture,
    build_adapter,
    build_charge,
    build_intent,
    build_refund,
    summarize_reports,
)


@pytest.fixture
async def stripe():
    async with FakeStripe() as fake:
        yield fake


@pytest.fixture
async def close_on_teardown():
    gateways = []
    yield lambda gateway: gateways.append(gateway) or gateway
    for gateway in gateways:
        await gateway.aclose()


@pytest.fixture
def gateway(stripe, close_on_teardown):
    return close_on_teardown(Stripe(stripe.account(), skip_rate_limit))


async def create_attempt(gateway, simulate_attempt, **details):
    fixture = IntentFixture(**details)
    await fixture.start(gateway)
    fixture.payment.gateway_payment_id = simulate_attempt(fixture.id)
    return fixture


async def test_create_returns_client_params_and_sends_no_telemetry(stripe, gateway):
    await IntentFixture().start(gateway)
    create_response = await IntentFixture().start(gateway)
    secret = f"{create_response.id}_secret_fake"
    assert create_response.client_params == {
        "kind": "stripe",
        "publishableKey": "pk_fake",
        "clientSecret": secret,
    }
    assert "telemetry" not in str(dict(stripe.headers)).lower()


def test_sdk_is_not_imported_without_secret_key():
    script = (
        "import sys, tests.gateways.stripe.builders as s; s.build_adapter(); print('stripe' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize(("currency", "amount", "sent"), [("JPY", 100, "100"), ("UGX", 5, "500")])
async def test_amounts_are_converted_in_both_directions(stripe, gateway, currency, amount, sent):
    fixture = await create_attempt(gateway, stripe.authorize, amount=amount, currency=currency, manual=True)
    await gateway.capture(fixture.payment)
    await gateway.refund(fixture.payment, fixture.build_refund(2))
    assert stripe.state.orders[fixture.id].request_body["amount"] == sent
    assert summarize_reports(await fixture.fetch(gateway)) == [
        f"payment CAPTURED {amount}",
        "refund PENDING 2",
    ]


async def test_create_retry_finds_intent_after_idempotency_key_expires(stripe, gateway):
    fixture = IntentFixture(age=timedelta(days=2))
    stripe.drop_response()
    with pytest.raises(GatewayUnavailableError):
        await fixture.start(gateway)
    [intent_id] = stripe.state.orders
    for _ in range(120):
        stripe.open_order(700)
    stripe.expire_idempotency_keys()
    assert (await fixture.start(gateway)).id == intent_id


async def test_refund_retry_finds_refund_after_idempotency_key_expires(stripe, gateway):
    fixture = await create_attempt(gateway, stripe.pay)
    pending_refund = fixture.build_refund(300)
    stripe.drop_response()
    with pytest.raises(GatewayUnavailableError):
        await gateway.refund(fixture.payment, pending_refund)
    for _ in range(120):
        stripe.create_dashboard_refund(fixture.payment.gateway_payment_id, 1)
    stripe.expire_idempotency_keys()
    [report] = await gateway.refund(fixture.payment, pending_refund)
    assert (report.refund_id, stripe.state.refunded) == (pending_refund.id, 420)


async def test_capture_bypasses_replayed_500(stripe, gateway):
    fixture = await create_attempt(gateway, stripe.authorize, manual=True)
    stripe.inject_cached_failure()
    with pytest.raises(GatewayUnavailableError):
        await gateway.capture(fixture.payment)
    assert summarize_reports(await gateway.capture(fixture.payment)) == ["payment CAPTURED 1000"]


async def test_refund_with_replayed_500_waits_for_idempotency_key_expiry(stripe, gateway):
    fixture = await create_attempt(gateway, stripe.pay)
    pending_refund = fixture.build_refund(300)
    stripe.inject_cached_failure()
    for _ in range(2):
        with pytest.raises(GatewayUnavailableError):
            await gateway.refund(fixture.payment, pending_refund)
    stripe.expire_idempotency_keys()
    await gateway.refund(fixture.payment, pending_refund)
    assert stripe.state.refunded == 300


async def test_close_is_rejected_only_while_payment_is_processing(stripe, gateway):
    fixture = await create_attempt(gateway, stripe.start_payment)
    with pytest.raises(RejectedError, match="processing"):
        await gateway.close(fixture.gateway_order)
    stripe.decline_payment(fixture.id, fixture.payment.gateway_payment_id)
    assert summarize_reports(await gateway.close(fixture.gateway_order)) == [
        "payment FAILED",
        "payment VOIDED",
    ]


async def test_void_after_capture_reports_capture(stripe, gateway):
    fixture = await create_attempt(gateway, stripe.pay)
    assert summarize_reports(await gateway.void(fixture.payment)) == ["payment CAPTURED 1000"]


async def test_live_account_rejects_test_mode_objects(stripe, gateway, close_on_teardown):
    fixture = await create_attempt(gateway, stripe.pay)
    live = close_on_teardown(Stripe(stripe.account(live=True), skip_rate_limit))
    now = datetime.now(UTC)
    for call in (
        fixture.fetch(live),
        IntentFixture().start(live),
        anext(live.list_transactions(now - timedelta(1), now, call_once)),
    ):
        with pytest.raises(GatewayUnavailableError, match="test mode"):
            await call


async def test_list_transactions_includes_updates_to_older_payments(stripe, gateway):
    now = datetime.now(UTC)
    payment = stripe.pay(stripe.open_order(1000))
    refund_id, dispute_id = stripe.create_dashboard_refund(payment, 300), stripe.open_dispute(payment, 200)
    for entries in vars(stripe.state).values():
        for entry in entries.values():
            entry.created_at -= timedelta(days=20)
    stripe.events.clear()
    period = now - timedelta(days=7), now + timedelta(hours=1)
    assert [reports async for reports in gateway.list_transactions(*period, call_once)] == []
    stripe.fail_refund(refund_id)
    stripe.resolve_dispute(dispute_id, "LOST")
    summaries = [
        summarize_reports(reports) async for reports in gateway.list_transactions(*period, call_once)
    ]
    assert summaries == [["payment CAPTURED 1000", "refund FAILED 300", "dispute LOST 200"]]


@pytest.fixture
async def fetch_with_responses(close_on_teardown):
    """Yield a function that fetches an intent from a server with the given response for each resource."""
    responses = {}

    async def respond(request):
        status, body = responses[request.path.split("/")[2]]
        if isinstance(body, str):
            return web.Response(status=status, text=body)
        return web.json_response(body, status=status)

    async with RawTestServer(respond, host="127.0.0.1") as server:
        gateway = close_on_teardown(
            build_adapter(key_secret="sk_test_hunter2", base_url=f"http://127.0.0.1:{server.port}")
        )

        async def fetch(**overrides):
            responses.update(overrides)
            fixture = IntentFixture()
            fixture.gateway_order.gateway_order_id = "pi_1"
            return await fixture.fetch(gateway)

        yield fetch


def build_error_body(type="invalid_request_error", **fields):
    return {"error": {"type": type, "message": "No: sk_test_hunter2, pi_1_secret_hunter2", **fields}}


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (400, build_error_body(), RejectedError),
        (402, build_error_body("card_error"), RejectedError),
        (404, build_error_body(), RejectedError),
        (400, build_error_body("idempotency_error"), GatewayUnavailableError),
        (400, build_error_body(code="rate_limit"), GatewayUnavailableError),
        *[
            (status, build_error_body(), GatewayUnavailableError)
            for status in (401, 403, 409, 424, 429, 500, 503)
        ],
        (404, "<h1>sk_test_hunter2</h1>", GatewayUnavailableError),
        (400, {"error": ["hunter2"]}, GatewayUnavailableError),
        (400, {"error": {"message": ["hunter2"]}}, GatewayUnavailableError),
        (200, "hunter2", GatewayUnavailableError),
        pytest.param(200, "[" * 100_000, GatewayUnavailableError, id="deep"),
        (200, build_intent("succeeded", amount="hunter2"), GatewayUnavailableError),
        (200, build_intent("succeeded", latest_charge=None, amount_received=-1), GatewayUnavailableError),
    ],
)
async def test_errors_are_classified_and_redacted(fetch_with_responses, status, body, error):
    with pytest.raises(error) as exc_info:
        await fetch_with_responses(payment_intents=(status, body))
    assert "hunter2" not in "".join(traceback.format_exception(exc_info.value))


@pytest.mark.parametrize(("amount_refunded", "may_be_release"), [(400, False), (0, True)])
async def test_refund_missing_from_amount_refunded_may_be_release(
    fetch_with_responses, amount_refunded, may_be_release
):
    _, report = await fetch_with_responses(
        payment_intents=(200, build_intent("succeeded", amount_received=600)),
        charges=(200, {"data": [build_charge(amount_captured=600, amount_refunded=amount_refunded)]}),
        refunds=(200, {"data": [build_refund()]}),
    )
    assert report.may_be_release is may_be_release


async def test_pagination_stops_on_repeated_page(fetch_with_responses):
    with pytest.raises(GatewayUnavailableError, match="same page"):
        await fetch_with_responses(
            payment_intents=(200, build_intent("processing")),
            charges=(200, {"data": [build_charge()], "has_more": True}),
        )


async def test_oversized_compressed_response_is_rejected(stripe, gateway):
    fixture = await create_attempt(gateway, stripe.pay)
    body = gzip.compress(b"{}" + b" " * MAX_RESPONSE_BYTES, compresslevel=1)
    stripe.inject_response(body=body, headers={"content-encoding": "gzip"})
    with pytest.raises(GatewayUnavailableError, match=f"exceeds {MAX_RESPONSE_BYTES} bytes"):
        await fixture.fetch(gateway)


async def test_rate_limited_refund_list_keeps_fetched_capture(stripe, gateway):
    fixture = await create_attempt(gateway, stripe.pay)
    stripe.inject_rate_limit(on="GET /v1/refunds")
    with pytest.raises(GatewayUnavailableError) as exc_info:
        await fixture.fetch(gateway)
    assert summarize_reports(exc_info.value.reports) == ["payment CAPTURED 1000"]
    assert exc_info.value.endpoint == "GET refunds"


@pytest.mark.parametrize(
    ("description", "expected"),
    [(None, "Order 1001"), ("\u202a", "Order 1001"), ("Blue\nkurta", "Blue kurta"), ("x" * 900, "x" * 500)],
)
async def test_create_sends_description_and_amount_of_attempt(stripe, gateway, description, expected):
    fixture = IntentFixture()
    fixture.order.description, fixture.payment.amount = description, 400
    await fixture.start(gateway)
    body = stripe.state.orders[fixture.id].request_body
    assert (body["description"], body["amount"]) == (expected, "400")


async def test_create_retry_with_changed_parameters_uses_new_idempotency_key(stripe, gateway):
    fixture = IntentFixture()
    stripe.drop_response()
    with pytest.raises(GatewayUnavailableError):
        await fixture.start(gateway)
    fixture.order.description = "Changed"
    await fixture.start(gateway)
    assert stripe.state.orders[fixture.id].request_body["description"] == "Changed"
    assert "idempotency key" in stripe.violations.pop()


async def test_signature_age_uses_database_clock(stripe, gateway):
    stripe.clock_offset = timedelta(hours=-5)
    webhook = stripe.sign(b"{}")
    assert not gateway.verify_signature(*webhook)
    gateway.get_time = stripe.get_time
    assert gateway.verify_signature(*webhook)


async def test_polled_reports_have_dates_of_balance_transactions(stripe, gateway):
    fixture = await create_attempt(gateway, stripe.authorize, manual=True)
    payment_id, started_at = fixture.payment.gateway_payment_id, stripe.get_time()
    stripe.clock_offset = timedelta(days=2)
    [capture_report] = await gateway.capture(fixture.payment)
    stripe.clock_offset = timedelta(days=4)
    stripe.fail_refund(stripe.create_dashboard_refund(payment_id, 300))
    dispute_id = stripe.open_dispute(payment_id)
    stripe.clock_offset = timedelta(days=9)
    stripe.resolve_dispute(dispute_id, "WON")
    reports = [capture_report, *await fixture.fetch(gateway)]
    assert [round((report.occurred_at - started_at) / timedelta(days=1)) for report in reports] == [
        2,
        2,
        4,
        9,
    ]


async def test_restricted_key_works_without_access_to_balance_transactions(stripe, gateway):
    stripe.can_read_balance_transactions = False
    fixture = await create_attempt(gateway, stripe.authorize, manual=True)
    assert summarize_reports(await fixture.fetch(gateway)) == ["payment AUTHORIZED 1000"]
    assert summarize_reports(await gateway.capture(fixture.payment)) == ["payment CAPTURED 1000"]
    assert summarize_reports(await fixture.fetch(gateway)) == ["payment CAPTURED 1000"]


async def test_capture_of_lapsed_authorization_reports_void(stripe, gateway):
    fixture = await create_attempt(gateway, stripe.authorize, manual=True)
    stripe.clock_offset = timedelta(days=7)
    assert summarize_reports(await gateway.capture(fixture.payment)) == ["payment VOIDED"]


async def test_related_ids_resolve_to_intent(stripe, gateway):
    intent_id = stripe.open_order(1000)
    ids = [intent_id, f"{intent_id}_secret_x", stripe.pay(intent_id), stripe.open_checkout_session(intent_id)]
    assert [await gateway.resolve_order_id(object_id) for object_id in ids] == [intent_id] * 4


@pytest.mark.parametrize(
    ("object_id", "has_key", "message"),
    [
        ("pi_missing", True, "No such object: 'pi_missing'"),
        ("seti_1_secret_hunter2", True, "'seti_1' is not a Stripe PaymentIntent id"),
        ("cs_1/../x", True, "is not a valid Stripe id"),
        ("cs_1", False, "cs_1 is a Stripe Checkout Session, and the account has no secret key"),
    ],
)
async def test_unresolvable_id_is_rejected_with_reason(gateway, object_id, has_key, message):
    with pytest.raises(RejectedError, match=message):
        await (gateway if has_key else build_adapter()).resolve_order_id(object_id)


async def test_rejected_refund_lookup_is_indeterminate(stripe, gateway):
    fixture = await create_attempt(gateway, stripe.pay)
    stripe.inject_error(on="GET /v1/refunds", status=400)
    with pytest.raises(GatewayUnavailableError, match="outcome is unknown"):
        await gateway.refund(fixture.payment, fixture.build_refund(300))


@pytest.mark.parametrize(
    ("key_id", "key_secret", "message"),
    [
        ("sk_live_1", "pk_live_1", "KEY_ID is sent to browsers"),
        ("rk_live_1", "rk_live_1", "KEY_ID is sent to browsers"),
        ("pk_live_1", "sk_test_1", "MODE is live"),
        ("pk_test_1", "sk_live_1", "MODE is live"),
        (None, "rk_test_1", "MODE is live"),
    ],
)
def test_swapped_or_wrong_mode_keys_are_rejected(key_id, key_secret, message):
    with pytest.raises(ValueError, match=f"PAYSTATE_GATEWAYS__US__{message}"):
        Stripe(Account(name="us", key_id=key_id, key_secret=key_secret), skip_rate_limit)
