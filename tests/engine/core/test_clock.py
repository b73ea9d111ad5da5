"""A node's wall clock has no effect: real server processes run with a skewed one."""

import os
import re
import signal
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from paystate.engine.core import clock
from tests.gateways.fakes.razorpay import FakeRazorpay
from tests.gateways.fakes.stripe import FakeStripe
from tests.support.gateway_driver import GatewayDriver, build_account_settings
from tests.support.waiting import wait_until_async

HOUR = 3600
# Python imports sitecustomize at startup. SIGUSR2 makes the clock jump to the opposite skew.
SITECUSTOMIZE = """
import signal, time, time_machine
traveller = time_machine.travel(time.time() + {seconds}).start()
signal.signal(signal.SIGUSR2, lambda *_: traveller.shift(-2 * {seconds}))
"""


@pytest.fixture
def open_skewed_driver(start_server, open_api, tmp_path):
    async def open_driver(gateway, skew_seconds):
        (tmp_path / "skew").mkdir()
        (tmp_path / "skew/sitecustomize.py").write_text(SITECUSTOMIZE.format(seconds=skew_seconds))
        python_path = os.pathsep.join([str(tmp_path / "skew"), os.environ["PYTHONPATH"]])
        server = start_server(env=gateway.build_env() | {"PYTHONPATH": python_path})
        driver = GatewayDriver(await open_api(server=server), gateway)
        assert get_logged_skew(server) == pytest.approx(skew_seconds, abs=60)
        return driver

    return open_driver


def get_logged_skew(server):
    logged_at = re.findall(r'"(\d{4}-\d\d-\d\dT[\d:.]+Z)"', server.log)[-1]
    return (datetime.fromisoformat(logged_at) - datetime.now(UTC)).total_seconds()


@pytest.mark.parametrize("skew_seconds", [5.5 * HOUR, -5.5 * HOUR])
async def test_skewed_node_keeps_timely_payment_and_stores_database_time(
    open_skewed_driver, connection, skew_seconds
):
    async with FakeStripe() as gateway:
        driver = await open_skewed_driver(gateway, skew_seconds)
        started_at = datetime.now(UTC)
        deadlines = {"holdUntil": (started_at + timedelta(minutes=5)).isoformat(), "latePayment": "REFUND"}
        order = await driver.create_order(**deadlines)
        payment = await driver.api.start_payment(order, gateway.kind)
        driver.api.server.process.send_signal(signal.SIGUSR2)
        gateway.pay(payment["gatewayOrderId"])

        assert set(await gateway.deliver(f"{driver.api.server.url}/webhooks/stripe")) == {200}

        assert await driver.get_statuses(payment) == ("PAID", ["CAPTURED"], [])
        checkout = await driver.api.with_token(order["checkoutToken"]).query("{ checkout { status } }")
        assert checkout == {"checkout": {"status": "PAID"}}
    rows = await connection.fetch(
        "select id, created_at from orders union all select id, received_at from webhooks"
    )
    for row_id, stored_at in rows:
        id_time = datetime.fromtimestamp(int(row_id.partition("_")[2][:14], 16) / 1e6, UTC)
        for timestamp in (id_time, stored_at):
            assert started_at - timedelta(minutes=1) < timestamp < datetime.now(UTC) + timedelta(minutes=1)


async def test_node_90_seconds_ahead_respects_lease_of_correct_node(
    open_skewed_driver, open_api, monkeypatch
):
    monkeypatch.setattr("paystate.gateways.http.REQUEST_TIMEOUT_SECONDS", 60)
    monkeypatch.setattr("paystate.engine.gateway_orders.sync.SYNC_WAIT_SECONDS", 0.1)
    async with FakeRazorpay() as gateway:
        api = await open_api(gateways={gateway.kind: build_account_settings(gateway)})
        payment = await GatewayDriver(api, gateway).start()
        gateway.pay(payment["gatewayOrderId"])
        await gateway.deliver(f"{api.server.url}/webhooks/razorpay")
        gateway.inject_hang(on="POST")
        await api.create_refund(payment, 100)
        await wait_until_async(lambda: gateway.requests[-1].endswith("/refund"))
        gateway.requests.clear()

        skewed = await open_skewed_driver(gateway, 90)
        await skewed.api.mutate("paymentCheck", paymentId=payment["id"])

        assert gateway.requests == []
        assert await skewed.get_statuses(payment) == ("PAID", ["CAPTURED"], ["PENDING"])


def test_clock_ignores_slow_sample_and_follows_database_jump(monkeypatch):
    monkeypatch.setattr(clock, "_monotonic_offset", None)
    database_time = datetime(2001, 1, 1, tzinfo=UTC)

    def record_sample(offset_minutes, latency_minutes):
        sample = database_time + timedelta(minutes=offset_minutes)
        clock.record_database_time(sample, time.monotonic() - latency_minutes * 60)
        return round((clock.get_real_time() - database_time) / timedelta(minutes=1))

    samples = [(0, 0), (-5, 10), (60, 0), (-60, 0)]
    assert [record_sample(*sample) for sample in samples] == [0, 0, 60, -60]


def test_source_does_not_read_wall_clock():
    root = Path(clock.__file__).parents[2]
    pattern = re.compile(r"datetime\.(now|utcnow|today)\b|date\.today\b|\btime\.time(_ns)?\b|\buuid[167]\b")
    paths = [
        path.relative_to(root).as_posix()
        for package in ("db", "domain", "engine", "gateways", "resolvers", "schema", "server", "web")
        for path in sorted((root / package).rglob("*.py"))
        if pattern.search(path.read_text())
    ]
    # Both are defaults that a server replaces at startup.
    assert paths == ["engine/core/clock.py", "gateways/base.py"]
