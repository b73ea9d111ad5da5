import json
import tracemalloc
import zipfile
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
import xlsxwriter

from paystate.server.tables import sources
from paystate.server.tables.cells import TableError
from paystate.server.tables.headers import Column, ColumnType, TableSchema
from paystate.server.tables.mapping import TableMapping, load_mapping
from paystate.server.tables.reader import Table

SCHEMA = TableSchema(
    [Column("reference"), Column("created_at", ColumnType.DATE), Column("amount", ColumnType.AMOUNT)],
    required=[["reference"], ["created_at"], ["amount"]],
    date_column="created_at",
)
HEADER = "reference;created_at;amount\n"
FIRST, SECOND = "Café 1;2027-01-02;1234.50\n", "1002;2027-01-31;-7\n"
CLEAN = HEADER + FIRST + SECOND
EXPECTED = [
    ("Café 1", datetime(2027, 1, 2, tzinfo=UTC), 123_450),
    ("1002", datetime(2027, 1, 31, tzinfo=UTC), -700),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.xls"


def read_values(path, content=None, time_zone=UTC, **mapping):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [
        (row.get_id("reference"), row.get_timestamp("created_at"), row.get_amount("amount", "INR"))
        for row in Table(path, SCHEMA, TableMapping(**mapping), time_zone)
    ]


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 2, 1, row)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(";", delimiter) for delimiter in (",", "\t", "|", "; ")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", newline) for newline in ("\r\n", "\r", ";\n", "\n\n;;\n  \n")),
        "sep=~\n" + CLEAN.replace(";", "~"),
        '"Shop" Ltd, orders\nAccount;123\n\n' + CLEAN,
        " REFERENCE ;Created At;Amount (INR)\n" + FIRST + SECOND,
        HEADER + "***;***;***\n" + FIRST + "Subtotal;;1234.50\n" + HEADER + SECOND + "Total;;1227.50\nPage 1",
        CLEAN + ";;1227.50\n",
        CLEAN + ";Total for January;1227.50\n",
        CLEAN + "STATEMENT SUMMARY :-\n;Opening Balance;Credits\n;45000.00;1234.50\n",
        HEADER + "Cafe\u0301 1;2/1/27;1.234,50\n1002.0;31/1/27;7-\n",
        HEADER + 'Café 1;1/2/2027;1,234.500\n="1002";1/31/2027;(7.00)\n',
        '{"reference":"Café 1","createdAt":"2027-01-02","amount":1234.5}\n\n'
        + json.dumps({"amount": -7, "reference": 1002, "createdAt": "2027-01-31", "tags": []}),
    ],
)
def test_file_variants_give_the_same_values(path, content):
    assert read_values(path, content) == EXPECTED


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((cell, 12_345_650) for cell in ("1,23,456.50", "123.456,5", "123\xa0456,50", "123'456.50")),
        *((cell, 1_250) for cell in ("₹12.50", "Rs.12.50", "Rs. 12.50/-", "12,50 INR", "12.50Cr", "1.25E+1")),
        *((cell, -1_250) for cell in ("(₹12.50)", "12.50-", "12.50 Dr.", "12.50(Dr)", "−12.50", "-₹12.50")),
        (".50", 50),
        ("Rs.50", 5_000),
        ("0.30000000000000004", 30),
        ("NULL", None),
    ],
)
def test_amount_formats(path, cell, expected):
    assert read_values(path, f"{HEADER}a;2027-01-02;{cell}")[0][2] == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *(
            (cell, "2027-03-02T00:00+05:30")
            for cell in (
                "02-Mar-27", "2 März 2027", "March 2nd, 2027", "02MAR2027", "02.03.2027", "2027/3/2",
                "20270302", "46448",
            )
        ),
        *(
            (cell, "2027-03-02T18:00+05:30")
            for cell in (
                "2 Mar 2027 6:00 PM", "2027-03-02 18:00:00 +0530", "2027-03-02 12:30:00+00", "46448.75",
                "Tue, 02 Mar 2027 12:30:00 GMT", "2027-03-02 18:00 IST", "1803990600", "1803990600000",
            )
        ),
    ],
)  # fmt: skip
def test_date_formats(path, cell, expected):
    rows = read_values(path, f"{HEADER}a;{cell};1", ZoneInfo("Asia/Kolkata"))
    assert rows[0][1] == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a;01/02/2027;1", "Row 2, column 'created_at': '01/02/2027' is ambiguous.*date_format"),
        ("a;27/01/05;1\nb;27/01/06;1", "'27/01/05' is ambiguous"),
        ("a;13/02/2027;1\nb;02/13/2027;1", "Row 3.*another format than '13/02/2027' in row 2"),
        ("a;31/02/2027;1", "'31/02/2027' is not a date"),
        (FIRST + "b;yesterday;1", "Row 3.*'yesterday' is not a date"),
        (FIRST + "Total;;5\nb;;1\n" + SECOND, "Row 4.*the empty cell is not a date"),
        ("a;2027-01-02 10:00 PST;1", "--time-zone"),
        ("a;2027-01-02;1.234", "Row 2, column 'amount': '1.234' is ambiguous.*decimal_separator"),
        (FIRST + "a;2027-01-02;1,5", "Row 3.*another format"),
        (FIRST + "a;2027-01-02;1.234", "not a whole number of minor units"),
        *(
            (f"a;2027-01-02;{cell}", "is not an amount")
            for cell in ("NaN", "about 5", "1,2,3", "-5 Cr", "(5")
        ),
        ("a;2027-01-02;$5", "is not in INR"),
        ("a;2027-01-02;1e30", "exceeds the maximum"),
        ("1.23457E+11;2027-01-02;5", "has lost digits"),
        ("a;2027-01-02;1;234", "Row 2 has 4 cells"),
        ('a;2027-01-02;"1\n' + SECOND, "Row 2 is not valid CSV"),
        pytest.param("a" * 200_000 + ";2027-01-02;1", "Row 2.*field limit", id="long cell"),
        pytest.param("a;" * 600_000, "Row 2 exceeds", id="long row"),
    ],
)
def test_unreadable_value_is_an_error(path, rows, message):
    with pytest.raises(TableError, match=message):
        read_values(path, HEADER + rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Orders\nreference,created_at,sum\n", "'amount' is missing; row 2 has .*'sum'.*--mapping"),
        ("reference,created_at,amount,Amount\n", "'amount' twice"),
        ("", "is empty"),
        ("<html>", "HTML"),
        (b"PK\x03\x04truncated", "workbook cannot be read"),
        ('{"amount": 1}\n[1]', "Row 2 is not one JSON object"),
    ],
)
def test_unreadable_file_is_an_error(path, content, message):
    with pytest.raises(TableError, match=message):
        read_values(path, content)


