"""Imports whole histories through the command, beside a serving installation."""

import asyncio
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import asyncpg

from tests.gateways.fakes import FAKE_GATEWAYS
from tests.imports.support import get_totals, list_orders, split_lines, write_rows
from tests.support.api_client import ApiClient
from tests.support.gateway_driver import HOUR, advance_clock, build_account_settings
from tests.support.postgres import make_key
from tests.support.servers import run_app

SPELLINGS = {
    **dict.fromkeys(["success", "SUCCESS", "paid", "captured", "completed", "done"], "PAID"),
    **dict.fromkeys(["refunded", "success_but_refunded"], "REFUNDED"),
    **dict.fromkeys(["cancelled", "canceled"], "CANCELLED"),
    **dict.fromkeys(["failed", "failure", "pending", "in_progress"], "EXPIRED"),
}
MONTHS = [f"{year}-{month:02}" for year in (2022, 2023, 2024) for month in range(1, 13)]


def build_legacy_rows():
    """Return one order per spelling and month. Month number n, from 1, has orders of 100n + 0.50 rupees."""
    return [
        {
            "Reference": f"{month}/{spelling}",
            "Amount": f"{100 * number:,}.50",
            "Payment Status": spelling,
            "Created At": f"{month}-01 02:00",  # In UTC, this is the previous month.
            "Gateway": "Razorpay",
            "Gateway Order ID": f"order_{number}x{index}",
            "Gateway Payment ID": f"pay_{number}x{index}",
        }
        for number, month in enumerate(MONTHS, 1)
        for index, spelling in enumerate(SPELLINGS)
    ]


async def test_three_years_of_14_spellings_import_silently_with_true_dates(
    open_api,
    open_console,
    receiver,
    run_command,
    connection,
    tmp_path,
):
    [fake_razorpay] = [fake for fake in FAKE_GATEWAYS if fake.kind == "razorpay"]
    async with fake_razorpay() as gateway:
        accounts = {"razorpay": build_account_settings(gateway)}
        api = await open_api(sandbox=True, gateways=accounts, delivery_networks="127.0.0.1")
        admin = await api.as_role("admin", "shop")
        assert not (await admin.mutate("deliveryEndpointCreate", url=receiver.url))["userErrors"]
        path = write_rows(tmp_path / "orders.csv", build_legacy_rows())
        options = ["--owner", "SHOP", "--currency", "inr", "--time-zone", "Asia/Kolkata"]

        result = await run_command("import", path, *options, env=gateway.build_env())

        assert (result.returncode, result.stderr) == (0, "")
        assert "Orders imported: 504." in result.stdout
        assert "2023-03 INR 8 12,004.00 3,001.00 9,003.00" in split_lines(result.stdout)
        assert not list(tmp_path.glob("*rejects*"))
        statuses = {reference: order[0] for reference, order in (await list_orders(connection)).items()}
        assert statuses == {f"{month}/{text}": SPELLINGS[text] for month in MONTHS for text in SPELLINGS}
        for number, month in enumerate(MONTHS, 1):
            amount = 10_000 * number + 50
            expected = {"ordersPaid": 8, "captured": 8 * amount, "refunded": 2 * amount, "net": 6 * amount}
            totals = await get_totals(api, f"{month}-01T00:00:00+05:30", f"{month}-28T00:00:00+05:30")
            assert totals == [{"currency": "INR"} | expected]
        console = await open_console(api, "support")
        march = {"from": "2023-03-01", "to": "2023-03-31", "zone": "Asia/Kolkata"}
        report = await console.get_text("/report", **march)
        assert all(amount in report for amount in ("12,004.00", "3,001.00", "9,003.00")), report
        assert await get_totals(api, (datetime.now(UTC) - timedelta(days=1)).isoformat()) == []

        # A live order shows that the endpoint works, and that nothing is queued before its events.
        live_order = await api.create_order()
        await advance_clock(api, HOUR)
        await receiver.wait_for(1)
        assert {message.data["orderId"] for message in receiver.messages} == {live_order["id"]}
        feed = (await admin.query("{ events { nodes { orderId } } }"))["events"]["nodes"]
        assert {event["orderId"] for event in feed} == {live_order["id"]}
        assert gateway.requests == []
        verification = await run_command("verify")
        assert verification.returncode == 0, verification.stdout


async def create_varied_orders(api):
    async def refund_payment(payment, amount):
        ids = {"gatewayRefundId": f"r-{payment['id']}", "eventId": f"e-{payment['id']}"}
        await api.mutate("refundReport", paymentId=payment["id"], amount=amount, status="SUCCEEDED", **ids)

    await api.pay(await api.create_order(1050, reference="=1+1"), occurredAt="2020-01-31T19:00:00Z")
    await api.pay(await api.create_order(1050, "KWD", reference="00123"))
    await api.pay(await api.create_order(500, "JPY", reference="मार्च, 注文"))
    await api.pay(await api.create_order(10_000), amount=9_550, amountDiscount=500, amountSurcharge=50)
    await api.create_order(0)
    await api.create_order()
    await api.mutate("orderCancel", orderId=(await api.create_order())["id"])
    await api.report_payment(await api.start_payment(), "FAILED")
    await api.report_payment(await api.start_payment(await api.create_order(9000), amount=3000))
    await refund_payment(await api.pay(), 1000)
    await refund_payment(await api.pay(), 300)
    await refund_payment(await api.pay(amount=900), 900)
    fulfilled = await api.pay()
    await api.mutate("orderFulfill", orderId=fulfilled["order"]["id"])
    await refund_payment(fulfilled, 200)
    await api.mutate("orderCancel", orderId=(await api.pay())["order"]["id"])
    cancelled_payment = await api.start_payment()
    await api.mutate("orderCancel", orderId=cancelled_payment["order"]["id"])
    await api.report_payment(cancelled_payment)


async def test_exported_orders_import_with_the_same_totals(
    api, connection, postgres, run_command, import_file, tmp_path
):
    await create_varied_orders(api)
    paths = [tmp_path / "orders.csv", tmp_path / "orders.xlsx"]
    exports = [run_command("export", "orders", "--time-zone", "Asia/Kolkata", "-o", path) for path in paths]
    assert [result.returncode for result in await asyncio.gather(*exports)] == [0, 0]
    expected_totals = await get_totals(api)
    assert [totals["currency"] for totals in expected_totals] == ["INR", "JPY", "KWD"]

    for path in paths:
        with postgres.database() as url:
            output = await import_file(path, time_zone=ZoneInfo("Asia/Kolkata"), url=url)
            assert "Rejected: 0." in output, output
            copy_connection = await asyncpg.connect(url)
            try:
                assert await list_orders(copy_connection) == await list_orders(connection)
            finally:
                await copy_connection.close()
            async with run_app(url) as server:
                copy_api = ApiClient(api.http, server, url, await make_key(url, "backend"))
                assert await get_totals(copy_api) == expected_totals
