"""Buffers job results so that their callers resume while the next batch is being written."""

import asyncio
from typing import Any

MAX_BUFFER_SECONDS = 0.005


class ReplyBuffer:
    """Delays the completion of futures, so that response rendering overlaps with database I/O."""

    def __init__(self) -> None:
        self._replies: list[tuple[asyncio.Future[Any], object]] = []
        self._timer: asyncio.TimerHandle | None = None

    def __len__(self) -> int:
        return len(self._replies)

    def add(self, future: asyncio.Future[Any], result: object) -> None:
        """Complete `future` at the next flush. If `result` is an exception, the future raises it."""
        self._replies.append((future, result))
        self._timer = self._timer or future.get_loop().call_later(MAX_BUFFER_SECONDS, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        replies, self._replies, self._timer = self._replies, [], None
        for future, result in replies:
            if future.cancelled():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
