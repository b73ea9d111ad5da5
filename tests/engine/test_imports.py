import asyncio
from datetime import UTC, datetime, timedelta

from paystate.db.core.scope import ALL_OWNERS
from paystate.db.events import get_feed_head, read_feed
from paystate.db.imports.lookups import load_stored_state
from paystate.domain.feed import FEED_START
from paystate.engine.imports.service import ImportOptions
from tests.support.engine_driver import audit_database
from tests.support.gateway_driver import DAY, advance_clock, parametrize_gateways
from tests.support.legacy_orders import CREATED_AT, build_legacy_order, build_row


async def import_orders(api, orders, **options):
    imports = api.server.app.services.imports
    return [result async for result in imports.import_orders(orders, ImportOptions(owner="shop", **options))]


async def get_order(api, reference, selection):
    document = f"query ($reference: String) {{ order(reference: $reference) {{ {selection} }} }}"
    return (await api.query(document, reference=reference))["order"]


def build_gateway_order(gateway, reference, status, gateway_order_id, gateway_payment_id=None, **fields):
    row = build_row(
        status,
        created_at=datetime.now(UTC) - timedelta(hours=25 if status != "paid" else 1),
        gateway=gateway.kind,
        gateway_order_id=gateway_order_id,
        gateway_payment_id=gateway_payment_id,
        **fields,
    )
    return build_legacy_order(row, reference=reference, currency=gateway.currency)


