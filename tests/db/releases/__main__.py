"""Writes the fixtures of the version in pyproject.toml. Run it once per release."""

import asyncio
import json
import re
import sys
import tempfile
import tomllib
from pathlib import Path

import httpx

from paystate.db.admin.migrate import migrate
from paystate.db.core.connection import open_direct_connection
from paystate.db.embedded.data_directory import serve_embedded_database
from paystate.server.cli.database import run_with_connection
from tests.db.releases import FIXTURE_DIRECTORY, list_empty_tables, run_postgres_client
from tests.db.releases.recording import Recorder
from tests.gateways.fakes.razorpay import FakeRazorpay
from tests.support.api_client import ApiClient
from tests.support.gateway_driver import (
    DAY,
    GatewayDriver,
    advance_clock,
    build_account_settings,
    simulate_payment,
)
from tests.support.postgres import make_key
from tests.support.receiver import Receiver
from tests.support.servers import run_app

# The sandbox clock cannot be set before the system time. Recording in the future lets the test restore it.
CLOCK_OFFSET_SECONDS = 40 * 365 * DAY
# A lease exists only while a job runs, so an expired one is inserted. No later run may send a delivery.
FINALIZE = """
insert into job_leases (queue_name, key, expires_at) values ('unused', 'ord_unused', '2000-01-01Z');
update delivery_secrets set secret = 'whsec_' || encode('not a secret, not at all', 'base64');
update delivery_endpoints set enabled = false, url = 'https://partner.example/paystate';
"""
# Comments, psql meta-commands, and a setting that PostgreSQL 16 and older reject.
OMITTED_LINES = re.compile(r"^(--.*|\\(un)?restrict .*|SET transaction_timeout.*|)\n", re.MULTILINE)


async def create_gateway_data(api, gateway, receiver):
    await api.mutate("deliveryEndpointCreate", url=receiver.url, eventTypes=["order.paid"])
    driver = GatewayDriver(api, gateway)
    payment, gateway_payment_id = await driver.create_paid()
    await api.create_refund(payment, 2_500, reason="One item was out of stock.")
    gateway.open_dispute(gateway_payment_id, 1_000)
    for amount in (700, 800):
        gateway.pay(gateway.open_order(amount))
    await driver.deliver()
    await simulate_payment(api, (await api.start_payment(gateway="sandbox"))["id"], "CAPTURED")
    await receiver.wait_for(2)
    await advance_clock(api, DAY)  # Exhausts the retries of the unmatched reports.
    await api.pay(await api.create_order(reference="short"), amount=400)
    await api.report_payment(await api.start_payment(await api.create_order(reference="pending")), "PENDING")


async def record_release(url):
    receiver = await Receiver().start()
    async with FakeRazorpay() as gateway, httpx.AsyncClient(trust_env=False, timeout=60) as http:
        gateways = {"razorpay": build_account_settings(gateway)}
        async with run_app(url, sandbox=True, gateways=gateways, delivery_networks="127.0.0.1") as server:
            api = ApiClient(http, server, url, await make_key(url))
            await advance_clock(api, CLOCK_OFFSET_SECONDS)
            await create_gateway_data(api, gateway, receiver)
            recorder = Recorder(lambda token, query, values: api.with_token(token).query(query, **values))
            await recorder.create_data(await make_key(url, "partner", "Acme Shop"), api.token)
            recorded_at = await advance_clock(api, 0)
            requests = await recorder.record_responses(api.token)
    await receiver.stop()
    async with open_direct_connection(url) as connection:
        await connection.execute(FINALIZE)
        if empty_tables := await list_empty_tables(connection):
            sys.exit(f"Extend create_gateway_data to insert rows into {', '.join(empty_tables)}.")
    return {"recorded_at": recorded_at.isoformat(), "requests": requests}


def main():
    version = tomllib.loads((FIXTURE_DIRECTORY.parents[2] / "pyproject.toml").read_text())["project"][
        "version"
    ]
    dump_path = FIXTURE_DIRECTORY / f"{version}.sql"
    if dump_path.exists():
        sys.exit(f"{dump_path} already exists. Set the new version in pyproject.toml first.")
    with tempfile.TemporaryDirectory() as directory, serve_embedded_database(Path(directory)) as url:
        run_with_connection(url, migrate)
        recording = asyncio.run(record_release(url))
        dump = run_postgres_client("pg_dump", "--no-owner", "--no-privileges", url)
    dump_path.write_text(OMITTED_LINES.sub("", dump))
    dump_path.with_suffix(".json").write_text(json.dumps(recording, indent=1) + "\n")


if __name__ == "__main__":
    main()
