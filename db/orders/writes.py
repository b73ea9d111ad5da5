"""Collects the writes of one transaction, and stores them with a single statement."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from paystate.db.core.columns import Columns
from paystate.db.core.notifications import CHANNEL
from paystate.db.core.pool import Connection
from paystate.db.ledger.periods import build_open_period_insert
from paystate.db.orders.aggregates import IdempotencyRecord
from paystate.domain.core.enums import Outcome
from paystate.domain.core.models import (
    Anomaly,
    Dispute,
    GatewayOrder,
    Order,
    OrderAggregate,
    ParkedReport,
    Payment,
    Record,
    Refund,
    Webhook,
)
from paystate.domain.events import Event
from paystate.domain.ledger import LedgerEntry
from paystate.domain.search import get_new_terms

TABLES: dict[type[Record], str] = {
    Order: "orders",
    Payment: "payments",
    GatewayOrder: "gateway_orders",
    Refund: "refunds",
    Dispute: "disputes",
    Anomaly: "anomalies",
    ParkedReport: "parked_reports",
    Webhook: "webhooks",
}
_INSERT_ONLY_COLUMNS: dict[type[Struct], dict[str, str]] = {
    ParkedReport: {"gateway_ref": "text"},
    Webhook: {"body": "bytea"},
}


class _Step(NamedTuple):
    """One CTE. In `sql`, `{rows}` is a query for the input, and `{name}` a column's array."""

    columns: Columns
    sql: str
    returning: str = "returning 1"

    def build_sql(self, first_number: int) -> str:
        placeholders = self.columns.build_placeholders(first_number)
        rows = ", ".join(f'unnest({placeholder}) as "{name}"' for name, placeholder in placeholders.items())
        return self.sql.format(rows=f"select {rows}", **placeholders)


def _build_text_columns(*names: str) -> Columns:
    return Columns(dict.fromkeys(names, "text"))


def _build_insert(table: str, columns: Columns, on_conflict: str = "") -> _Step:
    names = ", ".join(f'"{name}"' for name in columns.sql_types)
    return _Step(columns, f"insert into {table} ({names}) {{rows}} {on_conflict}")


def _build_upsert(record_type: type[Record]) -> _Step:
    columns = Columns.from_struct(record_type, **_INSERT_ONLY_COLUMNS.get(record_type, {}))
    updates = ", ".join(f'"{name}" = excluded."{name}"' for name in record_type.__struct_fields__[1:])
    return _build_insert(TABLES[record_type], columns, f"on conflict (id) do update set {updates}")


def _build_event_insert(position_sql: str) -> _Step:
    columns = Columns.from_struct(Event)
    names = [f'"{name}"' for name in columns.sql_types if name != "position"]
    sql = f"""
        insert into events (position, {", ".join(names)})
        select {position_sql}, {", ".join(names)} from ({{rows}}) r
    """
    return _Step(columns, sql)


_SEARCH_TERM_COLUMNS = _build_text_columns("term", "subject_id")
_ENTRY_COLUMNS = Columns.from_struct(LedgerEntry)
_INSERT_EVENTS = _build_event_insert("(select position from feed_head) + position")

