import asyncio
import os
import re
import signal

import httpx
from prometheus_client.parser import text_string_to_metric_families

from paystate.db.auth import revoke_keys
from paystate.engine.auth import key_cache
from tests.docs.blocks import ROOT
from tests.gateways.fakes.razorpay import FakeRazorpay
from tests.support.gateway_driver import GatewayDriver, advance_clock
from tests.support.processes import list_descendants
from tests.support.receiver import Receiver
from tests.support.streams import open_socket
from tests.support.waiting import wait_until_async

UPDATES = "subscription ($id: ID!) { orderUpdates(orderId: $id) { order { id } } }"


async def request_metrics(server, token):
    """Request /metrics on a new connection, so that any worker can respond."""
    async with httpx.AsyncClient(trust_env=False, verify=False, timeout=30) as http:
        return await http.get(f"{server.url}/metrics", headers={"Authorization": f"Bearer {token}".strip()})


async def scrape_metrics(server, token):
    """Return each sample's value, keyed by its name and its label values sorted by label name."""
    response = await request_metrics(server, token)
    assert response.status_code == 200, response.text
    return {
        " ".join(
            [sample.name.removeprefix("paystate_"), *dict(sorted(sample.labels.items())).values()]
        ): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


async def wait_for_metric(server, token, name, value):
    async with asyncio.timeout(30):
        while (samples := await scrape_metrics(server, token))[name] != value:
            await asyncio.sleep(0.05)
    return samples


async def test_metrics_require_read_metrics_permission(api, make_key):
    tokens = {role: await make_key(role) for role in ("metrics", "viewer", "admin", "partner")}
    tokens |= {"checkout": (await api.create_order())["checkoutToken"], "none": "", "wrong": "guess"}
    responses = {caller: await request_metrics(api.server, token) for caller, token in tokens.items()}
    statuses = {caller: response.status_code for caller, response in responses.items()}
    assert statuses == {
        "metrics": 200,
        "viewer": 200,
        "admin": 200,
        "partner": 403,
        "checkout": 403,
        "none": 401,
        "wrong": 401,
    }
    assert [caller for caller, response in responses.items() if "paystate_" in response.text] == [
        "metrics",
        "viewer",
        "admin",
    ]


async def test_counters_are_summed_across_workers_and_survive_worker_exit(start_server, open_api):
    receiver = await Receiver().start()
    async with FakeRazorpay() as gateway:
        env = gateway.build_env() | {"PAYSTATE_DELIVERY_NETWORKS": "127.0.0.1"}
        server = start_server("--sandbox", "--workers", 2, env=env)
        api = await open_api(server)
        admin = await api.as_role("admin")
        await admin.mutate("deliveryEndpointCreate", url=receiver.url, eventTypes=["order.paid"])
        driver = GatewayDriver(api, gateway)
        payment = await driver.start()
        gateway.pay(payment["gatewayOrderId"])
        webhooks = gateway.drain_webhooks()
        await driver.deliver(webhooks)
        await api.http.post(f"{server.url}/webhooks/razorpay", content=b"{}")
        await api.pay(amount=1)
        gateway.inject_error(on="POST")
        await api.mutate("paymentStart", orderId=(await driver.create_order())["id"], gateway="razorpay")
        await wait_for_metric(server, api.token, "deliveries_total delivered", 1)
        await receiver.stop()

        # While the other is paused, each worker accepts one subscriber and one new order.
        workers = [
            pid for pid, command in list_descendants(server.process.pid).items() if "spawn_main" in command
        ]
        initial_count = (await scrape_metrics(server, api.token))[
            "transitions_total none order pending_payment"
        ]

        async def subscribe_while_paused(paused_pid):
            os.kill(paused_pid, signal.SIGSTOP)
            try:
                order = await (await open_api(server)).create_order()
                socket_context = open_socket(server, api.token)
                await (await (await socket_context.__aenter__()).subscribe(UPDATES, id=order["id"])).next()
                return socket_context
            finally:
                os.kill(paused_pid, signal.SIGCONT)

        sockets = [await subscribe_while_paused(pid) for pid in workers]
        await wait_for_metric(server, api.token, "subscribers", 2)
        os.kill(workers[0], signal.SIGKILL)
        await wait_until_async(lambda: "worker_exited" in server.log)
        samples = await wait_for_metric(server, api.token, "subscribers", 1)
        for socket_context in sockets:
            await socket_context.__aexit__(None, None, None)
        page = (await request_metrics(server, api.token)).text

    assert samples["transitions_total none order pending_payment"] == initial_count + 2
    assert sum(value for name, value in samples.items() if name.endswith(" order paid")) == 1
    assert samples["anomalies_total amount_mismatch"] == samples["open_anomalies amount_mismatch"] == 1
    webhook_counts = {
        name.split()[-1]: value for name, value in samples.items() if "webhooks_total razorpay" in name
    }
    assert webhook_counts.pop("bad_signature") == 1
    assert sum(webhook_counts.values()) == len(webhooks) and webhook_counts["applied"] >= 1
    calls = {name.split()[-1]: value for name, value in samples.items() if "calls_total create" in name}
    assert calls["unavailable"] == 1 and calls["ok"] >= 1
    assert samples["gateway_call_seconds_count create razorpay"] == sum(calls.values())

    exported_names = set(re.findall(r"^# TYPE (\w+)", page, re.MULTILINE))
    manual = (ROOT / "docs/operations.md").read_text()
    assert exported_names == set(re.findall(r"^\| `(paystate_\w+)", manual, re.MULTILINE))
    assert (
        set(re.findall(r"(paystate_\w+?)(?:_bucket)?\b", (ROOT / "deploy/alerts.yml").read_text()))
        <= exported_names
    )


async def test_killed_server_removes_metrics_directory(start_server, tmp_path):
    server = start_server("--workers", 2, env={"TMPDIR": str(tmp_path)})
    [directory] = tmp_path.glob("paystate-metrics-*")
    server.kill()
    await wait_until_async(lambda: not directory.exists())


async def test_age_gauges_use_sandbox_clock(open_api, connection):
    api = await open_api(sandbox=True)
    assert (await scrape_metrics(api.server, api.token))["oldest_pending_seconds"] == 0
    await api.report_payment(await api.start_payment(), "PENDING")
    await advance_clock(api, 600)
    order = await api.create_order()
    await connection.execute("insert into job_leases values ('orders', $1, 'infinity')", order["id"])
    await connection.execute(
        "update orders set due_at = due_at - '90 min'::interval where id = $1", order["id"]
    )

    samples = await scrape_metrics(api.server, api.token)
    assert 600 <= samples["oldest_pending_seconds"] < 700
    assert 1800 <= samples["due_lag_seconds orders"] < 1900
    assert samples["due_lag_seconds gateway_calls"] == samples["due_lag_seconds deliveries"] == 0


async def test_only_valid_keys_get_metrics_during_database_outage(
    start_app, make_key, proxy, connection, monkeypatch
):
    monkeypatch.setattr(key_cache, "TTL_SECONDS", 0)
    viewer, partner, revoked = [await make_key(role) for role in ("viewer", "partner", "support")]
    server = await start_app(database_url=proxy.url)
    assert (await scrape_metrics(server, revoked))["database_up"] == 1
    await revoke_keys(connection, "support")
    await wait_until_async(lambda: len(server.app._metrics._key_expiries) == 1)

    proxy.refuse()
    samples = await scrape_metrics(server, viewer)
    assert (samples["database_up"], samples["subscribers"]) == (0, 0)
    assert "oldest_pending_seconds" not in samples
    assert [(await request_metrics(server, key)).status_code for key in (partner, revoked)] == [503, 503]

    proxy.restore()
    await wait_for_metric(server, viewer, "database_up", 1)
