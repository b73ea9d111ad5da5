"""Mappings, repeated references, rejects, and the errors that stop an import."""

import stat
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from paystate.db.core.errors import OperatorError
from paystate.server.imports.rejects import validate_rejects_path
from tests.imports.support import list_orders, read_rows, split_lines, write_file, write_rows
from tests.support.servers import get_error_message

MAPPINGS = Path(__file__).parents[2] / "examples/mappings"


async def test_shopify_mapping_merges_line_items(import_file, connection, tmp_path):
    path = write_file(
        tmp_path / "orders_export.csv",
        "Name,Email,Financial Status,Paid at,Fulfilled at,Currency,Total,Discount Amount,Created at,"
        "Lineitem name,Billing Name,Billing Phone,Payment Method,Payment Reference,Refunded Amount\n"
        "#7,li@example.com,paid,2024-02-01 00:01:00 -0500,2024-02-03 09:00:00 -0500,CAD,61.40,5.00,"
        '2024-01-31 23:58:00 -0500,Kettle,"Li\nWen",+14165550123,Shopify Payments,c7.1,0.00\n'
        "#7,li@example.com,,,,,,,2024-01-31 23:58:00 -0500,Teapot,,,,,\n"
        "#8,,partially_refunded,2024-02-05 10:00:00 -0500,,CAD,20.00,0.00,2024-02-05 10:00:00 -0500,"
        "Cup,,,Shopify Payments,c8.1,7.50\n"
        "#8,,,,,,,,,Saucer,,,,,\n"
        "#9,,voided,,,CAD,9.00,0.00,2024-02-06 10:00:00 -0500,Spoon,,,manual,,0.00\n",
    )

    await import_file(path, MAPPINGS / "shopify.toml")

    assert await list_orders(connection) == {
        "#7": ("FULFILLED", 6140, 0),
        "#8": ("PARTIALLY_REFUNDED", 2000, 750),
        "#9": ("CANCELLED", 0, 0),
    }
    order = await connection.fetchrow("select paid_at, customer_name from orders where reference = '#7'")
    assert tuple(order) == (datetime(2024, 2, 1, 5, 1, tzinfo=UTC), "Li Wen")


async def test_woocommerce_mapping_reads_its_statuses(import_file, connection, tmp_path):
    path = write_file(
        tmp_path / "orders.csv",
        "order_id,order_number,date,status,discount_total,order_total,refunded_total,order_currency,"
        "payment_method,customer_id,billing_email,billing_phone\n"
        "41,1041,2024-07-01 09:00:00,processing,2.00,18.00,0,EUR,stripe,0,a@example.com,0301234567\n"
        "42,1042,2024-07-02 09:00:00,completed,0,30.00,4.50,EUR,paypal,7,b@example.com,\n"
        "43,1043,2024-07-03 09:00:00,refunded,0,12.00,12.00,EUR,stripe,0,c@example.com,\n"
        "44,1044,2024-07-04 09:00:00,on-hold,0,99.00,0,EUR,bacs,0,d@example.com,\n",
    )

    await import_file(path, MAPPINGS / "woocommerce.toml", time_zone=ZoneInfo("Europe/Berlin"))

    assert await list_orders(connection) == {
        "1041": ("PAID", 1800, 0),
        "1042": ("PARTIALLY_REFUNDED", 3000, 450),
        "1043": ("REFUNDED", 1200, 1200),
        "1044": ("EXPIRED", 0, 0),
    }
    order = await connection.fetchrow("select created_at, customer_id from orders where reference = '1041'")
    assert tuple(order) == (datetime(2024, 7, 1, 7, tzinfo=UTC), None)


async def test_repeated_references_are_attempts_of_one_order(import_file, connection, tmp_path):
    path = write_file(
        tmp_path / "orders.csv",
        """
        reference,amount,status,payment_status,created_at,paid_at,gateway_payment_id
        A,10,completed,failed,2024-03-01 10:00,0000-00-00 00:00:00,t1
        B,20,completed,pending,2024-03-01 11:00,,t2
        C,30,shipped,paid,2024-03-01 12:00,2024-03-01,t3
        C,30,shipped,paid,2024-03-01 12:00,2024-03-01,t3
        D,40,new,failed,2024-03-01 13:00,,t4
        A,10,completed,success,2024-03-01 10:05,,t5
        D,41,new,success,2024-03-01 13:05,,t6
        """,
    )

    output = await import_file(path, currency="USD")

    assert await list_orders(connection) == {
        "A": ("PAID", 1000, 0),
        "B": ("EXPIRED", 0, 0),
        "C": ("PAID", 3000, 0),
    }
    assert await connection.fetchval("select count(*) from payments") == 4
    assert "Row 6, 'D': The rows of this reference differ in amount." in output
    assert [row["source_row"] for row in read_rows(tmp_path / "orders.rejects.csv")] == ["6", "8"]


