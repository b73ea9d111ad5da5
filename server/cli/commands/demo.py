from pathlib import Path
from tempfile import TemporaryDirectory

from paystate.server.cli.commands.options import Host, Port, Workers
lazy from paystate.server.demo.setup import prepare_demo
lazy from paystate.server.process.main import run_server
lazy from paystate.server.process.supervisor import exit_on_signals
lazy from paystate.server.settings.models import Settings


def demo(host: Host = "127.0.0.1", port: Port = 8000, workers: Workers = 1) -> None:
    """Serve a temporary sandbox with a week of sample orders. Ignores all settings."""
    exit_on_signals()
    with TemporaryDirectory(prefix="paystate-demo-") as data_directory:
        settings = Settings(data_dir=Path(data_directory), sandbox=True, log_level="warning")
        run_server(settings, host, port, workers, prepare_demo)
