"""Seeds the demo database, and builds the welcome message."""

import asyncio
import json
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import typer

from paystate.db.auth import create_key
from paystate.domain.auth import Role
from paystate.engine.core.clock import get_real_time
from paystate.server.bootstrap import build_services
from paystate.server.cli.database import run_with_connection
from paystate.server.demo.runner import BackdatedClock, ScenarioRunner
from paystate.server.demo.scenarios import DAY, HISTORY_DURATION, SCENARIOS, schedule_scenarios
from paystate.server.settings.models import Settings

_KEY_NAMES = {Role.ADMIN: "demo", Role.BACKEND: "shop", Role.SUPPORT: "support"}
_FIRST_REQUEST = (
    'mutation { orderCreate(input: {reference: "first-order", amount: 49900, currency: "INR"}) '
    "{ outcome order { id status } checkoutToken userErrors { code message } } }"
)
_WELCOME_TEMPLATE = """
Paystate's demo is serving at {address}

1. Watch a pending payment succeed. Press Pay, then "Stay pending, then succeed":

   {address}/pay#{token}

2. Sign in to the console at {address}/console with this admin key:

   {key}

   Then search for one of these orders:

{scenarios}

   "Sales to bank" follows the week's money through fees and payouts.

3. Create an order, here or in GraphiQL (which needs the internet) at {address}/graphql

   curl {address}/graphql \\
     -H 'Authorization: Bearer {key}' \\
     -H 'Content-Type: application/json' \\
     -d {body}

   To pay it, open {address}/pay# followed by its checkoutToken.

4. Verify the event history against the ledger:

   PAYSTATE_DATABASE_URL= {program} verify --data-dir {data_directory}

Ctrl-C stops it and deletes its orders. `paystate serve --sandbox` keeps its data.
"""


def prepare_demo(settings: Settings, address: str) -> Callable[[], None]:
    """Seed the database, and return a callback that prints the welcome message."""
    assert settings.database_url
    url = settings.database_url.get_secret_value()
    typer.echo("Generating a week of sample orders.")
    keys = {role: _create_demo_key(url, role) for role in _KEY_NAMES}
    with _defer_signals() as is_interrupted:
        token = asyncio.run(_seed_orders(settings, keys, is_interrupted))
    welcome_message = _WELCOME_TEMPLATE.format(
        address=address,
        token=token,
        key=keys[Role.ADMIN],
        scenarios="\n".join(f"   {scenario.reference:17}{scenario.summary}" for scenario in SCENARIOS),
        body=shlex.quote(json.dumps({"query": _FIRST_REQUEST})),
        program=shlex.quote(str(Path(sys.executable).with_name("paystate"))),
        data_directory=shlex.quote(str(settings.data_dir)),
    )
    return lambda: typer.echo(welcome_message)


@contextmanager
def _defer_signals() -> Iterator[Callable[[], bool]]:
    """Defer SIGINT and SIGTERM until the block exits, and yield a function that reports whether one arrived.

    SystemExit inside the event loop would cancel the engine's tasks, and its shutdown would then hang.
    """
    received_signals: list[int] = []
    previous_handlers = {
        signal_number: signal.signal(
            signal_number, lambda signal_number, _: received_signals.append(signal_number)
        )
        for signal_number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield lambda: bool(received_signals)
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
        if received_signals:
            signal.raise_signal(received_signals[0])


def _create_demo_key(url: str, role: Role) -> str:
    return run_with_connection(url, lambda connection: create_key(connection, _KEY_NAMES[role], role))


async def _seed_orders(settings: Settings, keys: dict[Role, str], is_interrupted: Callable[[], bool]) -> str:
    """Run the scenarios, and return the checkout token of an unpaid order."""
    clock = BackdatedClock(HISTORY_DURATION)
    # Reconciling each simulated day would only delay startup.
    settings = settings.model_copy(update={"reconcile_every": HISTORY_DURATION + DAY})
    services = replace(build_services(settings), clock=clock)
    async with services.running():
        runner = ScenarioRunner(services, clock, keys)
        start = clock.now()
        await runner.run_scenarios(schedule_scenarios(runner, get_real_time()), is_interrupted)
        await runner.settle_past_days(start)
        return (await runner.create_order(149_900, "try-me"))["checkoutToken"]