async def test_rejects_can_be_corrected_and_imported_again(run_command, import_file, connection, tmp_path):
    path = write_file(
        tmp_path / "old.csv",
        """
        reference;amount;status;created_at;captured_amount;refunded_amount;note
        A;1.200,50;paid;25/03/2024;;;
        =B;1.000;failed;01/02/2024;1.000;;@call
        007;5;refunded;02/03/2024;;6;
        ;5;paid;02/03/2024;;;
        """,
    )
    earlier_rejects = write_file(tmp_path / "old.rejects.csv", "corrections in progress")

    result = await run_command("import", path, "--owner", "shop", "--currency", "EUR")

    assert (result.returncode, result.stderr) == (3, "")
    assert "Their rows are in old.rejects-2.csv." in result.stdout
    assert earlier_rejects.read_text() == "corrections in progress"
    rejects_path = tmp_path / "old.rejects-2.csv"
    assert stat.S_IMODE(rejects_path.stat().st_mode) == 0o600
    failed, refunded, unnamed = sorted(read_rows(rejects_path), key=lambda row: row["source_row"])
    assert (failed["reference"], failed["note"], refunded["reference"]) == ("'=B", "'@call", "'007")
    assert "1000.00 EUR was captured" in failed["reject_reason"]
    assert "exceeds" in refunded["reject_reason"]

    corrections = [failed | {"status": "paid"}, refunded | {"amount": "6"}, unnamed | {"reference": "D"}]
    output = await import_file(write_rows(rejects_path, corrections), currency="EUR")

    assert "2024-02 EUR 1 1,000.00 0.00 1,000.00" in split_lines(output)
    expected = {"A": ("PAID", 120_050, 0), "=B": ("PAID", 100_000, 0), "007": ("REFUNDED", 600, 600)}
    assert await list_orders(connection) == expected | {"D": ("PAID", 500, 0)}

    output = await import_file(path, currency="EUR")

    assert "imported: 0. Already imported: 1. Changed since their import: 2. Rejected: 1." in output
    assert await list_orders(connection) == expected | {"D": ("PAID", 500, 0)}
    assert len(read_rows(tmp_path / "old.rejects-3.csv")) == 3


async def test_dry_run_prints_a_mapping_and_then_its_interpretation(
    import_file, connection, tmp_path, capsys
):
    path = write_file(
        tmp_path / "orders.csv",
        """
        Order No,Grand Total,State,Order Date,Refund,Coupon
        1,₹100,Shipped,2024-01-31,,
        2,₹50,paid,2024-02-01,20,
        3,₹70,paid,2024-02-02,80,
        """,
    )
    with pytest.raises(OperatorError, match="The column 'reference' is missing"):
        await import_file(path, dry_run=True)
    mapping_text = capsys.readouterr().out.replace('"Shipped" = ""', '"Shipped" = "FULFILLED"')

    output = await import_file(path, write_file(tmp_path / "mapping.toml", mapping_text), dry_run=True)

    assert {
        "amount 'Grand Total' major units",
        "Ignored: 'Coupon'",
        "'Shipped' 1 FULFILLED",
        "'paid' 2 PAID",
        "2024-01 INR 1 100.00 0.00 100.00",
        "2024-02 INR 1 50.00 20.00 30.00",
        "Row 4, '3': refunded_amount 80.00 INR exceeds the 70.00 INR that was paid.",
    } <= set(split_lines(output))
    assert await list_orders(connection) == {}
    assert not list(tmp_path.glob("*rejects*"))


async def test_bad_last_row_stops_the_import_before_any_write(import_file, connection, tmp_path):
    for last_row, message in {
        "B,5,paid,01/02/2024": "Row 3, column 'Created At': '01/02/2024' is ambiguous.*date_format",
        "B,1.234,paid,2024-01-01": "Row 3, column 'Amount': '1.234' is ambiguous.*decimal_separator",
        "B,5,on hold,2024-01-01": r"Row 3, column 'Status': 'on hold' is not a known status.*\[statuses\]",
        "B,five,paid,2024-01-01": "Row 3, column 'Amount': 'five' is not an amount",
    }.items():
        text = f"Reference,Amount,Status,Created At\nA,5,paid,2024-01-01\n{last_row}\n"
        with pytest.raises(OperatorError, match=message):
            await import_file(write_file(tmp_path / "orders.csv", text), currency="INR")

    assert await list_orders(connection) == {}


def test_rejects_path_cannot_be_the_input(tmp_path):
    path = write_file(tmp_path / "orders.csv", "reference")
    (tmp_path / "link.csv").symlink_to(path)

    with pytest.raises(OperatorError, match="is an input of this import"):
        validate_rejects_path(tmp_path / "link.csv", [path, None])


async def test_misspelled_owner_is_refused(run_command, make_key):
    await make_key("backend", name="shop")

    message = get_error_message(await run_command("import", "orders.csv", "--owner", "shpo"))

    assert message.startswith("--owner: 'shpo' has no API key and no orders. Choose from: shop;")
