"""Writes an Excel workbook in constant memory, with typed cells and no formulas."""

import sys
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import IO, Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from paystate.db.admin.exports import ExportError

MAX_SHEET_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767
_COLUMN_WIDTH = 20


class ExcelWriter:
    """Writes rows to the worksheet `title`, and continues on `title (2)` when it is full.

    The rows are buffered in `temporary_directory`, which the caller deletes.
    """

    def __init__(self, file: IO[bytes], columns: Sequence[str], title: str, temporary_directory: str) -> None:
        options = {"constant_memory": True, "tmpdir": temporary_directory, "use_zip64": True}
        self._workbook = Workbook(file, options | {"remove_timezone": True})
        self._get_format = cache(lambda pattern: self._workbook.add_format({"num_format": pattern}))
        self._columns = columns
        self._title = title
        self.sheet_count = 0
        self._add_sheet()

    def write_rows(self, rows: Iterable[Sequence[Any]]) -> None:
        for row in rows:
            if self._row_index == MAX_SHEET_ROWS:
                self._add_sheet()
            for column_index, value in enumerate(row):
                if value is not None:
                    self._write_cell(column_index, value)
            self._row_index += 1

    def finish(self) -> None:
        try:
            self._workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError that it wraps.

    def close(self) -> None:
        """Close the row buffers, which the library leaves open unless `finish` succeeds."""
        for sheet in self._workbook.worksheets():
            sheet.row_data_fh.close()

    def _add_sheet(self) -> None:
        self.sheet_count += 1
        name = self._title if self.sheet_count == 1 else f"{self._title} ({self.sheet_count})"
        self._sheet = self._workbook.add_worksheet(name)
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, len(self._columns) - 1, _COLUMN_WIDTH)
        self._sheet.write_row(0, 0, self._columns, self._workbook.add_format({"bold": True}))
        self._row_index = 1

    def _write_cell(self, column_index: int, value: Any) -> None:
        position = self._row_index, column_index
        match value:
            case str() if len(value) > MAX_CELL_CHARACTERS:
                raise ExportError(
                    f"{self._columns[column_index]} in row {self._row_index + 1} has {len(value)} "
                    f"characters, and an Excel cell holds {MAX_CELL_CHARACTERS}. Export CSV instead."
                )
            case str():
                # The text format keeps it from becoming a formula when a user edits the cell.
                self._sheet.write_string(*position, value, self._get_format("@"))
            case Decimal() if len(value.as_tuple().digits) > sys.float_info.dig:
                self._write_cell(column_index, str(value))  # Excel would round it.
            case Decimal():
                decimals = "0" * -int(value.as_tuple().exponent)
                self._sheet.write_number(*position, value, self._get_format(f"#,##0.{decimals}".rstrip(".")))
            case datetime():
                self._sheet.write_datetime(*position, value, self._get_format("yyyy-mm-dd hh:mm:ss"))
            case date():
                self._sheet.write_datetime(*position, value, self._get_format("yyyy-mm-dd"))
            case bool():
                self._sheet.write_boolean(*position, value)
            case _:
                self._sheet.write_number(*position, value)
