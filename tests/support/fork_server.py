"""Forks `python -m paystate.server` from an interpreter that has already imported the dependencies.

Importing them is most of a command's CPU time. Paystate's own modules are not preloaded, so each command
still imports them in its own order, and exits through the interpreter's normal shutdown.
"""

import gc
import importlib
import json
import os
import runpy
import sys

PRELOADED_MODULES = """
    asyncpg babel.numbers broadcaster httpcore httpx iso4217 jinja2 jwt msgspec pydantic_settings
    rich.progress starlette.applications strawberry.asgi strawberry.federation structlog tenacity typer
    uvicorn uvloop
"""


def wait_for_fork():
    """Fork for each JSON request on standard input, and print the child's pid and then its exit code.

    Returns the request in the child. The parent exits when standard input closes.
    """
    for line in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(line)
        os.write(1, b"%d\n" % pid)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def run_command(arguments, cwd, env, stdout_path, stderr_path):
    os.setsid()
    for target_fd, path in enumerate([os.devnull, stdout_path, stderr_path]):
        fd = os.open(path, os.O_WRONLY | os.O_APPEND if target_fd else os.O_RDONLY)
        os.dup2(fd, target_fd)
        os.close(fd)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    runpy.run_module("paystate.server", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    gc.disable()
    for name in PRELOADED_MODULES.split():
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
    run_command(**wait_for_fork())
