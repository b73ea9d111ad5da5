"""Stores the postings that are not part of an order's own ledger."""

from collections.abc import Iterable
from datetime import datetime
from uuid import uuid4

from paystate.db.core.columns import Columns
from paystate.db.core.pool import Connection
from paystate.db.ledger.periods import build_open_period_insert
from paystate.domain.core.ids import IdPrefix, format_id
from paystate.domain.ledger import Posting

_POSTING_FIELDS = (
    "type",
    "gateway",
    "owner",
    "settlement_id",
    "order_id",
    "payment_id",
    "gateway_id",
    "bank_reference",
)
_COLUMNS = Columns(
    dict.fromkeys((*_POSTING_FIELDS, "posting_id", "account", "currency"), "text")
    | {"amount": "bigint", "effective_at": "timestamptz", "created_at": "timestamptz"}
)
_ARRAYS = ", ".join(f'unnest({array}) as "{name}"' for name, array in _COLUMNS.build_placeholders(1).items())
_INSERT_ENTRIES = build_open_period_insert("account_entries", _COLUMNS.sql_types, f"select {_ARRAYS}")


async def store_postings(connection: Connection, postings: Iterable[Posting], now: datetime) -> None:
    """Insert `postings` with one statement, in the caller's read committed transaction.

    A posting that belongs in a closed period takes effect at the end of that period.
    """
    rows = []
    for posting in postings:
        fields = [getattr(posting, name) for name in _POSTING_FIELDS]
        posting_id = format_id(IdPrefix.POSTING, uuid4().hex)
        rows += [
            (*fields, posting_id, account, currency, amount, posting.effective_at, now)
            for (account, currency), amount in posting.amounts.items()
            if amount
        ]
    if rows:
        await connection.execute(_INSERT_ENTRIES, *_COLUMNS.build_arguments(rows))
