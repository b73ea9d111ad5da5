"""Indexes the contacts of the webhooks that were stored before contacts were indexed on arrival."""

from datetime import datetime

from paystate.db.core.pool import Database
from paystate.db.retention import CONTACT_BACKFILL, load_backfill_batch, store_contacts, store_progress
from paystate.domain.contacts import extract_contacts


async def backfill_contacts(database: Database, now: datetime) -> bool:
    """Index one batch of webhooks, and return whether more may remain."""
    bodies = await load_backfill_batch(database)
    rows = [(webhook_id, body, " ".join(extract_contacts(body))) for webhook_id, body in bodies.items()]
    await store_contacts(database, [row for row in rows if row[2]])
    await store_progress(database, CONTACT_BACKFILL, max(bodies, default=""), now if bodies else None)
    return bool(bodies)
