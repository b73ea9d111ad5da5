"""Checks the wire format against localstripe, an independent fake of Stripe."""

import asyncio
import socket
import subprocess
import sys

import httpx
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.gateways.stripe.builders import IntentFixture, build_adapter, summarize_reports

KEY, SECRET = "sk_test_local", "whsec_local"
# localstripe's CLI listens on all interfaces and stores its state in a fixed file, so it is not used.
SERVER_SCRIPT = """
import socket, sys
from localstripe.resources import PaymentIntent, Store
Store.dump_to_disk = lambda self: None
# localstripe rejects the description parameter.
initialize_intent = PaymentIntent.__init__
PaymentIntent.__init__ = lambda self, description=None, **fields: initialize_intent(self, **fields)
from aiohttp import web
from localstripe.server import app
web.run_app(app, sock=socket.socket(fileno=int(sys.argv[1])), print=None)
"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-B", "-W", "ignore", "-c", SERVER_SCRIPT, str(listener.fileno())]
        working_directory = tmp_path_factory.mktemp("localstripe")
        with subprocess.Popen(command, pass_fds=[listener.fileno()], cwd=working_directory) as process:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            process.kill()


@pytest.fixture
async def gateway(url):
    gateway = build_adapter(key_secret=KEY, webhook_secrets=(SECRET,), base_url=url)
    yield gateway
    await gateway.aclose()


@pytest.fixture
async def localstripe(url):
    async with httpx.AsyncClient(base_url=url, auth=(KEY, ""), timeout=60) as client:
        (await client.delete("/_config/data")).raise_for_status()
        yield client


async def confirm_intent(localstripe, fixture, number="4242424242424242"):
    card = {"card[number]": number, "card[exp_month]": 12, "card[exp_year]": 2099, "card[cvc]": "123"}
    method = (await localstripe.post("/v1/payment_methods", data={"type": "card", **card})).raise_for_status()
    await localstripe.post(f"/v1/payment_intents/{fixture.id}", data={"payment_method": method.json()["id"]})
    await localstripe.post(f"/v1/payment_intents/{fixture.id}/confirm")


async def test_payment_and_refund_are_reported(gateway, localstripe):
    deliveries = asyncio.Queue()

    async def receive(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        deliveries.put_nowait((await request.read(), headers))
        return web.Response()

    fixture = IntentFixture()
    await fixture.start(gateway)
    assert await fixture.fetch(gateway) == []
    async with RawTestServer(receive, host="127.0.0.1") as receiver:
        endpoint = {
            "url": str(receiver.make_url("/")),
            "secret": SECRET,
            "events": ["payment_intent.succeeded"],
        }
        await localstripe.post("/_config/webhooks/shop", json=endpoint)
        await confirm_intent(localstripe, fixture)
        delivery = await asyncio.wait_for(deliveries.get(), 30)
        await localstripe.post("/_config/webhooks/shop", json=endpoint | {"events": []})
    assert gateway.verify_signature(*delivery)
    assert summarize_reports(gateway.parse_webhook(*delivery).reports) == ["payment CAPTURED 1000"]

    [payment_report] = await fixture.fetch(gateway)
    fixture.payment.gateway_payment_id = payment_report.gateway_payment_id
    refund = fixture.build_refund(400)
    for _ in range(2):  # localstripe ignores idempotency keys.
        [refund_report] = await gateway.refund(fixture.payment, refund)
        assert (refund_report.refund_id, refund_report.gateway_order_id) == (refund.id, fixture.id)
    assert summarize_reports(await fixture.fetch(gateway)) == [
        "payment CAPTURED 1000",
        "refund SUCCEEDED 400",
    ]


@pytest.mark.parametrize("amount", [1000, 600])
async def test_manual_capture_and_refund_are_reported(gateway, localstripe, amount):
    fixture = IntentFixture(manual=True)
    await fixture.start(gateway)
    await confirm_intent(localstripe, fixture)
    assert summarize_reports(await fixture.fetch(gateway)) == ["payment AUTHORIZED 1000"]
    fixture.payment.capture_requested = amount
    for _ in range(2):
        assert (await gateway.capture(fixture.payment))[0].status == "CAPTURED"
    await gateway.refund(fixture.payment, fixture.build_refund(100))
    _, *refunds = await fixture.fetch(gateway)
    releases = {(1000 - amount, True)} if amount < 1000 else set()
    assert {(report.amount, report.may_be_release) for report in refunds} == {(100, False), *releases}


async def test_void_is_reported(gateway, localstripe):
    fixture = IntentFixture(manual=True)
    await fixture.start(gateway)
    await confirm_intent(localstripe, fixture)
    assert summarize_reports(await gateway.void(fixture.payment)) == ["payment VOIDED"]
    assert summarize_reports(await fixture.fetch(gateway)) == ["payment VOIDED"]


async def test_decline_is_reported_with_reason(gateway, localstripe):
    fixture = IntentFixture()
    await fixture.start(gateway)
    await confirm_intent(localstripe, fixture, "4000000000000341")
    [report] = await fixture.fetch(gateway)
    assert (report.status, report.reason) == ("FAILED", "Your card was declined.")
