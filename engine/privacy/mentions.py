"""Finds the rows that mention a contact, and reports the mentions that an erasure could not remove."""

import asyncio
from typing import NamedTuple

from paystate.db.core.pool import Database
from paystate.db.mentions import TEXT_TABLES, TextRow, TextTable, load_text_rows, stream_text_rows
from paystate.domain.contacts import PersonalDataMatcher


class Mention(NamedTuple):
    """A column of a row that holds a contact."""

    table: TextTable
    key: str | int
    column: str
    order_id: str | None


async def find_mentions(database: Database, matcher: PersonalDataMatcher) -> set[Mention]:
    mentions: set[Mention] = set()
    for table in TEXT_TABLES:
        async for rows in stream_text_rows(database, table):
            # In a thread, because matching a page takes long enough to delay other requests.
            mentions |= await asyncio.to_thread(_match_rows, table, rows, matcher)
    return mentions


async def find_remaining_mentions(
    database: Database, matcher: PersonalDataMatcher, mentions: set[Mention]
) -> set[Mention]:
    """Read the rows of `mentions` again, and return the mentions that they still hold."""
    remaining: set[Mention] = set()
    for table in TEXT_TABLES:
        keys = [mention.key for mention in mentions if mention.table == table]
        remaining |= _match_rows(table, await load_text_rows(database, table, keys), matcher)
    return remaining


def _match_rows(table: TextTable, rows: list[TextRow], matcher: PersonalDataMatcher) -> set[Mention]:
    # Most pages have no match, and one search of the page is faster than one per value.
    if not matcher.matches("\n|".join({text for row in rows for text in row.texts if text})):
        return set()
    return {
        Mention(table, row.key, column, row.order_id)
        for row in rows
        for column, text in zip(table.columns.split(), row.texts, strict=True)
        if matcher.matches(text)
    }
