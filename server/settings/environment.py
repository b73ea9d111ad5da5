"""Collects the PAYSTATE_ variables from the environment and `.env`, and rejects misspelled names."""

import difflib
import os
import re
from collections.abc import Collection
from pathlib import Path

from dotenv.parser import parse_stream

from paystate.db.core.errors import OperatorError

PREFIX = "paystate_"
NESTED_DELIMITER = "__"

_ENV_FILE = Path(".env")
_GATEWAY_VARIABLE = re.compile(r"gateways__(?P<account>[a-z0-9]+(?:[_-][a-z0-9]+)*)__(?P<field>\w+)")
_RESEMBLES_GATEWAY_VARIABLE = re.compile(r"^gateway|__|_(key_id|key_secret|webhook_secret)$")
_DATABASE_URL = re.compile(r"postgres[\w+]*://", re.IGNORECASE)
# Other programs' variables (a client's PAYSTATE_API_KEY, Kubernetes' PAYSTATE_PORT) score below this.
_MIN_MISSPELLING_SIMILARITY = 0.8


def format_variable_name(*path: str | int) -> str:
    return (PREFIX + NESTED_DELIMITER.join(map(str, path))).upper()


def read_variables(fields: Collection[str], gateway_fields: Collection[str]) -> dict[str, str]:
    """Return the non-empty PAYSTATE_ variables by lowercase name. Raises OperatorError for a misspelling.

    An empty environment variable unsets the value from `.env`.
    """
    merged = {
        name.lower(): (value or "").strip()
        for name, value in (*_read_env_file(_ENV_FILE).items(), *os.environ.items())
        if name.lower().startswith(PREFIX)
    }
    variables = {name: value for name, value in merged.items() if value}
    for name, value in variables.items():
        if suggestion := _suggest_correction(name.removeprefix(PREFIX), value, fields, gateway_fields):
            raise OperatorError(f"{name.upper()} is not a setting; did you mean {suggestion}?")
    return variables


def _suggest_correction(
    name: str, value: str, fields: Collection[str], gateway_fields: Collection[str]
) -> str | None:
    """Return the intended variable name, or None if `name` is valid or belongs to another program."""
    if match := _GATEWAY_VARIABLE.fullmatch(name):
        account, field = match.groups()
        if field in gateway_fields:
            return None
        [closest_field] = difflib.get_close_matches(field, gateway_fields, n=1, cutoff=0)
        return format_variable_name("gateways", account, closest_field)
    if _RESEMBLES_GATEWAY_VARIABLE.search(name):
        return f"{format_variable_name('gateways', '<name>', '<setting>')}, with double underscores"
    if name in fields:
        return None
    if similar_fields := difflib.get_close_matches(name, fields, n=1, cutoff=_MIN_MISSPELLING_SIMILARITY):
        return format_variable_name(similar_fields[0])
    # Ignoring a database URL would silently store orders in the embedded database.
    return format_variable_name("database_url") if _DATABASE_URL.match(value) else None


def _read_env_file(path: Path) -> dict[str, str | None]:
    """Parse a `.env` file.

    The pydantic-settings reader is unsuitable: it skips malformed lines, and expands `${NAME}` in secrets.
    """
    if not path.exists() or path.is_dir():
        return {}
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = list(parse_stream(file))
    except UnicodeDecodeError:
        raise OperatorError(f"Cannot read {path}: save it as UTF-8.") from None
    except OSError as error:
        raise OperatorError(f"Cannot read {path}: {error.strerror}.") from None
    for line in lines:
        if line.error and (name := re.search(rf"{PREFIX}\w+", line.original.string, re.IGNORECASE)):
            raise OperatorError(f"Cannot parse {name[0]} in {path}; use NAME=value, with balanced quotes.")
    return {line.key: line.value for line in lines if line.key}
