"""The table reader: a first pass infers each column's format, and each iteration streams the data rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from paystate.server.tables.amounts import (
    get_symbol_currencies,
    parse_amount,
    read_amount_candidates,
    to_minor_units,
)
from paystate.server.tables.cells import NULL_VALUES, Cell, TableError, normalize_name, parse_id, parse_text
from paystate.server.tables.dates import has_date_syntax, is_number, parse_date_order, parse_timestamp
from paystate.server.tables.formats import (
    DateOrderDetector,
    FormatDetector,
    SeparatorDetector,
    build_cell_error,
)
from paystate.server.tables.headers import ColumnType, TableSchema, find_header, split_header_currency
from paystate.server.tables.mapping import TableMapping
from paystate.server.tables.sources import open_sources

_SUMMARY_LABEL = re.compile(
    r"((grand|sub|page|transactions?)?totals?(amount|debits?|credits?|deposits?|withdrawals?)?|sum|summe"
    r"|gesamt(summe)?|totaal|totale|(statement|account)?summary|(opening|closing|available)bal(ance)?"
    r"|(balance)?([bc]f|(brought|carried)forward)|(alter|neuer)?kontostand|(anfangs|end|begin|eind)?saldo"
    r"|(ancien|nouveau)?solde)((ason|asof|vom|am|au)?\d+\w*)?"
)


def is_summary_label(cell: Cell) -> bool:
    """Return whether the cell labels a total or a balance, such as "Closing Balance as on 31/01/2027"."""
    return isinstance(cell, str) and _SUMMARY_LABEL.fullmatch(normalize_name(cell[:100])) is not None


def _has_summary_label(cells: list[Cell], date_index: int) -> bool:
    """In the date column a label may continue, as in "Total for January"; elsewhere that could be a name."""
    date_key = normalize_name(str(cells[date_index])[:100])
    return _SUMMARY_LABEL.match(date_key) is not None or any(map(is_summary_label, cells))


class Table:
    """A file's data rows, which can be iterated repeatedly. Raises TableError for an unreadable file."""

    def __init__(
        self, path: Path, schema: TableSchema, mapping: TableMapping | None = None, time_zone: tzinfo = UTC
    ) -> None:
        self.mapping = mapping or TableMapping()
        self.time_zone = time_zone
        self.header = find_header(open_sources(path, self.mapping), schema, self.mapping)
        self.indexes = self.header.indexes
        self.skipped_row_count = 0
        """The titles, totals and notes below the header, in the last complete iteration."""
        self.row_count = 0
        self._schema = schema
        self._types = {column.name: column.type for column in schema.columns if column.name in self.indexes}
        self._header_keys = list(map(normalize_name, self.header.names))
        self.header_currencies = {
            name: split_header_currency(self.header.names[index])[1] for name, index in self.indexes.items()
        }
        self.formats = self._detect_formats()

    def __iter__(self) -> Iterator[Row]:
        date_index = self.indexes[self._schema.date_column]
        rows = self.header.source.read_rows(self.header.row_number)
        next(rows, None)
        previous: Row | None = None
        unlabeled_total: Row | None = None
        is_in_footer, skipped_count = False, 0
        for number, cells in rows:
            row = Row(self, number, cells + [""] * (len(self.header.names) - len(cells)))
            date_cell = row.cells[date_index]
            # In a footer, a number in the date column is a balance, unless the dates are numbers too.
            if not has_date_syntax(date_cell) and not (
                is_number(date_cell)
                and (not is_in_footer or (previous and is_number(previous.cells[date_index])))
            ):
                if self._is_blank_or_header(row):
                    continue
                has_label = _has_summary_label(row.cells, date_index)
                is_in_footer |= has_label and previous is not None
                is_note = has_label or not self._has_data(row)
                if is_note or is_in_footer or (previous and self._has_only_amounts(row)):
                    unlabeled_total = unlabeled_total or (None if is_note else row)
                    skipped_count += 1
                    continue
            if unlabeled_total:
                raise unlabeled_total.build_error(
                    self._schema.date_column, "is not a date. Correct it, or delete the row if it is a total."
                )
            self._check_width(row)
            previous, is_in_footer = row, False
            yield row
        self.skipped_row_count = skipped_count

    def _is_blank_or_header(self, row: Row) -> bool:
        keys = [normalize_name(str(cell)) for cell in row.cells]
        return not any(keys) or keys == self._header_keys

    def _has_data(self, row: Row) -> bool:
        """Return whether a row without a date has an amount, or other required values."""
        amount_names = (name for name, column_type in self._types.items() if column_type is ColumnType.AMOUNT)
        if any(read_amount_candidates(row.get_cell(name)) for name in amount_names):
            return True
        filled_count = sum(any(row.get_cell(name) != "" for name in group) for group in self._schema.required)
        return filled_count > 1 and row.get_cell(self._schema.date_column) == ""

    def _has_only_amounts(self, row: Row) -> bool:
        names = (name for name, column_type in self._types.items() if column_type is not ColumnType.AMOUNT)
        return all(row.get_cell(name) == "" for name in names)

    def _check_width(self, row: Row) -> None:
        width = len(self.header.names)
        if len(row.cells) > width and any(row.cells[width:]):
            raise TableError(
                f"Row {row.number} has {len(row.cells)} cells, but the header has {width}. "
                "Put quotation marks around a value that contains the separator."
            )

    def _detect_formats(self) -> dict[str, str | None]:
        formats: dict[str, str | None] = {}
        detectors: dict[str, FormatDetector] = {}
        date_order = self.mapping.date_format and parse_date_order(self.mapping.date_format)
        for name, column_type in self._types.items():
            if column_type is not ColumnType.TEXT:
                is_date = column_type is ColumnType.DATE
                formats[name] = date_order if is_date else self.mapping.decimal_separator
                if not formats[name]:
                    detector_type = DateOrderDetector if is_date else SeparatorDetector
                    detectors[name] = detector_type(self.header.names[self.indexes[name]])
        for row in self:
            self.row_count += 1
            for name, detector in detectors.items():
                detector.add_cell(row.number, row.cells[self.indexes[name]])
        return formats | {
            name: detector.select_format(detectors.values()) for name, detector in detectors.items()
        }


