"""The sandbox's clock offset, and the state of the sandbox gateway."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from datetime import datetime

import msgspec

from paystate.db.core.notifications import CHANNEL
from paystate.db.core.pagination import stream_pages
from paystate.db.core.pool import Database
from paystate.domain.reports.models import Report
from paystate.domain.settlements.reports import SettlementLineReport, SettlementReport

CLOCK_TOPIC = "clock"
_PAGE_SIZE = 200

_decode_reports = msgspec.json.Decoder(list[Report]).decode
_decode_payout = msgspec.json.Decoder(SettlementReport).decode
_decode_line = msgspec.json.Decoder(SettlementLineReport).decode


async def load_clock_offset(database: Database) -> int:
    return int(await database.fetch_value("select clock_offset_seconds from installation"))


async def advance_clock(database: Database, seconds: int, max_offset_seconds: int) -> int | None:
    """Add `seconds` to the clock offset and return it, or None if it would exceed `max_offset_seconds`."""
    sql = f"""
        update installation set clock_offset_seconds = clock_offset_seconds + $1
        where sandbox and clock_offset_seconds + $1 <= $2
        returning clock_offset_seconds, pg_notify('{CHANNEL}', '{CLOCK_TOPIC} ' || clock_offset_seconds)
    """
    offset_seconds: int | None = await database.fetch_value(sql, seconds, max_offset_seconds)
    return offset_seconds


class SandboxStore:
    """Stores each order of the sandbox gateway as a list of reports, and its payouts."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def load_reports(self, gateway_order_id: str) -> list[Report]:
        sql = "select reports from sandbox_orders where gateway_order_id = $1"
        return _decode_reports(await self._database.fetch_value(sql, gateway_order_id) or b"[]")

    async def update_reports(
        self,
        gateway_order_id: str,
        mutate: Callable[[list[Report]], object],
        build_lines: Callable[[Sequence[Report]], list[SettlementLineReport]] | None = None,
    ) -> list[Report]:
        """Apply `mutate` to the order's reports under a row lock, and store and return the result.

        The lines that `build_lines` derives from the result are stored as unsettled, unless they exist.
        """
        lock_sql = """
            insert into sandbox_orders (gateway_order_id, reports, changed_at) values ($1, '[]', now())
            on conflict (gateway_order_id) do update set changed_at = now() returning reports
        """
        update_sql = "update sandbox_orders set reports = $2 where gateway_order_id = $1"
        line_sql = """
            insert into sandbox_payout_lines (id, currency, net, occurred_at, report)
            values ($1, $2, $3, $4, $5) on conflict do nothing
        """
        async with self._database.connection() as connection, connection.transaction():
            reports = _decode_reports(await connection.fetchval(lock_sql, gateway_order_id))
            mutate(reports)
            await connection.execute(update_sql, gateway_order_id, reports)
            for line in build_lines(reports) if build_lines else ():
                await connection.execute(line_sql, line.key, line.currency, line.net, line.occurred_at, line)
        return reports

    async def list_changed_reports(self, since: datetime, before: datetime) -> AsyncIterator[list[Report]]:
        """Yield the reports of each order that last changed in the period."""
        sql = f"""
            select gateway_order_id as id, reports from sandbox_orders
            where gateway_order_id > $1 and changed_at >= $2 and changed_at < $3 order by 1 limit {_PAGE_SIZE}
        """
        async for rows in stream_pages(lambda after: self._database.fetch(sql, after, since, before)):
            for row in rows:
                yield _decode_reports(row["reports"])

    async def add_payouts(
        self,
        now: datetime,
        build_payouts: Callable[[list[tuple[str, datetime, int]]], Iterable[SettlementReport]],
    ) -> list[SettlementReport]:
        """Store and return `build_payouts(daily_totals)`. Each takes the unsettled lines before it."""
        totals_sql = """
            select currency, date_trunc('day', occurred_at, 'UTC'), sum(net)::bigint from sandbox_payout_lines
            where payout_id is null and occurred_at < $1 group by 1, 2 order by 2, 1
        """
        insert_sql = """
            with payout as (insert into sandbox_payouts (id, created_at, report) values ($1, $2, $3))
            update sandbox_payout_lines set payout_id = $1
            where payout_id is null and currency = $4 and occurred_at < $2
        """
        async with self._database.connection() as connection, connection.transaction():
            # A line inserted between the statements would join a payout whose net does not include it.
            await connection.execute("lock table sandbox_payout_lines in exclusive mode")
            totals = [(currency, day, net) for currency, day, net in await connection.fetch(totals_sql, now)]
            payouts = list(build_payouts(totals))
            for payout in payouts:
                payout_id = payout.gateway_settlement_id
                await connection.execute(insert_sql, payout_id, payout.created_at, payout, payout.currency)
        return payouts

    async def load_payout(self, id: str) -> SettlementReport | None:
        report = await self._database.fetch_value("select report from sandbox_payouts where id = $1", id)
        return _decode_payout(report) if report else None

    async def list_payouts(self, since: datetime, before: datetime) -> AsyncIterator[SettlementReport]:
        sql = f"""
            select id, report from sandbox_payouts
            where id > $1 and created_at >= $2 and created_at < $3 order by id limit {_PAGE_SIZE}
        """
        async for rows in stream_pages(lambda after: self._database.fetch(sql, after, since, before)):
            for row in rows:
                yield _decode_payout(row["report"])

    async def list_payout_lines(self, id: str) -> AsyncIterator[list[SettlementLineReport]]:
        sql = f"""
            select id, report from sandbox_payout_lines
            where id > $1 and payout_id = $2 order by id limit {_PAGE_SIZE}
        """
        async for rows in stream_pages(lambda after: self._database.fetch(sql, after, id)):
            yield [_decode_line(row["report"]) for row in rows]
