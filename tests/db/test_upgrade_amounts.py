"""An upgrade moves no money and changes no status, also after every stored order is recalculated."""

import pytest

from paystate.db.admin.migrate import migrate
from paystate.db.core.connection import open_direct_connection
from paystate.db.orders.aggregates import OrderLocator
from paystate.domain.core.enums import PaymentStatus
from paystate.domain.core.results import applied
from paystate.engine.core.jobs import Command
from tests.db.releases import FIXTURE_DIRECTORY, load_dump
from tests.gateways.fakes.cashfree import FakeCashfree
from tests.gateways.fakes.state import FakePayment
from tests.support.engine_driver import audit_database
from tests.support.gateway_driver import DAY, advance_clock, build_account_settings
from tests.support.postgres import make_key

AMOUNTS_DUMP = FIXTURE_DIRECTORY / "cases" / "0.1.0-amounts.sql"
SNAPSHOT_COLUMNS = {
    "orders": "id as order_id, status, version, paid_by, paid_at",
    "payments": "order_id, id, status, amount_captured, amount_reserved, amount_refunded, amount_lost",
    "refunds": "order_id, id, status, origin, amount",
    "disputes": "order_id, id, status, amount",
    "anomalies": "order_id, id, kind, open",
    "events": "order_id, version, type, from_status, to_status",
    "ledger_entries": "order_id, version, payment_id, account, amount, currency, created_at",
}
# The clock resumes at the last event, unless that is before the system time.
RESTORE_CLOCK = """
update installation
set clock_offset_seconds = greatest(0, ceil(extract(epoch from (select max(created_at) from events) - now())))
returning now() + clock_offset_seconds * interval '1 second'
"""


async def read_snapshot(connection, order_ids):
    """Return the rows of the orders by table, in columns that every version has."""
    sql = "select * from (select {} from {}) t where order_id = any($1) order by t"
    return {
        table: [tuple(row) for row in await connection.fetch(sql.format(columns, table), order_ids)]
        for table, columns in SNAPSHOT_COLUMNS.items()
    }


async def read_balances(connection, reference):
    sql = """
        select account, sum(e.amount)::bigint from ledger_entries e join orders o on o.id = e.order_id
        where reference = $1 group by 1 having sum(e.amount) <> 0
    """
    return dict(await connection.fetch(sql, reference))


async def read_total_balances(connection):
    sql = "select owner, account, currency, sum(amount) from ledger_entries group by 1, 2, 3 order by 1, 2, 3"
    return await connection.fetch(sql)


@pytest.fixture
async def cashfree():
    async with FakeCashfree() as fake_gateway:
        yield fake_gateway


@pytest.fixture
async def connection(empty_database_url):
    async with open_direct_connection(empty_database_url) as connection:
        yield connection


@pytest.fixture
def start_upgraded_api(connection, empty_database_url, open_api, cashfree):
    async def start():
        await migrate(connection)
        await connection.execute(RESTORE_CLOCK)
        gateways = {"cashfree": build_account_settings(cashfree)}
        api = await open_api(database_url=empty_database_url, sandbox=True, gateways=gateways)
        return api.with_token(await make_key(empty_database_url))

    return start


async def find_order(api, connection, reference):
    order_id = await connection.fetchval("select id from orders where reference = $1", reference)
    fields = "id status amountNet payments { id gatewayOrderId gatewayPaymentId } refunds { status amount }"
    return await api.get_order(order_id, f"{fields} anomalies {{ kind open }}")


def get_open_anomaly_kinds(order):
    return [anomaly["kind"] for anomaly in order["anomalies"] if anomaly["open"]]


@pytest.mark.parametrize("path", sorted(FIXTURE_DIRECTORY.rglob("*.sql")), ids=lambda path: path.stem)
async def test_recalculation_after_upgrade_changes_nothing(
    path, connection, empty_database_url, start_upgraded_api
):
    load_dump(path, empty_database_url)
    now = await connection.fetchval(RESTORE_CLOCK)
    # A deadline that passed since the dump was written changes its order, with or without an upgrade.
    rows = await connection.fetch("select id, coalesce(due_at > $1, true) from orders", now)
    order_ids = [order_id for order_id, is_idle in rows if is_idle]
    expected = await read_snapshot(connection, order_ids), await read_total_balances(connection)
    assert len(order_ids) >= 2

    api = await start_upgraded_api()
    for order_id, _ in rows:
        job = Command(
            OrderLocator.by_order(order_id), lambda change_set: applied(change_set.order.id), "system"
        )
        await api.server.app.services.runner.run(job)
    await advance_clock(api, 0)

    assert (await read_snapshot(connection, order_ids), await read_total_balances(connection)) == expected
    assert await audit_database(empty_database_url) == []


