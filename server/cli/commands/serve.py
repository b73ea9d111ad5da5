from typing import Annotated

import typer

from paystate.server.cli.commands.options import DataDir, Host, Port, Workers
lazy from paystate.server.process.main import run_server
lazy from paystate.server.process.supervisor import exit_on_signals
lazy from paystate.server.settings.models import load_settings


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Workers = 1,
    data_dir: DataDir = None,
    sandbox: Annotated[
        bool,
        typer.Option("--sandbox", help="Enable test payments. A database is permanently sandbox or live."),
    ] = False,
) -> None:
    """Apply pending migrations, then start the server."""
    exit_on_signals()
    run_server(load_settings(data_dir=data_dir, sandbox=sandbox or None), host, port, workers)