# In execution order.
_STEPS = {table: _build_upsert(record_type) for record_type, table in TABLES.items()} | {
    "delete_parked_reports": _Step(
        _build_text_columns("id"), "delete from parked_reports where id = any({id})"
    ),
    "update_webhooks": _Step(
        _build_text_columns("id", "order_id", "outcome"),
        """
        update webhooks w set order_id = r.order_id, outcome = r.outcome
        from ({rows}) r where w.id = r.id and w.id = any({id})
        """,
    ),
    "insert_duplicate_links": _build_insert(
        "duplicate_webhooks", _build_text_columns("parked_id", "webhook_id")
    ),
    "update_duplicate_webhooks": _Step(
        _build_text_columns("parked_id", "order_id", "outcome"),
        """
        update webhooks w set order_id = r.order_id, outcome = r.outcome
        from ({rows}) r, lateral (
            select array(select webhook_id from duplicate_webhooks where parked_id = r.parked_id) offset 0
        ) duplicates (ids)
        where w.id = any(duplicates.ids)
        """,
    ),
    "delete_duplicate_links": _Step(
        _build_text_columns("parked_id"), "delete from duplicate_webhooks where parked_id = any({parked_id})"
    ),
    "insert_idempotency_keys": _build_insert("idempotency_keys", Columns.from_struct(IdempotencyRecord)),
    "insert_search_terms": _build_insert("search_terms", _SEARCH_TERM_COLUMNS, "on conflict do nothing"),
    "delete_search_terms": _Step(
        _SEARCH_TERM_COLUMNS,
        "delete from search_terms where (term, subject_id) in ({rows}) and term = any({term})",
    ),
    "insert_imported_events": _build_event_insert("nextval('imported_event_positions')"),
    "check_open_period": _Step(
        Columns({"earliest": "timestamptz"}), "select check_period_is_open(earliest) from ({rows}) r", ""
    ),
    "insert_retention_deferrals": _build_insert(
        "retention_deferrals", Columns({"order_id": "text", "due_at": "timestamptz"})
    ),
    "insert_ledger_entries": _Step(
        _ENTRY_COLUMNS, build_open_period_insert("ledger_entries", _ENTRY_COLUMNS.sql_types, "{rows}")
    ),
}


