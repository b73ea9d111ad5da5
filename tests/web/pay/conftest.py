import pytest


@pytest.fixture
async def api(open_api):
    return await open_api(sandbox=True)
