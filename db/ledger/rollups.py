"""Reads and maintains the rollups. A read is exact whether or not the queue has been rolled up."""

from collections.abc import Sequence

from paystate.db.core.pool import Database
from paystate.db.core.query_builder import Where
from paystate.domain.periods import Period, split_into_segments

BATCH_SIZE = 5_000
_COLUMNS = "owner, gateway, currency, account, type, amount, orders_paid"


def build_movements_source(where: Where, periods: Sequence[Period]) -> str:
    """Return a FROM item with the movements in `periods` that satisfy `where`, partly summed.

    Its column `bucket` is the index of the period.
    """
    segments = [
        (index, *segment) for index, period in enumerate(periods) for segment in split_into_segments(period)
    ]
    arrays = ", ".join(
        f"{where.bind([segment[index] for segment in segments])}::{sql_type}[]"
        for index, sql_type in enumerate(("integer", "integer", "timestamptz", "timestamptz"))
    )
    return f"""
        unnest({arrays}) segments (bucket, width, start_at, end_at), lateral (
            select {_COLUMNS} from rollups
            where width_minutes = width and starts_at >= start_at and starts_at < end_at and {where}
            union all
            select {_COLUMNS} from rollup_queue
            where width > 0 and starts_at >= start_at and starts_at < end_at and {where}
            union all
            select {_COLUMNS} from movements
            where width = 0 and effective_at >= start_at and effective_at < end_at and {where}
            offset 0
        ) m
    """


async def roll_up(database: Database) -> None:
    """Move the queue into the rollups, unless another process is doing so."""
    while await database.fetch_value("select roll_up($1)", BATCH_SIZE) == BATCH_SIZE:
        pass
