"""Limits the size of an HTTP response after decompression, without buffering more than the limit."""

import zlib
from collections.abc import AsyncIterator

import httpx

MAX_RESPONSE_BYTES = 8 * 2**20
"""About three times the largest page that an adapter requests."""
_CHUNK_BYTES = 2**16
_DETECT_HEADER = zlib.MAX_WBITS | 32  # Accepts gzip and zlib.


class ResponseTooLargeError(httpx.DecodingError):
    """The response body exceeds MAX_RESPONSE_BYTES."""


def limit_response_size(client: httpx.AsyncClient) -> httpx.AsyncClient:
    """Make `client` raise ResponseTooLargeError while it reads an oversized body, and return it."""
    client.headers["accept-encoding"] = "gzip"
    client.event_hooks["response"].append(_replace_stream)
    return client


async def _replace_stream(response: httpx.Response) -> None:
    # httpx decompresses each network read whole, so its decoder must not see the header.
    encoding = response.headers.pop("content-encoding", "").strip().lower()
    assert isinstance(response.stream, httpx.AsyncByteStream)
    response.stream = _LimitedStream(response.stream, is_compressed=encoding in ("gzip", "deflate"))


class _LimitedStream(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream, *, is_compressed: bool) -> None:
        self._stream = stream
        self._decompressor = zlib.decompressobj(_DETECT_HEADER) if is_compressed else None
        self._byte_count = 0

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for data in self._stream:
            if self._decompressor is None:
                yield self._count_bytes(data)
                continue
            pending = data
            # After the end of the stream, zlib would buffer further input without limit.
            while not self._decompressor.eof:
                try:
                    chunk = self._decompressor.decompress(pending, _CHUNK_BYTES)
                except zlib.error as error:
                    raise httpx.DecodingError(str(error)) from None
                if not chunk:
                    break
                yield self._count_bytes(chunk)
                pending = self._decompressor.unconsumed_tail

    async def aclose(self) -> None:
        await self._stream.aclose()

    def _count_bytes(self, chunk: bytes) -> bytes:
        self._byte_count += len(chunk)
        if self._byte_count > MAX_RESPONSE_BYTES:
            raise ResponseTooLargeError(f"The response exceeds {MAX_RESPONSE_BYTES} bytes.")
        return chunk
