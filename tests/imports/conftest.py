import asyncio
from datetime import UTC

import pytest

from paystate.engine.imports.service import ImportOptions
from paystate.server.imports.run import ImportRun, OrdersFile
from paystate.server.settings.models import Settings
from paystate.server.tables.mapping import load_mapping
from tests.engine.deliveries.conftest import receiver, start_receiver  # noqa: F401 - fixtures.
from tests.web.console.conftest import open_console  # noqa: F401 - a fixture.


@pytest.fixture
def run_command(paystate, database_url):
    """Run a CLI command on the test's database: `await run_command("verify")`."""

    def run(*arguments, env=None):
        env = {"PAYSTATE_DATABASE_URL": database_url} | (env or {})
        return asyncio.to_thread(paystate, *arguments, env=env)

    return run


@pytest.fixture
def import_file(database_url, tmp_path, monkeypatch, capsys):
    """Import a file in this process, which saves the command's startup time, and return the output."""
    monkeypatch.chdir(tmp_path)

    async def run(path, mapping=None, *, currency=None, time_zone=UTC, dry_run=False, url=database_url):
        file = OrdersFile(path, load_mapping(mapping), currency, time_zone)
        import_run = ImportRun(file, ImportOptions(owner="shop", dry_run=dry_run), None)
        await asyncio.to_thread(import_run.import_file, Settings(database_url=url))
        return capsys.readouterr().out

    return run
