"""Checkpoints in the event feed, and their encryption for cursors."""

import struct
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_PLAINTEXT = struct.Struct(">qq")


class Checkpoint(NamedTuple):
    """An event in the feed. While it is stored, so is every event that preceded it, even after a restore."""

    position: int
    token: int


FEED_START = Checkpoint(0, 0)


class CursorCipher:
    """Encrypts checkpoints, because the gaps between a partner's positions reveal other owners' event counts.

    AES-SIV (RFC 5297) is deterministic, so an event has the same cursor on every node.
    """

    def __init__(self, installation_secret: bytes) -> None:
        key = HKDF(SHA256(), length=64, salt=None, info=b"feed cursors").derive(installation_secret)
        self._cipher = AESSIV(key)

    def encrypt_checkpoint(self, checkpoint: Checkpoint) -> bytes:
        return self._cipher.encrypt(_PLAINTEXT.pack(*checkpoint), None)

    def decrypt_checkpoint(self, ciphertext: bytes) -> Checkpoint | None:
        """Return the checkpoint, or None if this installation did not produce `ciphertext`."""
        try:
            return Checkpoint(*_PLAINTEXT.unpack(self._cipher.decrypt(ciphertext, None)))
        except InvalidTag:
            return None
