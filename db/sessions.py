"""Console sessions. Only the digests of their tokens are stored."""

import secrets
from datetime import timedelta

from paystate.db.auth import IS_ACTIVE, hash_key
from paystate.db.core.notifications import CHANNEL
from paystate.db.core.pool import Database
from paystate.domain.auth import Principal, Role


async def create_session(database: Database, token: str, api_key: str, ttl: timedelta) -> None:
    """Store a session with the name and role of `api_key`, and delete the expired sessions."""
    await database.fetch(
        """
        with pruned as (
            delete from console_sessions
            where id in (select id from console_sessions where expires_at <= now() for update skip locked)
        )
        insert into console_sessions (id, digest, name, role, key_id, expires_at)
        select $1, $2, name, role, id, now() + $4 from api_keys where digest = $3
        """,
        f"ses_{secrets.token_hex(8)}",
        hash_key(token),
        hash_key(api_key),
        ttl,
    )


async def find_session_principal(database: Database, token: str) -> Principal | None:
    """Return the session's principal, or None if the session has ended."""
    rows = await database.fetch(
        f"""
        select name, role from console_sessions
        where digest = $1 and expires_at > now()
            and (key_id is null or exists (select from api_keys where id = key_id and {IS_ACTIVE}))
        """,
        hash_key(token),
    )
    return Principal(rows[0]["name"], Role(rows[0]["role"])) if rows else None


async def delete_session(database: Database, token: str) -> None:
    """Delete the session, and notify the running servers, which then end its subscriptions."""
    await database.fetch(
        "delete from console_sessions where digest = $1 returning pg_notify($2, 'keys')",
        hash_key(token),
        CHANNEL,
    )
