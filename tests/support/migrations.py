"""Applies a migration again, after a test has rewritten rows in an earlier release's format."""

from paystate.db.admin.migrate import MIGRATIONS


async def repeat_read_migration(connection):
    """Repeat the migration of search terms."""
    await connection.execute("drop function normalize_digits")
    await connection.execute((MIGRATIONS / "0010_phones_and_totals.sql").read_text())


async def repeat_restatement(connection):
    """Repeat the statement that separates the movements of netted postings."""
    sql = (MIGRATIONS / "0019_journal_and_periods.sql").read_text()
    await connection.execute(sql[sql.index("-- Restate netted postings.") :])
