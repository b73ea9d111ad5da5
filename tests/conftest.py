import gc
import os
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from pathlib import Path

import asyncpg
import pytest

from paystate.db.admin.migrate import migrate
from paystate.db.embedded.data_directory import serve_embedded_database
from paystate.server.cli.database import run_with_connection
from paystate.server.process.gc_tuning import raise_gc_thresholds
from tests.support import postgres as postgres_support
from tests.support.api_client import api, open_api  # noqa: F401 - fixtures.
from tests.support.engine_driver import open_engine_driver
from tests.support.forked_process import stop_fork_servers
from tests.support.proxy import DatabaseProxy
from tests.support.scheduling import move_long_tests_first
from tests.support.servers import ForkedServerProcess, run_app, run_paystate


def pytest_configure(config):
    pytest.register_assert_rewrite("tests.domain.model.assertions")
    raise_gc_thresholds()
    config.addinivalue_line(
        "markers", "published_samples: reads gateways' sample payloads, which are not in the repository"
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        items[:] = move_long_tests_first(items, config.workerinput["workercount"])


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionfinish():
    stop_fork_servers()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Return the core count plus 2, because tests often block on a server or a timer."""
    return (os.process_cpu_count() or 1) + 2


def _fail_if_skipped(report):
    """Turn a skip into a failure if TESTS_REQUIRE_ALL=1, so a missing tool cannot disable tests in CI."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("TESTS_REQUIRE_ALL") == "1":
        report.outcome = "failed"
        report.longrepr = f"TESTS_REQUIRE_ALL allows no skips. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    # The samples cannot be redistributed, so CI does not have them.
    return report if item.get_closest_marker("published_samples") else _fail_if_skipped(report)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


@pytest.fixture(scope="session", autouse=True)
def _isolate_environment(tmp_path_factory):
    """Make subprocesses import this checkout, and hide the developer's PAYSTATE_* variables."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.upper().startswith("PAYSTATE_")]:
            patch.delenv(name)
        patch.setenv("PYTHONPATH", str(Path(__file__).parent.parent), prepend=os.pathsep)
        # Each browser test starts a new Playwright driver, so cache its compiled code.
        patch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.mktemp("node")))
        yield


@pytest.fixture(scope="session")
def postgres():
    with (
        postgres_support.create_scratch_directory() as directory,
        serve_embedded_database(Path(directory)) as url,
    ):
        server = postgres_support.Postgres(url)
        # No test simulates power loss, and with fsync every DROP DATABASE waits for the disk.
        server.execute("alter system set fsync = off", "select pg_reload_conf()")
        server.execute(f"create database {postgres_support.TEMPLATE}")
        run_with_connection(server.get_database_url(postgres_support.TEMPLATE), migrate)
        yield server


@pytest.fixture
def database_url(postgres):
    """The URL of a new, migrated database that no server has initialized."""
    with postgres.database() as url:
        yield url


@pytest.fixture
def empty_database_url(postgres):
    with postgres.database(template="template0") as url:
        yield url


@pytest.fixture
async def connection(database_url):
    connection = await asyncpg.connect(database_url)
    yield connection
    await connection.close()


@pytest.fixture
def make_key(database_url):
    """Create an API key: `await make_key("partner", name="acme", gateways=["razorpay"])`."""
    return partial(postgres_support.make_key, database_url)


@pytest.fixture
def proxy(database_url):
    """A database proxy. Connect through `proxy.url`, then call `cut()`, `refuse()` or `restore()`."""
    with DatabaseProxy(database_url) as proxy:
        yield proxy


@pytest.fixture
async def start_app(database_url, proxy):
    """Start a server in the test's event loop: `await start_app(**settings)`."""
    async with AsyncExitStack() as stack:

        async def start(database_url=database_url, **settings):
            return await stack.enter_async_context(run_app(database_url, **settings))

        yield start


@pytest.fixture
def start_server(database_url, proxy, tmp_path):
    """Start a server process: `start_server("--workers", 2, env={...})`.

    With `database_url=None`, the server uses embedded PostgreSQL.
    """
    servers = []
    with ExitStack() as stack:

        def start(*arguments, env=None, database_url=database_url):
            env = {"PAYSTATE_DATABASE_URL": database_url or ""} | (env or {})
            server = ForkedServerProcess(tmp_path, tmp_path / f"server-{len(servers)}.log", arguments, env)
            servers.append(server)
            stack.callback(lambda: print(server.log))  # noqa: T201 - pytest shows it for a failed test.
            stack.callback(server.stop)
            return server.start()

        yield start


@pytest.fixture
def paystate(tmp_path):
    """Run a CLI command in the working directory of `start_server`: `paystate("key", "list")`."""
    return partial(run_paystate, cwd=tmp_path)


@pytest.fixture
async def engine_driver(database_url):
    async with open_engine_driver(database_url) as engine_driver:
        yield engine_driver