@dataclass(slots=True)
class Row:
    """A data row. Getters return None for an empty cell or an absent column, and raise TableError."""

    table: Table
    number: int
    cells: list[Cell]

    def get_cell(self, name: str) -> Cell:
        index = self.table.indexes.get(name)
        cell = "" if index is None else self.cells[index]
        return "" if isinstance(cell, str) and cell in NULL_VALUES else cell

    def get_text(self, name: str) -> str | None:
        return parse_text(self.get_cell(name)) or None

    def get_id(self, name: str) -> str | None:
        try:
            return parse_id(self.get_cell(name)) or None
        except ValueError as error:
            raise self.build_error(name, str(error)) from None

    def get_timestamp(self, name: str) -> datetime | None:
        if (cell := self.get_cell(name)) == "":
            return None
        try:
            return parse_timestamp(cell, self.table.formats[name], self.table.time_zone)
        except ValueError as error:
            raise self.build_error(name, str(error)) from None

    def get_amount(self, name: str, currency: str) -> int | None:
        """Return signed minor units. Dr, parentheses and a trailing minus are negative."""
        if (cell := self.get_cell(name)) == "":
            return None
        try:
            amount = parse_amount(cell, self.table.formats[name] or ".")
            if amount.currencies is None and (currencies := self.table.header_currencies[name]):
                amount = amount._replace(currencies=currencies)
            return to_minor_units(amount, currency, is_minor=self.table.mapping.minor_units)
        except ValueError as error:
            raise self.build_error(name, str(error)) from None

    def get_currency(self, name: str, amount_name: str, default: str | None) -> str:
        """Return the currency in column `name`, else in the amount's cell or header, else `default`."""
        if text := self.get_text(name):
            if not (currencies := get_symbol_currencies(text)):
                raise self.build_error(name, "is not a currency. Write an ISO 4217 code, such as INR.")
        else:
            amount = next(iter(read_amount_candidates(self.get_cell(amount_name)).values()), None)
            currencies = (amount and amount.currencies) or self.table.header_currencies.get(amount_name)
        if currencies and len(currencies) == 1:
            return next(iter(currencies))
        if default is None or (currencies and default not in currencies):
            raise self.build_error(amount_name, "has no definite currency. Pass its code as --currency.")
        return default

    def build_error(self, name: str, problem: str) -> TableError:
        """Return an error that names the row, the column and the value, followed by `problem`."""
        index = self.table.indexes.get(name)
        header = name if index is None else self.table.header.names[index]
        return build_cell_error(header, self.number, self.get_cell(name), problem)
