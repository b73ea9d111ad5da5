"""JSON decoding, signature verification and text sanitization shared by the adapters."""

import hmac
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone
from typing import Annotated

from msgspec import DecodeError, Meta
from msgspec.json import Decoder

Id = Annotated[str, Meta(pattern=r"\A[!-~]{1,255}\Z")]
NumericOrTextId = Id | Annotated[int, Meta(ge=0)]
"""An id that is an integer in some payloads and a string in others."""
StatusText = Annotated[str, Meta(pattern=r"\A\s{0,20}\S")]
"""A non-blank status string."""

IST = timezone(timedelta(hours=5, minutes=30))

_UNPREFIXED_ID = re.compile("[0-9a-f]{32}")
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(?P<lone>\\ud[89a-f]..)", re.IGNORECASE)


def decode_json[T](decoder: Decoder[T], body: bytes) -> T:
    """Decode `body`, or raise ValueError.

    Invalid UTF-8 and lone surrogates become U+FFFD, so that a truncated note does not block a payment.
    """
    try:
        try:
            return decoder.decode(body)
        except DecodeError, UnicodeDecodeError:
            text = body.decode(errors="replace")
            return decoder.decode(_ESCAPE.sub(lambda match: "\ufffd" if match["lone"] else match[0], text))
    except (DecodeError, ArithmeticError) as error:
        raise ValueError(f"The gateway's JSON is invalid: {error}") from None
    except RecursionError:
        raise ValueError("The gateway's JSON is nested too deeply.") from None


def verify_hmac(
    message: bytes, signature: str, secrets: Iterable[str], encode: Callable[[bytes], str] = bytes.hex
) -> bool:
    """Return whether `signature` is the HMAC-SHA256 of `message` under any of `secrets`."""
    if signature.isascii():
        for secret in secrets:
            if secret and hmac.compare_digest(
                encode(hmac.digest(secret.encode(), message, "sha256")), signature
            ):
                return True
    return False


def parse_unix_time(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def parse_refund_id(reference: str | None) -> str | None:
    """Return the Paystate refund id for the echoed `reference`, or None if Paystate did not generate it."""
    return f"ref_{reference}" if reference and _UNPREFIXED_ID.fullmatch(reference) else None


MAX_TEXT_LENGTH = 500
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def sanitize_text(text: str | None) -> str | None:
    """Truncate `text` and replace NUL and lone surrogates, which PostgreSQL rejects. Blank text is None."""
    if not text:
        return None
    return _UNSTORABLE.sub("\ufffd", text[:MAX_TEXT_LENGTH]).strip() or None
