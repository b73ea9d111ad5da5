"""Starts the server: opens the listener, migrates the database, then runs the workers."""

from collections.abc import Callable

import structlog

from paystate.db.admin.installation import initialize_installation
from paystate.server.cli.database import open_migrated_database, run_with_connection
from paystate.server.http.listener import get_listener_url, open_listener
from paystate.server.logs import configure_logging
from paystate.server.process.supervisor import run_workers
from paystate.server.settings.models import Settings
lazy from paystate.server.bootstrap import validate_gateways
lazy from paystate.server.process.worker import run_worker

type PrepareHook = Callable[[Settings, str], Callable[[], object]]
"""Called after migration with the settings and the server URL. Returns a callback for when it is ready."""


def run_server(
    settings: Settings, host: str, port: int, worker_count: int, prepare: PrepareHook | None = None
) -> None:
    """Serve until SIGTERM or SIGINT."""
    configure_logging(settings.log_level)
    if settings.gateways:
        validate_gateways(settings)
    database = "PAYSTATE_DATABASE_URL" if settings.database_url else str(settings.data_dir.absolute())

    with open_listener(host, port) as listener, open_migrated_database(settings, serving=True) as url:
        settings = settings.with_database(url)
        address = get_listener_url(listener)
        run_with_connection(
            url, lambda connection: initialize_installation(connection, sandbox=settings.sandbox)
        )
        on_ready = prepare(settings, address) if prepare else None

        def announce_ready() -> None:
            structlog.get_logger().info(
                "serving", address=address, workers=worker_count, sandbox=settings.sandbox, database=database
            )
            if on_ready:
                on_ready()

        if worker_count > 1:
            run_workers(settings, listener, worker_count, announce_ready)
        else:
            run_worker(settings, listener, announce_ready)
