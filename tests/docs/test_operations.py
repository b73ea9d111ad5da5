import re
import shlex

import pytest
from typer.main import get_command

from paystate.server.cli.main import app
from paystate.server.settings.models import GatewaySettings, Settings, load_settings
from tests.docs.blocks import PAGES, ROOT, get_code_blocks

OPERATIONS = ROOT / "docs/operations.md"
SETTINGS = ROOT / "docs/settings.md"
COMMAND = re.compile(r"^((?:\w+=\S+ )*)paystate (.*?)(?: +[>#|].*)?$", re.MULTILINE)
ROW = re.compile(r"^\| `([A-Z_]+)` \| (?:`([^`]*)`)?", re.MULTILINE)


def get_commands(page):
    """Return `(environment variables, arguments)` for each `paystate` command on `page`."""
    text = "\n".join(block.text for language in ("sh", "bash") for block in get_code_blocks(page, language))
    return [
        (shlex.split(env), shlex.split(arguments))
        for env, arguments in COMMAND.findall(text.replace("\\\n", ""))
    ]


def walk_commands(group):
    for command in getattr(group, "commands", {}).values():
        yield command
        yield from walk_commands(command)


async def test_operations_page_commands_succeed_in_sequence(
    paystate, start_server, open_api, empty_database_url
):
    """The commands migrate a running embedded database to an external PostgreSQL through a backup."""
    api = await open_api(start_server(database_url=None))
    api = api.with_token(paystate("key", "create", "shop", "--role", "backend").stdout.strip())
    order = (await api.pay())["order"]

    replayed_counts = []
    for variables, arguments in get_commands(OPERATIONS):
        env = {variable.partition("=")[0]: empty_database_url for variable in variables}
        result = paystate(*arguments, env=env)
        assert result.returncode == 0, (arguments, result.stderr)
        replayed_counts += re.findall(r"Orders replayed: (\d+)", result.stdout)
    assert replayed_counts == ["1", "1"]

    restored_api = await open_api(database_url=empty_database_url)
    assert await restored_api.with_token(api.token).get_order(order["id"]) == order


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_documented_commands_use_existing_options(page):
    for _, arguments in get_commands(page):
        command = get_command(app)
        while arguments and hasattr(command, "commands") and arguments[0] != "--help":
            command = command.commands[arguments.pop(0)]
        valid_options = {
            "--help",
            *(name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)),
        }
        assert {
            argument.partition("=")[0] for argument in arguments if argument.startswith("--")
        } <= valid_options


def test_every_command_and_option_has_help():
    commands = list(walk_commands(get_command(app)))
    assert len(commands) > 10
    assert [command.name for command in commands if not command.help] == []
    assert [
        (command.name, param.name) for command in commands for param in command.params if not param.help
    ] == []


def test_every_setting_is_documented_with_its_default(monkeypatch, tmp_path):
    rows = dict(ROW.findall(SETTINGS.read_text()))
    general = {f"PAYSTATE_{name.upper()}" for name in Settings.model_fields if name != "gateways"}
    assert set(rows) == general | {name.upper() for name in GatewaySettings.model_fields}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAYSTATE_GATEWAYS__STRIPE__WEBHOOK_SECRET", "whsec_example")
    defaults = load_settings().model_dump()
    for name, default in rows.items():
        if default:
            monkeypatch.setenv(name if name in general else f"PAYSTATE_GATEWAYS__STRIPE__{name}", default)
    assert load_settings().model_dump() == defaults
