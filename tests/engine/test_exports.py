import csv
import io
import json
import tracemalloc
import zipfile
from collections import Counter
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from python_calamine import CalamineWorkbook

from paystate.db.admin.exports import ExportError
from paystate.db.core.scope import ALL_OWNERS, OwnerScope
from paystate.domain.core.enums import ExportFormat, ExportType
from paystate.engine.exports import excel_writer
from paystate.engine.exports.excel_writer import ExcelWriter
from paystate.engine.exports.service import ExportRequest, spool_export

INDIA = ZoneInfo("Asia/Kolkata")


async def download(api, export_type, file_format="csv", scope=ALL_OWNERS, start=None, end=None):
    request = ExportRequest(ExportType(export_type), ExportFormat(file_format), scope, start, end, INDIA)
    return b"".join(await spool_export(api.server.app.services.database, request))


async def download_rows(api, export_type, **options):
    content = await download(api, export_type, **options)
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def read_sheets(content):
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
        return {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in workbook.sheet_names
        }


def write_workbook(directory, rows):
    path = directory / "test.xlsx"
    with path.open("wb") as file, closing(ExcelWriter(file, ["value"], "test", str(directory))) as writer:
        writer.write_rows(rows)
        writer.finish()
    return path


async def test_journal_is_selected_by_value_date_in_the_time_zone(api):
    order = await api.create_order(1050, reference="=1+1")
    ids = {"gatewayPaymentId": "cash-1", "bankReference": "412345678901"}
    await api.pay(order, occurredAt="2020-01-31T18:30:00Z", **ids)
    await api.pay(occurredAt="2020-01-31T18:29:59Z")
    february = {"start": datetime(2020, 2, 1, tzinfo=INDIA), "end": datetime(2020, 3, 1, tzinfo=INDIA)}

    rows = await download_rows(api, "journal", **february)
    [header, *cells] = read_sheets(await download(api, "journal", "xlsx", **february))["journal"]

    assert header == list(rows[0])
    assert [",".join(list(row.values())[:9]) for row in rows] == [
        "2020-02-01,CAPTURE,gateway:external,INR,10.50,,'=1+1,cash-1,'412345678901",
        "2020-02-01,CAPTURE,sales,INR,,10.50,'=1+1,cash-1,'412345678901",
    ]
    assert [row[:9] for row in cells] == [
        [date(2020, 2, 1), "CAPTURE", "gateway:external", "INR", 10.5, "", "=1+1", *ids.values()],
        [date(2020, 2, 1), "CAPTURE", "sales", "INR", "", 10.5, "=1+1", *ids.values()],
    ]


async def test_orders_export_reproduces_the_totals(api):
    fulfilled = await api.pay(method="upi")
    await api.mutate("orderFulfill", orderId=fulfilled["order"]["id"])
    refund = {"gatewayRefundId": "r1", "eventId": "r1", "amount": 100, "status": "SUCCEEDED"}
    await api.mutate("refundReport", paymentId=fulfilled["id"], **refund)
    disputed = await api.pay()
    dispute = {"gatewayDisputeId": "d1", "eventId": "d1", "amount": 400, "status": "LOST"}
    await api.mutate("disputeReport", paymentId=disputed["id"], kind="CHARGEBACK", **dispute)
    await api.report_payment(await api.start_payment(amount=300))
    await api.pay(currency="USD", amount=12)

    rows = await download_rows(api, "orders")
    [dispute_row] = await download_rows(api, "disputes")
    payments = await download_rows(api, "payments")

    names = ["amount_captured", "amount_refunded", "amount_lost"]
    sums = Counter()
    for row in rows:
        sums.update({(row["currency"], name): Decimal(row[name]) * 100 for name in names})
        for capture in json.loads(row["other_captures"] or "[]"):
            if capture["currency"] != row["currency"]:
                sums.update({(capture["currency"], name): capture[name] for name in names})
    period = 'from: "2020-01-01T00:00Z", before: "2100-01-01T00:00Z"'
    fields = "amount_captured: captured amount_refunded: refunded amount_lost: chargedBack"
    totals = (await api.query(f"{{ totals({period}) {{ currency {fields} }} }}"))["totals"]
    assert dict(sums) == {(total["currency"], name): total[name] for total in totals for name in names}
    dates = ["fulfilled_at", "refunded_at", "disputed_at"]
    assert [[name for name in dates if row[name]] for row in rows] == [dates[:2], dates[2:], [], []]
    assert rows[0]["method"] == "upi"
    assert (dispute_row["gateway_dispute_id"], dispute_row["amount"]) == ("d1", "4.00")
    assert [(row["amount_net"], row["currency"], row["amount_fee"]) for row in payments] == [
        ("9.00", "INR", ""),
        ("6.00", "INR", ""),
        ("3.00", "INR", ""),
        ("0.12", "USD", ""),
    ]


