from datetime import date
from zoneinfo import ZoneInfo

import pytest

from paystate.server.statements.reader import read_statement
from paystate.server.tables.cells import TableError
from paystate.server.tables.mapping import TableMapping

EXPECTED = [(date(2027, 1, 5), 12_345_650), (date(2027, 1, 20), -25_000)]
MT940 = """{1:F01BANKDEFFXXXX0000000000}{4:
:20:JANUARY
:25:10020030/1234567
:28C:1/1
:60F:C261231EUR100,00
:61:2701040105C123456,5NTRFUTR123//BANK1
:86:166?00GUTSCHRIFT?20SVWZ+Auszahlung?32Müller
:62M:C270105EUR123556,50
-}
:20:JANUARY
:25:10020030/1234567
:28C:1/2
:60M:C270105EUR123556,50
:61:270120RC250,NTRFNONREF
:86:Returned
:62F:C270131EUR123306,50
-
"""


@pytest.fixture
def read_text(tmp_path):
    def read(text, currency=None, encoding="utf-8", **mapping):
        path = tmp_path / "statement"
        path.write_text(text, encoding, newline="\r\n")
        return read_statement(path, TableMapping(**mapping), currency, ZoneInfo("Asia/Kolkata"))

    return read


@pytest.mark.parametrize(
    ("currency", "text"),
    [
        (
            "INR",
            (
                "Example Bank\nAccount No :123,,Currency : INR\n"
                "Date,Narration,Chq./Ref.No.,Value Dt,Withdrawal Amt.,Deposit Amt.,Closing Balance\n***,***\n"
                '01/01/27,B/F,,,,,10\n05/01/27,NEFT CR,UTR123,04/01/27,,"1,23,456.50",1\n'
                "20/01/27,TOTAL,1.23457E+11,20/01/27,250.00,0.00,1\nSTATEMENT SUMMARY :-\n"
                "Opening Balance,,,,Debits,Credits\n45000.00,,,,250.00,123456.50\nEnd of statement"
            ),
        ),
        (
            "INR",
            (
                "Tran Date\tParticulars\tUTR\tAmount(INR)\tDr / Cr\tBalance\tDr / Cr\n"
                "5 Jan 2027\tNEFT\tUTR123\t123456.5\tCR\t1\tCR\n20 Jan 2027\tFee\t\t250\tDr.\t1\tCR"
            ),
        ),
        ("INR", "Date,Ref,Type,Amount\n2027-01-05,UTR123,Credit,₹123456.50\n2027-01-20,,Debit,₹250"),
        ("INR", "Date,Ref,Amount (Rs.)\n2027-01-05,UTR123,123456.50 Cr\n2027-01-20,,INR 250(Dr)"),
        (
            "EUR",
            (
                "Buchungstag;Referenz;Soll;Haben;Währung\n05.01.2027;UTR123;;123.456,50;EUR\n"
                "20.01.2027;;-250,00;;EUR\nKontostand;31.01.2027;;1,00;EUR"
            ),
        ),
        ("EUR", "Datum;Referentie;Af Bij;Bedrag (EUR)\n20270105;UTR123;Bij;123456,50\n20270120;;Af;250,00"),
        (
            "GBP",
            (
                "Completed Date,Reference,Amount,Currency,State\n"
                "2027-01-04T20:00:00Z,UTR123,123456.5,GBP,COMPLETED\n"
                "2027-01-20,,-250,gbp,COMPLETED\n,,99,GBP,PENDING"
            ),
        ),
        ("EUR", MT940),
    ],
)
def test_bank_formats_give_the_same_lines(read_text, currency, text):
    lines = read_text(text, currency="INR" if "Rs." in text else None).lines
    assert [(line.date, line.amount) for line in lines] == EXPECTED
    assert [(line.currency, line.reference) for line in lines] == [(currency, "UTR123"), (currency, None)]


def test_negative_debit_among_positive_debits_is_a_reversal(read_text):
    text = "date,debit,credit\n2027-01-05,5,\n2027-01-05,7,\n2027-01-06,-5,\n2027-01-06,,-9"
    assert [line.amount for line in read_text(text, "JPY").lines] == [-5, -7, 5, -9]


def test_mapping_allows_a_file_of_credits(read_text):
    columns = {"date": "Dzień", "credit": "Wpływ", "debit": ""}
    statement = read_text("Dzień,Wpływ\n2027-01-05,5", "PLN", columns=columns)
    assert [line.amount for line in statement.lines] == [500]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_mt940_has_a_period_and_descriptions(read_text, encoding):
    statement = read_text(MT940, encoding=encoding)
    assert statement.period == (date(2027, 1, 1), date(2027, 1, 31))
    assert [line.description for line in statement.lines] == ["Auszahlung Müller BANK1", "Returned"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,amount\n2027-01-05,5", "Row 2, column 'amount'.*--currency"),
        ("date,amount\n2027-01-05,₹5 Cr\n2027-01-05,₹6", "Row 3.*has no Cr or Dr"),
        ("date,amount\n", "no transactions"),
        ("date,credit,outflow\n2027-01-05,₹5,", "'debit' is missing"),
        ("date,amount,currency\n2027-01-05,,INR", "Row 2, column 'amount': the empty cell"),
        ("date,amount\n,₹5", "Row 2, column 'date'"),
        ("date,credit,debit\n2027-01-05,₹5,₹6", "also has a credit"),
        ("date,amount,Cr/Dr\n2027-01-05,₹5,X", "column 'Cr/Dr': 'X' is neither"),
        ("date,amount,Cr/Dr\n2027-01-05,-₹5,Cr", "marked as a credit"),
        (MT940.replace("RC250,", "RC25,"), "row 10 has transactions of -25.00 EUR.*-250.00 EUR"),
        (MT940.partition(":62F:")[0], "row 10 has no closing balance"),
        (MT940.replace(":61:270120", ":61:271320"), "Row 14: ':61:271320"),
        (MT940.replace("RC250,", "X"), "Row 14"),
    ],
)
def test_unreadable_statement_is_an_error(read_text, text, message):
    with pytest.raises(TableError, match=message):
        read_text(text)
