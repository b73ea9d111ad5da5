"""Infers a column's date order or decimal separator from all of its cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime

from paystate.server.tables.amounts import read_amount_candidates
from paystate.server.tables.cells import Cell, TableError, quote_cell
from paystate.server.tables.dates import DAY_FIRST, MONTH_FIRST, NUMERIC_DATE

type Example = tuple[int, Cell]


def build_cell_error(header: str, row_number: int, cell: Cell, problem: str) -> TableError:
    value = "the empty cell" if cell == "" else quote_cell(cell)
    return TableError(f"Row {row_number}, column {header[:60]!r}: {value} {problem}")


class FormatDetector(ABC):
    """Keeps the first cell that proves each format, and the first that depends on the format."""

    ambiguity: str

    def __init__(self, header: str) -> None:
        self.header = header
        self.proofs: dict[str, Example] = {}
        self.ambiguous_example: Example | None = None

    @abstractmethod
    def add_cell(self, row_number: int, cell: Cell) -> None: ...

    def select_format(self, detectors: Iterable[FormatDetector]) -> str | None:
        """Return this column's format, else the one on which the file's columns of its type agree."""
        if len(self.proofs) > 1:
            (first_row, first_cell), second = self.proofs.values()
            problem = f"has another format than {quote_cell(first_cell)} in row {first_row}. Use one format."
            raise build_cell_error(self.header, *second, problem)
        formats = set(self.proofs) or {
            name for detector in detectors if type(detector) is type(self) for name in detector.proofs
        }
        if len(formats) == 1:
            return formats.pop()
        if self.ambiguous_example:
            raise build_cell_error(self.header, *self.ambiguous_example, self.ambiguity)
        return None


class SeparatorDetector(FormatDetector):
    ambiguity = (
        "is ambiguous: its separator may mark thousands or decimals. "
        'Set decimal_separator = "." or "," in a mapping file (--mapping).'
    )

    def add_cell(self, row_number: int, cell: Cell) -> None:
        if not isinstance(cell, str):
            return
        candidates = read_amount_candidates(cell)
        if len(candidates) == 1:
            self.proofs.setdefault(next(iter(candidates)), (row_number, cell))
        elif candidates and not self.ambiguous_example and candidates["."] != candidates[","]:
            self.ambiguous_example = (row_number, cell)


class DateOrderDetector(FormatDetector):
    ambiguity = (
        "is ambiguous: the order of day, month and year is unknown. "
        'Set date_format, such as "DD/MM/YYYY" or "MM/DD/YYYY", in a mapping file (--mapping).'
    )

    def __init__(self, header: str) -> None:
        super().__init__(header)
        self._short_years: dict[str, Example] = {}
        self._leading_fields: set[str] = set()
        self._swappable_example: Example | None = None
        self._is_partly_converted = True

    def add_cell(self, row_number: int, cell: Cell) -> None:
        if isinstance(cell, datetime):
            self._is_partly_converted &= cell.day <= 12
            if not self._swappable_example and cell.day != cell.month:
                self._swappable_example = (row_number, cell)
        if not isinstance(cell, str) or not (match := NUMERIC_DATE.match(cell.removeprefix("'"))):
            return
        first, separator, second, year = match.groups()
        if len(year) == 2:
            self._short_years.setdefault(year, (row_number, cell))
            self._leading_fields.add(first)
        is_first_month, is_second_month = int(first) <= 12, int(second) <= 12
        if is_first_month != is_second_month:
            self.proofs.setdefault(MONTH_FIRST if is_first_month else DAY_FIRST, (row_number, cell))
        elif is_first_month:
            self._is_partly_converted = False
            # No locale writes the month first with periods.
            if separator != "." and int(first) != int(second) and not self.ambiguous_example:
                self.ambiguous_example = (row_number, cell)

    def select_format(self, detectors: Iterable[FormatDetector]) -> str | None:
        if len(self._short_years) > len(self._leading_fields):  # As in 27/01/05 and 27/01/06.
            raise build_cell_error(self.header, *next(iter(self._short_years.values())), self.ambiguity)
        if self.proofs and self._swappable_example and self._is_partly_converted:
            raise build_cell_error(
                self.header,
                *self._swappable_example,
                "may have its day and month swapped: Excel converted only the dates with days up to 12. "
                "Import the original file, or write all dates like 2027-01-31.",
            )
        return super().select_format(detectors)
