import pytest

from tests.gateways.fakes import FAKE_GATEWAYS
from tests.support.gateway_driver import GatewayDriver, build_account_settings


@pytest.fixture(params=FAKE_GATEWAYS, ids=lambda fake: fake.kind)
async def gateway(request):
    async with request.param() as fake_gateway:
        yield fake_gateway


@pytest.fixture
def open_driver(gateway, open_api):
    """Start a sandbox server that uses `gateway`: `await open_driver(**account_settings)`."""

    async def create_driver(**overrides):
        accounts = {gateway.kind: build_account_settings(gateway, **overrides)}
        return GatewayDriver(await open_api(sandbox=True, gateways=accounts), gateway)

    return create_driver


@pytest.fixture
async def driver(open_driver):
    return await open_driver()


@pytest.fixture(autouse=True)
def _disable_retry_delays(monkeypatch):
    monkeypatch.setattr("paystate.engine.gateway_orders.calls.RETRY_DELAYS_SECONDS", (0, 0, 0))
