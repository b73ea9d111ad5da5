"""The rules of each gateway's settlement format, and its published samples."""

import json
from collections import Counter
from datetime import UTC, datetime

import pytest
from msgspec import Raw

from paystate.gateways.base import Account, RejectedError
from paystate.gateways.cashfree import settlement_entities as cashfree
from paystate.gateways.razorpay import settlement_entities as razorpay
from paystate.gateways.stripe import settlements as stripe
from tests.gateways.adapter_driver import open_driver, skip_rate_limit
from tests.gateways.fakes import FakeCashfree, FakeRazorpay, FakeStripe
from tests.gateways.published_samples import find_samples

RECON_REQUEST = "GET /v1/settlements/recon/combined"


def get_amounts(line):
    return line.gross, line.fee, line.fee_tax, line.net


def settle_payment(fake_gateway, **options):
    fake_gateway.pay_other_shop(100_000)
    return fake_gateway.settle(**options)


def parse_razorpay_line(**fields):
    return razorpay.parse_line({"entity_id": "x_1", "type": "payment", "credit": 0, "debit": 0} | fields)


def parse_cashfree_line(event, **groups):
    event = {"event_type": "PAYMENT", "sale_type": "CREDIT"} | event
    return cashfree.parse_line(Raw(json.dumps({"event_details": event, **groups}).encode()), Counter())


def parse_stripe_line(type, amount, fee=0, **fields):
    required = {"id": "txn_1", "type": type, "amount": amount, "fee": fee, "net": amount - fee}
    return stripe.parse_line(required | {"currency": "usd"} | fields)


def load_sample(name):
    return json.loads(find_samples(f"../samples/{name}.json")[0].read_bytes())


async def test_razorpay_day_is_read_once_for_all_its_payouts():
    async with FakeRazorpay() as fake_gateway, open_driver(fake_gateway) as driver:
        now = datetime.now(UTC)
        for payout in [settle_payment(fake_gateway, at=now) for _ in range(3)]:
            [line] = await driver.list_lines(payout.id)
            assert line.gateway_payment_id == payout.lines[0].entry.id
        assert fake_gateway.requests.count(RECON_REQUEST) == 1


async def test_razorpay_day_is_read_again_if_cached_lines_do_not_add_up():
    async with FakeRazorpay() as fake_gateway, open_driver(fake_gateway) as driver:
        first = settle_payment(fake_gateway)
        late_id = fake_gateway.pay_other_shop(5000)
        second = settle_payment(fake_gateway, at=first.created_at)
        late_line = fake_gateway.remove_line(second, late_id)
        await driver.list_lines(first.id)
        second.lines.append(late_line)
        assert len(await driver.list_lines(second.id)) == 2


async def test_razorpay_lines_are_found_if_report_days_are_utc():
    async with FakeRazorpay() as fake_gateway, open_driver(fake_gateway) as driver:
        fake_gateway.recon_time_zone = UTC
        payout = settle_payment(fake_gateway, at=datetime(2026, 3, 31, 20, tzinfo=UTC))
        assert len(await driver.list_lines(payout.id)) == 1


async def test_razorpay_account_without_instant_settlements_lists_others():
    async with FakeRazorpay() as fake_gateway, open_driver(fake_gateway) as driver:
        fake_gateway.has_instant_settlements = False
        settle_payment(fake_gateway)
        assert len(await driver.list_settlements()) == 1


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"type": "refund", "amount": 900}, (-900, 0, 0, 0)),
        ({"type": "refund", "amount": 900, "debit": 1018, "fee": 118, "tax": 18}, (-900, 100, 18, -1018)),
        ({"amount": 100, "debit": 200, "fee": 300}, (100, 300, 0, -200)),
        ({"amount": 100, "currency": "USD", "credit": 8000, "fee": 300}, (8300, 300, 0, 8000)),
    ],
    ids=["refund credits", "instant refund", "fee above amount", "converted"],
)
def test_razorpay_line_amounts(fields, expected):
    assert get_amounts(parse_razorpay_line(**fields)) == expected


def test_razorpay_account_in_another_currency_is_rejected():
    with pytest.raises(RejectedError, match="MYR"):
        parse_razorpay_line(amount=1000, credit=980, fee=20, currency="MYR")


async def test_cashfree_settlement_endpoints_have_own_limits():
    async with FakeCashfree() as fake_gateway, open_driver(fake_gateway) as driver:
        await driver.list_lines(settle_payment(fake_gateway).id)
        assert [driver.gateway.endpoint_limits[name] * 60 < 30 for name in driver.endpoints] == [True, True]


