"""Writes an export to a file, for the CLI and the console's downloads."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import asyncpg

from paystate.db.admin.exports import CURRENCY_COLUMNS, INSTALLATION_EXPORTS, ExportError, open_export
from paystate.db.core.pool import Connection, Database
from paystate.db.core.scope import OwnerScope, Scope
from paystate.domain.core.enums import ExportFormat, ExportType
from paystate.domain.core.money import to_major_units
from paystate.engine.exports.csv_writer import CsvWriter
lazy from paystate.engine.exports.excel_writer import ExcelWriter

_MEDIA_TYPES = {
    ExportFormat.CSV: "text/csv; charset=utf-8",
    ExportFormat.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_CHUNK_BYTES = 256 * 1024
_DOWNLOAD_TIMEOUT_SECONDS = 900


@dataclass(frozen=True, slots=True)
class ExportRequest:
    """What to export. Raises ExportError if `scope` may not read `export_type`."""

    export_type: ExportType
    file_format: ExportFormat
    scope: Scope
    start: datetime | None
    end: datetime | None
    time_zone: tzinfo

    def __post_init__(self) -> None:
        if self.export_type in INSTALLATION_EXPORTS and isinstance(self.scope, OwnerScope):
            raise ExportError(
                f"The {self.export_type} export covers the whole installation, "
                f"so it is not available for the owner {self.scope.owner!r}."
            )

    @property
    def media_type(self) -> str:
        return _MEDIA_TYPES[self.file_format]

    @property
    def file_name(self) -> str:
        """The export's type with its first and last date, such as `journal-2027-01-01-2027-01-31.csv`."""
        bounds = self.start, self.end and self.end - timedelta.resolution
        dates = [bound.astimezone(self.time_zone).date().isoformat() for bound in bounds if bound]
        return f"{'-'.join([self.export_type, *dates])}.{self.file_format}"


@contextmanager
def open_writer(
    file: IO[bytes], file_format: ExportFormat, columns: Sequence[str], title: str
) -> Iterator[CsvWriter | ExcelWriter]:
    """Yield the writer for `file_format`. The caller must call its `finish`."""
    if file_format is ExportFormat.CSV:
        yield CsvWriter(file, columns)
        return
    with (
        TemporaryDirectory(prefix="paystate-export-") as directory,
        closing(ExcelWriter(file, columns, title, directory)) as writer,
    ):
        yield writer


async def write_export(
    connection: Connection, request: ExportRequest, file: IO[bytes], timeout_seconds: float | None = None
) -> int:
    """Write the export to `file`, and return its number of worksheets, which is 1 for CSV."""
    query = open_export(
        connection,
        request.export_type,
        scope=request.scope,
        start=request.start,
        end=request.end,
        timeout_seconds=timeout_seconds,
    )
    with ExitStack() as stack:
        async with query as (columns, batches):
            writer = stack.enter_context(open_writer(file, request.file_format, columns, request.export_type))
            async for rows in _convert_batches(columns, batches, request.time_zone):
                await asyncio.to_thread(writer.write_rows, rows)
        await asyncio.to_thread(writer.finish)
        return writer.sheet_count


async def spool_export(database: Database, request: ExportRequest) -> Iterator[bytes]:
    """Write the export to a temporary file, and return its chunks.

    A slow download thus holds no connection, and a failed export is never served as a shorter file.
    """
    with ExitStack() as stack:
        file = stack.enter_context(TemporaryFile())
        async with database.connection() as connection:
            await write_export(connection, request, file, _DOWNLOAD_TIMEOUT_SECONDS)
        stack.pop_all()
    return _read_chunks(file)


def _read_chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


async def _convert_batches(
    columns: Sequence[str], batches: AsyncIterator[list[asyncpg.Record]], time_zone: tzinfo
) -> AsyncIterator[Iterator[list[Any]]]:
    """Convert amounts to major units, timestamps to `time_zone`, and each `*_date` column to its date."""

    def convert_row(row: asyncpg.Record) -> list[Any]:
        cells: list[Any] = [
            value.astimezone(time_zone) if isinstance(value, datetime) else value for value in row
        ]
        for index, currency_index in amount_indexes:
            if cells[index] is not None:
                cells[index] = to_major_units(int(cells[index]), cells[currency_index])
        for index in date_indexes:
            cells[index] = cells[index] and cells[index].date()
        return cells

    amount_indexes = [
        (index, columns.index(CURRENCY_COLUMNS.get(name, "currency")))
        for index, name in enumerate(columns)
        if name.startswith("amount") or name in CURRENCY_COLUMNS
    ]
    date_indexes = [index for index, name in enumerate(columns) if name.endswith("_date")]
    async for batch in batches:
        yield map(convert_row, batch)
