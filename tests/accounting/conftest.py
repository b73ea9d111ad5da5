from contextlib import AsyncExitStack
from datetime import UTC, datetime

import pytest
import time_machine

from tests.accounting.month import Month
from tests.gateways.fakes import FAKE_GATEWAYS
from tests.support.gateway_driver import build_account_settings


@pytest.fixture
async def month(open_api, monkeypatch, tmp_path):
    """A server with an account at each fake gateway, after a month of sales that has not been reconciled."""
    # The server runs in this process, so it can share the fakes' clock. CLI commands use the real time.
    for module in ("paystate.engine.core.clock", "paystate.engine.services"):
        monkeypatch.setattr(f"{module}.get_real_time", lambda: datetime.now(UTC))
    async with AsyncExitStack() as stack:
        gateways = [await stack.enter_async_context(fake()) for fake in FAKE_GATEWAYS]
        accounts = {gateway.kind: build_account_settings(gateway) for gateway in gateways}
        month = Month(gateways, tmp_path)
        with time_machine.travel(month.start) as traveller:
            api = await open_api(sandbox=True, gateways=accounts, reconcile_every="365d")
            await month.simulate(await api.as_role("admin"), traveller)
        yield month
