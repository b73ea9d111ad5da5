"""The settlement contract that every adapter meets, against its fake gateway."""

from datetime import UTC, datetime, timedelta

import pytest

from paystate.gateways.base import GatewayUnavailableError, RejectedError, call_once
from tests.gateways.adapter_driver import open_driver
from tests.gateways.fakes import FAKE_GATEWAYS


@pytest.fixture(params=FAKE_GATEWAYS, ids=lambda fake: fake.kind)
def fake_gateway_class(request):
    return request.param


def get_amounts(line):
    return line.gross, line.fee, line.fee_tax, line.net


async def test_payout_has_lines_with_fee_and_tax_apart(driver, fake_gateway):
    order = await driver.create_paid_order(amount=100_000)
    payment_id, refund = order.payment.gateway_payment_id, order.add_refund(10_000)
    [refund_report] = await driver.gateway.refund(order.payment, refund)
    dispute_id = fake_gateway.open_dispute(payment_id, 20_000)
    fake_gateway.resolve_dispute(dispute_id, "LOST")
    fake_gateway.add_adjustment(-300)
    payout = fake_gateway.settle()

    [settlement] = await driver.list_settlements()
    lines = {line.type: line for line in await driver.list_lines(payout.id)}

    assert settlement == await driver.fetch_settlement(payout.id)
    assert (settlement.status, settlement.currency, settlement.net) == ("PAID", fake_gateway.currency, 65_570)
    assert (settlement.fee, settlement.fee_tax, settlement.bank_reference) == (0, 0, payout.bank_reference)
    assert settlement.created_at == settlement.settled_at == payout.created_at.replace(microsecond=0)
    assert {line_type: get_amounts(line) for line_type, line in lines.items()} == {
        "PAYMENT": (100_000, 2000, 360, 97_640),
        "REFUND": (-10_000, 0, 0, -10_000),
        "DISPUTE": (-20_000, 1500, 270, -21_770),
        "ADJUSTMENT": (-300, 0, 0, -300),
    }
    for line_type in ("PAYMENT", "REFUND", "DISPUTE"):
        line = lines[line_type]
        assert (line.gateway_order_id, line.gateway_payment_id, line.is_reversal) == (
            order.id,
            payment_id,
            False,
        )
    if fake_gateway.kind == "cashfree":
        assert lines["REFUND"].refund_id == refund.gateway_reference
    else:
        assert lines["REFUND"].gateway_refund_id == refund_report.gateway_refund_id
        assert lines["DISPUTE"].gateway_dispute_id == dispute_id
    assert "Asha" not in repr(lines)
    assert "9000000000" not in repr(lines)


async def test_list_has_only_payouts_of_period(driver, fake_gateway):
    now = datetime.now(UTC)
    payouts = [fake_gateway.settle(at=now - timedelta(days)) for days in (70, 45, 10, -1)]
    listed_ids = {settlement.gateway_settlement_id for settlement in await driver.list_settlements(days=60)}
    assert listed_ids == {payouts[1].id, payouts[2].id}


async def test_lines_are_paged_with_unique_stable_keys(driver, fake_gateway):
    payment_id = fake_gateway.pay_other_shop(500_000)
    for _ in range(1001 if fake_gateway.kind == "razorpay" else 101):
        fake_gateway.create_dashboard_refund(payment_id, 100)
    payout = fake_gateway.settle()

    settlement = await driver.fetch_settlement(payout.id)
    pages = [page async for page in driver.gateway.list_settlement_lines(settlement, call_once)]
    lines = [line for page in pages for line in page]

    assert len(pages) == 2
    assert len({line.key for line in lines}) == len(payout.lines)
    assert sum(line.net for line in lines) == settlement.net
    assert await driver.list_lines(payout.id) == lines


async def test_foreign_payment_is_in_payout_currency(driver, fake_gateway):
    fake_gateway.pay_other_shop(12_345, "EUR")
    payout = fake_gateway.settle()
    [line] = await driver.list_lines(payout.id)
    gross = {"INR": 1_114_856, "USD": 13_378}[fake_gateway.currency]
    assert (line.currency, line.gross, line.net) == (fake_gateway.currency, gross, payout.amount)
    original = (None, None) if fake_gateway.kind == "razorpay" else (12_345, "EUR")
    assert (line.original_amount, line.original_currency) == original


async def test_unknown_line_type_is_kept(driver, fake_gateway):
    fake_gateway.add_adjustment(750, "loyalty_bonus")
    [line] = await driver.list_lines(fake_gateway.settle().id)
    assert (line.type, line.gateway_type, line.net) == ("ADJUSTMENT", "loyalty_bonus", 750)


