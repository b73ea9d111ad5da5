"""Describes the hardware and software of a run."""

import os
import platform
import re
from datetime import UTC, datetime
from pathlib import Path

import psutil

from bench.installation import ROOT, describe_commit
from paystate.db.embedded.binaries import find_binaries


def describe_environment() -> dict[str, str]:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpu_info.read_text()) if cpu_info.exists() else None
    return {
        "Date": f"{datetime.now(UTC):%Y-%m-%d}",
        "Commit": describe_commit(ROOT) or "unknown",
        "Processor": f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}",
        "Memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "Software": f"{platform.system()}, Python {platform.python_version()}, "
        f"PostgreSQL {find_binaries(None).major}",
        "Load average at the start": f"{os.getloadavg()[0]:.1f}",
    }
