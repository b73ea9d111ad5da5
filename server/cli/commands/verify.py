import typer
lazy import asyncpg
lazy from rich.console import Console
lazy from rich.progress import Progress

from paystate.server.cli.commands.options import DataDir
lazy from paystate.db.admin.audit import audit_orders, audit_totals, count_orders
lazy from paystate.server.cli.database import run_on_database


def verify(data_dir: DataDir = None) -> None:
    """Replay all history against statuses, amounts and the ledger. Exits with 1 on any difference."""
    if not run_on_database(data_dir, _audit_database):
        raise typer.Exit(1)


async def _audit_database(connection: asyncpg.Connection) -> bool:
    order_count = mismatch_count = 0
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Replaying orders", total=await count_orders(connection))
        async for finding in audit_orders(connection):
            order_count += 1
            mismatch_count += bool(finding.differences)
            for difference in finding.differences:
                typer.echo(f"{finding.order_id}: {difference}")
            progress.advance(task)
            if not console.is_terminal and order_count % 100_000 == 0:
                typer.echo(f"Replayed {order_count:,} orders so far.", err=True)
        total_differences = await audit_totals(connection)
    for difference in total_differences:
        typer.echo(f"totals: {difference}")
    totals_status = "differ" if total_differences else "agree"
    typer.echo(
        f"Orders replayed: {order_count:,}. Orders that differ: {mismatch_count:,}. "
        f"Balances and the feed {totals_status}."
    )
    return not (mismatch_count or total_differences)
