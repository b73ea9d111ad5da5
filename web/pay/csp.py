"""The checkout page's Content Security Policy, which allows only the configured gateways' hosts."""

from collections.abc import Iterable

from paystate.web.headers import DEFAULT_CSP, format_csp


def _allow_hosts(hosts: str) -> dict[str, str]:
    """Allow all resource types from `hosts`, for an SDK that renders an overlay from changing subdomains."""
    return {
        **dict.fromkeys(("script-src", "connect-src", "frame-src", "form-action", "font-src"), hosts),
        "img-src": f"{hosts} data:",
        "style-src": f"{hosts} 'unsafe-inline'",
    }


_STRIPE_JS = "https://js.stripe.com https://*.js.stripe.com"
_STRIPE_LINK = "https://link.com https://*.link.com"
_GATEWAY_SOURCES = {
    "razorpay": _allow_hosts("https://*.razorpay.com"),
    "cashfree": _allow_hosts("https://*.cashfree.com"),
    "stripe": {
        "script-src": _STRIPE_JS,
        "connect-src": f"https://api.stripe.com {_STRIPE_LINK}",
        "frame-src": f"{_STRIPE_JS} https://hooks.stripe.com {_STRIPE_LINK}",
        "img-src": "https://*.stripe.com https://*.link.com",
    },
}


def build_csp(gateway_kinds: Iterable[str]) -> str:
    sources = {directive: source_list.split() for directive, source_list in DEFAULT_CSP.items()}
    for kind in sorted(gateway_kinds):
        for directive, source_list in _GATEWAY_SOURCES[kind].items():
            sources.setdefault(directive, []).extend(source_list.split())
    return format_csp({directive: " ".join(dict.fromkeys(hosts)) for directive, hosts in sources.items()})
