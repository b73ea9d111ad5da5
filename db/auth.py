"""API keys. Only their digests are stored. A key's name identifies its owner across rotations."""

import hashlib
import re
import secrets
import string
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

import asyncpg

from paystate.db.core.errors import OperatorError
from paystate.db.core.notifications import CHANNEL
from paystate.db.core.pool import Connection
from paystate.db.owners import find_owner, normalize_owner
from paystate.domain.auth import OWNER_ROLES, Role
from paystate.domain.core.models import EXTERNAL

KEY_PREFIX = "psk_"
KEY_ALPHABET = string.ascii_letters + string.digits
KEY_LENGTH = 40
ID_PREFIX = "key_"
GRANTS_TOPIC = "grants"
_NAME_PATTERN = re.compile(r"\w[\w.@+ -]{0,63}")

_COLUMNS = "id, name, role, gateways, expires_at"
IS_ACTIVE = "revoked_at is null and (expires_at is null or expires_at > now())"
_NON_PARTNER_ROLES = [role for role in OWNER_ROLES if role is not Role.PARTNER]
_LOCK = "lock table api_keys in share row exclusive mode"
"""Serializes changes to keys. It does not block authentication."""
_NOTIFY = f"notify {CHANNEL}, 'keys'"


@dataclass(frozen=True, slots=True)
class ApiKey:
    id: str
    name: str
    role: Role
    gateways: tuple[str, ...]
    expires_at: datetime | None


def hash_key(key: str) -> bytes:
    # A fast hash is enough: a key is 238 random bits, not a password.
    return hashlib.sha256(key.encode(errors="replace")).digest()


async def find_keys(connection: Connection, digests: list[bytes]) -> dict[bytes, ApiKey]:
    """Return the active keys that have one of these `digests`, by digest."""
    rows = await connection.fetch(
        f"select digest, {_COLUMNS} from api_keys where digest = any($1) and {IS_ACTIVE}", digests
    )
    return {row["digest"]: _build_api_key(row) for row in rows}


async def list_keys(connection: asyncpg.Connection) -> list[ApiKey]:
    rows = await connection.fetch(
        f"select {_COLUMNS} from api_keys where {IS_ACTIVE} order by name, created_at"
    )
    return [_build_api_key(row) for row in rows]


async def create_key(
    connection: asyncpg.Connection,
    name: str,
    role: Role,
    gateways: Iterable[str] = (),
    *,
    allow_different_role: bool = False,
) -> str:
    """Create a key and return its secret, which cannot be retrieved later."""
    name = normalize_owner(name)
    if not _NAME_PATTERN.fullmatch(name) or name.lower().startswith((ID_PREFIX, KEY_PREFIX)):
        raise OperatorError(
            "A key's name is 1 to 64 letters, digits, spaces or . @ + - _ "
            f"and does not begin with {ID_PREFIX} or {KEY_PREFIX}."
        )
    granted = sorted(set(gateways) - {EXTERNAL})
    if granted and role not in OWNER_ROLES:
        raise OperatorError(f"A key with the {role.lower()} role owns no orders; leave out --gateway.")
    key = KEY_PREFIX + "".join(secrets.choice(KEY_ALPHABET) for _ in range(KEY_LENGTH))
    async with connection.transaction():
        await connection.execute(_LOCK)
        # Reuse the stored spelling. Otherwise a key named "Acme" would not see the orders of "acme".
        name = await find_owner(connection, name) or name
        if not allow_different_role:
            await _require_same_role(connection, name, role)
        if role is Role.PARTNER:
            await _preserve_existing_access(connection, granted)
        await connection.execute(
            "insert into api_keys (id, name, role, digest, gateways) values ($1, $2, $3, $4, $5)",
            ID_PREFIX + secrets.token_hex(8),
            name,
            role.value,
            hash_key(key),
            granted,
        )
        await _synchronize_owner_grants(connection, name)
    return key


async def revoke_keys(connection: asyncpg.Connection, id_or_name: str) -> list[ApiKey]:
    """Revoke the key with this id, or all keys with this name, and notify the running servers."""
    async with connection.transaction():
        keys = await _lock_active_keys(connection, id_or_name)
        await connection.execute(
            "update api_keys set revoked_at = now() where id = any($1)", [key.id for key in keys]
        )
        await connection.execute(_NOTIFY)
    return keys


