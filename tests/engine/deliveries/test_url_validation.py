"""URL and address validation. These tests open no sockets."""

from ipaddress import ip_address, ip_network

import pytest

from paystate.engine.deliveries.url_validation import (
    get_origin,
    parse_endpoint_url,
    strip_credentials,
    validate_address,
)

ALLOWED_NETWORKS = [ip_network("10.1.0.0/16")]
NON_PUBLIC_ADDRESSES = """
    0.0.0.0 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 169.254.10.10 100.64.0.1
    192.0.0.200 198.18.0.1
    224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16 :: ::1 fe80::1 fe80::1%1 fc00::1 fec0::1 ff0e::1
    ::ffff:127.0.0.1 ::ffff:10.1.0.1 ::ffff:8.8.8.8 ::127.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: 2001::1
"""


@pytest.mark.parametrize("text", NON_PUBLIC_ADDRESSES.split())
def test_non_public_address_is_rejected(text):
    assert "not public" in validate_address(ip_address(text), "https", ALLOWED_NETWORKS)


@pytest.mark.parametrize("text", ["8.8.8.8", "172.32.0.1", "2606:4700::1111"])
def test_public_address_requires_https(text):
    assert validate_address(ip_address(text), "https", []) is None
    assert "Use https" in validate_address(ip_address(text), "http", ALLOWED_NETWORKS)


def test_allowed_network_accepts_http():
    assert validate_address(ip_address("10.1.2.3"), "http", ALLOWED_NETWORKS) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  HTTPS://Shop.Example:443/Hook?a=1#top\n", "https://shop.example/Hook?a=1"),
        ("https://bücher.example/a b", "https://xn--bcher-kva.example/a%20b"),
        ("https://[2606:4700::1111]:8443/", "https://[2606:4700::1111]:8443/"),
    ],
)
def test_url_is_normalized(text, expected):
    assert parse_endpoint_url(text, []) == expected


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("", "must be a valid URL"),
        ("shop.example/hook", "must be a valid URL"),
        ("ftp://shop.example", "must be a valid URL"),
        ("https://", "must be a valid URL"),
        ("https://shop example/", "must be a valid URL"),
        ("https://shop.example:99999/", "must be a valid URL"),
        ("https://shop.example/a\r\nb: c", "must be a valid URL"),
        ("https://shop.example/\ud800", "must be a valid URL"),
        ("https://shop.example/" + "a" * 2000, "at most 2000"),
        ("http://shop.example/", "Use https"),
        ("https://127.0.0.1/", "not public"),
        ("https://[::ffff:127.0.0.1]/", "not public"),
    ],
)
def test_invalid_url_is_rejected(text, expected_error):
    with pytest.raises(ValueError, match=expected_error):
        parse_endpoint_url(text, [])


def test_origin_and_displayed_url_omit_credentials():
    url = "https://user:password@shop.example:8443/path?token=1"
    assert get_origin(url) == "https://shop.example:8443"
    assert strip_credentials(url) == "https://shop.example:8443/path?token=1"
