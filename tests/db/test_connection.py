from contextlib import nullcontext, suppress

import asyncpg
import pytest

from paystate.db.core.connection import open_direct_connection
from paystate.db.core.errors import OperatorError

TERMINATE_BACKEND = "select pg_terminate_backend(pg_backend_pid())"


@pytest.mark.parametrize("in_transaction", [True, False])
async def test_lost_connection_raises_operator_error(database_url, in_transaction):
    async def run_statements(connection):
        async with connection.transaction() if in_transaction else nullcontext():
            with suppress(asyncpg.PostgresError):
                await connection.execute(TERMINATE_BACKEND)
            await connection.execute("select")

    with pytest.raises(OperatorError, match=r"^The connection to the database was lost; try again\.$"):
        async with open_direct_connection(database_url) as connection:
            await run_statements(connection)


async def test_driver_usage_error_is_not_reported_as_lost_connection(database_url):
    with pytest.raises(asyncpg.InterfaceError, match="expects 1 argument"):
        async with open_direct_connection(database_url) as connection:
            await connection.fetch("select $1::int")
