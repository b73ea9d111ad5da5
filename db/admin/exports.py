"""Streams the rows of an export through a cursor, from one database snapshot."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import NamedTuple

import asyncpg

from paystate.db.core.errors import OperatorError
from paystate.db.core.pool import Connection
from paystate.db.core.query_builder import Where
from paystate.db.core.scope import OwnerScope, Scope
from paystate.db.orders.queries import build_index_prefix_condition
from paystate.domain.core.enums import ExportType

INSTALLATION_EXPORTS = frozenset({ExportType.SETTLEMENTS, ExportType.SETTLEMENT_LINES})
"""The exports whose rows have no owner."""

CURRENCY_COLUMNS = {
    **dict.fromkeys(["debit", "credit", "gross", "fee", "fee_tax", "net", "difference"], "currency"),
    **dict.fromkeys(["amount_fee", "amount_fee_tax"], "fee_currency"),
    "original_amount": "original_currency",
}
"""The currency column of each money column. Any other column named `amount*` is in `currency`."""

_ORDERS = """
select o.id, o.owner, o.reference, o.status, o.currency, o.amount,
    sums.amount_captured, sums.amount_refunded, sums.amount_net, o.created_at, o.paid_at,
    p.gateway, p.gateway_payment_id, p.bank_reference, o.customer_id, o.customer_email, o.customer_phone,
    case when o.paid_by is not null or o.was_refunded or o.status in ('CANCELLED', 'CANCELLED_AFTER_PAYMENT')
        then 0 else o.amount - o.amount_credited end as amount_due,
    sums.amount_discount, sums.amount_surcharge, o.description, o.customer_name,
    (select min(created_at) from events where order_id = o.id and type = 'order.fulfilled') as fulfilled_at,
    (select max(succeeded_at) from refunds where order_id = o.id and status = 'SUCCEEDED') as refunded_at,
    p.gateway_order_id, p.method, sums.amount_disputed, sums.amount_lost,
    (select min(opened_at) from disputes
        where order_id = o.id and kind = 'CHARGEBACK' and status in ('OPEN', 'LOST')) as disputed_at,
    (select json_agg(c order by captured_at, gateway_payment_id)::text from (
        select gateway, gateway_order_id, gateway_payment_id, currency, amount_captured, amount_refunded,
            amount_disputed, amount_lost, amount_discount, amount_surcharge, captured_at
        from payments where order_id = o.id and amount_captured > 0 and id is distinct from o.paid_by
    ) c) as other_captures
from orders o left join payments p on p.id = o.paid_by, lateral (
    select coalesce(sum(amount_captured), 0) as amount_captured,
        coalesce(sum(amount_refunded), 0) as amount_refunded,
        coalesce(sum(amount_captured - amount_refunded - amount_disputed - amount_lost), 0) as amount_net,
        coalesce(sum(amount_discount) filter (where amount_captured > 0), 0) as amount_discount,
        coalesce(sum(amount_surcharge) filter (where amount_captured > 0), 0) as amount_surcharge,
        coalesce(sum(amount_disputed), 0) as amount_disputed, coalesce(sum(amount_lost), 0) as amount_lost
    from payments where order_id = o.id and currency = o.currency
) sums
"""
_REFUNDS = """
select r.id, r.order_id, o.owner, o.reference, r.payment_id, p.gateway, r.status, r.origin,
    p.currency, r.amount, r.created_at, r.succeeded_at, r.gateway_refund_id,
    r.bank_reference, r.reason, r.failure_reason
from refunds r join payments p on p.id = r.payment_id join orders o on o.id = r.order_id
"""
_LEDGER = """
select concat_ws('_', 'pst', substr(e.payment_id, 5), e.version, nullif(e.sequence, 0)) as posting_id,
    e.created_at, e.order_id, o.owner, o.reference, e.payment_id, e.account, e.currency, e.amount,
    e.effective_at, e.type
from ledger_entries e join orders o on o.id = e.order_id
"""
_PAYMENTS = """
select p.id, p.order_id, o.owner, o.reference, p.gateway, p.status, p.currency, p.amount, p.amount_captured,
    p.amount_discount, p.amount_surcharge, p.amount_refunded, p.amount_disputed, p.amount_lost,
    p.amount_captured - p.amount_refunded - p.amount_disputed - p.amount_lost as amount_net,
    p.created_at, p.captured_at, p.method, p.gateway_order_id, p.gateway_payment_id, p.bank_reference,
    p.failure_reason, fees.*
from payments p join orders o on o.id = p.order_id, lateral (
    select min(currency) as fee_currency, sum(fee) as amount_fee, sum(fee_tax) as amount_fee_tax
    from settlement_lines
    where order_id = p.order_id and payment_id = p.id and type = 'PAYMENT' and match = 'MATCHED'
) fees
"""
_DISPUTES = """
select d.id, d.order_id, o.owner, o.reference, d.payment_id, p.gateway, d.kind, d.status, p.currency,
    d.amount, d.created_at, d.opened_at, d.changed_at, d.respond_by, d.gateway_dispute_id,
    p.gateway_payment_id, d.reason
