"""Reads SWIFT MT940 statements."""

import io
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import mt940

from paystate.domain.core.money import EXPONENTS, format_amount
from paystate.domain.settlements.statements import BankLine
from paystate.server.statements.models import Statement
from paystate.server.tables.amounts import Amount, to_minor_units
from paystate.server.tables.cells import TableError, quote_cell

_OPTIONS = mt940.Options.all()  # The defaults give a reversed credit the wrong sign.
_PARSE_ERRORS = (RuntimeError, ValueError, ArithmeticError)
_DESCRIPTION_FIELDS = (
    "extra_details",
    "transaction_details",
    "purpose",
    "additional_purpose",
    "end_to_end_reference",
    "applicant_name",
    "bank_reference",
)


def read_mt940_statement(text_lines: Sequence[str]) -> Statement:
    """Parse every message of a file. Each one's transactions must sum to the change of its balance."""
    starts = [index for index, line in enumerate(text_lines) if line.startswith(":20:")]
    lines: list[BankLine] = []
    periods = []
    for start, end in zip([0, *starts[1:]], [*starts[1:], len(text_lines)], strict=True):
        try:
            message_lines, period = _convert_message(_parse_message(text_lines[start:end], start + 1))
        except ValueError as error:
            raise TableError(f"The MT940 message from row {start + 1} {error}") from None
        lines += message_lines
        periods.append(period)
    return Statement(lines, (min(first for first, _ in periods), max(last for _, last in periods)))


def _parse_message(text_lines: Sequence[str], first_number: int) -> mt940.models.Transactions:
    try:
        return mt940.parse(io.StringIO("".join(text_lines)), options=_OPTIONS)
    except _PARSE_ERRORS:
        # The library's errors have no position.
        for number, line in enumerate(text_lines, first_number):
            try:
                mt940.parse(io.StringIO(line), options=_OPTIONS)
            except _PARSE_ERRORS:
                raise TableError(
                    f"Row {number}: {quote_cell(line.strip())} is not valid MT940. Export the file again."
                ) from None
        raise ValueError("is malformed. Export the file again.") from None


def _convert_message(message: mt940.models.Transactions) -> tuple[list[BankLine], tuple[date, date]]:
    opening, closing = (_get_balance(message, name) for name in ("opening_balance", "closing_balance"))
    currency = opening.amount.currency
    if currency not in EXPONENTS:
        raise ValueError(f"has the unknown currency {currency!r}. Export the file again.")
    lines = [_convert_transaction(transaction.data, currency) for transaction in message.transactions]
    expected = _convert_amount(closing.amount, currency) - _convert_amount(opening.amount, currency)
    if (actual := sum(line.amount for line in lines)) != expected:
        raise ValueError(
            f"has transactions of {format_amount(actual, currency)}, but its balance changes by "
            f"{format_amount(expected, currency)}. Export the file again."
        )
    # The opening balance may have the previous statement's closing date.
    closing_date = _convert_date(closing.date)
    dates = [min(_convert_date(opening.date) + timedelta(days=1), closing_date), closing_date]
    dates += [line.date for line in lines]
    return lines, (min(dates), max(dates))


def _get_balance(message: mt940.models.Transactions, name: str) -> Any:
    for prefix in ("final_", "intermediate_", ""):
        if balance := message.data.get(prefix + name):
            return balance
    raise ValueError(f"has no {name.replace('_', ' ')}, so it is incomplete. Export the file again.")


def _convert_transaction(fields: dict[str, Any], currency: str) -> BankLine:
    reference = (fields.get("customer_reference") or "").strip()
    return BankLine(
        date=_convert_date(fields.get("entry_date") or fields["date"]),
        amount=_convert_amount(fields["amount"], currency),
        currency=currency,
        reference=None if reference in ("", "NONREF") else reference,
        description=" ".join(" ".join(fields.get(name) or "" for name in _DESCRIPTION_FIELDS).split())
        or None,
    )


def _convert_amount(amount: mt940.models.Amount, currency: str) -> int:
    try:
        return to_minor_units(Amount(amount.amount, None), currency, is_minor=False)
    except ValueError:
        raise ValueError(
            f"has the invalid amount {amount.amount} {currency}. Export the file again."
        ) from None


def _convert_date(value: date) -> date:
    """Convert the library's subclass of date, which serializers reject."""
    return date.fromordinal(value.toordinal())
