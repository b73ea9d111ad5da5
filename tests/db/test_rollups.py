from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random

import asyncpg
import pytest

from paystate.db.admin.migrate import migrate
from paystate.db.core.connection import open_direct_connection
from paystate.db.core.pool import Database
from paystate.db.core.scope import ALL_OWNERS, OwnerScope
from paystate.db.ledger.audit import audit_ledger
from paystate.db.ledger.postings import store_postings
from paystate.db.ledger.rollups import roll_up
from paystate.db.totals import read_balances, read_sums
from paystate.domain.core.enums import PostingType
from paystate.domain.ledger import FEE_TAX, GATEWAY_FEES, Posting
from paystate.domain.periods import ALL_TIME, ROLLUP_WIDTHS_MINUTES, Period
from tests.db.releases import FIXTURE_DIRECTORY, load_dump

START = datetime(2020, 1, 1, tzinfo=UTC)


def build_fee(effective_at, fee, owner=None):
    amounts = {(GATEWAY_FEES, "INR"): fee, (FEE_TAX, "INR"): 1, ("gateway:razorpay", "INR"): -fee - 1}
    return Posting(
        type=PostingType.FEE, gateway="razorpay", effective_at=effective_at, amounts=amounts, owner=owner
    )


async def read_fees(database, periods, scope=ALL_OWNERS):
    return Counter(
        {row.bucket: row.fees for row in await read_sums(database, scope, periods, by_gateway=False)}
    )


async def test_any_period_is_exact_before_during_and_after_rolling_up(engine_driver, connection):
    database, rng = engine_driver.database, Random(0)
    times = [START + timedelta(seconds=10 ** rng.uniform(1, 7.5)) for _ in range(150)]
    times += [START + timedelta(minutes=15 * 2**exponent) for exponent in range(16)]
    postings = [build_fee(at, rng.randint(1, 10**12), rng.choice([None, "a", "b"])) for at in times]
    periods = [Period(*sorted(rng.sample(times, 2))) for _ in range(200)] + [ALL_TIME]
    await store_postings(connection, postings, START)

    for row_count in (0, 100, 10_000):
        await connection.execute("select roll_up($1)", row_count)
        for scope in (ALL_OWNERS, OwnerScope("a")):
            expected = Counter()
            for index, (start, end) in enumerate(periods):
                for posting in postings:
                    if start <= posting.effective_at < end and scope.includes(posting.owner):
                        expected[index] += posting.amounts[GATEWAY_FEES, "INR"]
            assert await read_fees(database, periods, scope) == expected
        assert await audit_ledger(connection) == []

    assert await connection.fetchval("select count(*) from rollup_queue") == 0
    assert await connection.fetchval("select array(table rollup_widths)") == list(ROLLUP_WIDTHS_MINUTES)


async def test_late_commit_is_counted_and_blocks_no_writer_of_same_account(engine_driver, connection):
    database = engine_driver.database
    async with connection.transaction():
        await store_postings(connection, [build_fee(START, 1)], START)
        async with database.connection() as other_connection:
            await store_postings(other_connection, [build_fee(START, 10)], START)
        await roll_up(database)
        assert await read_fees(database, [ALL_TIME]) == {0: 10}

    assert await read_fees(database, [ALL_TIME]) == {0: 11}
    await roll_up(database)
    assert await read_fees(database, [ALL_TIME]) == {0: 11}


async def test_unbalanced_posting_is_rejected(connection):
    posting = build_fee(START, 5)
    posting.amounts[FEE_TAX, "USD"] = posting.amounts.pop((FEE_TAX, "INR"))

    with pytest.raises(asyncpg.CheckViolationError, match="must sum to zero"):
        await store_postings(connection, [posting], START)


@pytest.mark.parametrize("path", sorted(FIXTURE_DIRECTORY.rglob("*.sql")), ids=lambda path: path.stem)
async def test_upgrade_keeps_balances_and_gives_gross_totals(path, empty_database_url):
    load_dump(path, empty_database_url)
    async with open_direct_connection(empty_database_url) as connection:
        sql = "select account, currency, sum(amount) from balances group by 1, 2 having sum(amount) <> 0"
        expected_balances = set(map(tuple, await connection.fetch(sql)))
        await migrate(connection)
        expected_totals = await connection.fetch("""
            select currency, sum(amount_captured), sum(amount_refunded), sum(amount_disputed + amount_lost)
            from payments where amount_captured > 0 group by 1 order by 1
        """)
    database = Database(empty_database_url)
    await database.open()
    try:
        balances = await read_balances(database, ALL_OWNERS, ALL_TIME)
        totals = await read_sums(database, ALL_OWNERS, [ALL_TIME], by_gateway=False)
    finally:
        database.close()

    assert {balance for balance in balances if balance.amount} == expected_balances
    actual_totals = [(row.currency, row.captured, row.refunded, row.charged_back) for row in totals]
    assert actual_totals == list(map(tuple, expected_totals))