async def test_owner_exports_only_its_own_rows(api):
    payment = await api.pay()
    await api.create_refund(payment, 5)
    dispute = {"gatewayDisputeId": "d1", "eventId": "d1", "amount": 400, "status": "OPEN"}
    await api.mutate("disputeReport", paymentId=payment["id"], kind="CHARGEBACK", **dispute)

    for export_type in ExportType:
        if export_type.startswith("settlement"):
            with pytest.raises(ExportError, match="not available for the owner 'acme'"):
                await download(api, export_type, scope=OwnerScope("acme"))
        else:
            assert await download_rows(api, export_type) != []
            assert await download_rows(api, export_type, scope=OwnerScope("acme")) == []


def test_file_name_has_the_first_and_last_date():
    period = datetime(2026, 12, 31, 18, 30, tzinfo=UTC), datetime(2027, 2, 1, tzinfo=INDIA)
    request = ExportRequest(ExportType.JOURNAL, ExportFormat.XLSX, ALL_OWNERS, *period, INDIA)
    assert request.file_name == "journal-2027-01-01-2027-01-31.xlsx"


def test_excel_keeps_text_and_amounts_exact(tmp_path):
    texts = ["=1+1", "{=A1}", "https://example.com", "007", "<r>&</r>", "_x0041_", " मार्च\n"]
    values = [Decimal("1.050"), Decimal(2**53 - 1), datetime(2027, 1, 1, 9, 30, tzinfo=INDIA)]

    path = write_workbook(tmp_path, [[value] for value in texts + values])

    cells = [cell for [cell] in read_sheets(path.read_bytes())["test"][1:]]
    assert cells == [*texts, 1.05, "9007199254740991", values[2].replace(tzinfo=None)]
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet


def test_excel_continues_on_another_sheet_when_one_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(excel_writer, "MAX_SHEET_ROWS", 3)
    path = write_workbook(tmp_path, [[1], [2], [3], [4]])
    assert read_sheets(path.read_bytes()) == {
        "test": [["value"], [1], [2]],
        "test (2)": [["value"], [3], [4]],
    }


def test_excel_rejects_text_that_it_would_truncate(tmp_path):
    with pytest.raises(ExportError, match="value in row 2 has 32768 characters"):
        write_workbook(tmp_path, [["x" * 32_768]])


def test_excel_does_not_hold_its_rows_in_memory(tmp_path):
    tracemalloc.start()
    try:
        write_workbook(tmp_path, ([f"{number:01000}"] for number in range(4_000)))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 2_000_000


async def test_journal_has_each_movements_references_and_freezes_them_at_the_close(api):
    async def read_references():
        rows = await download_rows(api, "journal")
        return [(row["type"], row["gateway_id"], row["bank_reference"]) for row in rows if row["debit"]]

    payment = await api.pay(occurredAt="2021-01-10T00:00:00Z")
    refund = {"paymentId": payment["id"], "status": "SUCCEEDED", "amount": 100}
    for name, month in (("closed", 1), ("open", 2)):
        occurred_at = f"2021-0{month}-11T00:00:00Z"
        await api.mutate("refundReport", **refund, gatewayRefundId=name, eventId=name, occurredAt=occurred_at)
    dispute = {"gatewayDisputeId": "dp", "status": "OPEN", "amount": 50, "eventId": "dp"}
    await api.mutate("disputeReport", paymentId=payment["id"], **dispute)
    admin = await api.as_role("admin")
    await admin.mutate("periodClose", before="2021-02-01T00:00:00Z", reason="January")

    await api.report_payment(payment, gatewayPaymentId="pay", bankReference="UTR1")
    for name in ("closed", "open"):
        await api.mutate(
            "refundReport", **refund, gatewayRefundId=name, eventId=f"{name}2", bankReference="ARN"
        )

    assert await read_references() == [
        ("CAPTURE", "", ""),
        ("REFUND", "closed", ""),
        ("REFUND", "open", "ARN"),
        ("DISPUTE_OPENED", "dp", ""),
    ]
    [row] = await download_rows(api, "payments")
    assert (row["gateway_payment_id"], row["bank_reference"]) == ("pay", "UTR1")