class Writes:
    """The pending writes of one transaction."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.imported_events: list[Event] = []
        """History that does not enter the feed. If it starts in a closed period, `store` fails."""
        self.retention_deferrals: list[tuple[str, datetime]] = []
        self.entries: list[LedgerEntry] = []
        self.idempotency_records: list[IdempotencyRecord] = []
        self.deleted_search_terms: list[tuple[str, str]] = []
        self._records: defaultdict[type[Record], dict[str, Record]] = defaultdict(dict)
        self._webhook_bodies: dict[str, bytes] = {}
        self._search_terms: set[tuple[str, str]] = set()
        self._deleted_parked_ids: list[str] = []
        self._webhook_updates: dict[str, tuple[str, str, Outcome]] = {}
        self._duplicate_links: defaultdict[str, list[str]] = defaultdict(list)
        self._duplicate_updates: dict[str, tuple[str, str, Outcome]] = {}

    def put(self, record: Record, previous: Record | None = None, order_id: str | None = None) -> None:
        """Upsert `record`, and index the search terms that `previous` did not have."""
        self._records[type(record)][record.id] = record
        for term in get_new_terms(record, previous):
            self._search_terms.add((term, order_id or record.id))

    def put_changes(self, aggregate: OrderAggregate, previous: OrderAggregate | None) -> None:
        """Upsert the records of `aggregate` that differ from those of `previous`."""
        stored = {(type(record), record.id): record for record in previous.get_records()} if previous else {}
        for record in aggregate.get_records():
            stored_record = stored.get((type(record), record.id))
            if record != stored_record:
                self.put(record, stored_record, aggregate.order.id)

    def put_webhook(self, webhook: Webhook, body: bytes) -> None:
        self._records[Webhook][webhook.id] = webhook
        self._webhook_bodies[webhook.id] = body

    def update_webhook(self, webhook_id: str, order_id: str, outcome: Outcome) -> None:
        """Set the order and outcome of a webhook that is stored, or pending in this transaction."""
        webhook = self._records[Webhook].get(webhook_id)
        if isinstance(webhook, Webhook):
            webhook.order_id, webhook.outcome = order_id, outcome
        else:
            self._webhook_updates[webhook_id] = (webhook_id, order_id, outcome)

    def delete_parked_report(self, parked_id: str) -> None:
        self._records[ParkedReport].pop(parked_id, None)
        self._deleted_parked_ids.append(parked_id)

    def put_duplicate_webhook(self, parked_id: str, webhook_id: str) -> None:
        """Link a webhook to the unmatched report that it duplicates."""
        self._duplicate_links[parked_id].append(webhook_id)

    def update_duplicate_webhooks(self, parked_id: str, order_id: str, outcome: Outcome) -> None:
        """Set the order and outcome of every webhook linked to the report, and delete the links."""
        self._duplicate_updates[parked_id] = (parked_id, order_id, outcome)
        for webhook_id in self._duplicate_links.pop(parked_id, ()):
            self.update_webhook(webhook_id, order_id, outcome)

    async def store(self, connection: Connection) -> int | None:
        """Execute the writes, if any, assign each event's feed position, and return the transaction id."""
        rows_by_step = {name: rows for name, rows in self._build_rows_by_step().items() if rows}
        arguments: list[Any] = []
        for name, rows in rows_by_step.items():
            arguments += _STEPS[name].columns.build_arguments(rows)
        if self.events:
            # Relative to the new head of the feed, which is known only inside the statement.
            for offset, event in enumerate(self.events, 1 - len(self.events)):
                event.position = offset
            order_ids = dict.fromkeys(event.order_id for event in self.events)
            arguments += [len(self.events), " ".join(["orders", *order_ids])]
            arguments += _INSERT_EVENTS.columns.build_arguments(list(map(astuple, self.events)))
        if not arguments:
            return None
        row = await connection.fetchrow(_build_statement(tuple(rows_by_step), bool(self.events)), *arguments)
        assert row is not None
        for event in self.events:
            event.position += row["position"]
        return int(row["transaction_id"])

    def _build_rows_by_step(self) -> dict[str, Sequence[Sequence[Any]]]:
        # Unique keys are inserted in sorted order, so concurrent transactions wait instead of deadlocking.
        orders = sorted(self._records[Order].values(), key=attrgetter("owner", "reference"))
        rows: dict[str, Sequence[Sequence[Any]]] = {"orders": list(map(astuple, orders))}
        for record_type, table in TABLES.items():
            if record_type is not Order and record_type in self._records:
                rows[table] = list(map(self._build_row, self._records[record_type].values()))
        if self.imported_events:
            rows["check_open_period"] = [(min(event.created_at for event in self.imported_events),)]
        return rows | {
            "delete_parked_reports": [(parked_id,) for parked_id in self._deleted_parked_ids],
            "update_webhooks": list(self._webhook_updates.values()),
            "insert_duplicate_links": [
                (parked_id, webhook_id)
                for parked_id, webhook_ids in self._duplicate_links.items()
                for webhook_id in webhook_ids
            ],
            "update_duplicate_webhooks": list(self._duplicate_updates.values()),
            "delete_duplicate_links": [(parked_id,) for parked_id in self._duplicate_updates],
            "insert_idempotency_keys": sorted(map(astuple, self.idempotency_records)),
            "insert_search_terms": sorted(self._search_terms.difference(self.deleted_search_terms)),
            "delete_search_terms": self.deleted_search_terms,
            "insert_imported_events": list(map(astuple, self.imported_events)),
            "insert_retention_deferrals": self.retention_deferrals,
            "insert_ledger_entries": list(map(astuple, self.entries)),
        }

    def _build_row(self, record: Record) -> tuple[Any, ...]:
        if isinstance(record, Webhook):
            return (*astuple(record), self._webhook_bodies[record.id])
        if isinstance(record, ParkedReport):
            return (*astuple(record), record.gateway_ref)
        return astuple(record)


@lru_cache(maxsize=1_024)
def _build_statement(step_names: tuple[str, ...], has_events: bool) -> str:
    ctes, number = [], 1
    for name in step_names:
        step = _STEPS[name]
        ctes.append(f"{name}_step as ({step.build_sql(number)} {step.returning})")
        number += len(step.columns.sql_types)
    # The select list is evaluated from left to right, so the contended feed row is locked last.
    results = [f"(select count(*) from {name}_step)" for name in step_names]
    if has_events:
        advance_feed = f"update feed set position = position + ${number} where singleton returning position"
        ctes += [f"feed_head as ({advance_feed})", f"events_step as ({_INSERT_EVENTS.build_sql(number + 2)})"]
        results += ["(select position from feed_head) as position", f"pg_notify('{CHANNEL}', ${number + 1})"]
    results.append("pg_current_xact_id() as transaction_id")
    return f"with {', '.join(ctes)} select {', '.join(results)}"
