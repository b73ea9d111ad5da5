import pytest

from paystate.domain.settlements.bank_matching import BankMatcher
from paystate.domain.settlements.mismatches import find_bank_mismatches
from paystate.domain.settlements.reports import SettlementStatus
from paystate.domain.settlements.statements import BankLine, StatementPeriod, StoredBankLine
from tests.domain.settlements.builders import build_payout, get_date

REVERSED = SettlementStatus.REVERSED


def build_line(amount=9_764, day=0, **fields):
    return BankLine(date=get_date(day), amount=amount, **{"currency": "INR"} | fields)


def build_stored_line(settlement_id="a", amount=9_764, day=0):
    return StoredBankLine(settlement_id, get_date(day), amount, "INR")


def match_lines(payouts, lines, stored=()):
    matcher = BankMatcher(payouts, stored)
    matcher.match_lines(lines)
    return [(match.settlement_id, match.line.amount, match.is_new) for match in matcher.matches]


@pytest.mark.parametrize(
    ("fields", "is_match"),
    [
        ({"reference": " axisn0012345 "}, True),
        ({"reference": "0000AXISN0012345"}, True),
        ({"description": "NEFT CR-AXISN0012345-GATEWAY LTD"}, True),
        ({"description": "NEFT/AXISN00\n12345GATEWAY"}, True),
        ({"description": "NEFT AXISN00123456"}, False),
        ({"description": "RENT"}, False),
    ],
)
def test_reference_matches_in_either_field_but_not_inside_a_longer_number(fields, is_match):
    payouts = [build_payout(bank_reference="AXISN0012345")]
    assert match_lines(payouts, [build_line(1, day=30, **fields)]) == [("a", 1, True)] * is_match


@pytest.mark.parametrize(("day", "is_match"), [(-2, False), (-1, True), (5, True), (6, False)])
def test_amount_matches_only_near_the_payout_date(day, is_match):
    assert bool(match_lines([build_payout()], [build_line(day=day)])) == is_match


def test_amount_match_requires_same_currency_and_uniqueness_on_both_sides():
    assert match_lines([build_payout()], [build_line(currency="USD")]) == []
    assert match_lines([build_payout(), build_payout("b")], [build_line()]) == []
    matcher = BankMatcher([build_payout()], [])
    matcher.match_lines([build_line(), build_line(day=1)])
    assert (matcher.matches, len(matcher.ambiguous_lines)) == ([], 2)


def test_reference_match_makes_remaining_amount_unique():
    payouts = [build_payout(), build_payout("b", bank_reference="UTR777777")]
    lines = [build_line(), build_line(day=1, reference="UTR777777")]
    assert match_lines(payouts, lines) == [("a", 9_764, True), ("b", 9_764, True)]


def test_stored_line_is_not_matched_again_but_a_second_credit_is():
    payouts = [build_payout(bank_reference="UTR777777"), build_payout("b")]
    stored = [build_stored_line()]
    assert match_lines(payouts, [build_line()], stored) == [("a", 9_764, False)]
    twice = [build_line(reference="UTR777777")] * 2
    assert match_lines(payouts, twice, stored) == [("a", 9_764, False), ("a", 9_764, True)]


@pytest.mark.parametrize(
    ("stored", "is_superseded"),
    [
        (build_stored_line(amount=9_700), True),
        (build_stored_line(amount=9_000, day=1), True),
        (build_stored_line(amount=9_000, day=-1), False),
        (build_stored_line(amount=764), False),
        (build_stored_line(amount=-9_764), False),
        (build_stored_line(day=-1)._replace(is_by_reference=False), True),
    ],
    ids=["other amount", "other date", "outside the statement", "remainder", "debit", "matched by amount"],
)
def test_referenced_line_supersedes_a_stored_line_that_it_corrects(stored, is_superseded):
    matcher = BankMatcher([build_payout(bank_reference="UTR777777")], [stored])
    periods = [StatementPeriod("INR", get_date(0), get_date(2))]
    matcher.match_lines([build_line(9_000, reference="UTR777777")], periods)
    assert matcher.superseded_lines == [stored] * is_superseded


def test_debit_without_reference_takes_back_only_a_reversed_payout():
    lines = [build_line(-9_764, day=9), build_line()]
    assert match_lines([build_payout(status=REVERSED)], lines) == [("a", 9_764, True), ("a", -9_764, True)]
    assert match_lines([build_payout()], lines) == [("a", 9_764, True)]


def list_mismatches(payouts, stored, *day_ranges):
    periods = [StatementPeriod("INR", get_date(first), get_date(last)) for first, last in day_ranges]
    return [str(message) for _, message in find_bank_mismatches(payouts, stored, periods)]


@pytest.mark.parametrize(
    ("day_ranges", "is_missing"),
    [([], False), ([(1, 9)], False), ([(0, 2)], False), ([(0, 3)], True), ([(-9, -1), (2, 9)], True)],
)
def test_credit_is_missing_only_within_statement_dates(day_ranges, is_missing):
    assert len(list_mismatches([build_payout()], [], *day_ranges)) == is_missing


def test_credit_is_missing_at_once_if_a_later_payout_is_credited():
    [message] = list_mismatches([build_payout(), build_payout("b", day=1)], [build_stored_line("b")], (0, 1))
    assert "Payout a of shop is 97.64 INR, due on 2026-03-02, but the bank shows 0.00 INR." in message


def test_bank_amount_must_equal_net_or_zero_after_a_reversal():
    assert list_mismatches([build_payout()], [build_stored_line(amount=9_700)]) == [
        "Payout a of shop is 97.64 INR, but the bank shows 97.00 INR."
    ]
    payouts, credit = [build_payout(status=REVERSED)], build_stored_line()
    assert list_mismatches(payouts, [credit]) == [
        "Payout a of shop, for 97.64 INR, has failed, but the bank still shows 97.64 INR."
    ]
    assert list_mismatches(payouts, [credit, build_stored_line(amount=-9_764)], (0, 9)) == []
