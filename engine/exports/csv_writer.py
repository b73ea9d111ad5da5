"""Writes CSV whose text a spreadsheet neither evaluates nor converts."""

import csv
import io
import re
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import IO, Any

_UNSAFE_TEXT = re.compile(
    r"""
    [\t\r\n'] | \s*[=+@-]                           # a formula, or the escape character
    | \s*(0\d+ | \d{12,} | [\d.]+e[+-]?\d+)\s*$     # a number that would lose digits
    | \s*(\d{1,2}|\d{4})([-/]\d{1,2}){1,2}\s*$      # a date
    | \s*\d{1,2}([-/]\d{1,2})?[-/]\d{4}\s*$
    """,
    re.VERBOSE | re.IGNORECASE,
)


def escape_cell(text: str) -> str:
    """Prefix unsafe text with an apostrophe. Removing one leading apostrophe restores the original."""
    return f"'{text}" if _UNSAFE_TEXT.match(unicodedata.normalize("NFKC", text)) else text


class CsvWriter:
    """Writes UTF-8 rows with escaped text, and timestamps that include their offset."""

    sheet_count = 1

    def __init__(self, file: IO[bytes], columns: Sequence[str]) -> None:
        self._file = file
        # Without the byte order mark, Excel reads UTF-8 as the machine's legacy encoding.
        file.write(BOM_UTF8)
        self.write_rows([columns])

    def write_rows(self, rows: Iterable[Sequence[Any]]) -> None:
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_format_cell, row) for row in rows)
        self._file.write(text.getvalue().encode())

    def finish(self) -> None:
        self._file.flush()


def _format_cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    return escape_cell(value) if isinstance(value, str) else value