async def rotate_key(connection: asyncpg.Connection, id_or_name: str, grace: timedelta) -> str:
    """Create and return a key with the same permissions. The old keys expire after `grace`."""
    async with connection.transaction():
        keys = await _lock_active_keys(connection, id_or_name)
        if len({(key.role, key.gateways) for key in keys}) > 1:
            raise OperatorError(
                f"The keys named {keys[0].name!r} have different permissions; rotate one by its id."
            )
        await connection.execute(
            "update api_keys set expires_at = least(expires_at, now() + $2) where id = any($1)",
            [key.id for key in keys],
            grace,
        )
        await connection.execute(_NOTIFY)
        key = keys[0]
        return await create_key(connection, key.name, key.role, key.gateways, allow_different_role=True)


async def revoke_grant(connection: asyncpg.Connection, name: str, gateway: str) -> None:
    """Revoke the grant of `gateway` to the owner `name`, and notify the running servers."""
    async with connection.transaction():
        await connection.execute(_LOCK)
        if not await connection.fetch(
            """
            update api_keys set gateways = array_remove(gateways, $2)
            where name = $1 and $2 = any(gateways) returning id
            """,
            await find_owner(connection, name),
            gateway,
        ):
            # `name` is not quoted, because it may be a secret that was pasted by mistake.
            raise OperatorError(f"That name has no grant of {gateway!r}; `paystate key list` shows grants.")
        await connection.execute(_NOTIFY)


async def _preserve_existing_access(connection: asyncpg.Connection, gateways: list[str]) -> None:
    """Grant each of `gateways` that no partner has yet to the non-partners that have payments on it."""
    await connection.executemany(
        """
        update api_keys set gateways = array(select distinct unnest(gateways || $1::text) order by 1)
        where role = any($2)
            and not exists (select from api_keys where role = $3 and $1 = any(gateways))
            and name in (select owner from payments p join orders o on o.id = p.order_id where gateway = $1)
        """,
        [(gateway, _NON_PARTNER_ROLES, Role.PARTNER) for gateway in gateways],
    )


async def _synchronize_owner_grants(connection: asyncpg.Connection, owner: str) -> None:
    """Copy all grants of `owner` to each of its non-partner keys, and notify the running servers."""
    await connection.execute(
        """
        update api_keys
        set gateways = array(select distinct unnest(gateways) from api_keys where name = $1 order by 1)
        where name = $1 and role = any($2)
        """,
        owner,
        _NON_PARTNER_ROLES,
    )
    await connection.execute(f"notify {CHANNEL}, '{GRANTS_TOPIC}'")


async def _require_same_role(connection: asyncpg.Connection, name: str, role: Role) -> None:
    """Refuse a second role for `name`, whose keys share orders, grants and the identity in the history."""
    if other_role := await connection.fetchval(
        f"select min(role) from api_keys where name = $1 and role <> $2 and {IS_ACTIVE}", name, role
    ):
        raise OperatorError(
            f"{name!r} already has a key with the {other_role.lower()} role. Choose another name, "
            f"or pass --allow-different-role to add a key with the {role.lower()} role."
        )


async def _lock_active_keys(connection: asyncpg.Connection, id_or_name: str) -> list[ApiKey]:
    await connection.execute(_LOCK)
    rows = await connection.fetch(
        f"""
        select {_COLUMNS} from api_keys
        where (id = lower($1) or name = $2) and {IS_ACTIVE} order by created_at
        """,
        id_or_name.strip(),
        await find_owner(connection, id_or_name),
    )
    if not rows:
        # The argument is not quoted, because it may be a secret that was pasted by mistake.
        raise OperatorError("No active key has that id or name; `paystate key list` shows them.")
    return [_build_api_key(row) for row in rows]


def _build_api_key(row: asyncpg.Record) -> ApiKey:
    return ApiKey(row["id"], row["name"], Role(row["role"]), tuple(row["gateways"]), row["expires_at"])
