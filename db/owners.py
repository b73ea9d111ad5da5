"""Resolves an owner name, as a user entered it, to its stored spelling."""

from collections.abc import Iterable

from paystate.db.core.pool import Connection, Database


def normalize_owner(name: str) -> str:
    """Strip `name` and collapse its whitespace."""
    return " ".join(name.split())


def match_owner(name: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that equals `name`, ignoring case and extra whitespace. An exact match wins."""
    name = normalize_owner(name)
    matches = [candidate for candidate in candidates if normalize_owner(candidate).lower() == name.lower()]
    return name if name in matches else min(matches, default=None)


async def list_owner_names(database: Database | Connection) -> list[str]:
    """Return the names of API keys and of the owners of orders."""
    rows = await database.fetch('select name collate "C" from api_keys union select owner from owners')
    return [row[0] for row in rows]


async def find_owner(database: Database | Connection, name: str) -> str | None:
    """Return the spelling of `name` in API keys and orders, or None if none uses it."""
    return match_owner(name, await list_owner_names(database))
