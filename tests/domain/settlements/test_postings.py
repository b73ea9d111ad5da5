import pytest

from paystate.domain.settlements.matching import LineCandidate, match_line
from paystate.domain.settlements.models import LineMatch, LineTotal, apply_line_totals
from paystate.domain.settlements.postings import calculate_payout_balances
from paystate.domain.settlements.reports import SettlementLineType, SettlementStatus
from tests.domain.settlements.builders import build_payout

CAPTURE = {"gross": 10_000, "fee": 200, "fee_tax": 36, "net": 9_764, "currency": "INR"}
MATCHED = CAPTURE | {"match": LineMatch.MATCHED, "cleared_amount": 10_000, "cleared_currency": "INR"}
FEES = {"gateway_fees": 200, "fee_tax": 36}


def calculate_balances(payout, *totals):
    totals = [LineTotal(**total) for total in totals]
    apply_line_totals(payout, totals)
    balances = calculate_payout_balances(payout, totals)
    return {
        f"{account} {currency}".removesuffix(" INR"): amount
        for (account, currency), amount in balances.items()
    }


@pytest.mark.parametrize(
    ("total", "expected"),
    [
        (MATCHED, FEES | {"gateway:shop": -10_000}),
        (MATCHED | {"net": 10_000}, FEES | {"gateway:shop": -10_000, "gateway_adjustments": -236}),
        (CAPTURE | {"match": LineMatch.UNMATCHED}, {"unmatched_settlements": -9_764}),
        (CAPTURE | {"match": LineMatch.CARRIED}, {"gateway:shop": -9_764}),
        (CAPTURE | {"match": LineMatch.OTHER}, FEES | {"gateway_adjustments": -10_000}),
        (
            {"match": LineMatch.OTHER, "is_fee": True, "gross": -500, "net": -500, "currency": "INR"},
            {"gateway_fees": 500},
        ),
        (
            MATCHED | {"cleared_amount": 120, "cleared_currency": "USD"},
            FEES | {"gateway:shop USD": -120, "currency_conversion USD": 120, "currency_conversion": -10_000},
        ),
    ],
    ids=["matched", "fee billed separately", "unmatched", "carried", "adjustment", "fee", "converted"],
)
def test_line_posts_to_the_accounts_of_its_match(total, expected):
    payout = build_payout(net=total["net"])
    assert calculate_balances(payout, total) == expected | {"payouts_in_transit": total["net"]}
    assert payout.difference == 0


def test_unexplained_difference_is_stored_and_posted_as_unmatched():
    payout = build_payout(net=10_000, payout_fee=64)
    balances = calculate_balances(payout, MATCHED)
    assert (payout.difference, payout.fee, balances["unmatched_settlements"]) == (300, 264, -300)


def test_payout_without_lines_draws_on_the_gateway_balance_once_it_is_paid():
    assert calculate_balances(build_payout(status=SettlementStatus.PENDING)) == {}
    expected = {"payouts_in_transit": 900, "gateway_fees": 100, "gateway:shop": -1_000}
    assert calculate_balances(build_payout(net=900, payout_fee=100)) == expected


@pytest.mark.parametrize(
    ("original", "expected"), [({}, -120), ({"original_amount": 119, "original_currency": "USD"}, -119)]
)
def test_converted_line_clears_its_original_amount_or_else_the_recorded_one(original, expected):
    recorded = {"payment_currency": "USD", "recorded_amount": 120}
    line = LineCandidate(
        key="a", type=SettlementLineType.REFUND, gross=-10_000, currency="INR", **recorded | original
    )
    result = match_line(line)
    assert (result.cleared_amount, result.cleared_currency) == (expected, "USD")
