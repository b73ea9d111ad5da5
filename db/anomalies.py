"""Anomalies without an order. Changing one needs no order lock and emits no event."""

from datetime import datetime

import msgspec

from paystate.db.core.pool import Database
from paystate.db.core.replication import WRITE_WAL_RECORD, execute_replicated
from paystate.domain.core.models import Anomaly

_RESOLVE = """
update anomalies a set open = false, resolved_at = $2, resolved_by = $3, resolution = $4
where id = $1 and order_id is null and open returning to_json(a)
"""
_SELECT = "select to_json(a) from anomalies a where id = $1 and order_id is null"

_decode_anomaly = msgspec.json.Decoder(Anomaly).decode


async def resolve_anomaly_without_order(
    database: Database, id: str, now: datetime, resolved_by: str, reason: str
) -> tuple[Anomaly | None, bool]:
    """Resolve the anomaly. Returns it, or None if it does not exist, and whether this call resolved it."""
    async with database.connection() as connection:
        resolved = await connection.fetchval(_RESOLVE, id, now, resolved_by, reason)
        encoded = resolved or await connection.fetchval(_SELECT, id)
        if encoded:  # Wait until the resolution is flushed and replicated, whichever call committed it.
            await execute_replicated(connection, WRITE_WAL_RECORD)
    return _decode_anomaly(encoded) if encoded else None, resolved is not None
