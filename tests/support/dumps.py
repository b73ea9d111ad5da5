"""Searches a pg_dump of the database for personal data, independently of the product's own matching."""

import base64
import re
import subprocess
from contextlib import suppress
from urllib.parse import unquote_plus

from paystate.db.core.connection import MIN_POSTGRES_VERSION
from paystate.db.embedded.binaries import find_clients


def dump_database(database_url):
    program = find_clients("pg_dump", MIN_POSTGRES_VERSION)[-1]
    return subprocess.check_output([program, "--dbname", database_url], text=True)


def decode_layer(text):
    """Return `text` with its escapes resolved, followed by the decoding of each hex or base64 token."""
    text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text)
    parts = [unquote_plus(text)]
    hex_tokens = set(re.findall(r"(?:[0-9a-f]{2}){10,}", text))
    parts += [bytes.fromhex(token).decode(errors="replace") for token in hex_tokens]
    for token in set(re.findall(r"[A-Za-z0-9+/]{12,}", text)):
        with suppress(ValueError):
            parts.append(base64.b64decode(token + "==").decode())
    return "\n".join(parts)


def find_leaks(dump, *, texts=(), numbers=()):
    """Return the `texts` and `numbers` that `dump` holds, under up to three layers of encoding."""
    layers = [dump]
    for _ in range(3):
        layers.append(decode_layer(layers[-1]))
    decoded = "\n".join(layers).lower()
    return [text for text in texts if text.lower() in decoded] + [
        number for number in numbers if re.search(r"[ ().+-]*".join(number), decoded)
    ]
