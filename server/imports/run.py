"""One run of `paystate import`: checks the whole file, imports its orders and prints the result."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, aclosing, contextmanager, suppress
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from paystate.db.core.errors import OperatorError
from paystate.db.core.pool import UnavailableError
from paystate.domain.imports.models import ImportOutcome, LegacyOrder
from paystate.engine.imports.service import ImportOptions
from paystate.server.bootstrap import build_services
from paystate.server.imports.columns import SCHEMA
from paystate.server.imports.rejects import RejectsWriter, open_rejects
from paystate.server.imports.report import ImportSummary, format_columns, format_statuses
from paystate.server.imports.rows import RowParser
from paystate.server.imports.staging import GroupKey, StagedRows, open_staged_rows
from paystate.server.imports.statuses import StatusParser
from paystate.server.imports.suggestions import suggest_mapping
from paystate.server.settings.models import Settings
from paystate.server.tables.cells import TableError
from paystate.server.tables.mapping import TableMapping
from paystate.server.tables.reader import Table


@dataclass(frozen=True)
class OrdersFile:
    path: Path
    mapping: TableMapping
    currency: str | None
    time_zone: tzinfo


class ImportRun:
    def __init__(self, file: OrdersFile, options: ImportOptions, rejects_path: Path | None) -> None:
        self._file = file
        self._options = options
        self._rejects_path = rejects_path
        self._rejects: RejectsWriter | None = None
        self._statuses = StatusParser(file.mapping)
        self._summary = ImportSummary(file.time_zone)

    def import_file(self, settings: Settings) -> int:
        """Return the number of orders that are rejected or changed. Raises OperatorError."""
        with ExitStack() as stack:
            staged = self._check_file(stack)
            if self._rejects_path or not self._options.dry_run:
                rejects = open_rejects(self._rejects_path, self._file.path, staged.table)
                self._rejects = stack.enter_context(rejects)
            try:
                asyncio.run(self._import_orders(settings, staged))
            except BaseException as error:
                typer.echo("The import did not finish. Run the same command again to continue.", err=True)
                if isinstance(error, UnavailableError):
                    raise OperatorError(str(error)) from None
                raise
        self._print_summary()
        return self._summary.reject_count

    def _check_file(self, stack: ExitStack) -> StagedRows:
        file, table = self._file, None
        try:
            with _open_progress() as progress:
                task = progress.add_task("Detecting formats", total=None)
                table = Table(file.path, SCHEMA, file.mapping, file.time_zone)
                progress.remove_task(task)
                staged = stack.enter_context(open_staged_rows(table))
                rows = progress.track(table, table.row_count, description="Checking rows")
                staged.load_rows(rows, RowParser(table, self._statuses, file.currency))
        except TableError as error:
            self._print_interpretation(table)
            raise OperatorError(f"{error}\nNothing was imported.{self._offer_mapping(error)}") from None
        if not table.row_count:
            raise OperatorError(f"{file.path} has no orders below its header.")
        self._print_interpretation(table)
        typer.echo(f"Rows read: {table.row_count:,}. Totals and notes skipped: {table.skipped_row_count:,}.")
        return staged

    def _print_interpretation(self, table: Table | None) -> None:
        if table and self._options.dry_run:
            _print_lines([*format_columns(table), *format_statuses(self._statuses)])

    def _offer_mapping(self, error: TableError) -> str:
        """Print a mapping in a dry run if `error` asks for one, and return a hint for the error message."""
        if "mapping file" not in str(error):
            return ""
        if not self._options.dry_run:
            return " --dry-run prints a mapping to start from."
        with suppress(TableError):
            mapping = suggest_mapping(self._file.path, self._file.mapping)
            typer.echo(f"# A mapping to start from. Save it, check it, and pass it as --mapping.\n{mapping}")
        return ""

    async def _import_orders(self, settings: Settings, staged: StagedRows) -> None:
        services = build_services(settings)
        with _open_progress() as progress:
            description = "Checking orders" if self._options.dry_run else "Importing"
            orders = progress.track(staged.read_orders(), staged.order_count, description=description)
            async with (
                services.running(serving=False),
                aclosing(
                    services.imports.import_orders(self._filter_orders(staged, orders), self._options)
                ) as results,
            ):
                async for result in results:
                    if result.reason:
                        self._reject_order(staged, result.order.reference, result.outcome, result.reason)
                    else:
                        self._summary.add_result(result)

    def _filter_orders(
        self, staged: StagedRows, orders: Iterable[tuple[GroupKey, LegacyOrder | str]]
    ) -> Iterator[LegacyOrder]:
        for group_key, order in orders:
            if isinstance(order, str):
                self._reject_order(staged, group_key, ImportOutcome.REJECTED, order)
            else:
                yield order

    def _reject_order(self, staged: StagedRows, key: GroupKey, outcome: ImportOutcome, reason: str) -> None:
        rows = staged.get_rows(key)
        self._summary.add_reject(rows[0], outcome, reason)
        if self._rejects:
            self._rejects.write_rows(rows, reason)

    def _print_summary(self) -> None:
        _print_lines(self._summary.format_totals())
        _print_lines(self._summary.format_outcomes(dry_run=self._options.dry_run))
        if self._rejects and self._summary.reject_count:
            path = self._rejects.path
            typer.echo(f"Their rows are in {path}. Correct them, and import that file with the same options.")
        elif self._summary.reject_count:
            typer.echo("Pass --rejects FILE to get all of their rows.")
        if self._options.dry_run:
            typer.echo("Dry run: nothing was stored.")


@contextmanager
def _open_progress() -> Iterator[Progress]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield progress


def _print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(line)