@pytest.mark.parametrize(("net", "expected_fee"), [(96.64, 300), (97.64, 200)])
def test_cashfree_conversion_charge_counts_only_if_deducted(net, expected_fee):
    event = {"event_amount": 100, "event_service_charge": 2, "event_service_tax": 0.3591}
    payment = {"forex_conversion_handling_charge": "1.00", "forex_conversion_handling_tax": "null,"}
    line = parse_cashfree_line(event | {"event_settlement_amount": net}, payment_details=payment)
    assert (line.fee, line.fee_tax) == (expected_fee, 36)


@pytest.mark.parametrize("amount", [None, "null,", "many", "NaN", 1e300, 0.001, []])
def test_cashfree_line_requires_valid_net(amount):
    with pytest.raises(ValueError, match="mount"):
        parse_cashfree_line({"event_amount": 1, "event_settlement_amount": amount})


async def test_stripe_lines_are_unavailable_until_reconciled():
    async with FakeStripe() as fake_gateway, open_driver(fake_gateway) as driver:
        fake_gateway.has_reconciled_payouts = False
        assert not (await driver.fetch_settlement(settle_payment(fake_gateway).id)).are_lines_available


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("stripe_fee", -1500), ("FEE", (0, 1500, 0, -1500), False)),
        (("tax_fee", -270), ("FEE", (0, 0, 270, -270), False)),
        (("reserve_hold", -900), ("ADJUSTMENT", (-900, 0, 0, -900), False)),
        (("payout", -5000, 50), ("ADJUSTMENT", (-5050, 0, 0, -5050), True)),
        (("payment_failure_refund", -700), ("PAYMENT", (-700, 0, 0, -700), False)),
    ],
)
def test_stripe_line_without_source(arguments, expected):
    line = parse_stripe_line(*arguments)
    assert (line.type, get_amounts(line), line.carries_failed_payout) == expected


def test_stripe_partial_reinstatement_has_its_own_original_amount():
    dispute = {"id": "du_1", "object": "dispute", "charge": "ch_1", "amount": 1_000_000, "currency": "isk"}
    line = parse_stripe_line("adjustment", 1800, source=dispute, exchange_rate=0.0072)
    assert (line.type, line.is_reversal, line.original_amount) == ("DISPUTE", True, 2500)


@pytest.mark.published_samples
def test_published_razorpay_samples():
    settlement = razorpay.parse_settlement(load_sample("razorpay/settlements.list")["items"][0])
    assert (settlement.status, settlement.net) == ("PAID", 9_973_635)
    [instant] = razorpay.parse_instant_settlement(load_sample("razorpay/settlements.ondemand"))
    assert (instant.status, instant.net, instant.fee, instant.fee_tax) == ("PENDING", 199_410, 500, 90)
    lines = [
        razorpay.parse_line(item) for item in load_sample("razorpay/settlements.recon-combined")["items"]
    ]
    assert [line.type for line in lines] == ["PAYMENT", "REFUND", "ADJUSTMENT", "ADJUSTMENT"]
    assert all(line.gross - line.fee - line.fee_tax == line.net != 0 for line in lines)


@pytest.mark.published_samples
def test_published_cashfree_sample():
    rows = load_sample("cashfree/settlement-recon")["data"]
    lines = [cashfree.parse_line(Raw(json.dumps(row).encode()), Counter()) for row in rows]
    expected = [("PAYMENT", 20_000), ("DISPUTE", -20_000), ("ADJUSTMENT", 20_000)]
    assert [(line.type, line.net) for line in lines] == expected
    assert len({line.key for line in lines}) == 3


@pytest.mark.published_samples
def test_published_stripe_samples():
    payout = stripe.parse_payout(load_sample("stripe/payout"), live=False)
    assert (payout.status, payout.net, payout.bank_reference) == ("PENDING", 1100, None)
    line = stripe.parse_line(load_sample("stripe/balance_transaction"))
    assert (line.type, line.net, line.gateway_payment_id[:3]) == ("PAYMENT", 100, "ch_")


@pytest.mark.published_samples
@pytest.mark.parametrize(
    ("fake_class", "name"), [(FakeRazorpay, "settlement.processed"), (FakeCashfree, "SETTLEMENT_SUCCESS")]
)
def test_published_webhook_names_settlement(fake_class, name):
    body = find_samples(f"{fake_class.kind}/{name}.json")[0].read_bytes()
    [payout_id] = (
        fake_class.adapter(Account(name="any"), skip_rate_limit).parse_webhook(body, {}).settlement_ids
    )
    assert f'id": {payout_id},' in body.decode().replace(f'"{payout_id}"', payout_id)
