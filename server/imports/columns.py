"""The columns of an orders table."""

from paystate.server.tables.headers import Column, ColumnType, TableSchema
from paystate.server.tables.reader import Table

SCHEMA = TableSchema(
    [
        Column("reference", aliases=["order_reference"]),
        Column("amount", ColumnType.AMOUNT),
        Column("currency", aliases=["currency_code"]),
        Column("status"),
        Column("payment_status"),
        Column("created_at", ColumnType.DATE),
        Column("paid_at", ColumnType.DATE),
        Column("fulfilled_at", ColumnType.DATE),
        Column("captured_amount", ColumnType.AMOUNT, ["amount_captured"]),
        Column("refunded_amount", ColumnType.AMOUNT, ["amount_refunded", "refund_amount", "refunded_total"]),
        Column("refunded_at", ColumnType.DATE),
        Column("gateway"),
        Column("gateway_order_id"),
        Column("gateway_payment_id"),
        Column("bank_reference"),
        Column("method"),
        Column("description"),
        Column("customer_id"),
        Column("customer_name"),
        Column("customer_email"),
        Column("customer_phone"),
        # From `paystate export orders`. A shop's own "discount_amount" is a coupon, not a gateway's offer.
        Column("amount_discount", ColumnType.AMOUNT),
        Column("amount_surcharge", ColumnType.AMOUNT),
        Column("amount_disputed", ColumnType.AMOUNT),
        Column("amount_lost", ColumnType.AMOUNT),
        Column("other_captures"),
        Column("owner"),
    ],
    required=[["reference"], ["amount"], ["status", "payment_status"], ["created_at"]],
    date_column="created_at",
)
COLUMN_TYPES = {column.name: column.type for column in SCHEMA.columns}


def select_status_column(table: Table) -> str:
    """Prefer `payment_status`, beside which an unmapped `status` usually describes shipping."""
    has_payment_status = "payment_status" in table.indexes and not table.mapping.columns.get("status")
    return "payment_status" if has_payment_status else "status"


def get_used_indexes(table: Table) -> dict[str, int]:
    """Return the index of each column that the import reads."""
    unused_name = "payment_status" if select_status_column(table) == "status" else "status"
    return {name: index for name, index in table.indexes.items() if name != unused_name}
