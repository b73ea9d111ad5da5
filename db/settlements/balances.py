"""Reads what has been posted for settlements, to compare it with what they imply."""

from collections.abc import Iterable
from datetime import datetime

from paystate.db.core.pool import Connection
from paystate.db.settlements.transactions import BULK_TIMEOUT_SECONDS, fetch_records
from paystate.domain.core.enums import PostingType
from paystate.domain.ledger import FEE_TAX, GATEWAY_FEES, Balances, get_gateway_account
from paystate.domain.settlements.models import Settlement
from paystate.domain.settlements.postings import UnpostedFee

_SELECT_UNPOSTED_FEES = f"""
select owner, currency, sum(fee) as fee, sum(fee_tax) as fee_tax from (
    select (select owner from orders where id = l.order_id) as owner, currency, fee, fee_tax
    from settlement_lines l where settlement_id = $1 and match = 'MATCHED'
    union all
    select owner, currency, case account when '{GATEWAY_FEES}' then -amount else 0 end,
        case account when '{FEE_TAX}' then -amount else 0 end
    from account_entries where settlement_id = $1 and type = '{PostingType.FEE}'
) fees
group by 1, 2 having sum(fee) <> 0 or sum(fee_tax) <> 0
"""
# A revised capture is settled with its final amount, so its revision counts from the time of the capture.
_SELECT_SETTLED_BEFORE = """
select currency, sum(amount)::bigint from (
    select currency, amount from ledger_entries e where account = $2 and $3 > case
        when type = 'CAPTURE_REVISION' then (select captured_at from payments where id = e.payment_id)
        else coalesce(original_effective_at, effective_at) end
    union all
    select currency, amount from account_entries
    where settlement_id is null and account = $2 and order_id is not null and effective_at < $3
    union all
    select cleared_currency, -cleared_amount from settlement_lines l
    where match = 'MATCHED' and moved_at < $3
        and (select gateway from settlements where id = l.settlement_id) = $1
) amounts group by 1
"""
_SELECT_REVERSAL_EVIDENCE = f"""
select least(
    (select min(coalesce(original_effective_at, effective_at)) from account_entries
        where settlement_id = $1 and type = '{PostingType.BANK_DEBIT}'),
    (select min(created_at) from settlements s
        where gateway = $2 and created_at > $3 and created_at < $4 and (
            select true from settlement_lines l where l.settlement_id = s.id and l.match = 'CARRIED' and (
                (l.carries_failed_payout and l.net = $5)
                or (select true from settlement_lines where settlement_id = $1 and key = l.key)
            ) limit 1
        ))
)
"""


async def sum_postings(connection: Connection, settlement_id: str, types: Iterable[PostingType]) -> Balances:
    sql = """
        select account, currency, sum(amount)::bigint from account_entries
        where settlement_id = $1 and type = any($2) group by 1, 2 having sum(amount) <> 0
    """
    rows = await connection.fetch(sql, settlement_id, [*types], timeout=BULK_TIMEOUT_SECONDS)
    return {(account, currency): amount for account, currency, amount in rows}


async def sum_postings_by_time(
    connection: Connection, gateway: str, settlement_id: str | None, type: PostingType
) -> dict[datetime, Balances]:
    """Return the posted balances by the time that they were posted for, whether or not it was closed."""
    sql = """
        select coalesce(original_effective_at, effective_at), account, currency, sum(amount)::bigint
        from account_entries
        where (settlement_id = $2 or ($2 is null and settlement_id is null)) and gateway = $1 and type = $3
        group by 1, 2, 3 having sum(amount) <> 0
    """
    posted: dict[datetime, Balances] = {}
    for time, account, currency, amount in await connection.fetch(sql, gateway, settlement_id, type):
        posted.setdefault(time, {})[account, currency] = amount
    return posted


async def find_reversal_evidence(connection: Connection, settlement: Settlement) -> datetime | None:
    """Return when the bank first took the failed payout back, or another payout first carried it."""
    arguments = settlement.id, settlement.gateway, settlement.created_at, settlement.failed_at, settlement.net
    time: datetime | None = await connection.fetchval(_SELECT_REVERSAL_EVIDENCE, *arguments)
    return time


async def sum_settled_before(connection: Connection, gateway: str, start: datetime) -> list[tuple[str, int]]:
    """Return, by currency, what the ledger moved before `start` and no stored payout contains."""
    arguments = gateway, get_gateway_account(gateway), start
    rows = await connection.fetch(_SELECT_SETTLED_BEFORE, *arguments, timeout=BULK_TIMEOUT_SECONDS)
    return [(currency, amount) for currency, amount in rows]


async def list_unposted_fees(connection: Connection, settlement_id: str) -> list[UnpostedFee]:
    return await fetch_records(connection, UnpostedFee, _SELECT_UNPOSTED_FEES, settlement_id)
