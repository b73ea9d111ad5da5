"""Reads a bank statement in any supported format."""

from datetime import UTC, tzinfo
from itertools import islice
from pathlib import Path

from paystate.server.statements.models import Statement
from paystate.server.statements.tabular import read_tabular_statement
from paystate.server.tables.cells import TableError
from paystate.server.tables.headers import MAX_HEADER_ROW
from paystate.server.tables.mapping import TableMapping
from paystate.server.tables.sources import is_workbook, open_text_file
lazy from paystate.server.statements.swift import read_mt940_statement


def read_statement(
    path: Path, mapping: TableMapping, currency: str | None = None, time_zone: tzinfo = UTC
) -> Statement:
    """Parse the whole file, or raise TableError. `currency` applies where the file states none."""
    if not is_workbook(path):
        file = open_text_file(path, mapping.encoding)
        if any(
            line.startswith((":60F:", ":60M:", ":61:")) for line in islice(file.read_lines(), MAX_HEADER_ROW)
        ):
            return read_mt940_statement(list(file.read_lines()))
    statement = read_tabular_statement(path, mapping, currency, time_zone)
    if not statement.lines:
        raise TableError("The statement has no transactions. Export it again for a longer period.")
    return statement
