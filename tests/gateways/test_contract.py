"""The contract that every adapter must satisfy."""

import sys
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt

from paystate.domain.core.enums import DisputeKind, DisputeStatus, PaymentStatus, RefundStatus
from paystate.domain.core.models import Dispute
from paystate.domain.core.policy import NO_CAPABILITIES
from paystate.gateways.base import GatewayUnavailableError, RejectedError
from tests.gateways.adapter_driver import (
    AMOUNT,
    AdapterDriver,
    OrderFixture,
    index_disputes,
    index_payments,
    index_refunds,
    open_driver,
)
from tests.gateways.fakes import FAKE_GATEWAYS


@pytest.fixture(params=FAKE_GATEWAYS, ids=lambda fake: fake.kind)
def fake_gateway_class(request):
    return request.param


async def retry_once(call, **options):
    """Await `call()`, and retry once after GatewayUnavailableError, as the engine does."""
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(GatewayUnavailableError),
        stop=stop_after_attempt(2),
        reraise=True,
        **options,
    )
    async for attempt in retrying:
        with attempt:
            result = await call()
    return result


async def test_create_sends_exact_amount_and_exposes_no_secret(driver, fake_gateway):
    fixture = await driver.create_order()
    order = fake_gateway.state.orders[fixture.id]
    assert (order.amount, order.currency.upper()) == (AMOUNT, fake_gateway.currency)
    assert fixture.create_response.client_params["kind"] == fake_gateway.kind
    assert fake_gateway.key_secret not in str(fixture.create_response.client_params)
    assert index_payments(await fixture.fetch()) == {}


async def test_create_retry_after_lost_response_is_idempotent(driver, fake_gateway):
    fixture = OrderFixture(driver)
    fake_gateway.drop_response()
    first = (await retry_once(fixture.create)).create_response
    assert (await fixture.create()).create_response == first
    assert list(fake_gateway.state.orders) == [first.id]


async def test_capture_is_consistent_across_webhook_fetch_and_list(driver, fake_gateway):
    fixture = await driver.create_order()
    payment_id = fake_gateway.pay(fixture.id)
    listed_reports = [report for report_list in await driver.list_transactions() for report in report_list]
    for reports in (driver.receive_webhooks(), await fixture.fetch(), listed_reports):
        report = index_payments(reports)[payment_id]
        assert (report.status, report.gateway_order_id) == (PaymentStatus.CAPTURED, fixture.id)
        assert (report.amount, report.currency) == (AMOUNT, fake_gateway.currency)
        assert abs(report.occurred_at - datetime.now(UTC)) < timedelta(minutes=1)


async def test_fetch_returns_all_attempts_oldest_first(driver, fake_gateway):
    fixture = await driver.create_order()
    attempt_ids = [
        fake_gateway.decline_payment(fixture.id),
        fake_gateway.decline_payment(fixture.id),
        fake_gateway.start_payment(fixture.id),
    ]
    assert index_payments(driver.receive_webhooks())[attempt_ids[0]].status is PaymentStatus.FAILED
    reports = index_payments(await fixture.fetch())
    assert list(reports) == attempt_ids
    assert [report.status for report in reports.values()] == ["FAILED", "FAILED", "PENDING"]
    assert reports[attempt_ids[0]].reason
    fake_gateway.pay(fixture.id, attempt_ids[2])
    assert index_payments(await fixture.fetch())[attempt_ids[2]].status is PaymentStatus.CAPTURED


async def test_authorization_is_not_reported_as_confirmed_capture(driver):
    fixture = await driver.create_authorized_order()
    [webhook_report], [fetched_report] = (
        index_payments(driver.receive_webhooks()).values(),
        index_payments(await fixture.fetch()).values(),
    )
    assert webhook_report.status is PaymentStatus.AUTHORIZED or webhook_report.is_capture_unconfirmed
    assert (fetched_report.status, fetched_report.amount) == (PaymentStatus.AUTHORIZED, AMOUNT)


async def test_capture_retry_after_lost_response_is_idempotent(driver, fake_gateway):
    fixture = await driver.create_authorized_order()
    fake_gateway.drop_response()
    [report] = index_payments(await retry_once(lambda: driver.gateway.capture(fixture.payment))).values()
    assert (report.status, report.amount, report.is_capture_unconfirmed) == (
        PaymentStatus.CAPTURED,
        AMOUNT,
        False,
    )
    assert fake_gateway.state.captured == AMOUNT


