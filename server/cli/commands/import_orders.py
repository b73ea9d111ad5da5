from functools import partial
from pathlib import Path
from typing import Annotated

import typer
lazy import asyncpg

from paystate.db.core.errors import OperatorError
from paystate.server.cli.commands.options import DataDir, parse_currency_option, report_option_errors
lazy from paystate.db.admin.installation import load_installation
lazy from paystate.db.admin.migrate import migrate
lazy from paystate.db.owners import list_owner_names, match_owner, normalize_owner
lazy from paystate.domain.core.time_zones import parse_time_zone
lazy from paystate.engine.imports.service import ImportOptions
lazy from paystate.server.cli.database import open_existing_database, run_with_connection
lazy from paystate.server.cli.dates import parse_date_argument
lazy from paystate.server.imports.rejects import validate_rejects_path
lazy from paystate.server.imports.run import ImportRun, OrdersFile
lazy from paystate.server.logs import configure_logging
lazy from paystate.server.settings.models import load_settings
lazy from paystate.server.tables.mapping import load_mapping

REJECTS_EXIT_CODE = 3


def import_orders(
    file: Annotated[Path, typer.Argument(help="A CSV, TSV, JSON Lines or Excel file.")],
    owner: Annotated[str, typer.Option(metavar="NAME", help="The orders' owner: the name of its API key.")],
    mapping: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A TOML file that names columns, statuses and formats."),
    ] = None,
    currency: Annotated[
        str | None, typer.Option(metavar="CODE", help="The currency of rows that state none.")
    ] = None,
    time_zone: Annotated[
        str, typer.Option(metavar="NAME", help="Time zone of dates without an offset, such as Asia/Kolkata.")
    ] = "UTC",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the file is understood, and store nothing.")
    ] = False,
    rejects: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write rejected rows to this CSV file.", show_default="NAME.rejects.csv"
        ),
    ] = None,
    unfulfilled_since: Annotated[
        str | None,
        typer.Option(
            metavar="DATE", help="Paid orders created on or after this date can still be fulfilled."
        ),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Import past orders with their true dates. Safe to interrupt and to repeat.

    Exits with 1 on an error, and with 3 if some orders were rejected.
    """
    with report_option_errors("--time-zone"):
        zone = parse_time_zone(time_zone)
    with report_option_errors("--unfulfilled-since"):
        since = None if unfulfilled_since is None else parse_date_argument(unfulfilled_since, zone)
    if rejects:
        validate_rejects_path(rejects, [file, mapping])
    orders_file = OrdersFile(file, load_mapping(mapping), parse_currency_option(currency), zone)
    configure_logging("error")
    with open_existing_database(load_settings(data_dir=data_dir)) as url:
        run_with_connection(url, migrate)
        owner = run_with_connection(url, partial(_resolve_owner, owner))
        installation = run_with_connection(url, partial(load_installation, is_required=False))
        settings = load_settings(data_dir=data_dir, sandbox=installation.sandbox)
        options = ImportOptions(owner=owner, unfulfilled_since=since, dry_run=dry_run)
        if ImportRun(orders_file, options, rejects).import_file(settings.with_database(url)):
            raise typer.Exit(REJECTS_EXIT_CODE)


async def _resolve_owner(argument: str, connection: asyncpg.Connection) -> str:
    """Refuse a misspelled owner, since orders cannot be moved. An empty installation accepts any name."""
    names = await list_owner_names(connection)
    if owner := match_owner(argument, names or [normalize_owner(argument)]):
        return owner
    choices = f"Choose from: {', '.join(sorted(names))}; or create" if names else "Create"
    raise OperatorError(
        f"--owner: {argument!r} has no API key and no orders. {choices} its key with `paystate key create`."
    )
