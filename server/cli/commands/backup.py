import signal
from pathlib import Path
from typing import Annotated

import typer

from paystate.db.core.errors import OperatorError
from paystate.server.cli.commands.options import DataDir
lazy from paystate.db.admin import backups
lazy from paystate.db.embedded.data_directory import stage_embedded_database
lazy from paystate.server.cli.database import (
    is_embedded_database_missing,
    open_database,
    open_existing_database,
)
lazy from paystate.server.settings.models import load_settings


def backup(
    file: Annotated[
        Path, typer.Argument(help="The file to create. It will contain secrets and customer data.")
    ],
    data_dir: DataDir = None,
) -> None:
    """Write a consistent snapshot of the database to a file. The server can keep running."""
    _interrupt_on_termination()
    # Do not migrate: a backup taken before an upgrade must be restorable by the old release.
    with open_existing_database(load_settings(data_dir=data_dir)) as url:
        backups.create_backup(url, file)
    typer.echo(f"Wrote {file} ({file.stat().st_size:,} bytes).")


def restore(
    file: Annotated[Path, typer.Argument(help="A file created by `paystate backup`.")],
    data_dir: DataDir = None,
) -> None:
    """Restore a backup into an empty database or a new data directory."""
    if not file.is_file():
        raise OperatorError(f"Backup file {file} does not exist.")
    _interrupt_on_termination()
    settings = load_settings(data_dir=data_dir)
    is_new = is_embedded_database_missing(settings)
    with stage_embedded_database(settings.data_dir) if is_new else open_database(settings) as url:
        backups.restore_backup(url, file)
    typer.echo(f"Restored {file}. Check it with `paystate verify`.")


def _interrupt_on_termination() -> None:
    """Handle SIGTERM and SIGHUP like Ctrl-C, so that partial files are deleted."""
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signal_number) is signal.SIG_DFL:  # nohup ignores SIGHUP.
            signal.signal(signal_number, signal.default_int_handler)
