import pytest

from paystate.gateways.text import fit_email, fit_text, fit_url


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (" a\r\n\u202eb\0\ud800 ", {}, "a b"),
        ("abcdefghi jk", {}, "abcdefghi"),
        ("😀😀😀", {}, "😀😀"),
        ("क्\u200dषा", {"max_length": 20}, "क्\u200dषा"),
        ("<b>x", {"disallowed": "[<>]"}, "b x"),
        ("ab", {"min_length": 3}, None),
        ("\u200d\u202a", {}, None),
        (None, {}, None),
    ],
)
def test_fit_text_cleans_and_truncates_at_character_boundary(text, options, expected):
    assert fit_text(text, **{"max_length": 10} | options) == expected


def test_fit_email_omits_address_that_does_not_fit():
    emails = ["\u202aa+b@shop.in\u202c ", "a" * 20 + "@shop.in", "a b@shop.in", "a@shop", "é@shop.in", None]
    assert [fit_email(email, 20) for email in emails] == ["a+b@shop.in", *[None] * 5]


def test_fit_url_omits_url_that_does_not_fit():
    urls = [
        "https://a.in/?b=%20",
        "https://a.in/" + "b" * 20,
        "http://a.in",
        "https://a.in/\n",
        "https://a.in/<",
        None,
    ]
    assert [fit_url(url, 20) for url in urls] == [urls[0], *[None] * 5]
