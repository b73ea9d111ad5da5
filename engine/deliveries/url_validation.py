"""Validates endpoint URLs and IP addresses, to prevent server-side request forgery (SSRF)."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import httpx

Address = IPv4Address | IPv6Address
Networks = Sequence[IPv4Network | IPv6Network]

MAX_URL_LENGTH = 2_000
_NETWORKS_SETTING = "PAYSTATE_DELIVERY_NETWORKS"
_HTTPS_REQUIRED_MESSAGE = f"Use https: plain http is only for the networks in {_NETWORKS_SETTING}."

# Excludes the IPv4-mapped, IPv4-compatible and NAT64 forms of IPv4 addresses.
_GLOBAL_UNICAST = ip_network("2000::/3")
# `is_global` can be true for these: IETF protocol assignments, IPv4 tunnels and Azure host services.
_NON_PUBLIC_NETWORKS = [
    ip_network(text)
    for text in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20")
]
_HOSTNAME_PATTERN = re.compile(rb"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")


def validate_address(address: Address, scheme: str, allowed_networks: Networks) -> str | None:
    """Return an error message if deliveries to `address` over `scheme` are forbidden, or else None."""
    if any(address in network for network in allowed_networks):
        return None
    if not _is_public(address):
        return f"The address is not public, and {_NETWORKS_SETTING} does not list it."
    return None if scheme == "https" else _HTTPS_REQUIRED_MESSAGE


def parse_endpoint_url(text: str, allowed_networks: Networks) -> str:
    """Return the normalized URL, or raise `ValueError`.

    A hostname's addresses can change, so `Sender` validates them when it connects.
    """
    text = text.strip()
    if len(text) > MAX_URL_LENGTH:
        raise ValueError(f"url must have at most {MAX_URL_LENGTH} characters, not {len(text)}.")
    try:
        url = httpx.URL(text).copy_with(fragment=None)
        address = _parse_host_address(url)
        is_valid = url.scheme in ("http", "https") and (address or _HOSTNAME_PATTERN.fullmatch(url.raw_host))
    except httpx.InvalidURL, UnicodeError:
        is_valid = None
    if not is_valid or (url.port is not None and not 0 < url.port < 2**16):
        raise ValueError("url must be a valid URL, such as https://shop.example/paystate.")
    if address and (error_message := validate_address(address, url.scheme, allowed_networks)):
        raise ValueError(error_message)
    if url.scheme == "http" and not allowed_networks:
        raise ValueError(_HTTPS_REQUIRED_MESSAGE)
    return str(url)


def get_origin(url: str) -> str:
    """Return the scheme, host and port. The credentials, path and query can contain secrets."""
    parts = httpx.URL(url)
    return f"{parts.scheme}://{parts.netloc.decode()}"


def strip_credentials(url: str) -> str:
    return get_origin(url) + httpx.URL(url).raw_path.decode()


def _parse_host_address(url: httpx.URL) -> Address | None:
    try:
        return ip_address(url.host)
    except ValueError:
        return None


def _is_public(address: Address) -> bool:
    return (
        address.is_global
        and not address.is_multicast
        and (address.version == 4 or address in _GLOBAL_UNICAST)
        and not any(address in network for network in _NON_PUBLIC_NETWORKS)
    )