async def test_partial_capture_follows_capabilities(driver, fake_gateway):
    fixture = await driver.create_authorized_order()
    fixture.payment.capture_requested = 50_010
    if driver.gateway.capabilities.can_capture_partially:
        for reports in (await driver.gateway.capture(fixture.payment), await fixture.fetch()):
            [report] = index_payments(reports).values()
            assert (report.status, report.amount) == (PaymentStatus.CAPTURED, 50_010)
        assert fake_gateway.state.captured == 50_010
    else:
        with pytest.raises(RejectedError):
            await driver.gateway.capture(fixture.payment)


async def test_void_follows_capabilities(driver, fake_gateway):
    fixture = await driver.create_authorized_order()
    if driver.gateway.capabilities.can_void:
        fake_gateway.drop_response()
        [report] = index_payments(await retry_once(lambda: driver.gateway.void(fixture.payment))).values()
        assert report.status is PaymentStatus.VOIDED
    else:
        with pytest.raises(RejectedError):
            await driver.gateway.void(fixture.payment)


async def test_expired_authorization_is_voided_not_refunded(driver, fake_gateway):
    fixture = await driver.create_authorized_order()
    fake_gateway.expire_authorization(fixture.payment.gateway_payment_id)
    listed_reports = [report for report_list in await driver.list_transactions() for report in report_list]
    for reports in (await fixture.fetch(), listed_reports):
        assert [report.status for report in index_payments(reports).values()] == [PaymentStatus.VOIDED]
        assert index_refunds(reports) == {}


async def test_close_follows_capabilities(driver, fake_gateway):
    fixture = await driver.create_order()
    if driver.gateway.capabilities.can_close:
        fake_gateway.drop_response(on="")
        await retry_once(lambda: driver.gateway.close(fixture.gateway_order))
        assert fake_gateway.state.orders[fixture.id].closed
        paid_fixture = await driver.create_paid_order()
        [report] = index_payments(await driver.gateway.close(paid_fixture.gateway_order)).values()
        assert report.status is PaymentStatus.CAPTURED
    else:
        with pytest.raises(RejectedError):
            await driver.gateway.close(fixture.gateway_order)


@pytest.mark.parametrize("amount", [10_001, AMOUNT])
async def test_refund_retry_after_lost_response_is_idempotent(driver, fake_gateway, amount):
    fixture = await driver.create_paid_order()
    refund = fixture.add_refund(amount)
    fake_gateway.drop_response()
    first = await retry_once(lambda: driver.gateway.refund(fixture.payment, refund))
    second = await driver.gateway.refund(fixture.payment, refund)
    [refund_id] = fake_gateway.state.refunds
    assert fake_gateway.state.refunded == amount
    for reports in (first, second, await fixture.fetch()):
        report = index_refunds(reports)[refund_id]
        assert (report.status, report.amount, report.refund_id) == (RefundStatus.PENDING, amount, refund.id)
        assert report.gateway_order_id == fixture.id


