"""Imports bank statements."""

from collections.abc import Iterable
from datetime import UTC, date, tzinfo

from paystate.db.core.pool import Connection, Database
from paystate.db.ledger.postings import store_postings
from paystate.db.settlements import records
from paystate.db.settlements.transactions import lock_account
from paystate.domain.core.enums import PostingType
from paystate.domain.settlements.bank_matching import BankMatcher, PayoutIndex, get_effective_time
from paystate.domain.settlements.mismatches import find_bank_mismatches
from paystate.domain.settlements.models import Settlement
from paystate.domain.settlements.postings import build_posting, calculate_bank_balances
from paystate.domain.settlements.statements import (
    BankLine,
    StatementPeriod,
    StatementResult,
    StoredBankLine,
)
from paystate.engine.core.clock import Clock
from paystate.engine.settlements.recalculation import Recalculator


class StatementService:
    """Matches bank statements with the payouts of all accounts."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock

    async def import_statement(
        self,
        lines: Iterable[BankLine],
        *,
        time_zone: tzinfo = UTC,
        period: tuple[date, date] | None = None,
        dry_run: bool = False,
    ) -> StatementResult:
        """Store and post the `lines` that belong to a payout. `period` extends the dates that they cover.

        All lines are read before the first write, so an exception from `lines` changes nothing.
        """
        async with self._database.connection() as connection:
            index = PayoutIndex(await records.load_settlements(connection))
        candidates, line_count, dates, currencies = [], 0, set(period or ()), set()
        for line in lines:
            line_count += 1
            dates.add(line.date)
            currencies.add(line.currency)
            if index.is_candidate(line):
                candidates.append(line)
        periods = [StatementPeriod(currency, min(dates), max(dates)) for currency in currencies]
        async with lock_account(self._database, None) as connection:
            settlements = await records.load_settlements(connection)
            matcher = BankMatcher(settlements, await records.load_bank_lines(connection))
            matcher.match_lines(candidates, periods)
            all_periods = periods + await records.load_statement_periods(connection)
            if not dry_run:
                await records.store_statement_periods(connection, periods)
                await self._store_matches(connection, settlements, matcher, time_zone)
        return StatementResult(
            line_count=line_count,
            first_date=min(dates, default=None),
            last_date=max(dates, default=None),
            matches=matcher.matches,
            superseded_lines=matcher.superseded_lines,
            ambiguous_lines=matcher.ambiguous_lines,
            mismatches=[
                str(message)
                for _, message in find_bank_mismatches(settlements, matcher.list_used_lines(), all_periods)
            ],
        )

    async def _store_matches(
        self, connection: Connection, settlements: list[Settlement], matcher: BankMatcher, time_zone: tzinfo
    ) -> None:
        now, postings = self._clock.now(), []
        by_id = {settlement.id: settlement for settlement in settlements}

        def post_line(settlement_id: str, line: BankLine | StoredBankLine, sign: int) -> None:
            posting_type = PostingType.BANK_CREDIT if line.amount > 0 else PostingType.BANK_DEBIT
            amounts = calculate_bank_balances([(line.currency, sign * line.amount)])
            effective_at = get_effective_time(line.date, time_zone, now)
            postings.append(build_posting(by_id[settlement_id], posting_type, effective_at, amounts))

        for stored in matcher.superseded_lines:
            await records.delete_bank_line(connection, stored)
            post_line(stored.settlement_id, stored, -1)
        for match in matcher.matches:
            if match.is_new:
                await records.store_bank_line(
                    connection, match, get_effective_time(match.line.date, time_zone, now)
                )
                post_line(match.settlement_id, match.line, 1)
        await store_postings(connection, postings, now)
        for gateway in sorted({settlement.gateway for settlement in settlements}):
            await Recalculator(connection, now).recalculate_bank(gateway)
