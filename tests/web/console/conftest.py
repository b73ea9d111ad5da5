from contextlib import AsyncExitStack

import httpx
import pytest

from tests.web.console.client import ConsoleClient


@pytest.fixture
async def open_console():
    """Return a factory of console clients. A client is signed in only if a `role` is given."""
    async with AsyncExitStack() as stack:

        async def create_client(api, role=None, name=None):
            http = httpx.AsyncClient(timeout=60, trust_env=False, verify=False)
            console = ConsoleClient(await stack.enter_async_context(http), api.server)
            if role:
                operator = await api.as_role(role, name)
                assert (await console.submit_form("/sign-in", key=operator.token)).status_code == 303
            return console

        yield create_client
