from datetime import timedelta
from functools import partial
from typing import Annotated

import typer
lazy import asyncpg
lazy from rich.console import Console
lazy from rich.table import Table

from paystate.domain.auth import OWNER_ROLES, Role
from paystate.server.cli.commands.options import DataDir
from paystate.server.settings.durations import parse_duration
lazy from paystate.db.auth import create_key, list_keys, revoke_grant, revoke_keys, rotate_key
lazy from paystate.db.grants import load_grants
lazy from paystate.db.owners import match_owner
lazy from paystate.domain.grants import GatewayGrants
lazy from paystate.server.cli.database import (
    is_embedded_database_missing,
    open_migrated_database,
    run_on_database,
    run_with_connection,
)
lazy from paystate.server.settings.models import load_settings, split_list

app = typer.Typer(help="Create, list, rotate and revoke API keys.", no_args_is_help=True)

_ROLE_NAMES = ", ".join(role.lower() for role in Role)

IdOrName = Annotated[
    str, typer.Argument(metavar="NAME", help="A key name, for all of its keys, or a key id.")
]


def _parse_role(text: str) -> Role:
    try:
        return Role(text.strip().upper())
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not one of {_ROLE_NAMES}.") from None


def _parse_grace_period(text: str) -> timedelta:
    try:
        return timedelta() if text.strip() == "0" else parse_duration(text)
    except ValueError as error:
        raise typer.BadParameter(f"{text!r} {error}.") from None


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="The key name, which owns the orders that the key creates.")],
    role: Annotated[
        Role, typer.Option("--role", parser=_parse_role, metavar="ROLE", help=f"One of {_ROLE_NAMES}.")
    ],
    gateway: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A gateway account to grant. May be repeated. Once a partner is granted an account, "
            "other owners need a grant too; those with payments on it receive one.",
        ),
    ] = None,
    allow_different_role: Annotated[
        bool, typer.Option("--allow-different-role", help="Allow NAME to have keys with different roles.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Create an API key and print it. It cannot be retrieved later."""
    gateways = split_list(",".join(gateway or ()).lower())
    settings = load_settings(data_dir=data_dir)
    is_new = is_embedded_database_missing(settings)
    with open_migrated_database(settings) as url:
        if is_new:
            typer.echo(f"Created a new database in {settings.data_dir.absolute()}.", err=True)
        create_with_options = partial(
            create_key, name=name, role=role, gateways=gateways, allow_different_role=allow_different_role
        )
        typer.echo(run_with_connection(url, create_with_options))
        grants = run_with_connection(url, load_grants)
    # Standard output has only the key, so that it can be redirected to a file.
    for granted_gateway in gateways:
        typer.echo(_describe_access(grants, granted_gateway), err=True)
    if role in OWNER_ROLES and role is not Role.PARTNER:
        owner = match_owner(name, grants.by_owner) or name
        for reserved_gateway in sorted(grants.reserved_gateways - grants.by_owner[owner]):
            message = f"{owner} cannot use {reserved_gateway}, which is granted to a partner"
            typer.echo(f"{message}. To share it, pass --gateway {reserved_gateway}.", err=True)


def _describe_access(grants: GatewayGrants, gateway: str) -> str:
    owners = ", ".join(grants.list_owners(gateway)) or "no owner"
    if gateway in grants.reserved_gateways:
        return f"{gateway} can be used only by: {owners}."
    return f"{gateway} is granted to no partner, and can be used by: {owners}."


@app.command("list")
def list_active(data_dir: DataDir = None) -> None:
    """List the active keys."""
    table = Table("ID", "NAME", "ROLE", "GATEWAYS", "EXPIRES", box=None, pad_edge=False)
    for key in run_on_database(data_dir, list_keys):
        expires = f"{key.expires_at:%Y-%m-%d %H:%M} UTC" if key.expires_at else "never"
        table.add_row(key.id, key.name, key.role.lower(), ",".join(key.gateways) or "-", expires)
    # Wide enough that ids are never truncated.
    Console(markup=False, width=1_000).print(table)


@app.command()
def revoke(id_or_name: IdOrName, data_dir: DataDir = None) -> None:
    """Revoke keys immediately, and close their subscriptions."""
    for key in run_on_database(data_dir, lambda connection: revoke_keys(connection, id_or_name)):
        typer.echo(f"Revoked {key.id} of {key.name}.")


@app.command("revoke-gateway")
def revoke_gateway(
    name: Annotated[str, typer.Argument(help="The key name.")],
    gateway: Annotated[str, typer.Argument(help="The gateway account.")],
    data_dir: DataDir = None,
) -> None:
    """Revoke an owner's grant of a gateway account, and print who can still use it."""
    gateway = gateway.strip().lower()

    async def revoke_and_load(connection: asyncpg.Connection) -> GatewayGrants:
        await revoke_grant(connection, name, gateway)
        return await load_grants(connection)

    typer.echo(_describe_access(run_on_database(data_dir, revoke_and_load), gateway))


@app.command()
def rotate(
    id_or_name: IdOrName,
    grace: Annotated[
        timedelta,
        typer.Option(
            parser=_parse_grace_period,
            metavar="TIME",
            default_factory=lambda: "24h",
            show_default="24h",
            help="How long the old keys remain valid: 0, 30m, 7d.",
        ),
    ],
    data_dir: DataDir = None,
) -> None:
    """Create a key with the same name and permissions, and expire the old keys."""
    typer.echo(run_on_database(data_dir, lambda connection: rotate_key(connection, id_or_name, grace)))
