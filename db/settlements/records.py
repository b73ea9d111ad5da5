"""Reads and writes settlements, their accounts and their bank lines, under the account's lock."""

from collections.abc import AsyncIterator, Iterable
from datetime import datetime

import msgspec

from paystate.db.core.pool import Connection
from paystate.db.settlements.transactions import fetch_records, stream_records
from paystate.domain.settlements.mismatches import UnsettledCapture
from paystate.domain.settlements.models import Settlement
from paystate.domain.settlements.statements import BankMatch, StatementPeriod, StoredBankLine

_COLUMNS = Settlement.__struct_fields__
_UPSERT = f"""
insert into settlements ({", ".join(_COLUMNS)})
values ({", ".join(f"${index + 1}" for index in range(len(_COLUMNS)))})
on conflict (id) do update set {", ".join(f"{column} = excluded.{column}" for column in _COLUMNS[1:])}
"""
# A paid payout without lines may contain any earlier capture.
_SELECT_UNSETTLED = """
select id, order_id, gateway_payment_id, amount_captured, currency, captured_at from payments p
where captured_at < $3 and gateway = $1 and amount_captured > 0
    and captured_at >= (
        select greatest($2, max(created_at)) from settlements
        where gateway = $1 and status = 'PAID' and not has_lines
    )
    and (
        select true from settlement_lines l
        where l.order_id = p.order_id and l.payment_id = p.id and l.type = 'PAYMENT' limit 1
    ) is null
order by id || ''
"""


async def find_settlement(
    connection: Connection, gateway: str, gateway_settlement_id: str
) -> Settlement | None:
    sql = "select * from settlements where gateway = $1 and gateway_settlement_id = $2"
    return next(iter(await fetch_records(connection, Settlement, sql, gateway, gateway_settlement_id)), None)


async def load_settlement(connection: Connection, id: str) -> Settlement:
    [settlement] = await fetch_records(connection, Settlement, "select * from settlements where id = $1", id)
    return settlement


async def load_settlements(connection: Connection, gateway: str | None = None) -> list[Settlement]:
    sql = "select * from settlements where $1::text is null or gateway = $1 order by id"
    return await fetch_records(connection, Settlement, sql, gateway)


async def store_settlement(connection: Connection, settlement: Settlement) -> None:
    await connection.execute(_UPSERT, *msgspec.structs.astuple(settlement))


async def get_start(connection: Connection, gateway: str) -> datetime | None:
    """Return when matching starts, or None if the account has neither a start date nor a payout."""
    sql = """
        select coalesce(starts_at, (select min(created_at) from settlements where gateway = $1))
        from settlement_accounts where gateway = $1
    """
    start: datetime | None = await connection.fetchval(sql, gateway)
    return start


async def store_start(connection: Connection, gateway: str, starts_at: datetime) -> None:
    await connection.execute(
        "update settlement_accounts set starts_at = $2 where gateway = $1", gateway, starts_at
    )


def stream_unsettled_captures(
    connection: Connection, gateway: str, since: datetime, before: datetime
) -> AsyncIterator[list[UnsettledCapture]]:
    """Yield the captures in [since, before) that no payout has a line for, sorted by id."""
    return stream_records(connection, UnsettledCapture, _SELECT_UNSETTLED, gateway, since, before)


async def load_bank_lines(connection: Connection) -> list[StoredBankLine]:
    rows = await connection.fetch(f"select {', '.join(StoredBankLine._fields)} from bank_lines order by id")
    return [StoredBankLine(*row) for row in rows]


async def store_bank_line(connection: Connection, match: BankMatch, effective_at: datetime) -> None:
    sql = """
        with inserted as (
            insert into bank_lines (settlement_id, date, amount, currency, is_by_reference)
            values ($1, $2, $3::bigint, $4, $5)
        )
        update settlements set bank_credited_at = greatest(bank_credited_at, $6) where id = $1 and $3 > 0
    """
    line = match.line
    values = match.settlement_id, line.date, line.amount, line.currency, match.is_by_reference, effective_at
    await connection.execute(sql, *values)


async def delete_bank_line(connection: Connection, line: StoredBankLine) -> None:
    sql = """
        delete from bank_lines where id = (
            select min(id) from bank_lines
            where (settlement_id, date, amount, currency, is_by_reference) = ($1, $2, $3, $4, $5)
        )
    """
    await connection.execute(sql, *line)
    sql = """
        update settlements set bank_credited_at = null
        where id = $1 and not exists (select from bank_lines where settlement_id = $1 and amount > 0)
    """
    await connection.execute(sql, line.settlement_id)


async def load_statement_periods(connection: Connection) -> list[StatementPeriod]:
    rows = await connection.fetch("select currency, first_date, last_date from bank_statements")
    return [StatementPeriod(*row) for row in rows]


async def store_statement_periods(connection: Connection, periods: Iterable[StatementPeriod]) -> None:
    sql = """
        insert into bank_statements (currency, first_date, last_date) values ($1, $2, $3)
        on conflict do nothing
    """
    await connection.executemany(sql, sorted(periods))
