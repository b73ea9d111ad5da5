"""Verifies the Stripe-Signature header. The SDK's verifier requires a UTF-8 body, so it is not used."""

import re
from collections.abc import Sequence

from paystate.gateways.parsing import verify_hmac

MAX_AGE_SECONDS = 300
_MAX_SIGNATURES = 16
_TIMESTAMP = re.compile(r"[0-9]{1,18}")


def verify_signature_header(body: bytes, header: str, secrets: Sequence[str], now: float) -> bool:
    """Return whether `header` has a valid signature of `body` that is at most MAX_AGE_SECONDS old."""
    fields = [part.strip().partition("=") for part in header.split(",")]
    sent_at = next((value for name, _, value in fields if name == "t"), "")
    if not _TIMESTAMP.fullmatch(sent_at) or int(sent_at) < now - MAX_AGE_SECONDS:
        return False
    # During rotation, the header has one signature per secret.
    signatures = [value for name, _, value in fields if name == "v1"][:_MAX_SIGNATURES]
    signed_payload = b"%d.%s" % (int(sent_at), body)
    return any(verify_hmac(signed_payload, signature, secrets) for signature in signatures)
