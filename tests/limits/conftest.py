"""One server process per module, which must stay within a memory limit and log no errors."""

import resource

import pytest

from tests.support.servers import ServerProcess
from tests.support.webhook_only import WebhookOnlyRazorpay

MEMORY_LIMIT_BYTES = 768 * 2**20


@pytest.fixture(scope="module")
def razorpay():
    return WebhookOnlyRazorpay(live=False)


@pytest.fixture(scope="module")
def database_url(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture(scope="module")
def memory_limited_server(database_url, razorpay, tmp_path_factory):
    directory = tmp_path_factory.mktemp("capped")
    env = {
        "PAYSTATE_DATABASE_URL": database_url,
        "PAYSTATE_DELIVERY_NETWORKS": "127.0.0.1/32",
        "PAYSTATE_GATEWAYS__RAZORPAY__WEBHOOK_SECRET": razorpay.webhook_secret,
    }
    server = ServerProcess(directory, directory / "server.log", ["--sandbox"], env).start()
    if hasattr(resource, "prlimit"):
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES,) * 2)
    yield server
    server.stop()


@pytest.fixture
async def api(open_api, memory_limited_server):
    log_offset = len(memory_limited_server.log)
    yield await open_api(server=memory_limited_server)
    lines = memory_limited_server.log[log_offset:].splitlines()
    assert [line for line in lines if '"level": "error"' in line or "Traceback" in line] == []