async def test_refunds_with_equal_amounts_are_distinct(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    for _ in range(2):
        await driver.gateway.refund(fixture.payment, fixture.add_refund(500))
    assert fake_gateway.state.refunded == 1000


@pytest.mark.parametrize(
    ("outcome", "status"), [("settle_refund", RefundStatus.SUCCEEDED), ("fail_refund", RefundStatus.FAILED)]
)
async def test_refund_outcome_includes_paystate_refund_id(driver, fake_gateway, outcome, status):
    fixture = await driver.create_paid_order()
    refund = fixture.add_refund(AMOUNT)
    [refund_id] = index_refunds(await driver.gateway.refund(fixture.payment, refund))
    getattr(fake_gateway, outcome)(refund_id)
    for reports in (driver.receive_webhooks(), await fixture.fetch()):
        report = index_refunds(reports)[refund_id]
        assert (report.status, report.amount, report.refund_id) == (status, AMOUNT, refund.id)
        assert report.gateway_payment_id == fixture.payment.gateway_payment_id
        assert all(report.status is PaymentStatus.CAPTURED for report in index_payments(reports).values())


async def test_refund_exceeding_capture_is_rejected(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    refund_id = fake_gateway.create_dashboard_refund(fixture.payment.gateway_payment_id, AMOUNT - 100)
    with pytest.raises(RejectedError, match="more than"):
        await driver.gateway.refund(fixture.payment, fixture.add_refund(101))
    assert {key: report.refund_id for key, report in index_refunds(await fixture.fetch()).items()} == {
        refund_id: None
    }


@pytest.mark.parametrize("outcome", [DisputeStatus.WON, DisputeStatus.LOST])
async def test_dispute_is_reported_until_resolved(driver, fake_gateway, outcome):
    fixture = await driver.create_paid_order()
    dispute_id = fake_gateway.open_dispute(fixture.payment.gateway_payment_id, 40_005)
    report = index_disputes(driver.receive_webhooks())[dispute_id]
    assert (report.status, report.kind, report.amount) == (DisputeStatus.OPEN, DisputeKind.CHARGEBACK, 40_005)
    assert (report.gateway_order_id, report.gateway_payment_id) == (
        fixture.id,
        fixture.payment.gateway_payment_id,
    )
    assert report.respond_by > datetime.now(UTC)
    assert (dispute_id in index_disputes(await fixture.fetch())) == fake_gateway.fetch_finds_disputes

    ids = {"id": "dsp_1", "order_id": fixture.order.id, "payment_id": fixture.payment.id}
    fields = {"status": report.status, "kind": report.kind, "amount": report.amount}
    fixture.aggregate.disputes.append(
        Dispute(
            **ids,
            **fields,
            gateway_dispute_id=dispute_id,
            created_at=report.respond_by,
            opened_at=report.respond_by,
            changed_at=report.respond_by,
        )
    )
    fake_gateway.resolve_dispute(dispute_id, outcome)
    for reports in (driver.receive_webhooks(), await fixture.fetch()):
        assert index_disputes(reports)[dispute_id].status is outcome


async def test_inquiry_is_not_reported_as_chargeback(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    dispute_id = fake_gateway.open_dispute(fixture.payment.gateway_payment_id, inquiry=True)
    assert index_disputes(driver.receive_webhooks())[dispute_id].kind is DisputeKind.INQUIRY


async def test_unknown_status_maps_to_non_terminal_status(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    state, payment_id = fake_gateway.state, fixture.payment.gateway_payment_id
    refund, dispute = (
        fake_gateway.create_dashboard_refund(payment_id, 100),
        fake_gateway.open_dispute(payment_id),
    )
    state.refunds[refund].status_override = state.disputes[dispute].status_override = "novel"
    fake_gateway.queue_webhooks(state.disputes[dispute])
    reports = [
        index_refunds(await fixture.fetch())[refund],
        index_disputes(driver.receive_webhooks())[dispute],
    ]
    state.payments[payment_id].status_override = "novel"
    reports.append(index_payments(await fixture.fetch())[payment_id])
    assert [report.status for report in reports] == ["PENDING", "OPEN", "PENDING"]
    assert {report.unknown_status for report in reports} == {"novel"}


async def test_list_transactions_paginates_and_groups_by_order(driver, fake_gateway):
    payment_ids = [fake_gateway.pay(fake_gateway.open_order(1000 + index)) for index in range(205)]
    old_id, older_id = (
        fake_gateway.pay(fake_gateway.open_order(700)),
        fake_gateway.pay(fake_gateway.open_order(800)),
    )
    for payment in (fake_gateway.state.payments[old_id], fake_gateway.state.payments[older_id]):
        payment.created_at = payment.order.created_at = datetime.now(UTC) - timedelta(days=40)
    refund, dispute = (
        fake_gateway.create_dashboard_refund(old_id, 300),
        fake_gateway.open_dispute(old_id, 200),
    )
    report_lists = await driver.list_transactions()
    assert all(
        len({report.gateway_order_id for report in report_list} - {None}) == 1 for report_list in report_lists
    )
    reports = [report for report_list in report_lists for report in report_list]
    assert set(index_payments(reports)) - {old_id} == set(payment_ids)
    assert (list(index_refunds(reports)), list(index_disputes(reports))) == ([refund], [dispute])
    assert older_id in index_payments(
        report for report_list in await driver.list_transactions(days=41) for report in report_list
    )


async def test_list_transactions_retries_every_read(driver, fake_gateway):
    old_id = fake_gateway.pay(fake_gateway.open_order(700))
    entry = fake_gateway.state.payments[old_id]
    entry.created_at = entry.order.created_at = datetime.now(UTC) - timedelta(days=10)
    for payment_id in (old_id, fake_gateway.pay(fake_gateway.open_order(800))):
        fake_gateway.create_dashboard_refund(payment_id, 300)
        fake_gateway.open_dispute(payment_id, 200)
    expected, read_count = await driver.list_transactions(), len(fake_gateway.requests)
    retries = []
    retry_policy = partial(retry_once, before_sleep=retries.append)

    for failure_index in range(read_count):
        fake_gateway.inject_error(after=failure_index)
        assert await driver.list_transactions(retry=retry_policy) == expected
    assert len(retries) == read_count > 3


@pytest.mark.parametrize("status", [401, 403, 409, 429, 500, 502, 503])
async def test_retryable_status_does_not_fail_refund(driver, fake_gateway, status):
    fixture = await driver.create_paid_order()
    refund = fixture.add_refund(500)
    fake_gateway.inject_error(times=9, on="POST", status=status)
    with pytest.raises(GatewayUnavailableError):
        await driver.gateway.refund(fixture.payment, refund)
    fake_gateway.clear_faults()
    await driver.gateway.refund(fixture.payment, refund)
    assert fake_gateway.state.refunded == 500


async def test_rate_limit_response_sets_retry_after(driver, fake_gateway):
    fixture = await driver.create_order()
    fake_gateway.inject_rate_limit(times=9, retry_after=7)
    with pytest.raises(GatewayUnavailableError) as exc_info:
        await fixture.fetch()
    assert exc_info.value.retry_after == 7


async def test_unresponsive_gateway_times_out(fake_gateway, monkeypatch):
    for name, module in list(sys.modules.items()):
        if name.startswith("paystate.gateways.") and hasattr(module, "REQUEST_TIMEOUT_SECONDS"):
            monkeypatch.setattr(module, "REQUEST_TIMEOUT_SECONDS", 0.1)
    fake_gateway.inject_hang(times=9)
    async with open_driver(fake_gateway) as driver:
        with pytest.raises(GatewayUnavailableError):
            await driver.create_order()


@pytest.mark.parametrize("secret", ["wrong-hunter2", "hunter2\nline", "hunter2-é"])
async def test_invalid_credentials_raise_unavailable_without_leaking_secret(fake_gateway, secret):
    async with open_driver(fake_gateway, key_secret=secret) as driver:
        with pytest.raises(GatewayUnavailableError) as exc_info:
            await driver.create_order()
    assert "hunter2" not in str(exc_info.value)


async def test_every_request_acquires_rate_limit(driver, fake_gateway):
    fixture = await driver.create_paid_order()
    await driver.gateway.refund(fixture.payment, fixture.add_refund(500))
    await fixture.fetch()
    await driver.list_transactions()
    assert driver.acquire_count == len(fake_gateway.requests)


async def test_capabilities_depend_on_account(driver, fake_gateway):
    assert driver.gateway.capabilities.can_fetch and driver.gateway.capabilities.can_transact
    for account, can_fetch in (({"observe_only": True}, True), ({"key_id": None, "key_secret": None}, False)):
        capabilities = AdapterDriver(fake_gateway, **account).gateway.capabilities
        assert capabilities.can_fetch is can_fetch
        assert not (capabilities.can_transact or capabilities.can_void or capabilities.can_close)
        assert capabilities.poll_intervals == NO_CAPABILITIES.poll_intervals


async def test_only_current_and_previous_secrets_verify(fake_gateway):
    gateway = AdapterDriver(
        fake_gateway, key_id=None, key_secret=None, webhook_secrets=("new", "old")
    ).gateway
    assert [
        gateway.verify_signature(*fake_gateway.sign(b"{}", secret)) for secret in ("new", "old", "other")
    ] == [
        True,
        True,
        False,
    ]
    body, headers = fake_gateway.sign(b"{}", "new")
    assert not gateway.verify_signature(body + b" ", headers)
    assert not gateway.verify_signature(body, {})


async def test_stored_body_is_parsed_without_headers(driver, fake_gateway):
    fake_gateway.pay(fake_gateway.open_order(500))
    parsed_webhooks = [driver.gateway.parse_webhook(*webhook) for webhook in fake_gateway.outbox]
    assert len({parsed.event_id for parsed in parsed_webhooks} - {None}) == len(parsed_webhooks)
    stored = [driver.gateway.parse_webhook(webhook.body, {}) for webhook in fake_gateway.outbox]
    assert [parsed.reports for parsed in stored] == [parsed.reports for parsed in parsed_webhooks]
