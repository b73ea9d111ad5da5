from collections import Counter
from datetime import tzinfo
from pathlib import Path
from typing import Annotated
lazy import asyncio

import typer

from paystate.server.cli.commands.options import DataDir, parse_currency_option, report_option_errors
lazy from paystate.db.admin.migrate import migrate
lazy from paystate.domain.core.money import format_amount
lazy from paystate.domain.core.time_zones import parse_time_zone
lazy from paystate.domain.settlements.statements import BankLine, StatementResult, StoredBankLine
lazy from paystate.server.bootstrap import build_services
lazy from paystate.server.cli.database import open_existing_database, run_with_connection
lazy from paystate.server.logs import configure_logging
lazy from paystate.server.settings.models import Settings, load_settings
lazy from paystate.server.statements.models import Statement
lazy from paystate.server.statements.reader import read_statement
lazy from paystate.server.tables.mapping import load_mapping

_MAX_LISTED_CREDITS = 20

app = typer.Typer(help="Match payouts with bank statements.", no_args_is_help=True, rich_markup_mode=None)


@app.command("import")
def import_statement(
    file: Annotated[Path, typer.Argument(help="A CSV, TSV, JSON Lines, Excel or MT940 file.")],
    mapping: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file that names columns and formats.")
    ] = None,
    currency: Annotated[
        str | None, typer.Option(metavar="CODE", help="The account's currency, if the file states none.")
    ] = None,
    time_zone: Annotated[
        str, typer.Option(metavar="NAME", help="Time zone of the dates, such as Asia/Kolkata.")
    ] = "UTC",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the matches and store nothing.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Match a bank statement's lines with payouts. Safe to repeat. Exits with 1 on a mismatch or an error."""
    with report_option_errors("--time-zone"):
        zone = parse_time_zone(time_zone)
    code = parse_currency_option(currency)
    settings = load_settings(data_dir=data_dir)
    configure_logging("error")
    statement = read_statement(file, load_mapping(mapping), code, zone)
    with open_existing_database(settings) as url:
        run_with_connection(url, migrate)
        result = asyncio.run(_match_statement(settings.with_database(url), statement, zone, dry_run))
    _print_totals(statement, result)
    _print_matches(statement, result)
    if dry_run:
        typer.echo("Dry run: nothing was stored.")
    if result.mismatches:
        raise typer.Exit(1)


async def _match_statement(
    settings: Settings, statement: Statement, time_zone: tzinfo, dry_run: bool
) -> StatementResult:
    services = build_services(settings)
    async with services.running(serving=False):
        return await services.statements.import_statement(
            statement.lines, time_zone=time_zone, period=statement.period, dry_run=dry_run
        )


def _print_totals(statement: Statement, result: StatementResult) -> None:
    typer.echo(
        f"Lines read: {result.line_count:,}, from {result.first_date} to {result.last_date}. "
        f"Other rows skipped: {statement.skipped_row_count:,}."
    )
    for currency in sorted({line.currency for line in statement.lines}):
        amounts = [line.amount for line in statement.lines if line.currency == currency]
        credit = sum(amount for amount in amounts if amount > 0)
        debit = credit - sum(amounts)
        typer.echo(f"  Credits {format_amount(credit, currency)}, debits {format_amount(debit, currency)}")


def _print_matches(statement: Statement, result: StatementResult) -> None:
    new_count = sum(match.is_new for match in result.matches)
    typer.echo(f"Matched: {len(result.matches):,} ({new_count:,} new).")
    for match in result.matches:
        method = "by reference" if match.is_by_reference else "by amount and date"
        typer.echo(
            f"  {_format_line(match.line)}  {match.gateway} {match.gateway_settlement_id}, "
            f"{method if match.is_new else 'already imported'}"
        )
    if result.superseded_lines:
        typer.echo(f"Earlier lines replaced: {len(result.superseded_lines):,}.")
        for stored in result.superseded_lines:
            typer.echo(f"  {_format_line(stored)}")
    if result.ambiguous_lines:
        typer.echo(f"Ambiguous, not stored: {len(result.ambiguous_lines):,}. Add their bank references.")
        _print_lines(result.ambiguous_lines)
    listed = Counter([*(match.line for match in result.matches), *result.ambiguous_lines])
    unmatched = list((Counter(statement.lines) - listed).elements())
    credit_lines = [line for line in unmatched if line.amount > 0]
    debit_count = len(unmatched) - len(credit_lines)
    typer.echo(f"Unmatched, not stored: credits {len(credit_lines):,}, debits {debit_count:,}.")
    _print_lines(credit_lines[:_MAX_LISTED_CREDITS])
    if len(credit_lines) > _MAX_LISTED_CREDITS:
        typer.echo(f"  and {len(credit_lines) - _MAX_LISTED_CREDITS:,} more")
    typer.echo(f"Mismatches with the bank: {len(result.mismatches):,}.")
    for message in result.mismatches:
        typer.echo(f"  {message}")


def _print_lines(lines: list[BankLine]) -> None:
    for line in lines:
        text = " ".join(filter(None, (line.reference, line.description)))
        typer.echo(f"  {_format_line(line)}  {text[:80]!r}")


def _format_line(line: BankLine | StoredBankLine) -> str:
    return f"{line.date}  {format_amount(line.amount, line.currency):>18}"
