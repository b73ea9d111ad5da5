"""The headers and keywords of Indian and European banks' statements."""

from paystate.server.tables.headers import Column, ColumnType, TableSchema

# fmt: off
STATEMENT_SCHEMA = TableSchema(
    columns=[
        # A booking date is preferred to a value date, because statements are cut by booking date.
        Column("date", ColumnType.DATE, [
            "Booking Date", "Posting Date", "Post Date", "Posted Date", "Transaction Date", "Txn Date",
            "Tran Date", "Trans Date", "Entry Date", "Completed Date", "Date Completed", "Txn Posted Date",
            "Date Completed (UTC)", "Buchungstag", "Buchungsdatum", "Buchung", "Datum", "Boekdatum",
            "Transactiedatum", "Date opération", "Date de l'opération", "Date d'opération",
            "Date de comptabilisation", "Fecha", "Fecha operación", "Data contabile", "Data operazione",
            "Data", "Value Date", "Value Dt", "Wertstellung", "Valutadatum", "Date de valeur",
            "Fecha valor",
        ]),
        Column("description", aliases=[
            "Narration", "Particulars", "Transaction Remarks", "Transaction Details", "Narrative",
            "Transaction Description", "Transaction Particulars", "Details", "Verwendungszweck",
            "Mededelingen", "Omschrijving", "Omschrijving-1", "Libellé", "Libellé opération", "Concepto",
            "Descripción", "Descrizione", "Causale", "Descrição", "Remarks", "Memo", "Buchungstext",
        ]),
        Column("reference", aliases=[
            "UTR", "UTR No", "UTR Number", "Bank Reference", "Chq./Ref.No.", "Ref No./Cheque No.",
            "Chq/Ref Number", "Cheque/Ref No", "Ref No", "Reference No", "Reference Number", "Ref",
            "Payment Reference", "Transaction Reference", "Kundenreferenz (End-to-End)", "Kundenreferenz",
            "Referenz", "Referentie", "Referencia", "Riferimento", "Cheque No", "Cheque Number", "Chq No",
        ]),
        Column("credit", ColumnType.AMOUNT, [
            "Credits", "Credit Amount", "Credit Amt", "Deposit", "Deposits", "Deposit Amt", "Deposit Amount",
            "Cr", "Cr Amount", "Deposit (Cr)", "Amount (Cr)", "Paid In", "Money In", "Haben", "Gutschrift",
            "Abono", "Haber", "Entrate", "Accrediti", "Avere", "Crédito",
        ]),
        Column("debit", ColumnType.AMOUNT, [
            "Debits", "Debit Amount", "Debit Amt", "Withdrawal", "Withdrawals", "Withdrawal Amt",
            "Withdrawal Amount", "Dr", "Dr Amount", "Withdrawal (Dr)", "Amount (Dr)", "Paid Out", "Money Out",
            "Soll", "Belastung", "Cargo", "Debe", "Uscite", "Addebiti", "Dare", "Débito",
        ]),
        Column("amount", ColumnType.AMOUNT, [
            "Transaction Amount", "Txn Amount", "Amt", "Withdrawal (Dr)/Deposit (Cr)", "Betrag", "Umsatz",
            "Bedrag", "Transactiebedrag", "Montant", "Importe", "Importo", "Montante",
        ]),
        Column("direction", aliases=[
            "Cr/Dr", "Dr/Cr", "Credit/Debit", "Debit/Credit", "C/D", "D/C", "Credit Debit Indicator",
            "Soll/Haben", "S/H", "Af Bij",
        ]),
        Column("currency", aliases=[
            "Ccy", "Currency Code", "Währung", "Waehrung", "Munt", "Muntsoort", "Devise", "Divisa", "Moneda",
        ]),
        Column("status", aliases=["State", "Info"]),
    ],
    required=[["date"], ["amount", "credit"]],
    date_column="date",
)

SIGNS = (
    dict.fromkeys(["cr", "c", "credit", "crdt", "deposit", "in", "h", "haben", "bij"], 1)
    | dict.fromkeys(["dr", "d", "db", "debit", "dbit", "withdrawal", "out", "s", "soll", "af"], -1)
)
UNBOOKED_STATUSES = frozenset({
    "pending", "reverted", "declined", "failed", "cancelled", "canceled", "vorgemerkt", "umsatzvorgemerkt",
})
# fmt: on
