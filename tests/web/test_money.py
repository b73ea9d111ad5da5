import pytest

from paystate.domain.core.money import EXPONENTS, MAX_AMOUNT
from paystate.web.money import InvalidAmountError, format_money, parse_money


@pytest.mark.parametrize(
    ("amount", "currency", "expected"),
    [
        (12345678, "INR", "₹1,23,456.78"),
        (123456, "USD", "$1,234.56"),
        (-500, "EUR", "-€5.00"),
        (1234, "JPY", "¥1,234"),
        (1234, "KWD", "KWD\xa01.234"),
        (1234, "IQD", "IQD\xa01.234"),
        (MAX_AMOUNT, "USD", "$90,071,992,547,409.91"),
    ],
)
def test_format_money_uses_iso_exponent(amount, currency, expected):
    assert format_money(amount, currency) == expected


def test_parse_money_inverts_format_money():
    for currency in EXPONENTS:
        for amount in (1, 123456789):
            assert parse_money(format_money(amount, currency), currency) == amount, currency


@pytest.mark.parametrize(
    "text",
    [
        "1250.5",
        " 1,250.50 ",
        "1.250,50",
        "1 250,5",
        "1'250.50",
        "₹1250.50",
        "Rs. 1,250.50/-",
        "1250.50 inr",
        "१२५०.५०",
    ],
)
def test_parse_money_accepts_common_formats(text):
    assert parse_money(text, "INR") == 125050


@pytest.mark.parametrize(
    ("text", "currency", "expected_error"),
    [
        ("", "INR", "Enter an amount in INR"),
        (".", "INR", "Enter an amount"),
        ("-5", "INR", "Enter an amount"),
        ("1e3", "INR", "Enter an amount"),
        ("$5", "INR", "Enter an amount in INR"),
        ("12 50", "INR", "Enter an amount"),
        ("0,250", "INR", "Enter an amount"),
        ("9" * 5000, "INR", "Enter an amount"),
        ("9" * 20, "INR", "too large"),
        ("0.00", "INR", "greater than zero"),
        ("1.000", "EUR", "ambiguous"),
        ("1.000", "JPY", "ambiguous"),
        ("1,250", "KWD", "ambiguous"),
        ("1.2345", "USD", "2 decimal places"),
        ("1.5", "JPY", "no decimal places"),
    ],
    ids=lambda value: value[:12],
)
def test_parse_money_rejects_invalid_or_ambiguous_input(text, currency, expected_error):
    with pytest.raises(InvalidAmountError, match=expected_error):
        parse_money(text, currency)
