"""Audits the rollups, the count of paid orders, and the postings without an order."""

import asyncpg

_MAX_FINDINGS = 100

# One statement for each check, so that it reads one snapshot despite concurrent writes.
_CHECKS = (
    """
    with expected as materialized (
        select get_bucket_start(effective_at) as starts_at, owner, gateway, currency, account, type,
            sum(amount + orders_paid) as total
        from movements group by 1, 2, 3, 4, 5, 6
    )
    select format('the %s-minute rollup of %s at %s (%s) is %s, but its entries add up to %s',
        width_minutes, coalesce(account, 'paid orders'), starts_at,
        concat_ws(', ', owner, gateway, currency, type), sum(stored), sum(expected))
    from (
        select width_minutes, starts_at, owner, gateway, currency, account, type,
            amount + orders_paid as stored, 0 as expected
        from rollups
        union all
        select width_minutes, get_bucket_start(starts_at, width_minutes), owner, gateway, currency,
            account, type, stored, expected
        from rollup_widths, (
            select starts_at, owner, gateway, currency, account, type,
                amount + orders_paid as stored, 0 as expected
            from rollup_queue
            union all
            select starts_at, owner, gateway, currency, account, type, 0, total from expected
        ) buckets
    ) figures
    group by width_minutes, starts_at, owner, gateway, currency, account, type
    having sum(stored) <> sum(expected)
    """,
    """
    select format('%s is counted as paid %s times at %s, instead of %s',
        order_id, sum(stored), paid_at, sum(expected))
    from (
        select order_id, owner, gateway, currency, paid_at, orders_paid as stored, 0 as expected
        from paid_order_changes
        union all
        select o.id, o.owner, p.gateway, o.currency, o.paid_at, 0, 1
        from orders o left join payments p on p.id = o.paid_by where o.paid_at is not null
    ) counts
    group by order_id, owner, gateway, currency, paid_at having sum(stored) <> sum(expected)
    """,
    """
    select format('posting %s sums to %s %s', posting_id, sum(amount), currency)
    from account_entries group by posting_id, owner, gateway, type, effective_at, currency
    having sum(amount) <> 0
    """,
    """
    select distinct format('posting %s was moved to %s, which is not the end of its closed period',
        posting_id, effective_at)
    from journal
    where original_effective_at >= effective_at
        or original_effective_at is not null and effective_at not in (select closed_before from period_closes)
    """,
)


async def audit_ledger(connection: asyncpg.Connection) -> list[str]:
    """Return a message for each inconsistency, up to a limit for each kind."""
    return [row[0] for sql in _CHECKS for row in await connection.fetch(f"{sql} limit {_MAX_FINDINGS}")]
