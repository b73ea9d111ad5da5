"""A parsed bank statement."""

from dataclasses import dataclass
from datetime import date

from paystate.domain.settlements.statements import BankLine


@dataclass(frozen=True)
class Statement:
    lines: list[BankLine]
    period: tuple[date, date] | None = None
    """The first and last day that the statement covers, if its format states them."""
    skipped_row_count: int = 0
