"""Derives the matches, postings and mismatches of settlements from the stored state, idempotently."""

from datetime import datetime, timedelta

from paystate.db.core.pool import Connection
from paystate.db.ledger.postings import store_postings
from paystate.db.settlements import balances, lines, records
from paystate.db.settlements.mismatches import MismatchWriter, list_mismatched_settlements
from paystate.domain.core.enums import PostingType
from paystate.domain.ledger import Balances, Posting, subtract_balances
from paystate.domain.messages.models import Message
from paystate.domain.settlements import mismatches, postings
from paystate.domain.settlements.matching import match_line
from paystate.domain.settlements.models import LineTotal, Settlement, apply_line_totals
from paystate.engine.core.ids import generate_id


class Recalculator:
    """Works in a transaction that holds the lock of the gateway account."""

    def __init__(self, connection: Connection, now: datetime) -> None:
        self._connection, self._now = connection, now

    async def recalculate_settlement(self, settlement: Settlement) -> None:
        connection = self._connection
        async for candidates in lines.stream_candidates(connection, settlement):
            await lines.store_matches(connection, candidates, [match_line(line) for line in candidates])
        totals = await lines.sum_lines(connection, settlement.id)
        apply_line_totals(settlement, totals)
        await records.store_settlement(connection, settlement)
        await self._post_payout(settlement, totals)
        await self._post_reversal(settlement)
        await self._store_mismatch(settlement.id, "sum", mismatches.find_sum_mismatch(settlement))
        await self.check_lines(settlement)

    async def check_lines(self, settlement: Settlement) -> None:
        writer = self._build_writer(f"{settlement.id}/line")
        async for items in lines.stream_settled_items(self._connection, settlement.id):
            line_mismatches = [(item.key, mismatches.find_line_mismatch(settlement, item)) for item in items]
            await writer.write_page([(key, message) for key, message in line_mismatches if message])
        await writer.finish()

    async def recalculate_bank(self, gateway: str) -> None:
        """Compare the account's payouts with the bank, and update the dates of their reversals."""
        connection = self._connection
        settlements = await records.load_settlements(connection, gateway)
        bank_lines = await records.load_bank_lines(connection)
        periods = await records.load_statement_periods(connection)
        bank_mismatches = dict(mismatches.find_bank_mismatches(settlements, bank_lines, periods))
        for settlement_id in sorted(
            {*bank_mismatches, *await list_mismatched_settlements(connection, gateway, "bank")}
        ):
            await self._store_mismatch(settlement_id, "bank", bank_mismatches.get(settlement_id))
        for settlement in settlements:
            if settlement.is_failed:
                await self._post_reversal(settlement)

    async def check_captures(self, gateway: str, timeout: timedelta) -> None:
        """Flag the captures that no payout has contained within `timeout`."""
        if start := await records.get_start(self._connection, gateway):
            writer = self._build_writer(f"unsettled/{gateway}")
            before = self._now - timeout
            async for captures in records.stream_unsettled_captures(self._connection, gateway, start, before):
                await writer.write_page(
                    [
                        (capture.id, mismatches.describe_unsettled_capture(gateway, capture))
                        for capture in captures
                    ]
                )
            await writer.finish()

    async def post_opening_balance(self, gateway: str) -> None:
        """Clear what was settled before the account's start, and undo that for any previous start."""
        connection = self._connection
        if (start := await records.get_start(connection, gateway)) is None:
            return
        settled = await balances.sum_settled_before(connection, gateway, start)
        posted = await balances.sum_postings_by_time(connection, gateway, None, PostingType.OPENING_BALANCE)
        expected = postings.calculate_opening_balances(gateway, settled)
        differences = [
            Posting(type=PostingType.OPENING_BALANCE, gateway=gateway, effective_at=time, amounts=amounts)
            for time, amounts in postings.subtract_dated_balances(posted, start, expected).items()
        ]
        await store_postings(connection, differences, self._now)

    async def _post_payout(self, settlement: Settlement, totals: list[LineTotal]) -> None:
        connection = self._connection
        is_revision = bool(await balances.sum_postings(connection, settlement.id, [PostingType.PAYOUT]))
        fees = await balances.list_unposted_fees(connection, settlement.id)
        await store_postings(
            connection, [postings.build_fee_posting(settlement, fee) for fee in fees], self._now
        )
        amounts = subtract_balances(
            await balances.sum_postings(connection, settlement.id, postings.PAYOUT_POSTINGS),
            postings.calculate_payout_balances(settlement, totals),
        )
        posting_type = PostingType.PAYOUT_REVISION if is_revision else PostingType.PAYOUT
        await self._post_differences(settlement, posting_type, {settlement.created_at: amounts})

    async def _post_reversal(self, settlement: Settlement) -> None:
        """Post a failure at its earliest evidence, because `failed_at` may only be when it was noticed."""
        connection, posting_type = self._connection, PostingType.PAYOUT_REVERSAL
        if settlement.failed_at is None:
            posted = await balances.sum_postings(connection, settlement.id, [posting_type])
            differences = {settlement.fetched_at: subtract_balances(posted, {})}
        else:
            evidence_at = (
                await balances.find_reversal_evidence(connection, settlement) or settlement.failed_at
            )
            differences = postings.subtract_dated_balances(
                await balances.sum_postings_by_time(
                    connection, settlement.gateway, settlement.id, posting_type
                ),
                max(settlement.created_at, min(settlement.failed_at, evidence_at)),
                postings.calculate_reversal_balances(settlement),
            )
        await self._post_differences(settlement, posting_type, differences)

    async def _post_differences(
        self, settlement: Settlement, posting_type: PostingType, differences: dict[datetime, Balances]
    ) -> None:
        built = [postings.build_posting(settlement, posting_type, *item) for item in differences.items()]
        await store_postings(self._connection, built, self._now)

    async def _store_mismatch(self, settlement_id: str, scope_name: str, message: Message | None) -> None:
        await self._build_writer(f"{settlement_id}/{scope_name}").finish(
            [("net", message)] if message else []
        )

    def _build_writer(self, scope: str) -> MismatchWriter:
        return MismatchWriter(self._connection, scope, self._now, generate_id)
