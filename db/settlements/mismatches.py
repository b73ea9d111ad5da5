"""Stores settlement mismatches as anomalies without an order, so that they lock and block no order.

A key is `SCOPE/SUBJECT`. The scopes are `ID/sum`, `ID/line` and `ID/bank` for a settlement, and
`unsettled/GATEWAY`.
"""

from collections.abc import Callable, Sequence
from datetime import datetime

from paystate.db.core.pool import Connection
from paystate.db.settlements.transactions import BULK_TIMEOUT_SECONDS
from paystate.domain.anomalies import CAUSE_RESOLVED
from paystate.domain.core.ids import IdPrefix
from paystate.domain.core.models import SYSTEM
from paystate.domain.messages.models import Message

IS_MISMATCH = "kind = 'SETTLEMENT_MISMATCH'"
IS_OPEN_MISMATCH_OF_SETTLEMENT = f"{IS_MISMATCH} and open and key > r.id || '/' and key < r.id || '0'"
"""A condition on anomalies, for the settlement `r`. "0" follows "/"."""

# A mismatch that an operator resolved stays closed, unless its figures change.
_STORE = f"""
with found as materialized (
    select *, (select id from anomalies where {IS_MISMATCH} and key = f.key and open limit 1) as open_id
    from json_to_recordset($1) f (id text, key text, message text, code text, parameters json)
), updated as (
    update anomalies a set message = f.message, code = f.code, parameters = f.parameters
    from found f where a.id = f.open_id and a.id = any(array(select open_id from found))
        and a.message <> f.message
)
insert into anomalies (id, kind, message, open, key, source, created_at, code, parameters)
select id, 'SETTLEMENT_MISMATCH', message, true, key, '{SYSTEM}', $2, code, parameters from found f
where open_id is null and (
    select true from anomalies
    where {IS_MISMATCH} and key = f.key and message = f.message and resolved_by <> '{SYSTEM}' limit 1
) is null
"""
_RESOLVE = f"""
update anomalies set open = false, resolved_at = $4, resolved_by = '{SYSTEM}', resolution = $5
where {IS_MISMATCH} and open and key > $1 and key <= $2 and key <> all($3)
"""


class MismatchWriter:
    """Replaces the open mismatches of `scope`, in pages that are sorted by subject."""

    def __init__(
        self, connection: Connection, scope: str, now: datetime, new_id: Callable[[str], str]
    ) -> None:
        self._connection, self._scope, self._now, self._new_id = connection, scope, now, new_id
        self._last_key = f"{scope}/"

    async def write_page(self, mismatches: Sequence[tuple[str, Message]]) -> None:
        if not mismatches:
            return
        keys = [f"{self._scope}/{subject}" for subject, _ in mismatches]
        await self._resolve_through(keys[-1], keys)
        rows = [
            {"id": self._new_id(IdPrefix.ANOMALY), "key": key, "message": message.render()}
            | {"code": message.code, "parameters": message.parameters}
            for key, (_, message) in zip(keys, mismatches, strict=True)
        ]
        await self._connection.execute(_STORE, rows, self._now)

    async def finish(self, last_page: Sequence[tuple[str, Message]] = ()) -> None:
        await self.write_page(last_page)
        await self._resolve_through(f"{self._scope}0", [])

    async def _resolve_through(self, key: str, kept_keys: list[str]) -> None:
        arguments = self._last_key, key, kept_keys, self._now, CAUSE_RESOLVED
        await self._connection.execute(_RESOLVE, *arguments, timeout=BULK_TIMEOUT_SECONDS)
        self._last_key = key


async def list_mismatched_settlements(connection: Connection, gateway: str, scope_name: str) -> list[str]:
    """Return the ids of the settlements with an open mismatch in the scope `ID/scope_name`."""
    sql = f"""
        select id from settlements r where gateway = $1 and (
            select true from anomalies where {IS_OPEN_MISMATCH_OF_SETTLEMENT}
                and split_part(key, '/', 2) = $2 limit 1
        )
        order by created_at, id
    """
    return [row[0] for row in await connection.fetch(sql, gateway, scope_name)]


async def list_open_messages(connection: Connection, gateway: str, limit: int) -> tuple[list[str], int]:
    """Return the messages of the account's oldest `limit` open mismatches, and the number of all."""
    sql = f"""
        select message, count(*) over () from anomalies
        where {IS_MISMATCH} and open and parameters ->> 'gateway' = $1 order by id limit $2
    """
    rows = await connection.fetch(sql, gateway, limit)
    return [row[0] for row in rows], rows[0][1] if rows else 0
