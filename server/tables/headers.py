"""Finds a table's header row, and the index of each expected column in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice

from paystate.server.tables.amounts import get_symbol_currencies
from paystate.server.tables.cells import Cell, TableError, normalize_name, parse_text
from paystate.server.tables.mapping import TableMapping
from paystate.server.tables.sources import MAX_COLUMN_COUNT, SheetSource, Source

MAX_HEADER_ROW = 100

_UNIT_SUFFIX = re.compile(r"(.+?)[\s_(\[]+(?:in )?([^\s_()\[\]]+)[\s)\]]*", re.IGNORECASE)


class ColumnType(Enum):
    TEXT = auto()
    DATE = auto()
    AMOUNT = auto()


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType = ColumnType.TEXT
    aliases: Sequence[str] = ()
    """Other headers of this column, in order of preference, after `name`."""


@dataclass(frozen=True)
class TableSchema:
    columns: Sequence[Column]
    required: Sequence[Sequence[str]]
    """Groups of column names; a table needs one column of each group."""
    date_column: str
    """The required date column, which distinguishes data rows from footers."""


@dataclass(frozen=True)
class Header:
    source: Source
    row_number: int
    names: list[str]
    indexes: dict[str, int]
    """By our column name."""


def split_header_currency(header: str) -> tuple[str, frozenset[str] | None]:
    """Split a header such as "Amount (INR)" into its name and its possible currencies."""
    match = _UNIT_SUFFIX.fullmatch(header) if len(header) < 100 else None
    currencies = get_symbol_currencies(match[2]) if match else None
    return (match[1], currencies) if match and currencies else (header, None)


def find_header(sources: Sequence[Source], schema: TableSchema, mapping: TableMapping) -> Header:
    aliases = _list_aliases(schema, mapping)
    required = [*schema.required, *([name] for name, header in mapping.columns.items() if header)]

    def list_missing(header: Header) -> list[Sequence[str]]:
        return [group for group in required if not any(name in header.indexes for name in group)]

    def rank_header(header: Header) -> tuple[int, int, int]:
        return -len(list_missing(header)), len(header.indexes), -header.row_number

    candidates = []
    for source in sources:
        rows = islice(source.read_rows(), MAX_HEADER_ROW)
        headers = (_match_row(source, number, cells, aliases) for number, cells in rows if any(cells))
        if header := max(headers, key=rank_header, default=None):
            candidates.append(header)
    if not candidates:
        raise TableError("The file has no readable rows. Export it again.")
    header = max(candidates, key=rank_header)
    if missing := list_missing(header):
        raise _build_missing_column_error(header, missing[0], mapping)
    sources = [candidate.source for candidate in candidates if not list_missing(candidate)]
    if len(sheets := [source.sheet.name for source in sources if isinstance(source, SheetSource)]) > 1:
        raise TableError(f"The sheets {sheets} each have a table. Set sheet in a mapping file (--mapping).")
    _check_duplicates(header, {name for group in required for name in group})
    return header


def _list_aliases(schema: TableSchema, mapping: TableMapping) -> dict[str, list[str]]:
    aliases = {
        column.name: [normalize_name(alias) for alias in (column.name, *column.aliases)]
        for column in schema.columns
    }
    if unknown := mapping.columns.keys() - aliases.keys():
        raise TableError(f"--mapping: {min(unknown)!r} is not a column. Choose from: {', '.join(aliases)}.")
    mapped = {name: normalize_name(header) for name, header in mapping.columns.items()}
    return {
        name: [mapped[name]] if name in mapped else [key for key in keys if key not in mapped.values()]
        for name, keys in aliases.items()
    }


def _match_row(source: Source, number: int, cells: list[Cell], aliases: dict[str, list[str]]) -> Header:
    if len(cells) > MAX_COLUMN_COUNT:
        raise TableError(f"Row {number} exceeds the limit of {MAX_COLUMN_COUNT:,} columns.")
    names = list(map(parse_text, cells))
    index_by_key: dict[str, int] = {}
    for variants in (names, [split_header_currency(name)[0] for name in names]):
        for index, name in enumerate(variants):
            index_by_key.setdefault(normalize_name(name[:200]), index)
    indexes = {}
    for name, keys in aliases.items():
        if key := next((key for key in keys if key and key in index_by_key), None):
            indexes[name] = index_by_key[key]
    return Header(source, number, names, indexes)


def _build_missing_column_error(header: Header, group: Sequence[str], mapping: TableMapping) -> TableError:
    expected = " or ".join(repr(mapping.columns.get(name) or name) for name in group)
    actual = ", ".join(repr(name[:40]) for name in header.names[:40] if name)
    return TableError(
        f"The column {expected} is missing; row {max(header.row_number, 1)} has {actual}. "
        f'Name it in a mapping file (--mapping): under [columns], {group[0]} = "HEADER".'
    )


def _check_duplicates(header: Header, required_names: set[str]) -> None:
    keys = list(map(normalize_name, header.names))
    for name, index in header.indexes.items():
        if name in required_names and keys.count(keys[index]) > 1:
            raise TableError(
                f"Row {header.row_number} has the column {header.names[index]!r} twice. Rename one of them."
            )
