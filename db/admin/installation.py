"""The state that all processes of an installation share: the sandbox flag and the token signing secret."""

import secrets
from dataclasses import dataclass, field

import asyncpg

from paystate.db.core.errors import OperatorError
from paystate.db.core.pool import Connection

TOKEN_SECRET_BYTES = 64


@dataclass(frozen=True)
class Installation:
    sandbox: bool
    token_secret: bytes = field(repr=False)


async def load_installation(connection: Connection, *, is_required: bool = True) -> Installation:
    """Unless `is_required`, a database that has never been served counts as live, and stays unmarked."""
    row = await connection.fetchrow("select sandbox, token_secret from installation")
    if row is None and not is_required:
        return Installation(sandbox=False, token_secret=secrets.token_bytes(TOKEN_SECRET_BYTES))
    if row is None:
        raise OperatorError("This database has never been served; run `paystate serve` first.")
    return Installation(sandbox=row["sandbox"], token_secret=row["token_secret"])


async def initialize_installation(connection: asyncpg.Connection, *, sandbox: bool) -> Installation:
    """Permanently mark a new database as sandbox or live, so that test and real payments never mix."""
    await connection.execute(
        "insert into installation (sandbox, token_secret) values ($1, $2) on conflict do nothing",
        sandbox,
        secrets.token_bytes(TOKEN_SECRET_BYTES),
    )
    installation = await load_installation(connection)
    if installation.sandbox != sandbox:
        mode, remedy = ("a sandbox", "add") if installation.sandbox else ("live", "leave out")
        raise OperatorError(f"This database is {mode}; {remedy} --sandbox, or use another database.")
    return installation