def test_mapping_overrides_columns_and_formats(path):
    content = "Nr;Tag;Cent;amount\nCafé 1;01/02/27;123.450;0\n1002;01/31/27;-700;0"
    columns = {"reference": "nr", "created_at": "Tag", "amount": "Cent"}
    mapping = {"date_format": "%m/%d/%y", "decimal_separator": ",", "minor_units": True}
    assert read_values(path, content, columns=columns, **mapping) == EXPECTED


@pytest.mark.parametrize(
    "content", ["typo = 1", "date_format = 'DD'", "encoding = 'x'", "minor_units = 1", "["]
)
def test_invalid_mapping_is_an_error(path, content):
    path.write_text(content)
    with pytest.raises(TableError, match="--mapping"):
        load_mapping(path)


def test_workbook_has_typed_dates_and_numbers(path):
    rows = [HEADER.strip().split(";"), ["Café 1", date(2027, 1, 2), 1234.5], [1002, date(2027, 1, 31), -7]]
    write_workbook(path, notes=[["Read me"]], empty=[], orders=rows)
    assert read_values(path) == EXPECTED

    write_workbook(path, january=rows, february=rows[:2])
    with pytest.raises(TableError, match="Set sheet"):
        read_values(path)
    assert read_values(path, sheet="february") == EXPECTED[:1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["b", "13/02/2027", 1], "Row 4, column 'created_at'.*day and month swapped"),
        ([1234567890123456, date(2027, 1, 2), 1], "Row 5, column 'reference'.*lost digits"),
    ],
)
def test_values_corrupted_by_excel_are_errors(path, row, message):
    write_workbook(path, orders=[HEADER.strip().split(";"), ["a", date(2027, 1, 2), 1], row])
    with pytest.raises(TableError, match=message):
        read_values(path)


def test_workbook_expansion_is_limited(path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_WORKBOOK_BYTES", 2**20)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 2**21)
    with pytest.raises(TableError, match="expands to over 1 MiB"):
        read_values(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_large_file_streams_and_has_its_encoding_detected(path, encoding):
    path.write_text(HEADER + f"{'a' * 1000};2027-01-02;1\n" * 4_000 + FIRST, encoding)
    assert read_values(path)[-1] == EXPECTED[0]

    tracemalloc.start()
    row_count = Table(path, SCHEMA).row_count
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert row_count == 4_001
    assert peak_bytes < 2_000_000
