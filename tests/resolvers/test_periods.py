import asyncio
from datetime import UTC, datetime, timedelta

import asyncpg
import pytest

from paystate.db.ledger.periods import lock_closed_before
from paystate.db.ledger.postings import store_postings
from paystate.engine import ledger
from tests.db.test_rollups import build_fee
from tests.support.api_client import expect_api_error, get_user_error
from tests.support.engine_driver import audit_database

JANUARY, MID_JANUARY, FEBRUARY, FUTURE = (
    f"{day}T00:00:00+00:00" for day in ("2021-01-01", "2021-01-15", "2021-02-01", "2100-01-01")
)
FIGURES = """query ($from: DateTime!, $before: DateTime!, $owner: String) {
  totals(from: $from, before: $before, owner: $owner) { ordersPaid captured refunded fees feeTax }
  gatewayTotals(from: $from, before: $before, owner: $owner) { gateway ordersPaid net }
  trialBalance(before: $before, owner: $owner) { account amount }
  accountMovements(from: $from, before: $before, owner: $owner) { gateway account type amount }
}"""


@pytest.fixture
async def admin(api):
    return await api.as_role("admin")


async def close_period(admin, before, reason="Month end"):
    return await admin.mutate("periodClose", "closedBefore", before=before, reason=reason)


async def read_figures(api, start, before, owner=None):
    data = await api.query(FIGURES, **{"from": start, "before": before, "owner": owner})
    return {field: [tuple(row.values()) for row in rows] for field, rows in data.items()}


async def store_fee(connection, fee, owner=None):
    await store_postings(
        connection, [build_fee(datetime.fromisoformat(MID_JANUARY), fee, owner)], datetime.now(UTC)
    )


async def test_late_changes_leave_closed_period_unchanged_and_show_in_next(
    api, admin, connection, database_url
):
    async def read_january():
        journal = await connection.fetch(
            "select * from journal j where effective_at < '2021-02-01Z' order by j"
        )
        return await read_figures(api, JANUARY, FEBRUARY), journal

    refunded, corrected = [await api.pay(occurredAt=MID_JANUARY) for _ in range(2)]
    refund = {"paymentId": refunded["id"], "gatewayRefundId": "r1", "amount": 100}
    await api.mutate("refundReport", **refund, eventId="1", status="SUCCEEDED", occurredAt=MID_JANUARY)
    expected = await read_january()
    assert expected[0]["totals"] == [(2, 2000, 100, 0, 0)]
    await close_period(admin, FEBRUARY)

    await api.mutate(
        "refundReport", **refund, eventId="2", status="FAILED", occurredAt="2021-01-20T00:00:00Z"
    )
    await admin.mutate("paymentCorrect", paymentId=corrected["id"], status="FAILED", reason="Bounced")
    assert (await read_figures(api, FEBRUARY, FUTURE))["totals"] == [(-1, -1000, -100, 0, 0)]
    late = [await api.pay(await api.create_order(700), occurredAt=MID_JANUARY) for _ in range(2)]
    await store_fee(connection, 20)

    assert await read_january() == expected
    assert (await read_figures(api, FEBRUARY, FUTURE))["totals"] == [(1, 400, -100, 20, 1)]
    order = await api.get_order(
        late[0]["order"]["id"], "paidAt ledgerEntries { effectiveAt originalEffectiveAt }"
    )
    dates = [order["paidAt"], *order["ledgerEntries"][0].values()]
    assert [date[:10] for date in dates] == ["2021-01-15", "2021-02-01", "2021-01-15"]
    assert await audit_database(database_url) == []


