import pytest

from paystate.domain.phones import get_currency_region, parse_phone


@pytest.mark.parametrize(
    ("text", "currency", "expected"),
    [
        ("\u202a+91 90000 12345\u202c", "USD", "+919000012345"),
        ("९०००० १२३४५", "INR", "+919000012345"),
        ("\uff0b\uff19\uff11 90000\u00a012345", "EUR", "+919000012345"),
        ("090000-12345", "INR", "+919000012345"),
        ("91 90000 12345", "INR", "+919000012345"),
        ("0091 90000 12345", "USD", "+919000012345"),
        ("tel:+44 (0)20 7946 0958 ext. 12", "INR", "+442079460958"),
        ("(415) 555-2671", "USD", "+14155552671"),
        ("4915123456789", "EUR", "+4915123456789"),
        ("015123456789", "EUR", None),
        ("12345", "INR", None),
        ("unknown", "INR", None),
        (None, "INR", None),
    ],
)
def test_parse_phone_returns_e164_number(text, currency, expected):
    phone = parse_phone(text, get_currency_region(currency))

    assert (phone and phone.e164) == expected


def test_parse_phone_uses_first_region_in_which_number_is_valid():
    assert parse_phone("90000 12345", "US", "IN") == (91, "9000012345")
