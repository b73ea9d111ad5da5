"""Queries for inbound webhooks and their unmatched reports."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from paystate.db.core.pagination import Page, PageRequest, SortKey, read_page
from paystate.db.core.pool import Database
from paystate.db.core.query_builder import Where
from paystate.domain.core.enums import Outcome
from paystate.domain.core.models import ParkedReport, Webhook

WEBHOOK_COLUMNS = ", ".join(Webhook.__struct_fields__)

# An ignored webhook has no order either, but it has no report to match.
_IS_UNMATCHED = "(r.order_id is null and r.outcome = 'PARKED')"


async def list_webhooks(
    database: Database, outcomes: Sequence[Outcome] | None, unmatched: bool | None, request: PageRequest
) -> Page:
    """Return one page of the webhooks of all owners, newest first."""
    where = Where()
    where.add_optional("r.outcome = any({})", outcomes or None)
    if unmatched is not None:
        where.add(_IS_UNMATCHED if unmatched else f"not {_IS_UNMATCHED}")
    return await read_page(database, "webhooks r", where, SortKey("r.id", descending=True), request)


async def load_due_webhook(database: Database, id: str, now: datetime) -> tuple[Webhook, bytes] | None:
    """Return the webhook and its body, or None if no retry is due at `now`."""
    sql = f"select {WEBHOOK_COLUMNS}, body from webhooks where id = $1 and retry_at <= $2"
    rows = await database.fetch(sql, id, now)
    return (msgspec.convert(dict(rows[0]), Webhook), rows[0]["body"]) if rows else None


async def load_due_unmatched_report(database: Database, id: str, now: datetime) -> ParkedReport | None:
    """Return the report, or None if it has been matched or no retry is due at `now`."""
    sql = "select to_json(r) from parked_reports r where id = $1 and order_id is null and due_at <= $2"
    encoded = await database.fetch_value(sql, id, now)
    return msgspec.json.decode(encoded, type=ParkedReport) if encoded else None


async def resolve_webhook_failure(
    database: Database, webhook_id: str, resolved_by: str, now: datetime
) -> None:
    """Resolve the webhook's WEBHOOK_FAILED anomaly if no retry remains. It has no order to lock."""
    sql = """
        update anomalies
        set open = false, resolved_at = $3, resolved_by = $2, resolution = 'A retry processed the webhook.'
        where webhook_id = $1 and open and kind = 'WEBHOOK_FAILED'
            and exists (select from webhooks where id = $1 and retry_at is null)
    """
    await database.fetch_value(sql, webhook_id, resolved_by, now)
