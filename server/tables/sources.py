"""Reads a file's raw rows. The file type is taken from the content, since banks often misname it."""

import csv
import re
import zipfile
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import msgspec
lazy import charset_normalizer
lazy import python_calamine

from paystate.server.tables.cells import Cell, TableError
from paystate.server.tables.mapping import TableMapping

MAX_CELL_LENGTH = 131_072
"""The csv module's default field size limit."""
MAX_LINE_LENGTH = 2**20
MAX_COLUMN_COUNT = 1_000
MAX_WORKBOOK_BYTES = 256 * 2**20
"""After decompression. Unlike a text file, a sheet is loaded into memory."""

_ZIP_SIGNATURE, _XLS_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON_DECODER = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal)

type RawRows = Iterator[tuple[int, list[Cell]]]


class Source(Protocol):
    """One way to read a file as rows: a delimiter of a text file, or a sheet of a workbook."""

    def read_rows(self, header_number: int | None = None) -> RawRows:
        """Yield numbered rows from the header on; without one, all rows, tolerating malformed quotes."""


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    def read_lines(self) -> Iterator[str]:
        try:
            with self.path.open(encoding=self.encoding) as file:
                for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
                    if len(line) > MAX_LINE_LENGTH:
                        raise TableError(f"Row {number} exceeds {MAX_LINE_LENGTH:,} characters.")
                    yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise TableError(
                f"The file is not valid {self.encoding}. Save it as UTF-8, or set encoding in a mapping file."
            ) from None


@dataclass(frozen=True)
class CsvSource:
    file: TextFile
    delimiter: str

    def read_rows(self, header_number: int | None = None) -> RawRows:
        number = first_number = header_number or 1
        lines = islice(self.file.read_lines(), first_number - 1, None)
        reader = csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=True, strict=bool(header_number)
        )
        try:
            for cells in reader:
                yield number, list(map(str.strip, cells))
                number = first_number + reader.line_num
        except csv.Error as error:
            if header_number:
                raise TableError(
                    f"Row {number} is not valid CSV ({error}). Check its quotation marks."
                ) from None


class JsonLinesSource:
    """Its header, row 0, is the union of all objects' keys."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._keys: dict[str, None] = {}
        for number, record in self._read_records():
            self._keys.update(dict.fromkeys(record))
            if len(self._keys) > MAX_COLUMN_COUNT:
                raise TableError(f"Row {number} exceeds the limit of {MAX_COLUMN_COUNT:,} distinct keys.")

    def read_rows(self, header_number: int | None = None) -> RawRows:
        yield 0, list(self._keys)
        for number, record in self._read_records():
            yield number, [_convert_value(record.get(key), number) for key in self._keys]

    def _read_records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(self._file.read_lines(), 1):
            try:
                if line.strip():
                    yield number, _JSON_DECODER.decode(line)
            except (msgspec.MsgspecError, RecursionError, ArithmeticError) as error:
                raise TableError(f"Row {number} is not one JSON object on one line: {error}.") from None


@dataclass(frozen=True)
class SheetSource:
    sheet: python_calamine.CalamineSheet

    def read_rows(self, header_number: int | None = None) -> RawRows:
        if not self.sheet.height:
            return
        rows: Iterator[Sequence[object]] = self.sheet.iter_rows(preserve_errors=True)
        for number, values in islice(enumerate(rows, 1), (header_number or 1) - 1, None):
            yield number, [_convert_value(value, number) for value in values]


def open_sources(path: Path, mapping: TableMapping) -> list[Source]:
    if is_workbook(path):
        return _open_sheets(path, mapping.sheet)
    file = open_text_file(path, mapping.encoding)
    first_line = next((line.strip() for line in file.read_lines() if line.strip()), "")
    if not first_line:
        raise TableError("The file is empty. Export it again.")
    if first_line.startswith("{"):
        return [JsonLinesSource(file)]
    if first_line.startswith(("<", "%PDF")):
        raise TableError("The file is HTML, XML or PDF. Export or save it as CSV or .xlsx.")
    declared = re.match(r'"?sep=([^"\w ])', first_line, re.IGNORECASE)
    return [CsvSource(file, delimiter) for delimiter in (declared[1] if declared else "") + ",;\t|"]


def is_workbook(path: Path) -> bool:
    if not path.is_file():
        raise TableError(f"{path} does not exist or is not a regular file.")
    try:
        with path.open("rb") as file:
            return file.read(4) in (_ZIP_SIGNATURE, _XLS_SIGNATURE)
    except OSError as error:
        raise TableError(f"Cannot read {path}: {error.strerror}.") from None


def open_text_file(path: Path, encoding: str | None) -> TextFile:
    with path.open("rb") as file:
        if file.peek().startswith(BOM_UTF8):  # A rejects file is UTF-8 whatever its mapping says.
            return TextFile(path, "utf_8")
        if encoding:
            return TextFile(path, encoding)
        # Only a block with non-ASCII bytes distinguishes encodings. It must end between two characters.
        blocks = iter(lambda: file.read(2**16) + file.readline(MAX_LINE_LENGTH), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
    matches = charset_normalizer.from_bytes(
        sample + b"\n" * (len(sample) % 2),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=10,
        preemptive_behaviour=False,
    )
    # Nearly any bytes are valid in cp1252, and `best()` prefers it for UTF-8 with few symbols such as ₹.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None:
        raise TableError(
            "The file's encoding is unknown. Save it as UTF-8, or set encoding in a mapping file."
        )
    return TextFile(path, match.encoding)


def _open_sheets(path: Path, sheet_name: str | None) -> list[Source]:
    try:
        size = path.stat().st_size
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise TableError(f"The workbook expands to over {MAX_WORKBOOK_BYTES >> 20} MiB. Save it as CSV.")
        with path.open("rb") as file, python_calamine.load_workbook(file) as workbook:
            names = workbook.sheet_names
            if sheet_name is not None and sheet_name not in names:
                raise TableError(f"--mapping: sheet {sheet_name!r} does not exist. Choose from: {names}.")
            return [
                SheetSource(workbook.get_sheet_by_name(name, load_merged_cells=False))
                for name in ([sheet_name] if sheet_name else names)
            ]
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise TableError(
            f"The workbook cannot be read ({error}). Save it as .xlsx or CSV, without a password."
        ) from None


def _convert_value(value: object, row_number: int) -> Cell:
    match value:
        case str() if len(value) <= MAX_CELL_LENGTH:
            return value.strip()
        case str():
            raise TableError(f"Row {row_number} has a cell of over {MAX_CELL_LENGTH:,} characters.")
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float() | Decimal():
            number = Decimal(str(value))
            return number if number.is_finite() and abs(number.adjusted()) < 40 else str(value)
        case datetime():
            return value
        case date():
            return datetime.combine(value, time())
        case python_calamine.CellError():
            return value.value
    return str(value)
