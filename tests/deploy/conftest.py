"""The files of deploy/, run by real nginx and PgBouncer with only their addresses and paths changed."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.servers import ServerUrls
from tests.support.waiting import wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"
NGINX_MAIN = """
daemon off;
pid {directory}/nginx.pid;
events {{}}
http {{
    access_log off;
    {temp_paths}
    include {directory}/site.conf;
}}
"""


def find_program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return path or pytest.skip(f"{name} is not installed")


def render_config(name, replacements):
    text = (DEPLOY / name).read_text()
    for old, new in replacements.items():
        assert old in text, f"{name} no longer has {old}"
        text = text.replace(old, str(new))
    return text


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def run_daemon(command, port):
    def is_listening():
        assert process.poll() is None, f"{command[0]} exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            wait_until(is_listening, command[0])
            yield
        finally:
            process.terminate()


@pytest.fixture
def public_directory():
    """A world-readable directory. Under root, both programs switch to a user who cannot read pytest's."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        yield Path(directory)


@pytest.fixture
def pooled_url(proxy, public_directory):
    port, password = find_free_port(), "a/secret"
    replacements = {
        "port=5432 dbname=paystate": f"port={urlsplit(proxy.url).port} dbname={urlsplit(proxy.url).path[1:]}",
        "10.0.0.10": "127.0.0.1",
        "6432": port,
        "/var/run/postgresql/pgbouncer.pid": "",
        "/var/run/postgresql": "",
        "/var/log/postgresql/pgbouncer.log": "",
        "/etc/pgbouncer": public_directory,
        # Smaller than the nodes' pools, so that server connections are shared.
        "default_pool_size = 20": "default_pool_size = 3",
    }
    (public_directory / "pgbouncer.ini").write_text(render_config("pgbouncer.ini", replacements))
    (public_directory / "userlist.txt").write_text(f'"paystate" "{password}"\n')
    user_options = ["--user=nobody"] if os.geteuid() == 0 else []
    with run_daemon([find_program("pgbouncer"), *user_options, public_directory / "pgbouncer.ini"], port):
        yield f"postgresql://paystate:a%2Fsecret@127.0.0.1:{port}/paystate"


@pytest.fixture
def start_node(start_server, pooled_url, database_url):
    [(name, value)] = re.findall(
        r"^Environment=(\w+)=(.*)", render_config("paystate.service", {}), re.MULTILINE
    )

    def start(*arguments, env=None):
        env = {name: value, "PAYSTATE_LISTEN_URL": database_url} | (env or {})
        return start_server(*arguments, database_url=pooled_url, env=env)

    return start


class ReverseProxy(ServerUrls):
    def __init__(self, port, directory):
        self.url = f"https://127.0.0.1:{port}"
        self.tls = ssl.create_default_context(cafile=directory / "fullchain.pem")
        self.access_log = directory / "paystate.log"


@pytest.fixture
def start_nginx(public_directory):
    nginx, directory = find_program("nginx"), public_directory
    openssl_arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=paystate"
    openssl_arguments += " -addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
    subprocess.run(
        [find_program("openssl"), *openssl_arguments.split()], cwd=directory, check=True, capture_output=True
    )
    with ExitStack() as stack:

        def start(first, second, overrides=()):
            port = find_free_port()
            replacements = {
                "10.0.0.11:8000": f"127.0.0.1:{first.port}",
                "10.0.0.12:8000": f"127.0.0.1:{second.port}",
                "listen 443": f"listen 127.0.0.1:{port}",
                "/etc/ssl/paystate": directory,
                "/var/log/nginx": directory,
                **dict(overrides),
            }
            (directory / "site.conf").write_text(render_config("nginx.conf", replacements))
            kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
            temp_paths = "".join(f"{kind}_temp_path {directory}/{kind};" for kind in kinds)
            (directory / "nginx.conf").write_text(
                NGINX_MAIN.format(directory=directory, temp_paths=temp_paths)
            )
            stack.enter_context(run_daemon([nginx, "-e", "stderr", "-c", directory / "nginx.conf"], port))
            return ReverseProxy(port, directory)

        yield start
