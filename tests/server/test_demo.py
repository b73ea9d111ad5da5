"""`paystate demo` as a real process, started in a directory with live settings."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx

from tests.support.api_client import ApiClient
from tests.support.gateway_driver import advance_clock, call_checkout, simulate_payment
from tests.support.servers import PAYSTATE_COMMAND, ServerProcess
from tests.support.waiting import TIMEOUT_SECONDS

ORDER_FIELDS = """status amountCaptured amountRefunded payments { status } refunds { origin status }
    disputes { status } webhooks { outcome } events { type source }"""


class DemoProcess(ServerProcess):
    command = "demo"
    startup_pattern = r"(?s)serving at (http://\S+:(\d+)).*Ctrl-C"

    def search_output(self, pattern):
        return re.search(pattern, self.log, re.DOTALL)[1]


@contextmanager
def run_demo(directory):
    demo = DemoProcess(directory, directory / "demo.log")
    try:
        yield demo.start()
    finally:
        assert demo.stop(signal.SIGINT) == 0, demo.log


async def test_demo_instructions_work_and_data_is_deleted_on_exit(tmp_path, database_url, connection):
    (tmp_path / ".env").write_text(f"PAYSTATE_DATABASE_URL={database_url}\nPAYSTATE_DATA_DIR=live\n")
    with run_demo(tmp_path) as demo:
        async with httpx.AsyncClient(timeout=60, trust_env=False) as http:
            admin = ApiClient(http, demo, None, demo.search_output(r"(psk_\w+)"))
            await assert_scenarios(admin)
            await assert_week_of_orders(admin)
            await assert_week_is_settled(admin)
            await assert_checkout_succeeds(admin, admin.with_token(demo.search_output(r"/pay#(\S+)")))
        assert_sample_request_is_idempotent(demo.search_output(r"(curl .*?)\n\n"))
        directory = Path(demo.search_output(r"--data-dir (\S+)"))
        subprocess.run(
            demo.search_output(r"(PAYSTATE_DATABASE_URL= [^\n]*)"), shell=True, cwd=tmp_path, check=True
        )
    assert '"level"' not in demo.log
    assert not directory.exists()
    assert {path.name for path in tmp_path.iterdir()} == {".env", "demo.log"}
    assert await connection.fetchval("select count(*) from installation") == 0


def test_sigint_during_seeding_exits_cleanly(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*PAYSTATE_COMMAND, "demo", "--port", "0"], cwd=tmp_path, env=env, **pipes) as demo:
        try:
            assert "Generating" in demo.stdout.readline()
            time.sleep(0.5)
            demo.send_signal(signal.SIGINT)
            assert demo.wait(TIMEOUT_SECONDS) == 0
        finally:
            demo.kill()
        assert "Traceback" not in demo.stdout.read()
    assert list(tmp_path.iterdir()) == []


async def assert_scenarios(admin):
    async def get_order(reference):
        selection = f'order(reference: $reference, owner: "shop") {{ {ORDER_FIELDS} }}'
        query = f"query ($reference: String) {{ {selection} }}"
        return (await admin.query(query, reference=reference))["order"]

    late_success = await get_order("late-success")
    assert late_success["status"] == "PAID"
    assert {"type": "payment.captured", "source": "status_poll"} in late_success["events"]
    double_payment = await get_order("double-payment")
    assert (double_payment["status"], double_payment["refunds"]) == (
        "PAID",
        [{"origin": "AUTOMATIC", "status": "SUCCEEDED"}],
    )
    assert [payment["status"] for payment in double_payment["payments"]] == ["REFUNDED", "CAPTURED"]
    partial_refund = await get_order("partial-refund")
    assert (partial_refund["status"], partial_refund["amountRefunded"]) == ("PARTIALLY_REFUNDED", 79_900)
    paid_in_parts = await get_order("deposit-balance")
    assert (paid_in_parts["status"], paid_in_parts["amountCaptured"]) == ("PAID", 1_200_000)
    assert [payment["status"] for payment in paid_in_parts["payments"]] == ["CAPTURED", "CAPTURED"]
    discounted = await get_order("discounted")
    assert (discounted["status"], discounted["amountCaptured"]) == ("PAID", 224_900)
    disputed = await get_order("dispute")
    assert (disputed["status"], disputed["disputes"]) == ("DISPUTED", [{"status": "OPEN"}])
    out_of_order = await get_order("out-of-order")
    assert out_of_order["status"] == "PAID"
    assert [webhook["outcome"] for webhook in out_of_order["webhooks"]] == [
        "APPLIED",
        "STALE",
        "STALE",
        "DUPLICATE",
    ]
    assert (await get_order("still-pending"))["status"] == "PAYMENT_PENDING"


async def assert_week_of_orders(admin):
    orders = (await admin.query("{ orders(first: 500) { nodes { paidAt } } }"))["orders"]["nodes"]
    paid_timestamps = [datetime.fromisoformat(order["paidAt"]) for order in orders if order["paidAt"]]
    now = datetime.now(UTC)
    assert {(now - paid_at).days for paid_at in paid_timestamps} == set(range(7))
    assert abs(await advance_clock(admin, 0) - now) < timedelta(minutes=10)


async def assert_week_is_settled(admin):
    query = "{ settlements { nodes { fee bankCreditedAt openMismatchCount unmatchedLineCount } } }"
    latest, *earlier = settlements = (await admin.query(query))["settlements"]["nodes"]
    assert len(earlier) >= 5 and all(settlement["bankCreditedAt"] for settlement in earlier)
    assert latest["bankCreditedAt"] is None
    for settlement in settlements:
        assert settlement["fee"] > 0
        assert settlement["openMismatchCount"] == settlement["unmatchedLineCount"] == 0


async def assert_checkout_succeeds(admin, customer):
    started = await call_checkout(customer, 'checkoutPay(gateway: "sandbox")')
    await simulate_payment(customer, started["clientParams"]["paymentId"], "PENDING")
    await simulate_payment(customer, started["clientParams"]["paymentId"], "CAPTURED", webhook=False)
    await advance_clock(admin, 15)
    assert await customer.query("{ checkout { status } }") == {"checkout": {"status": "PAID"}}


def assert_sample_request_is_idempotent(command):
    first, second = (
        json.loads(subprocess.check_output(command, shell=True))["data"]["orderCreate"] for _ in "12"
    )
    assert (first["outcome"], first["order"]["status"]) == ("APPLIED", "PENDING_PAYMENT")
    assert (second["outcome"], second["order"]) == ("DUPLICATE", first["order"])
