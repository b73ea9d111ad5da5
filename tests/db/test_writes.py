from datetime import datetime, timedelta, timezone

import msgspec
import pytest
from msgspec.structs import replace

from paystate.db.core.columns import Columns
from paystate.db.core.scope import ALL_OWNERS, OwnerScope
from paystate.db.orders.aggregates import NO_ORDER, OrderLocator, load_aggregate
from paystate.db.orders.writes import TABLES, Writes
from paystate.db.webhooks import load_due_webhook
from paystate.domain.core.models import Webhook
from paystate.domain.events import Event
from paystate.domain.ledger import LedgerEntry
from tests.db.releases import list_empty_tables
from tests.db.releases.recording import Recorder
from tests.gateways.fakes.razorpay import FakeRazorpay
from tests.support.engine_driver import audit_database
from tests.support.gateway_driver import GatewayDriver, build_account_settings, simulate_payment
from tests.support.receiver import Receiver

ADD_COLUMN_TO_EVERY_TABLE = """
do $$
declare
    table_name text;
begin
    for table_name in select tablename from pg_tables where schemaname = 'public' loop
        execute format('alter table %I add column added_later integer not null default 7', table_name);
    end loop;
end $$
"""


async def store_writes(database, writes):
    async with database.connection() as connection:
        await writes.store(connection)


@pytest.mark.parametrize(
    ("record_type", "table"), [*TABLES.items(), (Event, "events"), (LedgerEntry, "ledger_entries")]
)
async def test_table_has_a_column_for_each_record_field(connection, record_type, table):
    attributes = (await connection.prepare(f"select * from {table}")).get_attributes()

    assert set(record_type.__struct_fields__) <= {attribute.name for attribute in attributes}


def test_column_types_are_derived_from_annotations():
    fields = [("name", str | None), ("count", int), ("due_at", datetime | None), ("options", dict | None)]

    columns = Columns.from_struct(msgspec.defstruct("Row", fields))

    assert columns.sql_types == {
        "name": "text",
        "count": "bigint",
        "due_at": "timestamptz",
        "options": "json",
    }


async def test_json_binary_and_timestamp_values_round_trip(engine_driver):
    database, now = engine_driver.database, datetime.now(timezone(timedelta(hours=23)))
    order = (await engine_driver.create_order()).aggregate.order
    for metadata in ("null", [[1], [2, 3]], [], "text", 0, {"nul": "\0", "quote": '"{\\'}, None):
        writes = Writes()
        writes.put(replace(order, metadata=metadata))
        await store_writes(database, writes)
        aggregate = await load_aggregate(database, OrderLocator.by_order(order.id), ALL_OWNERS)
        assert aggregate.order.metadata == metadata

    webhook, body = Webhook(id="whk_1", gateway="stripe", received_at=now, retry_at=now), bytes(range(256))
    writes = Writes()
    writes.put_webhook(webhook, body)
    await store_writes(database, writes)
    assert await load_due_webhook(database, webhook.id, now) == (webhook, body)


@pytest.mark.parametrize(
    "values",
    [["NULL", None, "", " a, {b} ", "चाय\u2028"], ['"', "\\", "a\nb\t\x01", "null", None, '\\",x']],
)
async def test_text_values_round_trip(connection, values):
    columns = Columns({"value": "text"})
    sql = f"select {columns.build_placeholders(1)['value']}"

    assert await connection.fetchval(sql, *columns.build_arguments([(value,) for value in values])) == values


async def test_load_aggregate_applies_scope_and_ignores_locks(engine_driver, connection):
    database = engine_driver.database
    payment = await engine_driver.create_captured_payment()
    locator = OrderLocator.by_payment(payment.id)

    async with connection.transaction():
        await connection.execute("select from orders for update")
        aggregate = await load_aggregate(database, locator, OwnerScope("shop"))

    assert aggregate.payments == [payment]
    by_reference = OrderLocator.by_reference(aggregate.order.reference, "shop")
    assert await load_aggregate(database, by_reference, ALL_OWNERS) == aggregate
    assert await load_aggregate(database, locator, OwnerScope("other")) is None
    assert await load_aggregate(database, NO_ORDER, ALL_OWNERS) is None


async def test_running_server_tolerates_a_new_column_in_every_table(open_api, connection, database_url):
    async def run_workload(owner):
        """Insert into the tables and read every list. Each run executes the same prepared statements."""
        delivery_count = len(receiver.messages)
        payment, gateway_payment_id = await driver.create_paid()
        await admin.create_refund(payment, 2_500)
        gateway.open_dispute(gateway_payment_id, 1_000)
        for amount in (700, 800):
            gateway.pay(gateway.open_order(amount))
        webhooks = gateway.drain_webhooks()
        await driver.deliver([*webhooks, gateway.sign(webhooks[-1].body + b" ")])
        await simulate_payment(admin, (await admin.start_payment(gateway="sandbox"))["id"], "CAPTURED")
        await admin.pay(await admin.create_order(), amount=400)
        recorder = Recorder(lambda token, query, values: admin.with_token(token).query(query, **values))
        await recorder.create_data((await admin.as_role("partner", owner)).token, admin.token)
        await receiver.wait_for(delivery_count + 4)
        await recorder.record_responses(admin.token)

    receiver = await Receiver().start()
    async with FakeRazorpay() as gateway:
        gateways = {"razorpay": build_account_settings(gateway)}
        api = await open_api(sandbox=True, gateways=gateways, delivery_networks="127.0.0.1")
        admin = await api.as_role("admin")
        driver = GatewayDriver(admin, gateway)
        await admin.mutate("deliveryEndpointCreate", url=receiver.url, eventTypes=["order.paid"])

        await run_workload("before")
        await connection.execute(ADD_COLUMN_TO_EVERY_TABLE)
        await run_workload("after")
    await receiver.stop()

    assert set(await list_empty_tables(connection)) <= {
        "console_sessions",
        "job_leases",
        "retention_deferrals",
        "rollup_queue",
        "rollups",
        "account_entries",
        "period_closes",
        "closed_references",
        "bank_lines",
        "bank_statements",
        "sandbox_payouts",
        "settlement_accounts",
        "settlement_fetches",
        "settlement_lines",
        "settlements",
        "staged_settlement_lines",
    }
    assert await connection.fetchval("select count(*) from orders where owner = 'after'") == 6
    assert await audit_database(database_url) == []
