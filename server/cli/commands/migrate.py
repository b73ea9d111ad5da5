import typer

from paystate.server.cli.commands.options import DataDir
lazy from paystate.db.admin.migrate import migrate as apply_migrations
lazy from paystate.server.cli.database import open_database, run_with_connection
lazy from paystate.server.settings.models import load_settings


def migrate(data_dir: DataDir = None) -> None:
    """Apply pending database migrations. `serve` does this automatically."""
    with open_database(load_settings(data_dir=data_dir)) as url:
        applied_migrations = run_with_connection(url, apply_migrations)
    for name in applied_migrations:
        typer.echo(f"Applied {name}.")
    typer.echo("The database is up to date.")
