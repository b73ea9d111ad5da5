import pytest

from tests.gateways.adapter_driver import open_driver


@pytest.fixture
async def fake_gateway(fake_gateway_class):
    """Serve the fake that the test module selects with its `fake_gateway_class` fixture."""
    async with fake_gateway_class() as fake_gateway:
        yield fake_gateway


@pytest.fixture
async def driver(fake_gateway):
    async with open_driver(fake_gateway) as driver:
        yield driver
