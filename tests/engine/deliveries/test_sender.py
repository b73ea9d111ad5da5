"""Single delivery attempts against misbehaving loopback servers."""

import asyncio
import socket
import ssl
import subprocess
from contextlib import aclosing, asynccontextmanager, suppress
from ipaddress import ip_network

import httpx
import pytest

from paystate.engine.deliveries import sender
from paystate.engine.deliveries.sender import Sender

LOOPBACK = [ip_network("127.0.0.1")]
OK_RESPONSE = b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


@asynccontextmanager
async def run_raw_server(response, *, after_response=None, **options):
    """Yield the server's port and a list of the request bytes of its connections."""
    requests, tasks = [], []

    async def handle_connection(reader, writer):
        tasks.append(asyncio.current_task())
        requests.append(b"")
        with suppress(OSError, asyncio.IncompleteReadError):
            requests[-1] = await reader.readuntil(b"{}")
            writer.write(response)
            if after_response:
                await after_response(reader, writer)
        writer.transport.abort() if after_response else writer.close()

    async with await asyncio.start_server(handle_connection, "127.0.0.1", 0, **options) as server:
        yield server.sockets[0].getsockname()[1], requests
        await asyncio.gather(*tasks)


async def send_request(url, allowed_networks=LOOPBACK):
    async with aclosing(Sender(url, allowed_networks)) as client:
        result = await client.post({}, b"{}")
    return result.http_status, result.error


async def wait_for_disconnect(reader, _writer):
    await reader.read()


async def write_indefinitely(_reader, writer):
    while True:
        writer.write(b"x" * 65_536)
        await writer.drain()
        await asyncio.sleep(0)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "127.1"])
async def test_loopback_is_rejected_in_every_notation(host):
    async with run_raw_server(OK_RESPONSE) as (port, requests):
        status, error = await send_request(f"https://{host}:{port}/", allowed_networks=[])
    assert (status, requests) == (None, [])
    assert "not public" in error


async def test_connection_uses_validated_address(monkeypatch):
    dns_results = ["127.0.0.1", "127.0.0.2"]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (dns_results.pop(0), 0))])
    async with run_raw_server(OK_RESPONSE) as (port, requests):
        assert await send_request(f"http://localhost:{port}/") == (200, None)
        assert "not public" in (await send_request(f"http://localhost:{port}/"))[1]
    [request_bytes] = requests
    assert f"host: localhost:{port}\r\n".encode() in request_bytes


async def test_redirect_is_not_followed():
    async with run_raw_server(OK_RESPONSE) as (target_port, target_requests):
        redirect_response = (
            f"HTTP/1.1 307 Moved\r\nlocation: http://127.0.0.1:{target_port}/\r\ncontent-length: 0\r\n\r\n"
        )
        async with run_raw_server(redirect_response.encode()) as (port, _):
            result = await send_request(f"http://127.0.0.1:{port}/")
    assert result == (307, "The endpoint returned HTTP 307. Redirects are not followed.")
    assert target_requests == []


async def test_proxy_environment_variables_are_ignored(monkeypatch):
    async with (
        run_raw_server(OK_RESPONSE) as (proxy_port, proxy_requests),
        run_raw_server(OK_RESPONSE) as (port, requests),
    ):
        for name in ("http_proxy", "all_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy_port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert await send_request(f"http://127.0.0.1:{port}/") == (200, None)
    assert (len(requests), proxy_requests) == (1, [])


@pytest.mark.parametrize("after_response", [wait_for_disconnect, write_indefinitely])
async def test_unbounded_response_body_is_not_read(after_response, monkeypatch):
    monkeypatch.setattr(sender, "ATTEMPT_TIMEOUT_SECONDS", None)
    if after_response is write_indefinitely:
        monkeypatch.setattr(sender, "_BODY_TIMEOUT_SECONDS", None)
    async with (
        run_raw_server(b"HTTP/1.1 200 OK\r\n\r\n", after_response=after_response) as (port, _),
        asyncio.timeout(30),
    ):
        assert await send_request(f"http://127.0.0.1:{port}/") == (200, None)


async def test_response_timeout_is_failure(monkeypatch):
    monkeypatch.setattr(sender, "ATTEMPT_TIMEOUT_SECONDS", 0.3)
    async with run_raw_server(b"HTTP/1.1 2", after_response=wait_for_disconnect) as (port, _):
        assert await send_request(f"http://127.0.0.1:{port}/") == (
            None,
            "No response was received within 0.3 seconds.",
        )


@pytest.mark.parametrize(
    ("response", "after_response"),
    [(b"", None), (b"secret\r\n\r\n", None), (b"HTTP/1.1 200 ", write_indefinitely)],
)
async def test_malformed_response_is_failure_and_is_not_quoted(response, after_response):
    async with run_raw_server(response, after_response=after_response) as (port, _):
        result = await send_request(f"http://127.0.0.1:{port}/")
    assert result == (None, "The connection closed without a valid HTTP response.")


async def test_certificate_must_be_trusted_and_match_host(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    arguments = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run(["openssl", *arguments.split(), "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    async with run_raw_server(OK_RESPONSE, ssl=context) as (port, requests):
        assert "not trusted" in (await send_request(f"https://localhost:{port}/"))[1]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setattr(sender, "get_ssl_context", httpx.create_ssl_context)
        assert "mismatch" in (await send_request(f"https://127.0.0.1:{port}/"))[1]
        assert await send_request(f"https://localhost:{port}/") == (200, None)
    assert len([request_bytes for request_bytes in requests if request_bytes]) == 1