from disputes d join payments p on p.id = d.payment_id join orders o on o.id = d.order_id
"""
_SETTLEMENTS = """
select s.id, s.gateway, s.gateway_settlement_id, s.status, s.currency, s.gross, s.fee, s.fee_tax, s.net,
    s.difference, s.bank_reference, s.created_at, s.settled_at, s.failed_at, s.bank_credited_at,
    s.line_count, s.unmatched_line_count
from settlements s
"""
_SETTLEMENT_LINES = """
select l.settlement_id, s.gateway, s.gateway_settlement_id, s.status as settlement_status, s.bank_reference,
    s.settled_at, l.type, l.gateway_type, l.match, l.currency, l.gross, l.fee, l.fee_tax, l.net,
    l.original_currency,
    case when l.original_currency is not null then l.original_amount end as original_amount,
    l.occurred_at, l.order_id, o.owner, o.reference, l.payment_id, l.refund_id, l.dispute_id,
    l.gateway_payment_id, l.gateway_refund_id, l.gateway_dispute_id
from settlements s join settlement_lines l on l.settlement_id = s.id left join orders o on o.id = l.order_id
"""
# The writer reduces a `*_date` timestamp to its date in the export's time zone.
_JOURNAL = """
select j.effective_at as value_date, j.type, j.account, j.currency,
    case when j.amount > 0 then j.amount end as debit, case when j.amount < 0 then -j.amount end as credit,
    j.order_reference, j.gateway_id, j.bank_reference, j.posting_id, j.original_effective_at as original_date,
    j.owner, j.gateway, j.order_id, j.settlement_id
from journal j
"""
# An owner's fees refer to a payout, which belongs to the installation.
_OWNER_JOURNAL = _JOURNAL.replace(
    "from journal j",
    """from (
        select effective_at, original_effective_at, posting_id, type, account, currency, amount, owner,
            gateway, order_id, order_reference, null::text as settlement_id,
            case when settlement_id is null then gateway_id end as gateway_id,
            case when settlement_id is null then bank_reference end as bank_reference
        from journal
    ) j""",
)


class _Query(NamedTuple):
    select: str
    timestamp_column: str
    tiebreaker: str
    owner_column: str | None = None
    """None if the orders' own indexes select the rows, and SQL `null` if the rows have no owner."""


_QUERIES = {
    ExportType.ORDERS: _Query(_ORDERS, "o.created_at", "o.id"),
    ExportType.PAID_ORDERS: _Query(_ORDERS, "o.paid_at", "o.id"),
    ExportType.REFUNDS: _Query(_REFUNDS, "r.created_at", "r.id", "o.owner"),
    ExportType.LEDGER: _Query(
        _LEDGER, "e.created_at", "e.order_id, e.version, e.payment_id, e.sequence, e.account", "o.owner"
    ),
    ExportType.PAYMENTS: _Query(_PAYMENTS, "p.created_at", "p.id", "o.owner"),
    ExportType.DISPUTES: _Query(_DISPUTES, "d.created_at", "d.id", "o.owner"),
    ExportType.SETTLEMENTS: _Query(_SETTLEMENTS, "s.created_at", "s.id", "null"),
    ExportType.SETTLEMENT_LINES: _Query(_SETTLEMENT_LINES, "s.created_at", "s.id, l.key", "null"),
    ExportType.JOURNAL: _Query(
        _JOURNAL,
        "j.effective_at",
        "j.posting_id, j.currency, j.amount desc, j.account",
        "j.owner",
    ),
}
_BATCH_ROWS = 1_000


class ExportError(OperatorError):
    """The export cannot be written as requested. The message is safe to show to any user."""


@asynccontextmanager
async def open_export(
    connection: Connection,
    export_type: ExportType,
    *,
    scope: Scope,
    start: datetime | None,
    end: datetime | None,
    timeout_seconds: float | None = None,
) -> AsyncIterator[tuple[list[str], AsyncIterator[list[asyncpg.Record]]]]:
    """Yield the column names and an iterator of batches of rows, oldest first.

    `timeout_seconds` replaces the connection's timeout for each batch. The first may have to sort all rows.
    """
    select, timestamp_column, tiebreaker, owner_column = _QUERIES[export_type]
    if export_type is ExportType.JOURNAL and isinstance(scope, OwnerScope):
        select = _OWNER_JOURNAL
    where = Where()
    where.add(f"{timestamp_column} is not null")
    where.add_optional(f"{timestamp_column} >= {{}}", start)
    where.add_optional(f"{timestamp_column} < {{}}", end)
    if owner_column:
        where.add_scope(f"{owner_column} = {{}}", scope)
    else:
        where.add(build_index_prefix_condition(where, scope))

    async def fetch_batches() -> AsyncIterator[list[asyncpg.Record]]:
        while batch := await cursor.fetch(_BATCH_ROWS, timeout=timeout_seconds):
            yield batch

    async with connection.transaction(readonly=True):
        statement = await connection.prepare(
            f"{select} where {where} order by {timestamp_column}, {tiebreaker}"
        )
        cursor = await statement.cursor(*where.arguments)
        yield [column.name for column in statement.get_attributes()], fetch_batches()


async def list_owners(connection: asyncpg.Connection) -> list[str]:
    return [row[0] for row in await connection.fetch("select owner from owners")]
