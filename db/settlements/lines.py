"""Stages, stores and matches the lines of a settlement."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from operator import attrgetter

from paystate.db.core.pool import Connection, Database, UnavailableError
from paystate.db.settlements.transactions import BULK_TIMEOUT_SECONDS, fetch_records, stream_records
from paystate.domain.settlements.matching import LineCandidate, MatchResult
from paystate.domain.settlements.mismatches import SettledItem
from paystate.domain.settlements.models import LineTotal, Settlement
from paystate.domain.settlements.reports import SettlementLineReport

_REPORT_FIELDS = SettlementLineReport.__struct_fields__
_REPORT_COLUMNS = ["refund_reference" if name == "refund_id" else name for name in _REPORT_FIELDS]
_get_report_values = attrgetter(*_REPORT_FIELDS)


def _list_columns(columns: Sequence[str], alias: str) -> str:
    return ", ".join(f"{alias}.{column}" for column in columns)


_DELETE_UNLISTED = """
delete from settlement_lines l where settlement_id = $1
    and (select true from staged_settlement_lines s where s.fetch_id = $2 and s.key = l.key limit 1) is null
"""
# A list that shifts between two pages repeats a line.
_UPSERT_STAGED = f"""
with staged as (delete from staged_settlement_lines where fetch_id = $2 returning *),
upserted as (
    insert into settlement_lines as l (settlement_id, match, {", ".join(_REPORT_COLUMNS)})
    select distinct on (s.key) $1, 'UNMATCHED', {_list_columns(_REPORT_COLUMNS, "s")}
    from staged s order by s.key
    on conflict (settlement_id, key) do update
    set ({", ".join(_REPORT_COLUMNS[1:])}) = ({_list_columns(_REPORT_COLUMNS[1:], "excluded")})
    where ({_list_columns(_REPORT_COLUMNS, "l")})
        is distinct from ({_list_columns(_REPORT_COLUMNS, "excluded")})
)
select count(*) from staged
"""

# The payment of line `l` at gateway $1. Each subquery runs only if those before it find nothing.
_PAYMENT_ID = """coalesce(
    (select id from payments where gateway_payment_id = l.gateway_payment_id and gateway = $1
        and gateway <> 'external'),
    (select payment_id from refunds x where gateway_refund_id = l.gateway_refund_id
        and (select gateway from payments where id = x.payment_id) = $1 limit 1),
    (select payment_id from disputes x where gateway_dispute_id = l.gateway_dispute_id
        and (select gateway from payments where id = x.payment_id) = $1 limit 1),
    (select x.id from gateway_orders g,
            lateral (select * from payments where order_id = g.order_id offset 0) x
        where l.gateway_payment_id is null and g.gateway_order_id = l.gateway_order_id and g.gateway = $1
            and x.first_attempt_id = g.id and x.amount_captured > 0
        order by x.captured_at limit 1)
)"""
# A line without a refund or dispute id takes the payment's record with its amount and the nearest time.
_SELECT_CANDIDATES = f"""
with failed as materialized (
    select id, created_at from settlements
    where gateway = $1 and failed_at is not null and (created_at, id) < ($3, $2)
)
select l.ctid as row_id, l.key, l.type, l.gross, l.currency, l.original_amount, l.original_currency,
    l.carries_failed_payout, l.occurred_at, exists (select from failed) as has_failed_payout,
    (
        select true from failed f where f.created_at > $3 - interval '90 days' and (
            select (type, gross) = (l.type, l.gross) from settlement_lines
            where settlement_id = f.id and key = l.key
        ) limit 1
    ) is not null as is_in_failed_payout,
    p.order_id, p.id as payment_id, p.currency as payment_currency, r.id as refund_id, d.id as dispute_id,
    case l.type when 'PAYMENT' then nullif(p.amount_captured, 0) else coalesce(r.amount, d.amount) end
        as recorded_amount,
    case l.type when 'PAYMENT' then p.captured_at else coalesce(r.succeeded_at, d.opened_at) end
        as recorded_at,
    d.changed_at
