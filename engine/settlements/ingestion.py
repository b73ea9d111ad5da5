"""Stores one payout: its lines are staged while they arrive, and then take effect in one transaction."""

from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime

from paystate.db.core.pool import Connection, Database, UnavailableError
from paystate.db.settlements import lines, records
from paystate.db.settlements.transactions import lock_account
from paystate.domain.core.ids import IdPrefix
from paystate.domain.settlements.models import Settlement, build_settlement
from paystate.domain.settlements.reports import SettlementLineReport, SettlementReport
from paystate.engine.core.clock import Clock
from paystate.engine.core.ids import generate_id
from paystate.engine.settlements.recalculation import Recalculator


async def ingest_settlement(
    database: Database,
    clock: Clock,
    gateway: str,
    report: SettlementReport,
    line_pages: AsyncIterator[list[SettlementLineReport]] | None,
    fetched_at: datetime,
) -> None:
    """Store `report`, unless a fetch that began after `fetched_at` is stored. A failure changes nothing."""
    fetch_id = generate_id(IdPrefix.FETCH)
    try:
        staged_count = await _stage_lines(database, fetch_id, line_pages) if line_pages else 0
        async with lock_account(database, gateway) as connection:
            stored = await records.find_settlement(connection, gateway, report.gateway_settlement_id)
            if stored and stored.fetched_at > fetched_at:
                return
            settlement_id = stored.id if stored else generate_id(IdPrefix.SETTLEMENT)
            settlement = build_settlement(settlement_id, gateway, report, stored, fetched_at)
            if staged_count:
                await lines.store_staged_lines(connection, settlement, fetch_id, staged_count)
            await _recalculate(connection, clock.now(), settlement, stored)
    finally:
        with suppress(UnavailableError):
            await lines.delete_staged_lines(database, fetch_id)


async def _stage_lines(
    database: Database, fetch_id: str, pages: AsyncIterator[list[SettlementLineReport]]
) -> int:
    line_count = 0
    async for page in pages:
        await lines.stage_lines(database, fetch_id, page)
        line_count += len(page)
    return line_count


async def _recalculate(
    connection: Connection, now: datetime, settlement: Settlement, stored: Settlement | None
) -> None:
    recalculator = Recalculator(connection, now)
    await recalculator.recalculate_settlement(settlement)
    # The payout that pays a failed one again can be stored before the failure is known.
    is_or_was_failed = settlement.is_failed or (stored and stored.is_failed)
    if is_or_was_failed and (ids := await lines.list_repeating_settlements(connection, settlement)):
        for later_id in ids:
            await recalculator.recalculate_settlement(await records.load_settlement(connection, later_id))
        await recalculator.check_lines(settlement)
