"""Reads a bank statement from a table."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from itertools import takewhile
from pathlib import Path

from paystate.domain.core.money import EXPONENTS
from paystate.domain.settlements.statements import BankLine
from paystate.server.statements.columns import SIGNS, STATEMENT_SCHEMA, UNBOOKED_STATUSES
from paystate.server.statements.models import Statement
from paystate.server.tables.amounts import read_amount_candidates
from paystate.server.tables.cells import Cell, TableError, normalize_name
from paystate.server.tables.mapping import TableMapping
from paystate.server.tables.reader import Row, Table, is_summary_label

_CREDIT_MARK = re.compile(r"(?<![a-z])cr?(?![a-z$])", re.IGNORECASE)
_STATED_CURRENCY = re.compile(r"(?i:currency(?: code)?|währung|devise)\W+([A-Z]{3})\b")


@dataclass(frozen=True)
class Layout:
    """How a table expresses the direction and the currency of its amounts."""

    has_split_amounts: bool
    default_currency: str | None
    debit_sign: int
    """The sign with which the debit column writes an ordinary debit; the other sign is a reversal."""


def read_tabular_statement(
    path: Path, mapping: TableMapping, currency: str | None, time_zone: tzinfo
) -> Statement:
    table = Table(path, STATEMENT_SCHEMA, mapping, time_zone)
    rows = [row for row in table if _is_transaction(row)]
    layout = _detect_layout(table, rows, _find_stated_currency(table) or currency)
    lines = [line for row in rows if (line := _convert_row(row, layout)).amount]
    return Statement(lines, skipped_row_count=table.skipped_row_count + table.row_count - len(lines))


def _is_transaction(row: Row) -> bool:
    is_unbooked = normalize_name(row.get_text("status") or "") in UNBOOKED_STATUSES
    label = row.get_cell("description")
    # A payee can be named Total.
    is_balance = is_summary_label(label) and not normalize_name(str(label)).startswith(("total", "sum"))
    return not (is_unbooked or is_balance)


def _find_stated_currency(table: Table) -> str | None:
    """Return the currency in the account details above the header."""
    rows = takewhile(lambda row: row[0] < table.header.row_number, table.header.source.read_rows())
    text = " ".join(str(cell) for _, cells in rows for cell in cells)
    codes = set(_STATED_CURRENCY.findall(text)) & EXPONENTS.keys()
    return codes.pop() if len(codes) == 1 else None


def _detect_layout(table: Table, rows: list[Row], currency: str | None) -> Layout:
    indexes, mapped = table.indexes, table.mapping.columns
    has_split_amounts = "amount" not in indexes or (
        "credit" in indexes and not mapped.get("amount") and ("debit" in indexes or "credit" in mapped)
    )
    if has_split_amounts and "debit" not in indexes and "debit" not in mapped:
        raise TableError(
            "The column 'debit' is missing. Name it in a mapping file (--mapping): under [columns], "
            'debit = "HEADER", or debit = "" if the file has only credits.'
        )
    if not has_split_amounts and "direction" not in mapped:
        _locate_direction_column(table, rows)
    if not has_split_amounts and "direction" not in indexes:
        _check_credit_marks(rows)
    debit_balance = sum(_get_sign(row.get_cell("debit")) for row in rows)
    return Layout(has_split_amounts, currency, -1 if debit_balance < 0 else 1)


def _locate_direction_column(table: Table, rows: list[Row]) -> None:
    """Find Cr/Dr values under any header, such as "Type". The balance may have them too, but farther away."""
    if "direction" in table.indexes or any(_get_sign(row.get_cell("amount")) < 0 for row in rows):
        return
    candidates = [
        index
        for index in range(len(table.header.names))
        if 2 * sum(normalize_name(str(row.cells[index])) in SIGNS for row in rows) > len(rows)
    ]
    if candidates:
        amount_index = table.indexes["amount"]
        table.indexes["direction"] = min(candidates, key=lambda index: abs(index - amount_index - 0.25))


def _check_credit_marks(rows: list[Row]) -> None:
    """Reject an unmarked amount beside those marked Cr, because some banks write debits that way."""
    positive_rows = [row for row in rows if _get_sign(row.get_cell("amount")) > 0]
    unmarked_rows = [row for row in positive_rows if not _CREDIT_MARK.search(str(row.get_cell("amount")))]
    if 0 < len(unmarked_rows) < len(positive_rows):
        raise unmarked_rows[0].build_error("amount", "has no Cr or Dr, unlike other rows. Add the mark.")


def _get_sign(cell: Cell) -> int:
    amount = next(iter(read_amount_candidates(cell).values()), None)
    return int(amount.value.compare(0)) if amount else 0


def _convert_row(row: Row, layout: Layout) -> BankLine:
    if (timestamp := row.get_timestamp("date")) is None:
        raise row.build_error("date", "is not a date. Write it like 2027-01-31.")
    name = "amount"
    if layout.has_split_amounts:
        name = "debit" if _get_sign(row.get_cell("debit")) else "credit"
    currency = row.get_currency("currency", name, layout.default_currency)
    if layout.has_split_amounts:
        amount = _get_split_amount(row, currency, layout.debit_sign)
    else:
        amount = _get_signed_amount(row, currency)
    if amount is None:
        raise row.build_error(name, "is not an amount. Enter the amount, or delete the row.")
    reference = None
    with suppress(TableError):  # Without its reference, a line still matches by description or amount.
        reference = row.get_id("reference")
    return BankLine(
        date=timestamp.astimezone(row.table.time_zone).date(),
        amount=amount,
        currency=currency,
        reference=reference,
        description=row.get_text("description"),
    )


def _get_split_amount(row: Row, currency: str, debit_sign: int) -> int | None:
    credit, debit = row.get_amount("credit", currency), row.get_amount("debit", currency)
    if credit and debit:
        raise row.build_error("debit", "is in a row that also has a credit. Keep one of the amounts.")
    if debit:
        return -debit * debit_sign
    return debit if credit is None else credit


def _get_signed_amount(row: Row, currency: str) -> int | None:
    amount = row.get_amount("amount", currency)
    if not amount or "direction" not in row.table.indexes:
        return amount
    sign = SIGNS.get(normalize_name(row.get_text("direction") or ""))
    if sign is None:
        raise row.build_error("direction", "is neither Cr nor Dr. Correct the cell.")
    if amount < 0 < sign:
        raise row.build_error("amount", "is negative, but marked as a credit. Correct the sign or the mark.")
    return sign * abs(amount)
