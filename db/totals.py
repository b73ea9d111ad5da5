"""Totals, balances and account movements, from the rollups. PostgreSQL sums them as exact decimals."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from paystate.db.core.pagination import fetch_with_custom_plan
from paystate.db.core.pool import Database
from paystate.db.core.query_builder import Where
from paystate.db.core.scope import Scope
from paystate.db.ledger.rollups import build_movements_source
from paystate.db.orders.queries import build_index_prefix_condition
from paystate.domain.core.enums import CAPTURE_POSTINGS, DISPUTE_POSTINGS, REFUND_POSTINGS, PostingType
from paystate.domain.ledger import FEE_TAX, GATEWAY_FEES
from paystate.domain.periods import Period


class Sums(NamedTuple):
    bucket: int
    """The zero-based index of the period."""
    gateway: str | None
    currency: str
    orders_paid: int
    captured: int
    refunded: int
    charged_back: int
    fees: int
    fee_tax: int

    @property
    def net(self) -> int:
        return self.captured - self.refunded - self.charged_back


class Attempts(NamedTuple):
    bucket: int
    gateway: str
    attempts: int
    captured: int
    failed: int
    median_seconds_to_capture: float | None
    p90_seconds_to_capture: float | None

    @property
    def success_rate(self) -> float | None:
        completed_count = self.captured + self.failed
        return self.captured / completed_count if completed_count else None


class Balance(NamedTuple):
    account: str
    currency: str
    amount: int


class AccountMovement(NamedTuple):
    gateway: str
    currency: str
    account: str
    type: PostingType
    amount: int


async def read_sums(
    database: Database, scope: Scope, periods: Sequence[Period], *, by_gateway: bool
) -> list[Sums]:
    """Return the totals of each period by currency, and by gateway if `by_gateway`, from one snapshot."""
    where = Where()
    where.add_scope("owner = {}", scope)
    conditions = [
        f"account like 'gateway:%' and type = any({where.bind(sorted(types))})"
        for types in (CAPTURE_POSTINGS, REFUND_POSTINGS, DISPUTE_POSTINGS)
    ] + [f"account = '{account}'" for account in (GATEWAY_FEES, FEE_TAX)]
    captured, refunded, charged_back, fees, fee_tax = (
        f"coalesce(sum(amount) filter (where {condition}), 0)" for condition in conditions
    )
    where.add(f"(orders_paid <> 0 or {' or '.join(conditions)})")
    sql = f"""
        select bucket, {"gateway" if by_gateway else "null::text"}, currency,
            sum(orders_paid), {captured}, -{refunded}, -{charged_back}, {fees}, {fee_tax}
        from {build_movements_source(where, periods)}
        group by 1, 2, 3 having sum(orders_paid) <> 0 or count(account) > 0 order by 1, 2, 3
    """
    rows = await fetch_with_custom_plan(database, sql, *where.arguments)
    return [Sums(row[0], row[1], row[2], *map(int, row[3:])) for row in rows]


async def read_attempts(
    database: Database, scope: Scope, period: Period, boundaries: list[datetime]
) -> list[Attempts]:
    """Return payment statistics by bucket and gateway, for the orders created in `period`."""
    where = Where()
    seconds = "within group (order by extract(epoch from greatest(p.captured_at - p.created_at, '0')))"
    captured = "filter (where p.captured_at is not null)"
    sql = f"""
        select width_bucket(o.created_at, {where.bind(boundaries)}::timestamptz[]), p.gateway,
            count(*), count(*) {captured}, count(*) filter (where p.status = 'FAILED'),
            percentile_cont(0.5) {seconds} {captured}, percentile_cont(0.9) {seconds} {captured}
        from orders o, lateral (select * from payments where order_id = o.id offset 0) p
        where {build_index_prefix_condition(where, scope)}
            and o.created_at >= {where.bind(period.start)} and o.created_at < {where.bind(period.end)}
        group by 1, 2 order by 1, 2
    """
    return [Attempts(*row) for row in await fetch_with_custom_plan(database, sql, *where.arguments)]


async def read_balances(
    database: Database, scope: Scope, period: Period, gateway: str | None = None
) -> list[Balance]:
    """Return the sum of each account's entries in `period`."""
    where = _build_entry_condition(scope)
    where.add_optional("gateway = {}", gateway)
    source = build_movements_source(where, [period])
    sql = f"select account, currency, sum(amount) from {source} group by 1, 2 order by 2, 1"
    rows = await fetch_with_custom_plan(database, sql, *where.arguments)
    return [Balance(account, currency, int(amount)) for account, currency, amount in rows]


async def read_account_movements(database: Database, scope: Scope, period: Period) -> list[AccountMovement]:
    where = _build_entry_condition(scope)
    sql = f"""
        select gateway, currency, account, type, sum(amount) from {build_movements_source(where, [period])}
        group by 1, 2, 3, 4 having sum(amount) <> 0 order by 2, 1, 3, 4
    """
    return [
        AccountMovement(gateway, currency, account, PostingType(posting_type), int(amount))
        for gateway, currency, account, posting_type, amount in await fetch_with_custom_plan(
            database, sql, *where.arguments
        )
    ]


def _build_entry_condition(scope: Scope) -> Where:
    where = Where()
    where.add("account is not null")
    where.add_scope("owner = {}", scope)
    return where
