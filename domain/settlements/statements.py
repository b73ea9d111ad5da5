"""The lines of a bank statement, and the result of importing them."""

import datetime
from typing import NamedTuple

from msgspec import Struct


class BankLine(Struct, frozen=True, kw_only=True, gc=False):
    """One line of a bank statement. `reference` and `description` are never stored."""

    date: datetime.date
    amount: int
    """Minor units. Positive for a credit to the merchant's account, negative for a debit."""
    currency: str
    reference: str | None = None
    description: str | None = None


class StoredBankLine(NamedTuple):
    settlement_id: str
    date: datetime.date
    amount: int
    currency: str
    is_by_reference: bool = True


class StatementPeriod(NamedTuple):
    """The dates that an imported statement covers."""

    currency: str
    first_date: datetime.date
    last_date: datetime.date

    def contains(self, line: StoredBankLine) -> bool:
        return line.currency == self.currency and self.first_date <= line.date <= self.last_date


class BankMatch(Struct, frozen=True, kw_only=True):
    """A bank line that belongs to a payout."""

    line: BankLine
    settlement_id: str
    gateway: str
    gateway_settlement_id: str
    is_by_reference: bool
    is_new: bool
    """False if an earlier import stored the line."""


class StatementResult(Struct, frozen=True, kw_only=True):
    """What an import matched, or would match in a dry run."""

    line_count: int
    first_date: datetime.date | None
    last_date: datetime.date | None
    matches: list[BankMatch]
    superseded_lines: list[StoredBankLine]
    """The lines of earlier imports that this one corrects."""
    ambiguous_lines: list[BankLine]
    """Unused lines without a known reference, whose amount and date fit a payout, but not uniquely."""
    mismatches: list[str]
    """The differences between payouts and the bank after the import, including earlier ones."""
