"""Interprets and counts a file's status spellings."""

from dataclasses import dataclass

from paystate.domain.core.enums import OrderStatus
from paystate.domain.imports.statuses import parse_legacy_status
from paystate.server.tables.cells import TableError
from paystate.server.tables.mapping import TableMapping

MAX_SPELLING_COUNT = 200
"""Bounds the memory if the status column holds free text."""

STATUS_CHOICES = "PAID, FULFILLED, REFUNDED, PARTIALLY_REFUNDED, CANCELLED, PAYMENT_FAILED or PAYMENT_PENDING"


@dataclass(slots=True)
class Spelling:
    status: OrderStatus | None
    row_count: int = 0


class StatusParser:
    """Applies the mapping's statuses before the built-in ones. Raises TableError for an invalid mapping."""

    def __init__(self, mapping: TableMapping) -> None:
        self.spellings: dict[str, Spelling] = {}
        self._mapped: dict[str, OrderStatus] = {}
        for text, name in mapping.statuses.items():
            if status := parse_legacy_status(name):
                self._mapped[text] = status
                self._mapped.setdefault(text.casefold(), status)
            elif name:
                raise TableError(
                    f"--mapping: {name!r}, given for {text!r}, is not a status. Choose {STATUS_CHOICES}."
                )

    def parse_status(self, text: str) -> OrderStatus | None:
        """Return the meaning of `text`, or None if it is unknown, and count its row."""
        if not (spelling := self.spellings.get(text)):
            status = self._mapped.get(text) or self._mapped.get(text.casefold()) or parse_legacy_status(text)
            spelling = Spelling(status)
            if len(self.spellings) < MAX_SPELLING_COUNT:
                self.spellings[text] = spelling
        spelling.row_count += 1
        return spelling.status
