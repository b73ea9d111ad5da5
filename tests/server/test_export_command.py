import asyncio
import csv
import io
import stat
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from python_calamine import CalamineWorkbook

from bench.fill import fill_database
from paystate.engine.exports.csv_writer import escape_cell
from paystate.server.cli.dates import parse_date_argument
from tests.support.servers import get_error_message


@pytest.fixture
def export(paystate, database_url):
    def run_export(*arguments, **env):
        return asyncio.to_thread(
            paystate, "export", *arguments, env={"PAYSTATE_DATABASE_URL": database_url} | env
        )

    return run_export


def parse_rows(text):
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


async def test_export_preserves_text_amounts_and_timestamps(api, export, tmp_path):
    payment = await api.pay(await api.create_order(1050, reference="=1+1"), occurredAt="2020-01-31T19:00:00Z")
    await api.pay(
        await api.create_order(1050, "KWD", reference="मार्च, 注文"), occurredAt="2020-01-31T18:00:00Z"
    )
    await api.create_order(2**53 - 1, "JPY")
    reason = 'Said "no",\r\ntwice'
    await api.create_refund(payment, 5, reason=reason)
    february = ("--from", "1 Feb 2020", "--before", "2020/03/01", "--time-zone", "asia/kolkata")
    orders, paid, *_ = await asyncio.gather(
        export("orders", PYTHONIOENCODING="ascii", LC_ALL="C"),
        export("Paid-Orders", *february),
        export("refunds", "-o", "refunds.csv"),
        export("orders", "-o", "orders.XLSX"),
    )
    assert [(row["reference"], row["amount"]) for row in parse_rows(orders.stdout)][:2] == [
        ("'=1+1", "10.50"),
        ("मार्च, 注文", "1.050"),
    ]
    assert parse_rows(orders.stdout)[2]["amount"] == "9007199254740991"
    assert [row["paid_at"] for row in parse_rows(paid.stdout)] == ["2020-02-01 00:30:00+05:30"]
    [refund] = parse_rows((tmp_path / "refunds.csv").read_bytes().decode())
    assert (refund["reason"], refund["amount"], refund["currency"]) == (reason, "0.05", "INR")
    assert stat.S_IMODE((tmp_path / "refunds.csv").stat().st_mode) == 0o600
    with CalamineWorkbook.from_path(tmp_path / "orders.XLSX") as workbook:
        sheet = workbook.get_sheet_by_name("orders", load_merged_cells=False)
        assert sheet.to_python()[1][2:6] == ["=1+1", "PAID", "INR", 10.5]


async def test_exports_include_parts_adjustments_and_effective_dates(api, export):
    order = await api.create_order(10_000, description="=Sofa", customer={"name": "Asha Rao"})
    part = await api.start_payment(order, amount=3000)
    amounts = {"amount": 2550, "amountDiscount": 500, "amountSurcharge": 50}
    await api.report_payment(part, occurredAt="2020-12-31T12:00:00Z", **amounts)
    refund = {"gatewayRefundId": "r1", "eventId": "r1", "amount": 100, "status": "SUCCEEDED"}
    await api.mutate("refundReport", paymentId=part["id"], occurredAt="2021-01-02T12:00:00Z", **refund)

    results = await asyncio.gather(*map(export, ("orders", "refunds", "ledger")))
    [order_row], [refund_row], entries = (parse_rows(result.stdout) for result in results)

    assert list(order_row.items())[17:22] == [
        ("amount_due", "71.00"),
        ("amount_discount", "5.00"),
        ("amount_surcharge", "0.50"),
        ("description", "'=Sofa"),
        ("customer_name", "Asha Rao"),
    ]
    assert refund_row["succeeded_at"] == "2021-01-02 12:00:00+00:00"
    assert [
        (row["effective_at"], row["type"]) for row in entries if row["account"] == "gateway:external"
    ] == [
        ("2020-12-31 12:00:00+00:00", "CAPTURE"),
        (refund_row["succeeded_at"], "REFUND"),
    ]
    posting_ids = (await api.get_order(order["id"], "ledgerEntries { postingId }"))["ledgerEntries"]
    assert [row["posting_id"] for row in entries] == [entry["postingId"] for entry in posting_ids]


async def test_ledger_export_sums_to_balances(database_url, connection, export):
    await fill_database(database_url, 1_500)
    sums = {}
    for row in parse_rows((await export("ledger", "--owner", " SHOP")).stdout):
        key = row["account"], row["currency"]
        sums[key] = sums.get(key, 0) + Decimal(row["amount"]) * 100
    balances = await connection.fetch(
        "select account, currency, sum(amount) from journal where owner = 'shop' group by 1, 2"
    )
    assert sums == {(account, currency): amount for account, currency, amount in balances} != {}


async def test_invalid_option_is_reported_and_output_file_is_unchanged(export, tmp_path):
    (tmp_path / "kept.csv").write_text("kept")
    expected_errors = {
        ("--from", "2020-02-01", "--before", "2020-01-01"): "--from '2020-02-01' must be earlier",
        ("--before", "01/02/2020"): "--before: '01/02/2020' may be 2020-01-02 or 2020-02-01",
        ("--time-zone", "IST"): "not a time zone",
        ("--owner", "nobody"): "'nobody' has no orders",
        ("-o", "orders.xls"): "cannot write a .xls file",
        ("-o", "missing/orders.csv"): "Cannot write missing/orders.csv",
    }
    for arguments, message in expected_errors.items():
        assert message in get_error_message(await export("orders", "-o", "kept.csv", *arguments))
    assert (tmp_path / "kept.csv").read_text() == "kept"


def test_formulas_and_convertible_text_are_escaped():
    unsafe_values = [
        "=A1",
        "+91 98765",
        "-2",
        "@SUM",
        "\t1",
        " =A1",
        "＝A1",
        "'x",
        "007",
        "412345678901",
        "12E5",
        "3/4",
    ]
    assert [escape_cell(value) for value in unsafe_values] == [f"'{value}" for value in unsafe_values]
    safe_values = ["1001", "INV-7", "2027-0042", "a=b", "ann@example.com", ""]
    assert [escape_cell(value) for value in safe_values] == safe_values


def test_date_argument_accepts_common_formats():
    arguments_for_same_date = [
        "2027-01-31",
        " 2027/1/31 ",
        "20270131",
        "31.01.2027",
        "1/31/2027",
        "31 jan 2027",
        "January 31, 2027",
    ]
    for argument in [*arguments_for_same_date, "2027-01-31t05:30+05:30", "2027-01-31 00:00z"]:
        assert parse_date_argument(argument, UTC) == datetime(2027, 1, 31, tzinfo=UTC), argument
    for argument in ("", "yesterday", "2027-02-30", "0001-01-01", "31/1/27"):
        with pytest.raises(ValueError, match="is not a date"):
            parse_date_argument(argument, UTC)
