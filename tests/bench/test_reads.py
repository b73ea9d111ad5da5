from bench.fill import fill_database
from bench.reads import ExplainingDatabase, explain_read, list_reads
from tests.support.engine_driver import audit_database

ORDER_COUNT = 8_000


async def test_seeded_database_passes_audit(database_url, connection):
    await fill_database(database_url, 1_500)
    assert await connection.fetchval("select count(*) from orders") == 1_500
    assert await audit_database(database_url) == []


async def test_reads_use_no_sequential_scan(database_url):
    await fill_database(database_url, ORDER_COUNT)
    database = ExplainingDatabase(database_url)
    await database.open()
    try:
        for key, read in (await list_reads(database)).items():
            row_count, scanned_tables = await explain_read(database, read)
            assert (scanned_tables, row_count < ORDER_COUNT / 3) == (set(), True), (key, row_count)
    finally:
        database.close()
