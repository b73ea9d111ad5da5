"""Checks all rows before the import starts, and groups them by reference in a temporary database."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter

import msgspec

from paystate.db.core.errors import OperatorError
from paystate.domain.imports.models import LegacyOrder
from paystate.server.imports.rows import ParsedRow, RowParser, merge_rows
from paystate.server.tables.cells import TableError
from paystate.server.tables.reader import Row, Table

MAX_LISTED_ERRORS = 5

_GROUPS = """
select head.number, member.parsed
from rows head cross join rows member on member.group_key = head.group_key
where head.number = (select min(number) from rows where group_key = head.group_key)
order by head.number, member.number
"""

type GroupKey = str | int
"""A reference, or the number of a row that has none."""


class StagedRows:
    """A table's parsed rows on disk, so that memory stays flat however far apart an order's rows are."""

    def __init__(self, connection: sqlite3.Connection, table: Table) -> None:
        self.table = table
        self.order_count = 0
        self._connection = connection

    def load_rows(self, rows: Iterable[Row], parser: RowParser) -> None:
        """Parse and store `rows`. Raises TableError, after the last row, if any cell is unreadable.

        Such a row is not merely rejected: its cause, such as a wrong date_format, may distort other rows.
        """
        errors: list[str] = []
        error_count = 0

        def encode_rows() -> Iterator[tuple[int, GroupKey, bytes, bytes]]:
            nonlocal error_count
            for row in rows:
                try:
                    parsed = parser.parse_row(row)
                except TableError as error:
                    error_count += 1
                    if error_count <= MAX_LISTED_ERRORS:
                        errors.append(str(error))
                    continue
                group_key = parsed.reference or row.number
                yield row.number, group_key, msgspec.msgpack.encode(parsed), pickle.dumps(row.cells)

        self._connection.execute("create table rows (number integer primary key, group_key, parsed, cells)")
        self._connection.executemany("insert into rows values (?, ?, ?, ?)", encode_rows())
        if error_count > len(errors):
            errors.append(f"Further rows with errors: {error_count - len(errors):,}.")
        if errors:
            raise TableError("\n".join(errors))
        self._connection.execute("create index rows_group_key on rows (group_key)")
        [self.order_count] = self._connection.execute("select count(distinct group_key) from rows").fetchone()

    def read_orders(self) -> Iterator[tuple[GroupKey, LegacyOrder | str]]:
        """Yield each order, or the reason to reject it, in the order of their first rows."""
        decoder = msgspec.msgpack.Decoder(ParsedRow)
        for number, records in groupby(self._connection.execute(_GROUPS), itemgetter(0)):
            rows = [decoder.decode(record[1]) for record in records]
            yield rows[0].reference or number, merge_rows(rows)

    def get_rows(self, group_key: GroupKey) -> list[Row]:
        query = "select number, cells from rows where group_key = ? order by number"
        records = self._connection.execute(query, [group_key])
        return [Row(self.table, number, pickle.loads(cells)) for number, cells in records]


@contextmanager
def open_staged_rows(table: Table) -> Iterator[StagedRows]:
    """SQLite unlinks the file of an unnamed database at once, so even a killed import leaves no data."""
    try:
        with closing(sqlite3.connect("")) as connection:
            yield StagedRows(connection, table)
    except sqlite3.OperationalError as error:
        raise OperatorError(
            f"Cannot use a temporary file: {error}. Set TMPDIR to a directory with free space."
        ) from None
