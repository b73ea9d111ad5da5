"""A direct connection for startup and CLI commands, which raises its failures as OperatorError."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from paystate.db.core.errors import OperatorError

MIN_POSTGRES_VERSION = 15
CONNECT_TIMEOUT_SECONDS = 10
URL_FORMAT = "postgresql://USER:PASSWORD@HOST:5432/DATABASE, with special characters percent-encoded"
_SELECT_IDENTITY = "select (current_database(), pg_postmaster_start_time())"


@asynccontextmanager
async def open_direct_connection(
    url: str, url_label: str = "the database URL"
) -> AsyncIterator[asyncpg.Connection]:
    """Connect to `url` for the duration of the block. Error messages refer to `url` as `url_label`."""
    connection = await _connect(url, url_label)
    try:
        major = connection.get_server_version().major
        if major < MIN_POSTGRES_VERSION:
            raise OperatorError(f"The database runs PostgreSQL {major}; use {MIN_POSTGRES_VERSION} or newer.")
        yield connection
    except (asyncpg.PostgresError, ConnectionError) as error:
        raise OperatorError(f"A database statement failed: {error.args[-1]}.") from error
    except (asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
        if not connection.is_closed():
            raise
        raise OperatorError("The connection to the database was lost; try again.") from error
    finally:
        await connection.close()


async def check_same_database(database_url: str, listen_url: str) -> None:
    """Raise OperatorError if the URLs name different databases, where LISTEN would receive nothing."""
    identities = set()
    for url, url_label in ((database_url, "PAYSTATE_DATABASE_URL"), (listen_url, "PAYSTATE_LISTEN_URL")):
        async with open_direct_connection(url, url_label) as connection:
            identities.add(await connection.fetchval(_SELECT_IDENTITY))
    if len(identities) > 1:
        raise OperatorError("PAYSTATE_DATABASE_URL and PAYSTATE_LISTEN_URL must lead to the same database.")


async def _connect(url: str, url_label: str) -> asyncpg.Connection:
    # The driver's messages may quote the URL, and any part of a malformed URL may contain the password.
    try:
        return await asyncpg.connect(
            url,
            timeout=CONNECT_TIMEOUT_SECONDS,
            statement_cache_size=0,
            server_settings={"application_name": "paystate command"},
        )
    except asyncpg.InvalidCatalogNameError:
        reason = "the database that it names does not exist"
    except asyncpg.InvalidAuthorizationSpecificationError:
        reason = "the server refused that user name or password"
    except asyncpg.PostgresError as error:
        reason = f"the server refused the connection ({type(error).__name__})"
    except TimeoutError:
        reason = f"the connection timed out after {CONNECT_TIMEOUT_SECONDS} seconds"
    except ValueError, IndexError, OverflowError:
        reason = f"it should look like {URL_FORMAT}"
    except (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
        errno = getattr(error, "errno", None) or 0
        detail = f" ({os.strerror(errno).lower()})" if errno > 0 else ""
        reason = f"no PostgreSQL could be reached at that host and port{detail}"
    raise OperatorError(f"Cannot use {url_label}: {reason}.")