@parametrize_gateways("stripe")
async def test_past_causes_no_feed_event_or_gateway_call(driver, gateway, connection, database_url):
    statuses = ["paid", "refunded", "cancelled", "failed", "pending"]
    orders = [build_gateway_order(gateway, name, name, f"pi_{name}", f"ch_{name}") for name in statuses]
    assert {result.outcome for result in await import_orders(driver.api, orders)} == {"IMPORTED"}
    await advance_clock(driver.api, DAY // 2)
    database = driver.api.server.app.services.database
    assert await get_feed_head(database) == FEED_START
    assert await read_feed(database, after=-(2**62), limit=1, scope=ALL_OWNERS) == []
    assert not gateway.requests
    admin = await driver.api.as_role("admin")
    found = await admin.query('{ orders(filter: {search: "CH_paid"}) { nodes { reference } } }')
    assert found["orders"]["nodes"] == [{"reference": "paid"}]
    assert await audit_database(database_url) == []


async def test_repeated_and_conflicting_rows_are_reported(open_api, engine_driver, connection, database_url):
    api = await open_api()
    await engine_driver.create_order("live")
    ids = {"gateway": "razorpay", "gateway_payment_id": "pay_1"}
    orders = [
        build_legacy_order(build_row(**ids), reference="first"),
        build_legacy_order(build_row(**ids), reference="same id"),
        build_legacy_order(build_row(gateway_payment_id="cash_1"), reference="cash"),
        *(build_legacy_order(reference=str(number)) for number in range(600)),
        build_legacy_order(build_row(gateway_payment_id="cash_1"), reference="same cash id"),
        build_legacy_order(build_row(gateway="paypal"), reference="unknown gateway"),
        build_legacy_order(reference="live"),
    ]
    expected = {"same id", "same cash id", "unknown gateway", "live"}
    dry_run = await import_orders(api, orders, dry_run=True)
    assert await connection.fetchval("select count(*) from orders") == 1
    first, second = await asyncio.gather(import_orders(api, orders), import_orders(api, orders))
    for results in (dry_run, first, second):
        assert [result.order for result in results] == orders
        assert {result.order.reference for result in results if result.reason} == expected
    assert sum(result.outcome == "IMPORTED" for result in first + second) == 602
    changed = build_legacy_order(reference="0", amount=1)
    closed = build_legacy_order(reference="closed")
    await connection.execute("select close_period($1, '', '', now())", CREATED_AT + timedelta(days=1))
    results = await import_orders(api, [orders[0], changed, closed])
    assert [result.outcome for result in results] == ["UNCHANGED", "CHANGED", "REJECTED"]
    assert "closed period" in results[2].reason
    assert await audit_database(database_url) == []


async def test_period_closed_between_check_and_write_rejects_orders(
    api, connection, database_url, monkeypatch
):
    closed_before = CREATED_AT + timedelta(days=1)

    async def load_state_then_close_period(database, *arguments):
        state = await load_stored_state(database, *arguments)
        await database.fetch_value("select close_period($1, '', '', now())", closed_before)
        return state

    orders = [
        build_legacy_order(reference="closed"),
        build_legacy_order(build_row(created_at=closed_before), reference="open"),
    ]
    monkeypatch.setattr("paystate.engine.imports.service.load_stored_state", load_state_then_close_period)
    results = await import_orders(api, orders)
    assert [result.outcome for result in results] == ["REJECTED", "IMPORTED"]
    assert "closed period" in results[0].reason
    assert await connection.fetchval("select array_agg(reference) from orders") == ["open"]
    assert await connection.fetchval("select count(original_effective_at) from ledger_entries") == 0
    assert await audit_database(database_url) == []


async def test_reconciliation_lists_wrong_rows_and_sends_no_refund(driver, gateway, database_url):
    gateway.completes_refunds_immediately = True
    ids = {}
    for name in ("split", "understated", "not refunded", "failed", "cancelled", "without order id"):
        gateway_order_id = gateway.open_order(10_000)
        ids[name] = gateway_order_id, gateway.pay(gateway_order_id)
    for name, amount in (("split", 1_000), ("split", 2_000), ("understated", 5_000)):
        gateway.create_dashboard_refund(ids[name][1], amount)
    orders = [
        *(
            build_gateway_order(gateway, name, "paid", *ids[name], refunded_amount=3_000)
            for name in ("split", "understated", "not refunded")
        ),
        *(build_gateway_order(gateway, name, name, *ids[name]) for name in ("failed", "cancelled")),
        build_gateway_order(gateway, "without order id", "paid", None, ids["without order id"][1]),
        build_gateway_order(gateway, "never paid", "paid", gateway.open_order(10_000), "unknown_id"),
    ]
    await import_orders(driver.api, orders)
    result = await driver.reconcile()
    await advance_clock(driver.api, 600)
    assert result.errors == []
    assert {mismatch.reference for mismatch in result.mismatches} == {
        "understated",
        "not refunded",
        "failed",
        "cancelled",
        "never paid",
    }
    selection = "status amountRefunded payments { id } refunds { status }"
    states = {name: await get_order(driver.api, name, selection) for name in ids}
    assert [states[name]["amountRefunded"] for name in ("split", "understated")] == [3_000, 5_000]
    assert (states["failed"]["status"], states["failed"]["refunds"]) == ("EXPIRED", [])
    assert states["cancelled"]["refunds"] == [{"status": "REQUESTED"}]

    admin = await driver.api.as_role("admin")
    accept = 'mutation ($id: ID!) { paymentAccept(input: {paymentId: $id, reason: "Shipped."}) { outcome } }'
    await admin.query(accept, id=states["failed"]["payments"][0]["id"])
    assert (await get_order(admin, "failed", "status"))["status"] == "PAID"
    refund = """mutation ($id: ID!) {
        refundCreate(input: {paymentId: $id, amount: 700, idempotencyKey: "1"}) { outcome } }"""
    await driver.api.query(refund, id=states["without order id"]["payments"][0]["id"])
    await advance_clock(driver.api, 600)
    assert (await get_order(admin, "without order id", "amountRefunded"))["amountRefunded"] == 700
    assert await audit_database(database_url) == []


@parametrize_gateways("razorpay")
async def test_webhooks_before_and_after_the_import_apply_once(driver, gateway, database_url):
    gateway.completes_refunds_immediately = True
    gateway_order_id = gateway.open_order(10_000)
    gateway_payment_id = gateway.pay(gateway_order_id)
    gateway.create_dashboard_refund(gateway_payment_id, 1_000)
    await driver.deliver()
    order = build_gateway_order(
        gateway, "L", "paid", gateway_order_id, gateway_payment_id, refunded_amount=1_000
    )
    await import_orders(driver.api, [order])
    gateway.create_dashboard_refund(gateway_payment_id, 200)
    gateway.open_dispute(gateway_payment_id)
    await driver.deliver()
    assert await get_order(driver.api, "L", "status amountRefunded") == {
        "status": "DISPUTED",
        "amountRefunded": 1_200,
    }
    assert [result.outcome for result in await import_orders(driver.api, [order])] == ["UNCHANGED"]
    assert await audit_database(database_url) == []


async def test_retention_erases_imported_order_and_a_rerun_does_not_restore_it(open_api, connection):
    api = await open_api(sandbox=True, data_retention="365d")
    await connection.execute("update privacy_jobs set last_id = 'ord_1' where name = 'retention'")
    order = build_legacy_order(customer_email="asha@example.com")
    await import_orders(api, [order])
    await advance_clock(api, 3_600)
    assert [result.outcome for result in await import_orders(api, [order])] == ["UNCHANGED"]
    assert tuple(await connection.fetchrow("select is_erased, customer_email from orders")) == (True, None)
