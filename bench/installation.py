"""Locates or installs a version of Paystate to measure."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

from bench.workloads import PAYSTATE

ROOT = Path(__file__).parent.parent
CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "paystate-bench"
_EXECUTABLE = Path(".venv", "bin", "paystate")


class InstallationError(Exception):
    """A revision cannot be found or installed."""


class Installation(NamedTuple):
    """A version of Paystate: its target name in reports, and the command that runs its CLI."""

    name: str
    command: tuple[str, ...]


CURRENT_INSTALLATION = Installation(PAYSTATE, (sys.executable, "-m", "paystate.server"))


def prepare_installation(revision: str) -> Installation:
    """Return the installed checkout at the path `revision`, or install that git revision into the cache."""
    checkout = Path(revision).expanduser().resolve()
    if (checkout / _EXECUTABLE).is_file():
        label = describe_commit(checkout) or checkout.name
    else:
        commit = _resolve_commit(revision)
        label, checkout = revision, CACHE_DIRECTORY / "revisions" / commit
        _install_commit(commit, checkout)
    return Installation(f"{PAYSTATE} {label}", (str(checkout / _EXECUTABLE),))


def describe_commit(checkout: Path) -> str | None:
    """Return the abbreviated commit of `checkout`, or None if it is not a git working tree."""
    process = _run_git(checkout, "describe", "--always", "--dirty")
    return process.stdout.decode().strip() or None


def _resolve_commit(revision: str) -> str:
    process = _run_git(ROOT, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    if process.returncode:
        raise InstallationError(f"{revision!r} is neither a git revision nor a checkout with {_EXECUTABLE}.")
    return process.stdout.decode().strip()


def _install_commit(commit: str, checkout: Path) -> None:
    marker = checkout / ".installed"
    if marker.exists():
        return
    print(f"Installing {commit} into {checkout}.", file=sys.stderr)
    shutil.rmtree(checkout, ignore_errors=True)  # An interrupted installation may have left files.
    with tarfile.open(fileobj=io.BytesIO(_run_git(ROOT, "archive", commit).stdout)) as archive:
        archive.extractall(checkout, filter="data")
    pip = [checkout / ".venv" / "bin" / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    for command in (
        [sys.executable, "-m", "venv", ".venv"],
        [*pip, "install", "--constraint", "requirements.lock", "--editable", "."],
    ):
        if exit_code := subprocess.run(command, cwd=checkout, stdout=sys.stderr, check=False).returncode:
            raise InstallationError(f"Installing {commit} failed with exit code {exit_code}.")
    marker.touch()


def _run_git(directory: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["git", *arguments], cwd=directory, capture_output=True, check=False)