async def test_returned_refund_is_credited(driver, fake_gateway):
    refund_id = fake_gateway.create_dashboard_refund(fake_gateway.pay_other_shop(100_000), 4000)
    fake_gateway.settle()
    fake_gateway.fail_refund(refund_id)
    [line] = await driver.list_lines(fake_gateway.settle().id)
    expected = ("ADJUSTMENT", False) if fake_gateway.kind == "razorpay" else ("REFUND", True)
    assert (line.type, line.is_reversal, line.gross) == (*expected, 4000)


async def test_reversed_payout_is_carried_again(driver, fake_gateway):
    fake_gateway.pay_other_shop(100_000)
    payout = fake_gateway.settle()
    [first_line] = await driver.list_lines(payout.id)
    fake_gateway.fail_payout(payout)

    [line] = await driver.list_lines(fake_gateway.settle().id)

    assert (await driver.fetch_settlement(payout.id)).status == "FAILED"
    if fake_gateway.repeats_failed_lines:
        assert line == first_line
    else:
        assert (line.carries_failed_payout, get_amounts(line)) == (True, (97_640, 0, 0, 97_640))


async def test_instant_payout_has_its_own_fee(driver, fake_gateway):
    fake_gateway.pay_other_shop(100_000)
    payout = fake_gateway.settle_instantly(97_640)
    [settlement] = await driver.list_settlements()
    assert settlement == await driver.fetch_settlement(payout.id)
    assert (settlement.status, settlement.net, settlement.fee, settlement.fee_tax) == (
        "PAID",
        97_050,
        500,
        90,
    )
    assert settlement.are_lines_available == fake_gateway.itemizes_instant_payouts


async def test_fee_that_is_not_deducted_leaves_net_as_stated(driver, fake_gateway):
    fake_gateway.deducts_fees = False
    fake_gateway.pay_other_shop(100_000)
    [line] = await driver.list_lines(fake_gateway.settle().id)
    assert get_amounts(line) == (100_000, 2000, 360, 97_640 if fake_gateway.kind == "stripe" else 100_000)


async def test_tampered_lines_do_not_change_stated_net(driver, fake_gateway):
    first_id, second_id = (fake_gateway.pay_other_shop(100_000) for _ in range(2))
    payout = fake_gateway.settle()
    fake_gateway.remove_line(payout, first_id)
    fake_gateway.change_fee(payout, second_id, 7)
    assert [get_amounts(line) for line in await driver.list_lines(payout.id)] == [
        (100_000, 2007, 360, 97_633)
    ]
    assert (await driver.fetch_settlement(payout.id)).net == 2 * 97_640


async def test_unreadable_line_does_not_hide_others(driver, fake_gateway):
    for amount in (2**60, 100):
        fake_gateway.add_adjustment(amount)
    payout = fake_gateway.settle()
    payout.amount = 100
    assert [line.net for line in await driver.list_lines(payout.id)] == [100]


async def test_unreadable_payout_is_reported_after_others(driver, fake_gateway):
    first, unreadable, last = (fake_gateway.settle() for _ in range(3))
    unreadable.amount, now = 2**60, datetime.now(UTC)
    listing = driver.gateway.list_settlements(now - timedelta(1), now + timedelta(1), call_once)
    assert {(await anext(listing)).gateway_settlement_id for _ in range(2)} == {first.id, last.id}
    with pytest.raises(GatewayUnavailableError, match="malformed"):
        await anext(listing)


async def test_webhook_names_payout_once_paid(driver, fake_gateway):
    payout = fake_gateway.settle(status="PENDING")
    pending = await driver.fetch_settlement(payout.id)
    assert (pending.status, pending.bank_reference) == ("PENDING", None)
    fake_gateway.drain_webhooks()
    fake_gateway.complete_payout(payout)
    [webhook] = fake_gateway.drain_webhooks()
    parsed = driver.gateway.parse_webhook(*webhook)
    assert (parsed.settlement_ids, parsed.reports) == ((payout.id,), [])


async def test_unknown_payout_is_rejected(driver):
    with pytest.raises(RejectedError):
        await driver.fetch_settlement("404")


async def test_only_account_with_keys_lists_settlements(fake_gateway):
    for account, expected in (({"observe_only": True}, True), ({"key_secret": None}, False)):
        async with open_driver(fake_gateway, **account) as driver:
            assert driver.gateway.capabilities.can_list_settlements is expected
