"""Runs the scripts in tests/clients, which use third-party JavaScript GraphQL clients."""

import asyncio
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

CLIENTS = Path(__file__).parent.parent / "clients"


@asynccontextmanager
async def start_node_process(script, *arguments):
    """Start `script` and yield its process, with `stdout` piped. It is killed when the block exits."""
    if not shutil.which("node"):
        pytest.skip("Node.js is not installed")
    if not (CLIENTS / "node_modules").is_dir():
        pytest.skip("run `npm ci` in tests/clients")
    process = await asyncio.create_subprocess_exec(
        "node", CLIENTS / script, *map(str, arguments), stdout=asyncio.subprocess.PIPE
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def run_node(script, *arguments, timeout=60):
    """Run `script`, assert that it exits with 0, and return its standard output."""
    async with start_node_process(script, *arguments) as process, asyncio.timeout(timeout):
        output, _ = await process.communicate()
    assert process.returncode == 0, output
    return output.decode()