async def test_stored_short_captures_add_up_only_after_accept_or_new_capture(
    connection, empty_database_url, start_upgraded_api
):
    load_dump(AMOUNTS_DUMP, empty_database_url)
    api = await start_upgraded_api()
    await advance_clock(api, 2 * DAY)
    order = await find_order(api, connection, "short-none-accepted")
    assert order["status"] == "PAYMENT_PENDING"

    await api.mutate("paymentAccept", paymentId=order["payments"][0]["id"], reason="Both parts arrived.")
    order = await find_order(api, connection, "short-none-accepted")
    assert (order["status"], order["refunds"], get_open_anomaly_kinds(order)) == ("PAID", [], [])
    assert await read_balances(connection, "short-none-accepted") == {
        "gateway:external": 10_000,
        "sales": -10_000,
    }

    order = await find_order(api, connection, "short-one-accepted")
    assert (order["status"], order["refunds"]) == ("PAID", [{"status": "REQUESTED", "amount": 4_000}])
    assert await audit_database(empty_database_url) == []


async def test_new_capture_adds_to_stored_short_captures(connection, empty_database_url, start_upgraded_api):
    load_dump(AMOUNTS_DUMP, empty_database_url)
    api = await start_upgraded_api()
    order = await find_order(api, connection, "short-overshoot")

    await api.report_payment(await api.start_payment(order, force=True, amount=1_000), amount=1_000)

    order = await find_order(api, connection, "short-overshoot")
    reserved = sum(refund["amount"] for refund in order["refunds"] if refund["status"] == "REQUESTED")
    assert (order["status"], order["amountNet"] - reserved) == ("PAID", 10_000)
    assert await audit_database(empty_database_url) == []


async def test_poll_revises_stored_cashfree_captures_without_conflict(
    connection, empty_database_url, start_upgraded_api, cashfree
):
    load_dump(AMOUNTS_DUMP, empty_database_url)
    api = await start_upgraded_api()

    for reference, charged, adjustment in [
        ("cashfree-offer", 9_000, {"discounts": 1_000}),
        ("cashfree-surcharge", 10_236, {"surcharges": -236}),
    ]:
        [payment] = (await find_order(api, connection, reference))["payments"]
        gateway_order = cashfree.state.orders[cashfree.open_order(10_000, id=payment["gatewayOrderId"])]
        payment_id = payment["gatewayPaymentId"]
        cashfree.state.payments[payment_id] = FakePayment(
            id=payment_id,
            order=gateway_order,
            amount=charged,
            captured=charged,
            status=PaymentStatus.CAPTURED,
        )
        await api.mutate("paymentCheck", paymentId=payment["id"])
        await advance_clock(api, 0)

        order = await find_order(api, connection, reference)
        assert (order["status"], order["amountNet"], order["anomalies"]) == ("PAID", charged, [])
        balances = {"gateway:cashfree": charged, "sales": -10_000} | adjustment
        assert await read_balances(connection, reference) == balances
    assert await audit_database(empty_database_url) == []


async def test_stored_ledger_entries_get_effective_dates(connection, empty_database_url):
    load_dump(AMOUNTS_DUMP, empty_database_url)
    await migrate(connection)

    rows = await connection.fetch("""
        select e.amount, e.effective_at, e.created_at, p.captured_at,
            (select succeeded_at from refunds r where r.payment_id = p.id and r.amount = 1000)
        from ledger_entries e join payments p on p.id = e.payment_id join orders o on o.id = e.order_id
        where reference = 'reversed' and account = 'gateway:external' order by e.version
    """)

    assert [row["amount"] for row in rows] == [10_000, -3_000, -1_000, -2_000, 3_000, 2_000]
    capture, _, refund, *others = rows
    assert capture["effective_at"] == capture["captured_at"]
    assert refund["effective_at"] == refund["succeeded_at"]
    assert [row["effective_at"] for row in others] == [row["created_at"] for row in others]