from settlement_lines l
left join lateral (select * from payments where id = (select {_PAYMENT_ID}) offset 0) p on true
left join lateral (
    select * from refunds r where l.type = 'REFUND' and r.payment_id = p.id and (
        r.gateway_refund_id = l.gateway_refund_id or coalesce(r.reference, r.id) = l.refund_reference
        or (l.gateway_refund_id is null and l.refund_reference is null and r.status <> 'WITHDRAWN'
            and (r.amount = abs(coalesce(l.original_amount, l.gross)) or l.currency <> p.currency))
    )
    order by r.amount <> abs(coalesce(l.original_amount, l.gross)),
        abs(extract(epoch from coalesce(r.succeeded_at, r.created_at) - l.occurred_at)), r.id limit 1
) r on true
left join lateral (
    select * from disputes d where l.type = 'DISPUTE' and d.order_id = p.order_id and d.payment_id = p.id
        and coalesce(d.gateway_dispute_id = l.gateway_dispute_id, true)
    order by d.kind <> 'CHARGEBACK', d.amount <> abs(coalesce(l.original_amount, l.gross)),
        abs(extract(epoch from d.opened_at - l.occurred_at)), d.id limit 1
) d on true
where l.settlement_id = $2
"""
_MATCH_COLUMNS = MatchResult.__struct_fields__[1:]
_get_match_values = attrgetter(*_MATCH_COLUMNS)
_UPDATE_MATCHES = f"""
update settlement_lines l set ({", ".join(_MATCH_COLUMNS)}) = ({_list_columns(_MATCH_COLUMNS, "m")})
from unnest(
    $1::text[]::tid[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::bigint[], $8::text[],
    $9::timestamptz[]
) m (row_id, {", ".join(_MATCH_COLUMNS)})
where l.ctid = m.row_id
    and ({_list_columns(_MATCH_COLUMNS, "l")}) is distinct from ({_list_columns(_MATCH_COLUMNS, "m")})
"""

_SELECT_TOTALS = """
select match, type = 'FEE' as is_fee, currency, cleared_currency, count(*) as line_count, sum(gross) as gross,
    sum(fee) as fee, sum(fee_tax) as fee_tax, sum(net) as net,
    coalesce(sum(cleared_amount), 0) as cleared_amount
from settlement_lines where settlement_id = $1 group by 1, 2, 3, 4
"""
_SELECT_ITEMS = """
select l.key, l.type, l.order_id, l.payment_id, total.amount as settled_amount, p.currency,
    coalesce(l.cleared_currency, l.currency) as settled_currency,
    coalesce(r.gateway_refund_id, d.gateway_dispute_id, l.gateway_refund_id, l.gateway_dispute_id,
        p.gateway_payment_id) as gateway_id,
    case when l.type = 'PAYMENT' then p.amount_captured when d.kind = 'CHARGEBACK' then d.amount
        else coalesce(r.amount, 0) end as recorded_amount,
    coalesce(r.status <> 'SUCCEEDED', d.status <> 'LOST', false) as may_be_reversed
from settlement_lines l,
    lateral (select * from payments where id = l.payment_id offset 0) p
    left join lateral (select * from refunds where id = l.refund_id offset 0) r on true
    left join lateral (select * from disputes where id = l.dispute_id offset 0) d on true,
    lateral (
        select sum(coalesce(cleared_amount, gross)) as amount,
            min(key) filter (where settlement_id = l.settlement_id) as first_key
        from settlement_lines o where o.order_id = l.order_id and o.match <> 'CARRIED'
            and (o.payment_id, o.type, o.refund_id, o.dispute_id)
                is not distinct from (l.payment_id, l.type, l.refund_id, l.dispute_id)
    ) total
where l.settlement_id = $1 and l.match in ('MATCHED', 'UNMATCHED') and l.key = total.first_key
order by l.key
"""
_SELECT_MATCHABLE = f"""
select id from settlements s where gateway = $1 and unmatched_line_count > 0 and (
    select true from settlement_lines l where l.settlement_id = s.id and l.match = 'UNMATCHED'
        and (l.carries_failed_payout or {_PAYMENT_ID} is not null)
    limit 1
)
order by created_at, id
"""
# The margin covers transactions that commit late, and the clock skew between servers.
_SELECT_REVISED = """
select id from settlements s where gateway = $1 and id = any(array(
    select distinct l.settlement_id from ledger_entries e, lateral (
        select settlement_id from settlement_lines
        where order_id = e.order_id and payment_id = e.payment_id
            and type = replace(split_part(e.type, '_', 1), 'CAPTURE', 'PAYMENT') offset 0
    ) l
    where e.type <> 'CAPTURE' and e.created_at >= (
        select coalesce(compared_at, (select min(fetched_at) from settlements where gateway = $1))
            - interval '10 minutes'
        from settlement_accounts where gateway = $1
    )
))
order by created_at, id
"""


class StoredCandidate(LineCandidate, frozen=True, kw_only=True, gc=False):
    row_id: str


async def stage_lines(database: Database, fetch_id: str, lines: Sequence[SettlementLineReport]) -> None:
    async with database.connection() as connection:
        await connection.copy_records_to_table(
            "staged_settlement_lines",
            columns=["fetch_id", *_REPORT_COLUMNS],
            records=[(fetch_id, *_get_report_values(line)) for line in lines],
        )


async def delete_staged_lines(database: Database, fetch_id: str | None = None) -> None:
    """Delete the lines of `fetch_id`, or, if it is None, those that a killed process left behind."""
    condition, arguments = (
        ("fetch_id = $1", [fetch_id]) if fetch_id else ("staged_at < now() - interval '1 day'", [])
    )
    async with database.connection() as connection:
        sql = f"delete from staged_settlement_lines where {condition}"
        await connection.execute(sql, *arguments, timeout=BULK_TIMEOUT_SECONDS)


async def store_staged_lines(
    connection: Connection, settlement: Settlement, fetch_id: str, staged_count: int
) -> None:
    """Replace the lines of `settlement`. A failed payout loses none, because a gateway may move them."""
    if not settlement.is_failed:
        await connection.execute(_DELETE_UNLISTED, settlement.id, fetch_id, timeout=BULK_TIMEOUT_SECONDS)
    found_count = await connection.fetchval(
        _UPSERT_STAGED, settlement.id, fetch_id, timeout=BULK_TIMEOUT_SECONDS
    )
    if found_count != staged_count:  # A crash or a failover empties an unlogged table.
        raise UnavailableError(f"The database kept {found_count:,} of {staged_count:,} fetched lines.")


def stream_candidates(connection: Connection, settlement: Settlement) -> AsyncIterator[list[StoredCandidate]]:
    arguments = settlement.gateway, settlement.id, settlement.created_at
    return stream_records(connection, StoredCandidate, _SELECT_CANDIDATES, *arguments)


async def store_matches(
    connection: Connection, candidates: Sequence[StoredCandidate], results: Sequence[MatchResult]
) -> None:
    row_ids = [candidate.row_id for candidate in candidates]
    await connection.execute(_UPDATE_MATCHES, row_ids, *zip(*map(_get_match_values, results), strict=True))


async def sum_lines(connection: Connection, settlement_id: str) -> list[LineTotal]:
    return await fetch_records(connection, LineTotal, _SELECT_TOTALS, settlement_id)


def stream_settled_items(connection: Connection, settlement_id: str) -> AsyncIterator[list[SettledItem]]:
    """Yield each capture, refund and dispute that the settlement has a line for, sorted by key."""
    return stream_records(connection, SettledItem, _SELECT_ITEMS, settlement_id)


async def list_matchable_settlements(connection: Connection, gateway: str) -> list[str]:
    """Return the ids of the settlements with an unmatched line that may match now."""
    return [
        row[0] for row in await connection.fetch(_SELECT_MATCHABLE, gateway, timeout=BULK_TIMEOUT_SECONDS)
    ]


async def list_revised_settlements(database: Database, gateway: str) -> list[str]:
    """Return the ids of the settlements with a capture, refund or dispute changed since `compared_at`."""
    async with database.connection() as connection:
        rows = await connection.fetch(_SELECT_REVISED, gateway, timeout=BULK_TIMEOUT_SECONDS)
    return [row[0] for row in rows]


async def store_compared_at(connection: Connection, gateway: str, compared_at: datetime) -> None:
    sql = "update settlement_accounts set compared_at = $2 where gateway = $1"
    await connection.execute(sql, gateway, compared_at)


async def list_repeating_settlements(connection: Connection, settlement: Settlement) -> list[str]:
    """Return the ids of the later settlements that may pay out `settlement` again."""
    sql = """
        select id from settlements s
        where gateway = $2 and (created_at, id) > ($3, $1) and created_at < $3 + interval '90 days' and (
            select true from settlement_lines l where l.settlement_id = s.id and (
                l.carries_failed_payout
                or (select true from settlement_lines where settlement_id = $1 and key = l.key)
            ) limit 1
        )
        order by created_at, id
    """
    arguments = settlement.id, settlement.gateway, settlement.created_at
    return [row[0] for row in await connection.fetch(sql, *arguments, timeout=BULK_TIMEOUT_SECONDS)]
