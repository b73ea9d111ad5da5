"""Writes rejected rows under their original headers, so that the same options import them again."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from paystate.db.core.errors import OperatorError
from paystate.engine.exports.csv_writer import CsvWriter
from paystate.server.imports.columns import COLUMN_TYPES
from paystate.server.tables.amounts import parse_amount
from paystate.server.tables.cells import parse_text
from paystate.server.tables.headers import ColumnType
from paystate.server.tables.reader import Row, Table

_ADDED_HEADERS = ("reject_reason", "source_row")


class RejectsWriter:
    def __init__(self, path: Path, file: IO[bytes], table: Table) -> None:
        self.path = path
        self.row_count = 0
        headers = table.header.names
        self._indexes = [index for index, header in enumerate(headers) if header not in _ADDED_HEADERS]
        self._names = {index: name for name, index in table.indexes.items()}
        with _report_write_errors(path):
            self._writer = CsvWriter(file, [*_ADDED_HEADERS, *(headers[index] for index in self._indexes)])

    def write_rows(self, rows: Sequence[Row], reason: str) -> None:
        self.row_count += len(rows)
        with _report_write_errors(self.path):
            self._writer.write_rows(
                [reason, row.number, *(self._format_cell(row, index) for index in self._indexes)]
                for row in rows
            )

    def _format_cell(self, row: Row, index: int) -> str:
        """Normalize dates and amounts, which can be ambiguous without the file's other rows."""
        if not (name := self._names.get(index)):
            return parse_text(row.cells[index])
        if COLUMN_TYPES[name] is ColumnType.DATE and (timestamp := row.get_timestamp(name)):
            return timestamp.isoformat(" ")
        if COLUMN_TYPES[name] is ColumnType.AMOUNT and row.get_cell(name) != "":
            return _format_amount_cell(row, name)
        return row.get_text(name) or ""


def _format_amount_cell(row: Row, name: str) -> str:
    value, currencies = parse_amount(row.get_cell(name), row.table.formats[name] or ".")
    decimal_count = 2 if value == round(value, 2) else 4  # Three decimals look like a thousands group.
    text = f"{value:.{decimal_count}f}".replace(".", row.table.mapping.decimal_separator or ".")
    return f"{text} {min(currencies)}" if currencies and len(currencies) == 1 else text


def validate_rejects_path(path: Path, input_paths: Sequence[Path | None]) -> None:
    for input_path in filter(None, input_paths):
        with suppress(OSError):
            if path.samefile(input_path):
                raise OperatorError(f"--rejects: {path} is an input of this import. Name another file.")
    if path.suffix.lower() in {".xlsx", ".xls", ".ods"}:
        raise OperatorError(f"--rejects: cannot write a {path.suffix} file. Use .csv.")


@contextmanager
def open_rejects(path: Path | None, input_path: Path, table: Table) -> Iterator[RejectsWriter]:
    """Open `path`, or else a new file in the working directory, which is deleted if it gets no rows."""
    output_path = path or _select_unused_path(input_path)
    with _report_write_errors(output_path):
        flags = os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if path else os.O_EXCL)
        descriptor = os.open(output_path, flags, 0o600)
    with os.fdopen(descriptor, "wb", buffering=0) as file:
        writer = RejectsWriter(output_path, file, table)
        try:
            yield writer
        finally:
            if not (path or writer.row_count):
                output_path.unlink(missing_ok=True)


def _select_unused_path(input_path: Path) -> Path:
    """An earlier rejects file may hold corrections, so it is never reused."""
    stem = input_path.stem.partition(".rejects")[0]
    paths = (Path(f"{stem}.rejects{f'-{number}' if number > 1 else ''}.csv") for number in count(1))
    return next(path for path in paths if not path.exists(follow_symlinks=False))


@contextmanager
def _report_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OperatorError(f"Cannot write {path}: {error.strerror}. Pass another --rejects file.") from None