async def test_period_close_is_recorded_and_refuses_future_and_earlier_times(admin):
    soon = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
    assert await admin.query("{ closedBefore }") == {"closedBefore": None}
    assert get_user_error(await close_period(admin, soon)) == ("INVALID_INPUT", "before")
    assert get_user_error(await close_period(admin, JANUARY, " ")) == ("INVALID_INPUT", "reason")

    outcomes = [(await close_period(admin, before))["outcome"] for before in (JANUARY, FEBRUARY, FEBRUARY)]

    assert outcomes == ["APPLIED", "APPLIED", "DUPLICATE"]
    assert get_user_error(await close_period(admin, MID_JANUARY)) == ("INVALID_INPUT", "before")
    data = await admin.query("{ closedBefore periodCloses { before reason closedBy } }")
    assert data["closedBefore"][:10] == "2021-02-01"
    assert [(row["before"][:10], row["reason"], row["closedBy"]) for row in data["periodCloses"]] == [
        ("2021-02-01", "Month end", "ops:admin"),
        ("2021-01-01", "Month end", "ops:admin"),
    ]


async def test_period_close_waits_for_uncommitted_entries_without_stopping_captures(
    api, admin, connection, monkeypatch
):
    async with connection.transaction():
        await store_fee(connection, 20)
        with monkeypatch.context() as patch:
            patch.setattr(ledger, "CLOSE_TIMEOUT_SECONDS", 0.1)
            assert (await expect_api_error(close_period(admin, FEBRUARY))).code == "UNAVAILABLE"
        closing = asyncio.create_task(close_period(admin, FEBRUARY))
        assert (await api.pay(occurredAt=MID_JANUARY))["status"] == "CAPTURED"
        assert (closing.done(), await lock_closed_before(connection)) == (False, None)

    assert (await closing)["outcome"] == "APPLIED"
    assert (await read_figures(api, JANUARY, FEBRUARY))["totals"] == [(1, 1000, 0, 20, 1)]


async def test_database_rejects_entries_in_closed_period_and_stale_snapshots(api, admin, connection):
    await api.pay(occurredAt=MID_JANUARY)
    await store_fee(connection, 20)
    await close_period(admin, FEBRUARY)

    for table in ("ledger_entries", "account_entries"):
        with pytest.raises(asyncpg.CheckViolationError, match="is in a closed period"):
            await connection.execute(f"insert into {table} table {table}")
    with pytest.raises(asyncpg.CheckViolationError, match="DELETE of period_closes"):
        await connection.execute("delete from period_closes")
    with pytest.raises(asyncpg.InvalidTransactionStateError, match="read committed"):
        async with connection.transaction(isolation="repeatable_read"):
            await store_fee(connection, 20)


async def test_figures_of_one_owner_have_only_its_orders_and_fees(api, connection):
    partner = await api.as_role("partner", "acme")
    await api.pay(occurredAt=MID_JANUARY)
    await partner.pay(await partner.create_order(500), occurredAt=MID_JANUARY)
    await store_fee(connection, 20, "acme")
    await store_fee(connection, 300)

    figures = await read_figures(api, JANUARY, FEBRUARY, "acme")

    assert figures == await read_figures(partner, JANUARY, FEBRUARY)
    assert figures["totals"] == [(1, 500, 0, 20, 1)]
    assert figures["gatewayTotals"] == [("external", 1, 500), ("razorpay", 0, 0)]
    assert figures["accountMovements"] == [
        ("external", "gateway:external", "CAPTURE", 500),
        ("external", "sales", "CAPTURE", -500),
        ("razorpay", "fee_tax", "FEE", 1),
        ("razorpay", "gateway:razorpay", "FEE", -21),
        ("razorpay", "gateway_fees", "FEE", 20),
    ]
    assert set(figures["trialBalance"]) == {(row[1], row[3]) for row in figures["accountMovements"]}
    assert (await read_figures(api, JANUARY, FEBRUARY))["totals"] == [(2, 1500, 0, 320, 2)]
    assert await api.query(f'{{ trialBalance(before: "{FEBRUARY}", gateway: "external") {{ amount }} }}') == {
        "trialBalance": [{"amount": 1500}, {"amount": -1500}]
    }
    assert (await expect_api_error(read_figures(partner, JANUARY, FEBRUARY, "backend"))).code == "FORBIDDEN"
