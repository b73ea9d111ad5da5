import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from pathlib import Path
from typing import IO, Annotated
lazy from tempfile import TemporaryDirectory

import typer
lazy import asyncpg

from paystate.db.core.errors import OperatorError
from paystate.domain.core.enums import ExportFormat, ExportType
from paystate.server.cli.commands.options import DataDir, report_option_errors
lazy from paystate.db.admin.exports import list_owners
lazy from paystate.db.core.scope import ALL_OWNERS, OwnerScope
lazy from paystate.db.owners import match_owner
lazy from paystate.domain.core.time_zones import parse_time_zone
lazy from paystate.engine.exports.service import ExportRequest, write_export
lazy from paystate.server.cli.database import run_on_database
lazy from paystate.server.cli.dates import parse_date_argument


def export(
    export_type: Annotated[
        ExportType,
        typer.Argument(
            case_sensitive=False,
            metavar="SHEET",
            help="orders, payments, refunds, disputes, settlements, settlement-lines or ledger, by creation "
            "time; paid-orders, by payment time; or journal, by value date.",
        ),
    ],
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="DATE", help="Start date or timestamp, such as 2027-01-01."),
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="DATE", help="End date or timestamp, exclusive.")
    ] = None,
    time_zone: Annotated[
        str,
        typer.Option(metavar="NAME", help="Time zone of the options and the output, such as Asia/Kolkata."),
    ] = "UTC",
    owner: Annotated[
        str | None, typer.Option(metavar="NAME", help="Export only this owner's orders.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="Write to this file instead of standard output."),
    ] = None,
    file_format: Annotated[
        ExportFormat | None,
        typer.Option("--format", case_sensitive=False, help="Default: xlsx if --output ends so, else csv."),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Write orders, payments, settlements, the journal and more as CSV or Excel."""
    file_format = _select_format(file_format, output)
    with report_option_errors("--time-zone"):
        zone = parse_time_zone(time_zone)
    start_at, end_at = _parse_date_option("--from", start, zone), _parse_date_option("--before", before, zone)
    if start_at and end_at and start_at >= end_at:
        raise OperatorError(f"--from {start!r} must be earlier than --before {before!r}, which is exclusive.")

    async def run_export(connection: asyncpg.Connection) -> None:
        scope = ALL_OWNERS if owner is None else _parse_owner_option(owner, await list_owners(connection))
        request = ExportRequest(export_type, file_format, scope, start_at, end_at, zone)
        with _open_output(output) as file:
            sheet_count = await write_export(connection, request, file)
        if sheet_count > 1:
            typer.echo(f"The rows exceed Excel's limit, so they fill {sheet_count} worksheets.", err=True)

    run_on_database(data_dir, run_export)


def _select_format(requested_format: ExportFormat | None, output: Path | None) -> ExportFormat:
    suffix = output.suffix.lower() if output else ""
    if requested_format is None and suffix in {".xls", ".xlsm", ".xlsb", ".ods"}:
        raise OperatorError(f"--output: cannot write a {suffix} file. Use .xlsx or .csv.")
    if requested_format is ExportFormat.XLSX and output is None and sys.stdout.isatty():
        raise OperatorError("--format xlsx is binary. Pass --output FILE, or redirect standard output.")
    return requested_format or (ExportFormat.XLSX if suffix == ".xlsx" else ExportFormat.CSV)


def _parse_owner_option(argument: str, owners: list[str]) -> OwnerScope:
    if owner := match_owner(argument, owners):
        return OwnerScope(owner)
    raise OperatorError(f"--owner: {argument!r} has no orders. Choose from: {', '.join(owners) or 'none'}.")


def _parse_date_option(option: str, argument: str | None, zone: tzinfo) -> datetime | None:
    with report_option_errors(option):
        return None if argument is None else parse_date_argument(argument, zone)


@contextmanager
def _open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """Open `path`, or standard output. A regular file is replaced atomically and has mode 0600."""
    try:
        if path is None or (path.exists() and not path.is_file()):
            with open(path or sys.stdout.fileno(), "wb", closefd=bool(path)) as file:
                yield file
            return
        target = path.resolve()
        with TemporaryDirectory(dir=target.parent, prefix=".paystate-export-") as temporary_directory:
            temporary_path = Path(temporary_directory) / target.name
            temporary_path.touch(0o600)
            with temporary_path.open("wb") as file:
                yield file
            temporary_path.replace(target)
    except OSError as error:
        raise OperatorError(f"Cannot write {path or 'the output'}: {error.strerror}.") from None
