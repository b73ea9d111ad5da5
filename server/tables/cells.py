"""Cell values, and their conversion to text."""

import re
import unicodedata
from datetime import datetime
from decimal import Decimal

from paystate.db.core.errors import OperatorError

type Cell = str | Decimal | datetime
"""Stripped text, or a number or date that Excel or JSON stored as such. An empty cell is ""."""

NULL_VALUES = frozenset(
    {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "NULL", "null", "N/A", "n/a", "NA", "\\N"}
    | {"0000-00-00", "0000-00-00 00:00:00"}  # MySQL's empty dates.
)

_MAX_EXCEL_DIGITS = 15
_FLOAT_ID = re.compile(r"\d+\.0|\d(?:[.,]\d+)?[eE]\+\d{1,2}")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\ufeff]")


class TableError(OperatorError):
    """A file, row or cell that cannot be read. The message names the location and the fix."""


def normalize_name(name: str) -> str:
    """Return `name` without case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def quote_cell(cell: Cell) -> str:
    return repr(str(cell)[:60])


def parse_text(cell: Cell) -> str:
    """Return NFC text without control characters and without the spreadsheet escapes `'x` and `="x"`."""
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    text = cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell.removeprefix("'")
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _CONTROL_CHARACTERS.sub("", text)).replace("\xa0", " ").strip()
    return text


def parse_id(cell: Cell) -> str:
    """Return an identifier, undoing a conversion to float. Raises ValueError if that has lost digits."""
    if isinstance(cell, datetime):
        raise ValueError("was converted to a date. Export the file again with this column as text.")
    if isinstance(cell, str):
        if not _FLOAT_ID.fullmatch(cell):
            return parse_text(cell)
        cell = Decimal(cell.replace(",", "."))
    digit_count = cell.adjusted() + 1
    is_float = cell.as_tuple().exponent != 0
    if len(cell.as_tuple().digits) < digit_count or (is_float and digit_count > _MAX_EXCEL_DIGITS):
        raise ValueError("has lost digits in a spreadsheet. Export the file again with this column as text.")
    return f"{cell:f}".removesuffix(".0")
