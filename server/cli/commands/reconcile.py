import re
from datetime import UTC, datetime, timedelta
from typing import Annotated
lazy import asyncio

import typer
lazy from rich.console import Console

from paystate.db.core.errors import OperatorError
from paystate.server.cli.commands.options import DataDir, report_option_errors
lazy from paystate.db.admin.installation import load_installation
lazy from paystate.db.admin.migrate import migrate
lazy from paystate.domain.core.time_zones import parse_time_zone
lazy from paystate.engine.reconciliation.run import ReconciliationResult
lazy from paystate.server.bootstrap import build_services
lazy from paystate.server.cli.database import open_existing_database, run_with_connection
lazy from paystate.server.cli.dates import parse_date_argument
lazy from paystate.server.logs import configure_logging
lazy from paystate.server.settings.models import Settings, load_settings

_MIN_START = datetime(2000, 1, 1, tzinfo=UTC)


def reconcile(
    gateway: Annotated[
        str | None, typer.Option(metavar="NAME", help="A gateway account.", show_default="all with API keys")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="DATE", help="Start date or timestamp.", show_default="7 days ago"),
    ] = None,
    end: Annotated[
        str | None,
        typer.Option("--to", metavar="DATE", help="End date, inclusive.", show_default="now"),
    ] = None,
    time_zone: Annotated[
        str, typer.Option(metavar="NAME", help="Time zone of the dates, such as Asia/Kolkata.")
    ] = "UTC",
    settlements_from: Annotated[
        str | None,
        typer.Option(
            metavar="DATE",
            help="Store the date from which payouts are matched. Earlier money clears to opening_balance.",
            show_default="that of the earliest payout",
        ),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Apply missed transactions and payouts, and list mismatches. Exits with 1 on a mismatch or an error."""
    settings = load_settings(data_dir=data_dir)
    configure_logging("error")
    with open_existing_database(settings) as url:
        now = run_with_connection(url, lambda connection: connection.fetchval("select now()"))
        since, before = _parse_period(start, end, time_zone, settings.reconcile_over, now)
        matching_start = _parse_matching_start(settlements_from, time_zone, now) if settlements_from else None
        run_with_connection(url, migrate)
        sandbox = run_with_connection(url, load_installation).sandbox
        settings = load_settings(data_dir=data_dir, sandbox=sandbox).with_database(url)
        if not asyncio.run(_reconcile_accounts(settings, gateway, since, before, matching_start)):
            raise typer.Exit(1)


def _parse_period(
    start: str | None, end: str | None, time_zone: str, default_length: timedelta, now: datetime
) -> tuple[datetime, datetime]:
    with report_option_errors("--time-zone"):
        zone = parse_time_zone(time_zone)
    with report_option_errors("--to"):
        before = min(_get_period_end(end, parse_date_argument(end, zone)), now) if end else now
    with report_option_errors("--from"):
        since = max(parse_date_argument(start, zone) if start else before - default_length, _MIN_START)
    if since >= before:
        raise OperatorError(
            "--from must be in the past, and no later than --to; "
            f"the period is {since:%Y-%m-%d} to {before:%Y-%m-%d}."
        )
    return since.astimezone(zone), before.astimezone(zone)


def _parse_matching_start(argument: str, time_zone: str, now: datetime) -> datetime:
    with report_option_errors("--settlements-from"):
        start = max(parse_date_argument(argument, parse_time_zone(time_zone)), _MIN_START)
    if start > now:
        raise OperatorError(f"--settlements-from must be in the past, not {start:%Y-%m-%d %H:%M %Z}.")
    return start


def _get_period_end(argument: str, timestamp: datetime) -> datetime:
    """Return the exclusive end of the day or month that `argument` names, or `timestamp` for a time."""
    if re.fullmatch(r"\s*\d{4}[\s./-]+\d{1,2}\s*", argument):
        return (timestamp + timedelta(days=31)).replace(day=1)
    return timestamp if re.search(r":|\d[tT]\d", argument) else timestamp + timedelta(days=1)


async def _reconcile_accounts(
    settings: Settings,
    requested_name: str | None,
    since: datetime,
    before: datetime,
    matching_start: datetime | None,
) -> bool:
    services, console, is_consistent = build_services(settings), Console(stderr=True), True
    async with services.running(serving=False):
        names = [name for name, gateway in services.gateways.items() if gateway.capabilities.can_fetch]
        for name in _select_accounts(names, requested_name):
            typer.echo(f"{name}: from {since:%Y-%m-%d %H:%M} to {before:%Y-%m-%d %H:%M %Z}")
            if matching_start and name in services.settlements.gateways:
                await services.settlements.set_start(name, matching_start)
            with console.status("Fetching transactions.") as status:
                result = await services.reconciliation.reconcile(
                    name, since, before, lambda progress: status.update(_format_summary(progress))
                )
            for mismatch in result.mismatches:
                typer.echo(f"  {mismatch.order_id} {mismatch.reference!r}: {mismatch.message}")
            for error in result.errors:
                typer.echo(f"  Not finished: {error}")
            typer.echo(f"  {_format_summary(result)}")
            if name in services.settlements.gateways and result.are_lists_complete:
                _print_settlements(result)
            is_consistent &= not (result.mismatches or result.errors or result.settlements.mismatch_count)
    return is_consistent


def _print_settlements(result: ReconciliationResult) -> None:
    settlements = result.settlements
    for message in settlements.mismatches:
        typer.echo(f"  {message}")
    if omitted_count := settlements.mismatch_count - len(settlements.mismatches):
        typer.echo(f"  The console lists {omitted_count:,} more.")
    typer.echo(
        f"  Payouts read: {settlements.payout_count:,}. "
        f"Open settlement mismatches: {settlements.mismatch_count:,}."
    )


def _select_accounts(names: list[str], requested_name: str | None) -> list[str]:
    if not names:
        raise OperatorError("No gateway account has API keys. Run this command with the server's settings.")
    if requested_name is None:
        return names
    if (name := requested_name.strip().lower()) not in names:
        raise OperatorError(
            f"--gateway: {requested_name!r} is not an account with API keys. Choose from: {', '.join(names)}."
        )
    return [name]


def _format_summary(result: ReconciliationResult) -> str:
    return (
        f"Entries read: {result.entry_count:,}. Of no order here: {result.unmatched_count:,}. "
        f"Orders brought up to date: {len(result.updated_order_ids):,}. "
        f"Disagreements: {len(result.mismatches):,}."
    )
