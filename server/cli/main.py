"""The `paystate` command. Subcommands import lazily, so that each loads only its own dependencies."""

import gc
import sys
from typing import Annotated
lazy from importlib.metadata import version

import typer

from paystate.db.core.errors import OperatorError
from paystate.server.cli.commands import (
    backup,
    demo,
    export,
    import_orders,
    key,
    migrate,
    reconcile,
    schema,
    serve,
    statement,
    verify,
)
from paystate.server.process.gc_tuning import raise_gc_thresholds

app = typer.Typer(
    help="Paystate: the source of truth for whether an order is paid.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help shows a flag as if it took a value.
)
app.command()(serve.serve)
app.command()(demo.demo)
app.command()(migrate.migrate)
app.command()(reconcile.reconcile)
app.command()(schema.schema)
app.command()(verify.verify)
app.command()(export.export)
app.command("import")(import_orders.import_orders)
app.command()(backup.backup)
app.command()(backup.restore)
app.add_typer(key.app, name="key")
app.add_typer(statement.app, name="statement")


def _show_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"paystate {version('paystate')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    raise_gc_thresholds()
    try:
        app(prog_name="paystate")
    except OperatorError as error:
        sys.exit(str(error))
    finally:
        gc.freeze()  # Skips the interpreter's final garbage collection, which delays the exit.
