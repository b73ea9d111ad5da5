"""Decides which legacy orders are already stored, or conflict with what is."""

import sqlite3
from collections.abc import Iterator

from paystate.db.imports.lookups import StoredOrder, UniqueKey
from paystate.domain.core.models import EXTERNAL
from paystate.domain.imports.models import ImportOutcome, ImportResult, LegacyOrder
from paystate.domain.reports.external_ids import ExternalId


def get_unique_keys(order: LegacyOrder, owner: str) -> Iterator[tuple[UniqueKey, str]]:
    """Yield each key that `order` would take, with the id in its row."""
    for attempt in order.attempts:
        gateway, payment_id = attempt.gateway, attempt.gateway_payment_id
        if gateway != EXTERNAL:
            if attempt.gateway_order_id:
                yield (
                    UniqueKey("gateway_order_id", gateway, attempt.gateway_order_id),
                    attempt.gateway_order_id,
                )
            if payment_id:
                yield UniqueKey("gateway_payment_id", gateway, payment_id), payment_id
        elif payment_id and order.get_captured_amount(attempt):
            yield (
                UniqueKey("claim", gateway, ExternalId("payment", payment_id).build_claim_key(owner)),
                payment_id,
            )


def describe_key_conflict(key: UniqueKey, id: str, holder: str) -> str:
    name = "gateway_payment_id" if key.kind == "claim" else key.kind
    return f"{name} {id!r} belongs to the order with the reference {holder!r}."


def compare_stored_order(order: LegacyOrder, stored: StoredOrder) -> ImportResult:
    """Return the result for a reference that is taken. An erased order has no fingerprint, and is skipped."""
    if not stored.is_imported:
        reason = f"reference {order.reference!r} belongs to an order that was not imported."
        return ImportResult(order, ImportOutcome.REJECTED, reason)
    if stored.fingerprint in ("", order.fingerprint):
        return ImportResult(order, ImportOutcome.UNCHANGED)
    reason = f"reference {order.reference!r} was imported with other values. The stored order is unchanged."
    return ImportResult(order, ImportOutcome.CHANGED, reason)


class DryRunIndex:
    """The keys that a dry run would have stored. They are in a temporary file, so memory stays constant."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("")
        self._connection.execute(
            "create table holders (kind, gateway, value, holder, primary key (kind, gateway, value))"
        )

    def find_holder(self, key: tuple[str, str, str]) -> str | None:
        sql = "select holder from holders where kind = ? and gateway = ? and value = ?"
        row = self._connection.execute(sql, key).fetchone()
        return row[0] if row else None

    def add_holders(self, holders: dict[UniqueKey, str]) -> None:
        rows = [(*key, holder) for key, holder in holders.items()]
        self._connection.executemany("insert or ignore into holders values (?, ?, ?, ?)", rows)

    def close(self) -> None:
        self._connection.close()
